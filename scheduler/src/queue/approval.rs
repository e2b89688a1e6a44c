//! Joining the queue.

use hub_core::time::PreciseTime;
use hub_core::{Result, bail, err, files};

use super::records::{Postponed, Reverts};
use crate::driver::{Driver, Step};
use crate::gate::{Approver, BrokenTarget, Progress, Verdict, VerdictFile, head_of};
use crate::layout::Layout;
use crate::model::{Stage, Task, Trigger};
use crate::records::{REJECT_FILE, Record};

impl Driver<'_> {
    /// Approves exactly what was verified. If that is no longer what would land, it is verified again.
    pub fn approve(&mut self, task: &Task, approver: Option<Approver>) -> Result<Step> {
        let (layout, attempt, head) = (&self.project.layout, task.current_attempt(), head_of(task)?);
        let digest = VerdictFile::set_digest(layout, &task.id, head)?;
        let as_verified = self.check_branch_is_at(task, head).and_then(|()| {
            let same =
                task.verified_sha.as_ref() == Some(head) && task.verdict_set_digest.as_ref() == Some(&digest);
            if self.lacks_a_stage(task)? {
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

    /// Whether its profile has gained a stage, or made one required, since it was verified.
    pub(super) fn lacks_a_stage(&self, task: &Task) -> Result<bool> {
        Ok(!matches!(Progress::of(&self.project.layout, &self.config, task)?, Progress::Passed))
    }

    /// Makes a queued task's merge the owner's own, which goes on even in a paused plan, and has
    /// whatever held it tried again. It keeps its place.
    pub fn resume_merge(&self, task: &Task) -> Result<()> {
        let (layout, dir) = (&self.project.layout, self.project.layout.attempt(&task.current_attempt()));
        self.forgive_gate(task)?;
        Postponed::make_due(&dir)?;
        BrokenTarget::remove(&dir)?;
        if !was_approved_automatically(layout, task) {
            return Ok(());
        }
        let mut verdict = Verdict::passing(Stage::Human, head_of(task)?.clone());
        verdict.started_at = queued_at(layout, task).unwrap_or(verdict.started_at);
        verdict.write(&dir)
    }
}

/// Whether it was a pass that approved the task, and not its owner.
pub fn was_approved_automatically(layout: &Layout, task: &Task) -> bool {
    approval_of(layout, task).is_none_or(|approval| approval.approver == Some(Approver::Auto))
}

/// Asking for a revert approves the commit that radian made for it, though not what an agent makes of that.
pub fn is_approved_in_advance(layout: &Layout, task: &Task) -> bool {
    Reverts::of(layout, task).is_some_and(|reverts| task.head_sha == Some(reverts.commit))
}

pub(super) fn queued_at(layout: &Layout, task: &Task) -> Option<PreciseTime> {
    approval_of(layout, task).map(|approval| approval.started_at)
}

fn approval_of(layout: &Layout, task: &Task) -> Option<Verdict> {
    VerdictFile::of(layout, &task.current_attempt(), Stage::Human).map(|file| file.verdict)
}
