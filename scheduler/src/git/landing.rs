//! Moving the target branch, only ever forward.

use std::fs::File;
use std::path::PathBuf;

use hub_core::git::{CommitId, Git};
use hub_core::process::{Stop, Vacancy};
use hub_core::{Result, bail};

use super::{Repository, name_some};

pub enum Landing {
    Landed,
    /// The target is no longer where the candidate was built.
    TargetMoved,
}

impl Repository {
    /// Moves the target from `base` to `candidate`, unless it already holds that commit.
    ///
    /// Git gets the task's slot, so that if we die nobody cancels a task that is still on its way there.
    pub fn land(
        &self,
        candidate: &CommitId,
        base: &CommitId,
        slot: &Vacancy,
        stop: &Stop,
    ) -> Result<Landing> {
        if self.contains(base, candidate)? {
            return Ok(Landing::Landed);
        }
        let lock = self.lock_target()?;
        let moved = match &self.remote {
            Some(remote) => self.push(remote, candidate, base, slot.share()?),
            None => self.advance_local_branch(candidate, base, slot.share()?),
        };
        drop(lock);
        // Whatever git said, the target itself is the proof. A successful push has updated our copy of it.
        if moved.is_ok() && self.known_target().as_ref() == Ok(candidate) {
            return Ok(Landing::Landed);
        }
        match (self.fetch_target(stop), moved) {
            (Ok(target), _) if self.contains(&target, candidate)? => Ok(Landing::Landed),
            (Ok(target), _) if target != *base => Ok(Landing::TargetMoved),
            (_, Err(error)) | (Err(error), _) => Err(error),
            (Ok(_), Ok(())) => bail!(Failed, "git reported success, but {} did not move", self.target_name()),
        }
    }

    /// Checks, changing nothing, that the remote would take a push to the target.
    pub fn rehearse_push(&self, target: &CommitId) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        self.push_command(remote, target).args(["--dry-run"]).run().map(drop)
    }

    fn push(&self, remote: &str, candidate: &CommitId, base: &CommitId, slot: File) -> Result<()> {
        self.push_large_files(remote, candidate)?;
        // The candidate descends from `base`, so this forces nothing. It keeps the push from
        // undoing a rewind, which would bring back commits that someone removed.
        let only_from_base = format!("--force-with-lease=refs/heads/{}:{base}", self.target_branch);
        self.push_command(remote, candidate).args([only_from_base]).stdin(slot).run().map(drop)
    }

    fn push_command(&self, remote: &str, commit: &CommitId) -> Git {
        self.push_to(remote, commit, &self.target_branch)
    }

    pub(super) fn push_to(&self, remote: &str, commit: &CommitId, branch: &str) -> Git {
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", remote, &refspec];
        self.git(push).timeout(Some(self.remote_timeout))
    }

    fn advance_local_branch(&self, candidate: &CommitId, base: &CommitId, slot: File) -> Result<()> {
        let Some(branch) = self.branch(&self.target_branch)?.filter(|branch| branch.tip == *base) else {
            return Ok(());
        };
        if let Some(checkout) = branch.checked_out_in {
            return fast_forward(&checkout, candidate, slot);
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
        self.git(fetch).stdin(slot).synced().run().map(drop)
    }
}

/// Git moves the branch and the files together, and refuses if that would overwrite an edit.
fn fast_forward(checkout: &PathBuf, candidate: &CommitId, slot: File) -> Result<()> {
    let merge = [
        "merge",
        "--quiet",
        "--ff-only",
        "--no-squash",
        "--no-autostash",
        "--no-overwrite-ignore",
        candidate.as_str(),
    ];
    let merged = Git::new(checkout, merge).stdin(slot).synced().output()?;
    if merged.ending.success() {
        return Ok(());
    }
    let in_the_way: Vec<String> =
        merged.stderr.lines().filter_map(|line| line.strip_prefix('\t')).map(str::to_owned).collect();
    if in_the_way.is_empty() {
        return Err(merged.error());
    }
    let (files, checkout) = (name_some(&in_the_way), checkout.display());
    bail!(
        Refused,
        "your own changes in {checkout} are in the way: {files}; commit, stash or move them, and the task lands"
    )
}
