//! From approval to the target branch: approve, integrate, land.

use std::sync::Arc;

use hub_core::git::CommitId;
use hub_core::process::{Slot, Vacancy};
use hub_core::{Result, bail, err, files};

use crate::config::{Method, Style};
use crate::driver::{Driver, Step};
use crate::gate::{Approver, GateKind, Progress, Verdict, VerdictFile, head_of};
use crate::git::Landing;
use crate::layout::Layout;
use crate::model::{Phase, Stage, Task, Trigger};
use crate::queue;
use crate::records::{FailedAction, REJECT_FILE};

impl Driver<'_> {
    /// Approves exactly what was verified. If that is no longer what would land, it is verified again.
    pub fn approve(&mut self, task: &Task, approver: Option<Approver>) -> Result<Step> {
        self.check_method()?;
        let (layout, attempt, head) = (&self.project.layout, task.current_attempt(), head_of(task)?);
        let digest = VerdictFile::set_digest(layout, &task.id, head)?;
        let as_verified = self.check_branch_is_at(task, head).and_then(|()| {
            let same =
                task.verified_sha.as_ref() == Some(head) && task.verdict_set_digest.as_ref() == Some(&digest);
            if !matches!(Progress::of(layout, &self.config, task)?, Progress::Passed) {
                bail!(Refused, "its gate profile asks for a stage that it has not passed");
            }
            if same { Ok(()) } else { Err(err!(Refused, "its verdicts changed after it was verified")) }
        });
        if let Err(why) = as_verified {
            self.project.update(task, |task| task.apply(Trigger::Invalidate))?;
            bail!(Refused, "task `{}` is `review.verifying` again: {why}", task.id);
        }

        let (dir, mut verdict) = (layout.attempt(&attempt), Verdict::passing(Stage::Human, head.clone()));
        verdict.approver = approver;
        self.project.update(task, |task| {
            task.apply(Trigger::Approve)?;
            // A reject whose write failed has left its note, which would pass for the cause of a later failure.
            files::remove(&dir.join(REJECT_FILE))?;
            verdict.write(&dir)
        })?;
        self.say(format!("{} approved -> review.integrating ({attempt})", task.id));
        Ok(Step::Moved)
    }

    /// Gets a passing verdict on the very commit that would be the target's next tip.
    pub fn integrate(&mut self, task: &Task, vacancy: Vacancy) -> Result<Step> {
        self.check_method()?;
        let latest = self.integration_of(task);
        if let Some(failed) = latest.as_ref().filter(|file| !file.verdict.passed()) {
            return self.fail(task, failed, FailedAction::Merge);
        }
        let target = self.target()?;
        if latest.is_some_and(|file| file.verdict.target() == Some(&target)) {
            return self.project.update(task, |task| task.apply(Trigger::Pass)).map(|_| Step::Moved);
        }
        // Only one of two that are checked against the same target could land.
        if let Some(slot) = self.other_integration(task)? {
            return Ok(Step::Busy(slot));
        }
        let config = Arc::clone(&self.config);
        if queue::lines_for(self.project, &config, task, &target)?.is_empty() {
            return queue::run_gate(self.project, &config, task, target, self.stop).map(|()| Step::Moved);
        }
        self.launch_gate(task, GateKind::Integration, &target, vacancy)
    }

    pub fn land(&mut self, task: &Task, vacancy: &Vacancy) -> Result<Step> {
        self.check_method()?;
        self.forget_target();
        if let Some((candidate, base)) = self.candidate_of(task)
            && let Landing::Landed = self.repository()?.land(&candidate, &base, vacancy, self.stop)?
        {
            return self.record_landing(task, candidate);
        }
        self.project.update(task, |task| task.apply(Trigger::TargetMoved)).map(|_| Step::Moved)
    }

    /// Records a landing that a crash kept from being recorded. Says whether there was one.
    pub fn notice_landing(&mut self, task: &Task) -> Result<bool> {
        let Some((candidate, _)) = self.candidate_of(task).filter(|_| task.phase() == Phase::ReadyToMerge)
        else {
            return Ok(false);
        };
        let repository = self.repository()?;
        let target = self.target().or_else(|_| repository.known_target())?;
        let landed = repository.contains(&target, &candidate)?;
        if landed {
            self.record_landing(task, candidate)?;
        }
        Ok(landed)
    }

    fn record_landing(&mut self, task: &Task, candidate: CommitId) -> Result<Step> {
        let line = format!("{} done.merged ({candidate})", task.id);
        self.project.update(task, |task| {
            task.merged_sha = Some(candidate);
            task.followup_pending = crate::review::leaves_followups(&self.project.layout, &self.config, task);
            task.apply(Trigger::Land)
        })?;
        self.say(line);
        Ok(Step::Moved)
    }

    /// The commit that passed integration, and the target that it was built on.
    fn candidate_of(&self, task: &Task) -> Option<(CommitId, CommitId)> {
        let verdict = self.integration_of(task).map(|file| file.verdict).filter(Verdict::passed)?;
        verdict.candidate_sha.zip(verdict.base_sha)
    }

    fn integration_of(&self, task: &Task) -> Option<VerdictFile> {
        let latest = VerdictFile::of(&self.project.layout, &task.current_attempt(), Stage::Integration);
        latest.filter(|file| Some(&file.verdict.sha) == task.verified_sha.as_ref())
    }

    fn other_integration(&self, own: &Task) -> Result<Option<Slot>> {
        let is_other = |task: &Task| task.phase() == Phase::Integrating && task.id != own.id;
        let others = self.project.store.committed_tasks(is_other)?;
        Ok(others
            .iter()
            .map(|task| self.project.layout.slot(&task.id))
            .find(|slot| slot.occupant().is_some()))
    }

    fn check_method(&self) -> Result<()> {
        match (self.config.integration.method, self.config.integration.style) {
            (Method::Push, Style::Merge | Style::Squash) => Ok(()),
            (Method::Push, style) => bail!(
                Refused,
                "the {style} style is not built yet; set `integration.style` to merge or squash"
            ),
            (method, _) => {
                bail!(Refused, "the {method} method is not built yet; set `integration.method` to push")
            }
        }
    }
}

/// Whether it was a pass that approved the task, and not its owner.
pub fn was_approved_automatically(layout: &Layout, task: &Task) -> bool {
    let approval = VerdictFile::of(layout, &task.current_attempt(), Stage::Human);
    approval.is_none_or(|file| file.verdict.approver == Some(Approver::Auto))
}
