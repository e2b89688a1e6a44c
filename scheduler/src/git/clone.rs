//! A clone that borrows the repository's objects, in which sandboxed code may do as it likes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use hub_core::files::{self, Durability};
use hub_core::git::{CommitId, Git};
use hub_core::process::{self, Ending, Launcher, Limits, Stop};
use hub_core::{Context, Result, bail};
use sessions::changes::Change;
use sessions::sandbox::{Backend, Policy, Sandbox};

use super::{AUTHOR, Repository, fields};
use crate::layout::Place;

/// Git in a clone obeys whatever was planted there, so no command is waited for without end.
const WRITE_TIMEOUT: Duration = Duration::from_secs(3600);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

const STATUS: [&str; 6] =
    ["status", "--porcelain=v2", "--branch", "--no-renames", "--untracked-files=normal", "-z"];

pub struct PrivateClone {
    pub policy: Policy,
    sandbox: Sandbox,
    stop: Stop,
}

#[derive(Debug, Default)]
pub struct Status {
    pub head: Option<CommitId>,
    /// Changed or untracked, conflicts included.
    pub dirty: Vec<String>,
    pub conflicted: Vec<String>,
}

impl PrivateClone {
    /// Makes an empty clone on `branch`, in a folder that must not exist. The target's name points
    /// at `target`, for the agent to compare with. This is the one time that the host writes there.
    pub fn create(repository: &Repository, place: &Place, branch: &str, target: &CommitId) -> Result<()> {
        let (facts, git_dir) = (&repository.facts, place.clone.join(".git"));
        fs::create_dir_all(place.clone.parent().unwrap_or(&place.clone)).at(&place.clone)?;
        fs::create_dir(&place.clone).at(&place.clone)?;
        let init = [
            "init",
            "--quiet",
            "--template=",
            "--initial-branch",
            branch,
            "--object-format",
            &facts.object_format,
        ];
        Git::new(&place.clone, init).env("GIT_DEFAULT_REF_FORMAT", "files").run()?;

        let write = |name: &str, bytes: &[u8]| files::write(&git_dir.join(name), bytes, Durability::Unsynced);
        write("objects/info/alternates", facts.common_dir.join("objects").as_os_str().as_encoded_bytes())?;
        write(&format!("refs/heads/{}", repository.target_branch), format!("{target}\n").as_bytes())?;
        files::read(&facts.common_dir.join("shallow"))?.map_or(Ok(()), |shallow| write("shallow", &shallow))
    }

    pub fn open(
        backend: &Backend,
        repository: &Repository,
        place: Place,
        variables: &[(&str, String)],
        stop: &Stop,
    ) -> Result<Self> {
        let policy = Policy::for_clone(place.clone, place.private, place.cache)
            .hidden(repository.root.join(".radian"))
            .readable(repository.facts.common_dir.join("objects"));
        let policy = variables.iter().fold(policy, |policy, (name, value)| policy.env(name, value));
        Ok(Self { sandbox: backend.confine(policy.clone())?, policy, stop: stop.clone() })
    }

    /// Fills a new clone.
    pub fn check_out(&self, commit: &CommitId) -> Result<()> {
        self.git(["reset", "--quiet", "--hard", commit.as_str()]).run().map(drop)
    }

    pub fn status(&self) -> Result<Status> {
        Ok(Status::parse(&self.git(STATUS).text()?))
    }

    /// Merges the target in, leaving any conflict for the agent. Returns git's complaint, if it had one.
    pub fn merge(&self, repository: &Repository, target: &CommitId) -> Result<Option<String>> {
        let name = format!("refs/heads/{}", repository.target_branch);
        self.git(["update-ref", &name, target.as_str()]).output()?;
        let message = format!("Merge {}", repository.target_name());
        let merge =
            self.git(["merge", "--quiet", "--no-ff", "--no-gpg-sign", "-m", &message, target.as_str()]);
        let merged = merge.by(AUTHOR.0, AUTHOR.1).output()?;
        Ok((!merged.ending.success()).then(|| merged.error().to_string()))
    }

    pub fn is_merging(&self) -> Result<bool> {
        Ok(self.git(["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).answer()?.is_some())
    }

    /// Those of `paths` that hold conflict markers, but for any that hold some in `target` as well.
    pub fn with_markers(&self, paths: &[String], target: &CommitId) -> Result<Vec<String>> {
        let search = |revision: &[&str]| {
            let grep = self.git(["grep", "-l", "-z", "-E", "^(<{7}|>{7}) "]).args(revision);
            grep.args(["--"]).args(paths).answer().map(Option::unwrap_or_default)
        };
        let (here, there) = (search(&[])?, search(&[target.as_str()])?);
        let is_new = |path: &&str| !fields(&there).any(|found| found == format!("{target}:{path}"));
        Ok(Vec::from_iter(fields(&here).filter(is_new).map(str::to_owned).collect::<BTreeSet<_>>()))
    }

    /// A git command that is killed leaves its lock, which would stop every later one. Nothing else
    /// may be running in the clone.
    pub fn remove_stale_locks(&self) -> Result<()> {
        let line = "find .git -path .git/objects -prune -o -type f -name '*.lock' -exec rm -f {} +";
        self.housekeep(self.sandbox.shell(line).stdin(Stdio::null()))
    }

    /// Deletes, at any depth, whatever has a name that fits one of these shell patterns.
    pub fn remove_named(&self, patterns: &[&str]) -> Result<()> {
        let mut find = self.sandbox.command("find".as_ref());
        find.args([".", "-name", ".git", "-prune"]);
        for pattern in patterns {
            find.args(["-o", "-iname", pattern, "-prune", "-exec", "rm", "-rf", "{}", "+"]);
        }
        self.housekeep(find.stdin(Stdio::null()))
    }

    /// Returns the status afterwards.
    pub fn commit_all(&self, subject: &str) -> Result<Status> {
        let commit = ["commit", "--quiet", "--no-gpg-sign", "--allow-empty", "-m", subject];
        let sequence = Git::sequence(&self.sandbox, &[&["add", "--all"], &commit, &STATUS]);
        Ok(Status::parse(&self.limited(sequence).by(AUTHOR.0, AUTHOR.1).text()?))
    }

    /// The objects of `head` that the commits in `known` do not have.
    pub fn pack(&self, head: &CommitId, known: &[&CommitId]) -> Result<File> {
        let revisions =
            known.iter().fold(format!("{head}\n"), |revisions, known| format!("{revisions}^{known}\n"));
        Ok(self
            .git(["pack-objects", "--quiet", "--revs", "--stdout"])
            .stdin(files::scratch(&revisions)?)
            .run()?
            .stdout)
    }

    /// What is neither tracked nor ignored. A folder that holds nothing tracked is named once.
    pub fn untracked(&self) -> Result<BTreeSet<String>> {
        let listed = self.git(["ls-files", "--others", "--exclude-standard", "--directory", "-z"]).text()?;
        Ok(fields(&listed).map(str::to_owned).collect())
    }

    /// Keeps untracked `paths` out of later commits.
    pub fn ignore<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Result<()> {
        let pattern = |path: &String| {
            let escaped =
                path.chars().flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]));
            format!("/{}\n", escaped.collect::<String>())
        };
        let patterns: String = paths.filter(|path| !path.contains('\n')).map(pattern).collect();
        if patterns.is_empty() {
            return Ok(());
        }
        let mut append = self.sandbox.shell("mkdir -p .git/info && cat >> .git/info/exclude");
        self.housekeep(append.stdin(files::scratch(&patterns)?))
    }

    pub fn live_change(&self, base: &CommitId) -> Result<Change<'_>> {
        Change::in_working_tree(&self.sandbox, base)
    }

    /// Runs a shell line, with its output in `log`.
    pub fn run_line(
        &self,
        line: &str,
        log: &Path,
        timeout: Option<Duration>,
        grace: Duration,
    ) -> Result<Ending> {
        crate::shell::run_logged(
            self.sandbox.shell(line),
            log,
            &Limits { timeout, grace, stop: self.stop.clone() },
        )
    }

    fn git<const N: usize>(&self, args: [&str; N]) -> Git {
        self.limited(Git::new(&self.sandbox, args))
    }

    fn limited(&self, git: Git) -> Git {
        git.timeout(Some(WRITE_TIMEOUT)).stop_on(&self.stop)
    }

    fn housekeep(&self, command: &mut std::process::Command) -> Result<()> {
        let limits = Limits { timeout: Some(READ_TIMEOUT), stop: self.stop.clone(), ..Limits::default() };
        let ending = process::run(command.stdout(Stdio::null()).stderr(Stdio::null()), &limits)
            .context("cannot enter the sandbox")?;
        if ending.code() == Some(127) {
            bail!(Setup, "a task needs `find`, `rm`, `mkdir` and `cat`; put them on radian's PATH");
        }
        if !ending.success() {
            bail!(Failed, "the clone's .git folder is damaged: a command on it {ending}");
        }
        Ok(())
    }
}

impl Status {
    fn parse(printed: &str) -> Self {
        let mut parsed = Self::default();
        for line in fields(printed) {
            let path = |column: usize| line.splitn(column + 1, ' ').last().unwrap_or_default().to_owned();
            match line.split_once(' ').unwrap_or_default() {
                ("#", header) => {
                    parsed.head = parsed.head.or_else(|| header.strip_prefix("branch.oid ")?.parse().ok())
                }
                ("1", _) => parsed.dirty.push(path(8)),
                ("u", _) => parsed.conflicted.push(path(10)),
                _ => parsed.dirty.push(path(1)),
            }
        }
        parsed.dirty.extend(parsed.conflicted.clone());
        parsed
    }
}
