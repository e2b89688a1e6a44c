//! Moving the target branch, only ever forward.

use std::fs::File;
use std::path::PathBuf;

use hub_core::git::{CommitId, Git};
use hub_core::process::{Deadline, Ending, Stop, Vacancy};
use hub_core::{Result, bail, text};

use super::Repository;

/// What came of trying to land a candidate.
pub enum Landing {
    Landed,
    /// Another program put its files on the target, as this commit.
    LandedAs(CommitId),
    /// The target is no longer where the candidate was built.
    TargetMoved,
    /// The owner's changes would be overwritten.
    InTheWay {
        checkout: PathBuf,
        paths: Vec<String>,
    },
    /// The remote can be read but did not take the push, and said this.
    Rejected(Rejection, String),
    /// Another program may yet land it.
    Pending(String),
    /// Another program will not.
    Failed(String),
}

pub enum Rejection {
    Protected,
    /// By a hook or a rule, which may be about what was pushed.
    Declined,
    Other,
}

/// What the forges say of a branch that takes no direct push.
const PROTECTED: [&str; 4] = ["protected branch", "pull request", "merge request", "not allowed to push"];

impl Repository {
    /// Moves the target from `base` to `candidate`, unless it already holds that commit.
    ///
    /// Git gets the queue's slot, so that if we die nobody cancels a task that is still on its way there.
    pub fn land(
        &self,
        candidate: &CommitId,
        base: &CommitId,
        slot: &Vacancy,
        stop: &Stop,
    ) -> Result<Landing> {
        let lock = self.lock_target()?;
        let tried = match &self.remote {
            Some(remote) => self.push(remote, candidate, base, slot.share()?),
            None => self.advance_local_branch(candidate, base, slot.share()?),
        };
        drop(lock);
        // Whatever git said, the target itself is the proof. A successful push has updated our copy of it.
        if matches!(tried, Ok(Landing::Landed)) && self.known_target().as_ref() == Ok(candidate) {
            return Ok(Landing::Landed);
        }
        match (self.fetch_target(stop), tried) {
            (Ok(target), _) if self.contains(&target, candidate)? => Ok(Landing::Landed),
            (Ok(target), _) if target != *base => Ok(Landing::TargetMoved),
            (_, Err(error)) | (Err(error), _) => Err(error),
            (Ok(_), Ok(Landing::Landed)) => {
                bail!(Failed, "git reported success, but {} did not move", self.target_name())
            }
            (Ok(_), obstacle) => obstacle,
        }
    }

    pub fn url_of(&self, remote: &str) -> Result<String> {
        self.git(["remote", "get-url", remote]).text()
    }

    pub fn has_commit(&self, commit: &CommitId) -> Result<bool> {
        Ok(self
            .git(["rev-parse", "--quiet", "--verify", &format!("{commit}^{{commit}}")])
            .answer()?
            .is_some())
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<String> {
        self.git(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).text()
    }

    pub fn first_parent(&self, commit: &CommitId) -> Result<CommitId> {
        self.git(["rev-parse", "--verify", &format!("{commit}^")]).text()?.parse()
    }

    /// The first tip, on the target's way from `base` to `tip`, that had the same files as `commit`.
    pub fn first_with_tree_of(
        &self,
        commit: &CommitId,
        base: &CommitId,
        tip: &CommitId,
    ) -> Result<Option<CommitId>> {
        let (tree, before_base) = (self.tree_of(commit)?, format!("^{base}^@"));
        let log =
            self.git(["log", "--first-parent", "--format=%T %H", tip.as_str(), &before_base, "--"]).text()?;
        log.lines()
            .rev()
            .find_map(|line| line.strip_prefix(&tree))
            .map(|found| found.trim().parse())
            .transpose()
    }

    /// Checks, changing nothing, that the remote would take a push to the target.
    pub fn rehearse_push(&self, target: &CommitId) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        self.push_command(remote, target).args(["--dry-run"]).run().map(drop)
    }

    fn push(&self, remote: &str, candidate: &CommitId, base: &CommitId, slot: File) -> Result<Landing> {
        self.push_large_files(remote, candidate)?;
        // The candidate descends from `base`, so this forces nothing. It keeps the push from
        // undoing a rewind, which would bring back commits that someone removed.
        let only_from_base = format!("--force-with-lease=refs/heads/{}:{base}", self.target_branch);
        let pushed = self.push_command(remote, candidate).args([only_from_base]).stdin(slot).output()?;
        let said = pushed.stderr.to_lowercase();
        let kind = match pushed.ending {
            ending if ending.success() => return Ok(Landing::Landed),
            Ending::TimedOut | Ending::Stopped => return Err(pushed.error()),
            _ if PROTECTED.iter().any(|phrase| said.contains(phrase)) => Rejection::Protected,
            _ if said.contains("declined") => Rejection::Declined,
            _ => Rejection::Other,
        };
        let words = pushed
            .stderr
            .lines()
            .filter(|line| !line.starts_with("To ") && !line.starts_with("error: failed"));
        Ok(Landing::Rejected(kind, text::one_line(&Vec::from_iter(words).join(" "))))
    }

    fn push_command(&self, remote: &str, commit: &CommitId) -> Git {
        self.push_to(remote, commit, &self.target_branch)
    }

    pub(super) fn push_to(&self, remote: &str, commit: &CommitId, branch: &str) -> Git {
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", remote, &refspec];
        let limit = Some(self.remote_timeout);
        Git::new(&Deadline { launcher: &self.root, limit }, push).timeout(limit)
    }

    fn advance_local_branch(&self, candidate: &CommitId, base: &CommitId, slot: File) -> Result<Landing> {
        let Some(branch) = self.branch(&self.target_branch)?.filter(|branch| branch.tip == *base) else {
            return Ok(Landing::TargetMoved);
        };
        if let Some(checkout) = branch.checked_out_in {
            return fast_forward(checkout, base, candidate, slot);
        }
        // Unlike update-ref, this refuses a branch that is being rebased or bisected.
        let refspec = format!("{candidate}:refs/heads/{}", self.target_branch);
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            ".",
            &refspec,
        ];
        self.git(fetch).stdin(slot).synced().run().map(|_| Landing::Landed)
    }
}

/// Git moves the branch and the files together, and refuses if that would overwrite an edit.
fn fast_forward(checkout: PathBuf, base: &CommitId, candidate: &CommitId, slot: File) -> Result<Landing> {
    let merge = [
        "merge",
        "--quiet",
        "--ff-only",
        "--no-squash",
        "--no-autostash",
        "--no-overwrite-ignore",
        candidate.as_str(),
    ];
    let merged = Git::new(&checkout, merge).stdin(slot).synced().output()?;
    if merged.ending.success() {
        return Ok(Landing::Landed);
    }
    // The files move first. If the branch is then locked, or the owner has just committed, git leaves
    // them staged, for the owner's next commit to take along unchecked.
    if merged.stderr.contains("update_ref failed for ref 'HEAD'") {
        Git::new(&checkout, ["read-tree", "-m", "-u", candidate.as_str(), base.as_str()]).run()?;
    }
    let paths: Vec<String> =
        merged.stderr.lines().filter_map(|line| line.strip_prefix('\t')).map(str::to_owned).collect();
    if paths.is_empty() { Err(merged.error()) } else { Ok(Landing::InTheWay { checkout, paths }) }
}
