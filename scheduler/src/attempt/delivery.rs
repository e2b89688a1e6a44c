//! Bringing an agent's work home, and checking that it is something to verify.

use hub_core::git::CommitId;
use hub_core::{Result, bail, err, text};

use super::worker::Worker;
use super::workspace::{Anchor, Workspace};
use crate::git::{Status, name_some, protected_paths};
use crate::records::{Conflicted, DiffStat, Finished, Increment, Record};

const MAX_SUBJECT: usize = 72;

impl Worker<'_> {
    /// A refusal is the agent's doing, and sends the task to `review.rework_pending`.
    pub(super) fn deliver(&self, workspace: &Workspace, report: &str, finished: &mut Finished) -> Result<()> {
        let status = self.commit_leftovers(workspace, report)?;
        finished.dirty = status.dirty;
        let head = status.head.ok_or_else(|| err!(Refused, "the clone is not on any commit"))?;
        let base = self.bring_home(workspace, &head)?;
        (finished.base_sha, finished.head_sha) = (Some(base.clone()), Some(head.clone()));

        if !finished.dirty.is_empty() {
            bail!(Refused, "the worker left uncommitted changes: {}", name_some(&finished.dirty));
        }
        let files = self.repository.change(&base, &head).files()?;
        DiffStat::of(&files).write(&self.dir)?;
        if let Some(earlier) = &workspace.branch_tip {
            Increment(DiffStat::of(&self.repository.increment(earlier, &base, &head)?.files()?))
                .write(&self.dir)?;
        }
        if files.is_empty() && !self.config.allows_noop(&self.task) {
            bail!(Refused, "the worker changed nothing");
        }
        let protected = protected_paths(&files);
        if !protected.is_empty() {
            bail!(Refused, "the worker changed radian's own files: {}", name_some(&protected));
        }
        finished.pushed = true;
        Ok(())
    }

    fn commit_leftovers(&self, workspace: &Workspace, report: &str) -> Result<Status> {
        let clone = &workspace.clone;
        let status = clone.status()?;
        let conflicts = Conflicted::add(&self.local_dir(), &status.conflicted)?;
        if !conflicts.is_empty() {
            let unresolved = clone.with_markers(&conflicts, &workspace.target)?;
            if !unresolved.is_empty() {
                bail!(Refused, "the worker left conflict markers in {}", name_some(&unresolved));
            }
            Conflicted::remove(&self.local_dir())?;
        }
        let has_leftovers = !status.dirty.is_empty() || !conflicts.is_empty() && clone.is_merging()?;
        if !has_leftovers || !self.config.flow(self.task.flow_name())?.commit_dirty {
            return Ok(status);
        }
        let first_line = report.lines().map(str::trim).find(|line| !line.is_empty());
        let subject = first_line
            .map_or_else(|| format!("{}: worker changes", self.task.id), |line| text::printable(line).into());
        clone.commit_all(&text::shorten(&subject, MAX_SUBJECT))
    }

    /// Moves the task's branch to `head`, and returns where `head` leaves the target.
    fn bring_home(&self, workspace: &Workspace, head: &CommitId) -> Result<CommitId> {
        let (repository, id) = (&self.repository, &self.task.id);
        let (target, tip) = (&workspace.target, workspace.branch_tip.as_ref());
        let known: Vec<&CommitId> = tip.into_iter().chain([target]).collect();
        if !known.contains(&head) {
            let imported = repository.import(workspace.clone.pack(head, &known)?);
            imported.map_err(|error| err!(Refused, "the worker's commits are not sound: {error}"))?;
        }
        let base = repository.merge_base(head, target)?;
        let base = base.ok_or_else(|| {
            err!(Refused, "the worker's commits share no history with {}", repository.target_name())
        })?;
        if let Some(tip) = tip {
            // An agent may amend or rebase. The commits that this replaces stay within reach.
            repository.pin(id, tip)?;
        }
        repository.move_branch(&id.branch(), tip, head)?;
        Anchor::LastHead.write(&self.project.layout, id, head)?;
        Ok(base)
    }
}
