//! The owner's merge: approve, then wait until the task has landed or cannot.

use hub_core::{Result, bail};

use super::Owner;
use crate::driver::Driver;
use crate::gate::{Verdict, VerdictFile, head_of, went_back};
use crate::merge::was_approved_automatically;
use crate::model::{Phase, Stage, Task, TaskId, Trigger};
use crate::records::{Failure, Record};

/// A target that keeps moving is left to the scheduler after this many integrations.
const MAX_INTEGRATIONS: u32 = 3;

impl Owner<'_> {
    pub fn merge(&mut self, id: &TaskId) -> Result<()> {
        let seen = self.task(id)?;
        if !is_merging(&seen) {
            seen.clone().apply(Trigger::Approve)?;
        }
        let task = self.quietly(|driver| {
            if is_merging(&seen) {
                resume(driver, &seen)?
            } else {
                driver.approve(&seen, None).map(drop)?
            }
            wait_for_landing(driver, &seen)
        })?;

        let failure = Failure::read(&self.project.layout.attempt(&seen.current_attempt()));
        self.say(match (&task.merged_sha, failure) {
            (Some(sha), _) => format!("{id} done.merged ({sha})"),
            (None, Some(failure)) => went_back(&task, &failure)
                .unwrap_or_else(|| format!("{id} review.rework_pending ({})", failure.text)),
            (None, None) => return Err(task.refusal("another command moved it before it could land")),
        });
        self.propose_followup(&task.plan)
    }
}

pub(super) fn is_merging(task: &Task) -> bool {
    matches!(task.phase(), Phase::Integrating | Phase::ReadyToMerge)
}

/// Makes a merge that has begun the owner's own, which goes on even in a paused plan.
pub(super) fn resume(driver: &Driver<'_>, task: &Task) -> Result<()> {
    driver.forgive_gate(task)?;
    if !was_approved_automatically(&driver.project.layout, task) {
        return Ok(());
    }
    let dir = driver.project.layout.attempt(&task.current_attempt());
    Verdict::passing(Stage::Human, head_of(task)?.clone()).write(&dir)
}

fn wait_for_landing(driver: &mut Driver<'_>, seen: &Task) -> Result<Task> {
    let (id, layout, attempt) = (&seen.id, &driver.project.layout, seen.current_attempt());
    let (earlier, mut was) = (VerdictFile::integrations(layout, &attempt), seen.phase());
    driver.advance_while(id, |task| {
        let runs = VerdictFile::integrations(layout, &attempt) - earlier;
        let lost_race = (was, task.phase()) == (Phase::ReadyToMerge, Phase::Integrating);
        was = task.phase();
        if is_merging(task) && runs + u32::from(lost_race) > MAX_INTEGRATIONS {
            bail!(
                Refused,
                "the target moved {MAX_INTEGRATIONS} times while `{id}` was checked against it; the next pass goes on with it"
            );
        }
        Ok(is_merging(task) && task.attempt == seen.attempt)
    })
}
