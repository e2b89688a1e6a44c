//! The owner's repository: its target branch, the tasks' branches, and the objects between them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hub_core::git::{CommitId, Git};
use hub_core::lock::Lock;
use hub_core::process::Stop;
use hub_core::{Result, bail, err};

use sessions::changes::{Change, FileChange};

use super::{GitFacts, fields};

use crate::config::Config;
use crate::model::TaskId;

#[derive(Debug, Clone)]
pub struct Repository {
    pub(super) root: PathBuf,
    pub(super) facts: Arc<GitFacts>,
    pub(super) remote: Option<String>,
    pub(super) target_branch: String,
    pub(super) remote_timeout: Duration,
}

pub struct Branch {
    pub tip: CommitId,
    pub checked_out_in: Option<PathBuf>,
}

impl Repository {
    pub fn new(root: &Path, facts: Arc<GitFacts>, config: &Config) -> Result<Self> {
        let exists = |name: &str| facts.remotes.iter().any(|remote| remote == name);
        let remote = match config.repository.remote.as_deref() {
            None => Some("origin").filter(|origin| exists(origin)),
            Some(name) if exists(name) => Some(name),
            Some(name) if name.is_empty() || facts.remotes.is_empty() => None,
            Some(name) => bail!(
                Setup,
                "git has no remote `{name}`; correct `repository.remote` in .radian/arc/config.toml"
            ),
        };
        Ok(Self {
            root: root.to_owned(),
            remote: remote.map(str::to_owned),
            target_branch: config.target_branch().to_owned(),
            remote_timeout: Duration::from_secs(config.limits.git_remote_timeout_secs.get().into()),
            facts,
        })
    }

    pub fn remote(&self) -> Option<&str> {
        self.remote.as_deref()
    }

    /// `origin/main`, or `main` where there is no remote.
    pub fn target_name(&self) -> String {
        self.remote.iter().chain([&self.target_branch]).map(String::as_str).collect::<Vec<_>>().join("/")
    }

    /// The target's tip now, asking the remote if there is one.
    pub fn fetch_target(&self, stop: &Stop) -> Result<CommitId> {
        if let Some(remote) = &self.remote {
            let _lock = self.lock_target()?;
            let refspec = format!("+refs/heads/{}:{}", self.target_branch, self.target_ref());
            let fetched = self.fetch(remote, stop).args(["--no-tags", &refspec]).run();
            fetched.map_err(|error| err!(Setup, "cannot fetch {}: {error}", self.target_name()))?;
        }
        self.known_target()
    }

    /// The target's tip when it was last fetched or pushed.
    pub fn known_target(&self) -> Result<CommitId> {
        self.tip_of(&self.target_ref())?.ok_or_else(|| {
            let target = self.target_name();
            err!(Setup, "`{target}` has no commit; make one, or correct `repository.main_branch` in .radian/arc/config.toml")
        })
    }

    pub fn branch(&self, name: &str) -> Result<Option<Branch>> {
        self.read_ref(&format!("refs/heads/{name}"))
    }

    /// Much cheaper than [`Self::branch`].
    pub fn branch_tip(&self, name: &str) -> Result<Option<CommitId>> {
        self.tip_of(&format!("refs/heads/{name}"))
    }

    pub fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        if one == other {
            return Ok(Some(one.clone()));
        }
        self.git(["merge-base", one.as_str(), other.as_str()]).answer()?.map(CommitId::try_from).transpose()
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        Ok(self.merge_base(tip, commit)?.as_ref() == Some(commit))
    }

    /// The commit to merge with a task that began at `base`. That is `target`, unless an amend or a reset
    /// has taken `base` off it. Merging it would then bring back what was dropped, so a stand-in is
    /// made: the target's files, as a child of `base`.
    pub fn target_after(&self, task: &TaskId, base: &CommitId, target: &CommitId) -> Result<CommitId> {
        if self.contains(target, base)? {
            return Ok(target.clone());
        }
        let message = format!("{} as it was rewritten ({})", self.target_name(), target.short());
        let stand_in = self.committer(None).commit(&format!("{target}^{{tree}}"), &[base], &message)?;
        self.pin(task, &stand_in).map(|()| stand_in)
    }

    /// Keeps `commit` from being pruned while a task's clone or gate relies on it.
    pub fn pin(&self, owner: &impl std::fmt::Display, commit: &CommitId) -> Result<()> {
        self.git(["update-ref", &format!("refs/radian/pins/{owner}/{commit}"), commit.as_str()])
            .synced()
            .run()
            .map(drop)
    }

    /// Moves a branch, provided that it is at `from`, or does not exist if that is `None`.
    pub fn move_branch(&self, name: &str, from: Option<&CommitId>, to: &CommitId) -> Result<()> {
        let update =
            ["update-ref", &format!("refs/heads/{name}"), to.as_str(), from.map_or("", CommitId::as_str)];
        self.git(update).synced().run().map(drop)
    }

    /// Stores the objects of a pack from a sandbox, after checking each one and all that it links to.
    pub fn import(&self, pack: File) -> Result<()> {
        self.git(["index-pack", "--stdin", "--strict"]).stdin(pack).synced().run().map(drop)
    }

    pub fn change(&self, from: impl ToString, to: &CommitId) -> Change<'_> {
        Change::between(&self.root, from, to)
    }

    /// The files that differ, and those of their paths at which `to` has a submodule.
    pub fn changed_files(&self, from: &CommitId, to: &CommitId) -> Result<(Vec<FileChange>, Vec<String>)> {
        let diff =
            ["diff-tree", "-r", "-z", "--raw", "--numstat", "--no-renames", "--ignore-submodules=none"];
        let printed = self.git(diff).args([from.as_str(), to.as_str()]).text()?;
        let (mut printed, mut links) = (fields(&printed).peekable(), Vec::new());
        while let Some((modes, path)) =
            printed.next_if(|it| it.starts_with(':')).and_then(|it| Some((it, printed.next()?)))
        {
            links.extend((modes.split(' ').nth(1) == Some("160000")).then(|| path.to_owned()));
        }
        Ok((printed.filter_map(FileChange::from_numstat).collect(), links))
    }

    pub fn objects(&self) -> PathBuf {
        self.facts.common_dir.join("objects")
    }

    /// Whether `dir` is in the owner's checkout or git folder, where no agent writes.
    pub fn is_own_folder(&self, dir: &Path) -> bool {
        let is_inside =
            |real: PathBuf| real.starts_with(&self.root) || real.starts_with(&self.facts.common_dir);
        dir.is_absolute() && dir.canonicalize().is_ok_and(is_inside)
    }

    /// The folders that a clone reads its objects from.
    pub(super) fn borrowed(&self) -> [PathBuf; 2] {
        [self.objects(), self.large_files().objects()]
    }

    /// `git log --oneline` and `git diff --stat` of a range.
    pub fn describe(&self, base: &CommitId, head: &CommitId) -> Result<String> {
        let log =
            self.git(["log", "--oneline", "--no-decorate", "-50", &format!("{base}..{head}")]).text()?;
        let stat = self
            .git(["diff", "--no-ext-diff", "--stat", "--stat-count=100", base.as_str(), head.as_str()])
            .text()?;
        Ok(format!("{log}\n\n{stat}"))
    }

    /// One fetch or landing at a time. A fetch fails if a push moves its ref meanwhile, and two
    /// fast-forwards of one checkout mix their files.
    pub(super) fn lock_target(&self) -> Result<Lock> {
        let lock = Lock::take(&self.facts.common_dir.join("radian-arc-fetch.lock"), self.remote_timeout)?;
        lock.ok_or_else(|| err!(Setup, "another command is taking too long with {}", self.target_name()))
    }

    pub(super) fn git<const N: usize>(&self, args: [&str; N]) -> Git {
        Git::new(&self.root, args)
    }

    pub(super) fn fetch(&self, remote: &str, stop: &Stop) -> Git {
        let fetch =
            self.git(["fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", remote]);
        fetch.timeout(Some(self.remote_timeout)).stop_on(stop)
    }

    fn target_ref(&self) -> String {
        format!("refs/{}/{}", if self.remote.is_some() { "remotes" } else { "heads" }, self.target_name())
    }

    /// A ref that moved lately is a file that holds its commit. For any other kind, git is asked.
    pub(super) fn tip_of(&self, name: &str) -> Result<Option<CommitId>> {
        let loose = fs::read_to_string(self.facts.common_dir.join(name)).ok();
        match loose.and_then(|text| text.strip_suffix('\n')?.parse().ok()) {
            Some(tip) => Ok(Some(tip)),
            None => Ok(self.read_ref(name)?.map(|branch| branch.tip)),
        }
    }

    fn read_ref(&self, name: &str) -> Result<Option<Branch>> {
        let listed =
            self.git(["for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", name]).text()?;
        let found =
            listed.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.split_once(' '));
        let Some((tip, worktree)) = found else { return Ok(None) };
        Ok(Some(Branch {
            tip: tip.parse()?,
            checked_out_in: (!worktree.is_empty()).then(|| worktree.into()),
        }))
    }
}
