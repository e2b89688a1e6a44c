//! A clone that borrows the repository's objects, in which sandboxed code may do as it likes.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use hub_core::git::{CommitId, Git};
use hub_core::process::{self, Ending, Launcher, Limits, Stop};
use hub_core::{Context, Result, bail, files};
use sessions::changes::Change;
use sessions::sandbox::{Backend, Policy, Sandbox};

use super::{Lent, Repository, fields};
use crate::layout::Place;
use crate::records::Record;

/// Git in a clone obeys whatever was planted there, so no command is waited for without end.
const WRITE_TIMEOUT: Duration = Duration::from_secs(3600);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) const STATUS: [&str; 6] =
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
    pub fn open(
        backend: &Backend,
        repository: &Repository,
        place: Place,
        variables: &[(&str, String)],
        stop: &Stop,
    ) -> Result<Self> {
        let lent = Lent::read(&place.dir).unwrap_or_default();
        let policy = Policy::for_clone(place.clone, place.private, place.cache)
            .hidden(repository.root.join(".radian"));
        let policy = repository.borrowed().into_iter().chain(lent.readable).fold(policy, Policy::readable);
        let policy = variables.iter().fold(policy, |policy, (name, value)| policy.env(name, value));
        Ok(Self { sandbox: backend.confine(policy.clone())?, policy, stop: stop.clone() })
    }

    /// Writes files that are missing from the working tree, through their filters.
    pub(super) fn check_out_files(&self, paths: &[String]) -> Result<()> {
        let paths = files::scratch(&paths.join("\0"))?;
        self.git(["checkout-index", "--index", "-z", "--stdin"]).stdin(paths).run().map(drop)
    }

    /// Has git notice that files whose times changed are as they were.
    pub fn refresh(&self) -> Result<()> {
        self.git(["update-index", "-q", "--refresh"]).run().map(drop)
    }

    pub fn status(&self) -> Result<Status> {
        Ok(Status::parse(&self.git(STATUS).text()?))
    }

    /// Moves the target's branch, unless the agent has left that impossible.
    pub fn point_target_at(&self, repository: &Repository, target: &CommitId) -> Result<()> {
        let name = format!("refs/heads/{}", repository.target_branch);
        self.git(["update-ref", &name, target.as_str()]).output().map(drop)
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
    pub(super) fn remove_stale_locks(&self) -> Result<()> {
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

    /// The objects of `head` that the commits in `known` do not have, from the repository at `path`.
    pub(super) fn pack_in(&self, path: &str, head: &CommitId, known: &[&CommitId]) -> Result<File> {
        let revisions =
            known.iter().fold(format!("{head}\n"), |revisions, known| format!("{revisions}^{known}\n"));
        let pack = self.script("pack-objects", r#"git -C "./$1" pack-objects --quiet --revs --stdout"#);
        Ok(pack.args([path]).stdin(files::scratch(&revisions)?).run()?.stdout)
    }

    /// What is neither tracked nor ignored. A folder that holds nothing tracked is named once.
    pub fn untracked(&self) -> Result<BTreeSet<String>> {
        let listed = self.git(["ls-files", "--others", "--exclude-standard", "--directory", "-z"]).text()?;
        Ok(fields(&listed).map(str::to_owned).collect())
    }

    /// Keeps untracked `paths` out of later commits.
    pub fn ignore<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Result<()> {
        let patterns = patterns(paths);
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

    pub(super) fn script(&self, verb: &str, script: &str) -> Git {
        self.limited(Git::script(&self.sandbox, verb, script))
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

/// Lines of an ignore file that match exactly these paths.
pub(super) fn patterns<'p>(paths: impl Iterator<Item = &'p String>) -> String {
    let pattern = |path: &String| {
        let escaped = path.chars().flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]));
        format!("/{}\n", escaped.collect::<String>())
    };
    paths.filter(|path| !path.contains('\n')).map(pattern).collect()
}

impl Status {
    pub(super) fn parse(printed: &str) -> Self {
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
