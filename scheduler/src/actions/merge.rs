//! The owner's merge: approve, then wait until the task has landed or cannot.

use hub_core::{Result, bail};

use super::Owner;
use crate::gate::{Verdict, VerdictFile, conflict_line, head_of};
use crate::model::{Phase, Stage, Task, TaskId, Trigger};
use crate::records::{Failure, Record};

/// A target that keeps moving is left to the scheduler after this many integrations.
const MAX_INTEGRATIONS: u32 = 3;

impl Owner<'_> {
    pub fn merge(&mut self, id: &TaskId) -> Result<()> {
        let (layout, seen) = (&self.project.layout, self.task(id)?);
        let attempt = seen.current_attempt();
        let is_merging = |task: &Task| matches!(task.phase(), Phase::Integrating | Phase::ReadyToMerge);
        if !is_merging(&seen) {
            seen.clone().apply(Trigger::Approve)?;
        }
        let task = self.quietly(|driver| {
            if is_merging(&seen) {
                driver.forgive_gate(&seen)?;
                if driver.was_approved_automatically(&seen) {
                    Verdict::passing(Stage::Human, head_of(&seen)?.clone()).write(&layout.attempt(&attempt))?;
                }
            } else {
                driver.approve(&seen, None)?;
            }
            let (earlier, mut was) = (VerdictFile::integrations(layout, &attempt), seen.phase());
            driver.advance_while(id, |task| {
                let runs = VerdictFile::integrations(layout, &attempt) - earlier;
                let lost_race = std::mem::replace(&mut was, task.phase()) == Phase::ReadyToMerge && was == Phase::Integrating;
                if runs > MAX_INTEGRATIONS && is_merging(task) || runs == MAX_INTEGRATIONS && lost_race {
                    bail!(Refused, "the target moved {MAX_INTEGRATIONS} times while `{id}` was checked against it; the next pass goes on with it");
                }
                Ok(is_merging(task) && task.attempt == seen.attempt)
            })
        })?;

        let failure = Failure::read(&layout.attempt(&attempt));
        self.say(match (&task.merged_sha, failure) {
            (Some(sha), _) => format!("{id} done.merged ({sha})"),
            (None, Some(_)) if task.has_routine_rework() && task.phase() != Phase::ReworkPending => {
                conflict_line(id)
            }
            (None, Some(failure)) => format!("{id} review.rework_pending ({})", failure.text),
            (None, None) => return Err(task.refusal("another command moved it before it could land")),
        });
        Ok(())
    }
}
