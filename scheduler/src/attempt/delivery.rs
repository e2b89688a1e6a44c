//! Bringing an agent's work home, and checking that it is something to verify.

use std::fs::File;

use hub_core::git::CommitId;
use hub_core::time::{self, Time};
use hub_core::{Result, bail, err, text};
use sessions::changes::FileChange;
use sessions::sandbox::Backend;

use super::worker::Worker;
use super::workspace::{Anchor, Workspace};
use crate::checkout::{Checkout, Wanted};
use crate::git::{HandOver, Leftovers, Lent, Status, name_some, protected_paths};
use crate::records::{Conflicted, DiffStat, FailedAction, Failure, Finished, Increment, Record};
use crate::shell;

const MAX_SUBJECT: usize = 72;

impl Worker<'_> {
    /// A refusal is the agent's doing, and sends the task to `review.rework_pending`.
    pub(super) fn deliver(&self, workspace: &Workspace, report: &str, finished: &mut Finished) -> Result<()> {
        let (status, pack) = self.commit_leftovers(workspace, report)?;
        finished.dirty = status.dirty;
        let head = status.head.ok_or_else(|| err!(Refused, "the clone is not on any commit"))?;
        let base = self.bring_home(workspace, &head, pack)?;
        (finished.base_sha, finished.head_sha) = (Some(base.clone()), Some(head.clone()));

        if !finished.dirty.is_empty() {
            bail!(Refused, "the worker left uncommitted changes: {}", name_some(&finished.dirty));
        }
        let (files, links) = self.repository.changed_files(&base, &head)?;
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
        let place = self.project.layout.task_place(&self.task.id);
        let copies = Lent::read(&place.dir).unwrap_or_default().copies;
        if let Some(file) = files.iter().find(|file| copies.contains_key(&file.path)) {
            bail!(Refused, "the worker committed {}, which is a copy of your ignored file", file.path);
        }
        self.repository.import_large_files(&place.clone, &head, &[&workspace.target])?;
        self.check_submodules(workspace, (&base, &head), &files, &links)?;
        finished.pushed = true;
        Ok(())
    }

    fn commit_leftovers(&self, workspace: &Workspace, report: &str) -> Result<(Status, File)> {
        let first_line = report.lines().map(str::trim).find(|line| !line.is_empty());
        let subject = first_line
            .map_or_else(|| format!("{}: worker changes", self.task.id), |line| text::printable(line).into());
        let (subject, commits) =
            (text::shorten(&subject, MAX_SUBJECT), self.config.flow(self.task.flow_name())?.commit_dirty);
        let hand_over = |are_resolved| {
            let timeout = time::limit(self.config.workspace.hook_timeout_secs);
            let leftovers = Leftovers { subject: &subject, are_resolved, timeout };
            match workspace.clone.hand_over(commits.then_some(&leftovers), &workspace.known())? {
                HandOver::Packed { status, pack } => Ok((status, pack)),
                HandOver::CommitFailed { ending, output } => self.refuse_commit(ending, &output),
            }
        };

        // Most attempts meet no conflict, and one entry to the sandbox does for them.
        let status = if Conflicted::read(&self.local_dir()).is_some() {
            workspace.clone.status()?
        } else {
            match hand_over(false)? {
                (status, pack) if status.conflicted.is_empty() => return Ok((status, pack)),
                (status, _) => status,
            }
        };
        let conflicts = Conflicted::add(&self.local_dir(), &status.conflicted)?;
        let unresolved = workspace.clone.with_markers(&conflicts, &workspace.target)?;
        if !unresolved.is_empty() {
            bail!(Refused, "the worker left conflict markers in {}", name_some(&unresolved));
        }
        Conflicted::remove(&self.local_dir())?;
        hand_over(true)
    }

    /// A hook is a check like any other, so its output goes back to the agent as a failed check's does.
    fn refuse_commit<T>(&self, ending: hub_core::process::Ending, output: &str) -> Result<T> {
        let how = match ending.code() {
            Some(_) => "was refused by git or a hook",
            None => "took longer than `workspace.hook_timeout_secs`",
        };
        let output = text::printable(output);
        let text = format!("`git commit` {how}. Its output ends:\n\n{}", shell::indented(&output));
        let action = FailedAction::Verify;
        Failure { action, stage: None, reason: None, verdict: None, text, at: Time::now() }
            .write(&self.dir)?;
        bail!(Refused, "`git commit` {how}: {}", text::one_line(&output))
    }

    /// Each submodule must point at a commit that whoever checks the target out can get.
    fn check_submodules(
        &self,
        workspace: &Workspace,
        (base, head): (&CommitId, &CommitId),
        files: &[FileChange],
        links: &[String],
    ) -> Result<()> {
        let (repository, branch) = (&self.repository, &self.task.id.branch());
        let mut needs_trial = files.iter().any(|file| file.path == ".gitmodules");
        for path in links {
            needs_trial |=
                !repository.check_pointer(&workspace.clone, (base, head), path, branch, &self.stop)?;
        }
        if needs_trial {
            let wanted =
                Wanted { repository, commit: head, target: base, branch, variables: &[], lines: &[] };
            let backend = Backend::probe_unless_recent(&self.project.settings)?;
            Checkout::of(self.project, &self.config, &backend, &wanted, &self.stop)?;
        }
        Ok(())
    }

    /// Moves the task's branch to `head`, and returns where `head` leaves the target.
    fn bring_home(&self, workspace: &Workspace, head: &CommitId, pack: File) -> Result<CommitId> {
        let (repository, id) = (&self.repository, &self.task.id);
        let (target, tip) = (&workspace.target, workspace.branch_tip.as_ref());
        if !workspace.known().contains(&head) {
            let imported = repository.import(pack);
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
