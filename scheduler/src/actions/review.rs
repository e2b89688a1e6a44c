//! The owner's other answers to a finished attempt: reject, rework, reverify.

use hub_core::files::{self, Durability};
use hub_core::{Result, bail};

use super::{Author, Owner, checked_text};
use crate::driver::Driver;
use crate::model::{AttemptId, Phase, PlanId, ReworkCause, Task, TaskId, Trigger};
use crate::records::{Held, REJECT_FILE};
use crate::rework::Setback;

impl Owner<'_> {
    pub fn reject(&mut self, id: &TaskId, note: &str) -> Result<()> {
        let note = checked_text("note", note)?;
        if note.trim().is_empty() {
            bail!(Malformed, "the reject note is empty");
        }
        let task = self.project.write(|store| {
            let task = store.task(id)?;
            task.apply(Trigger::Reject)?;
            let path = self.project.layout.attempt(&task.current_attempt()).join(REJECT_FILE);
            files::write(&path, &note, Durability::Synced).map(|()| task.clone())
        })?;
        self.say_phase(&task);
        Ok(())
    }

    /// Sends a task in review back to its agent: with `note`, or else with why it is waiting for rework.
    pub fn rework(&mut self, id: &TaskId, note: Option<&str>) -> Result<()> {
        self.rework_by(Author::Owner, id, note)
    }

    pub(super) fn rework_by(&mut self, author: Author, id: &TaskId, note: Option<&str>) -> Result<()> {
        let seen = self.task(id)?;
        let is_in_review = |task: &Task| task.clone().apply(Trigger::Rework);
        is_in_review(&seen)?;
        let setback =
            Setback::of(&self.project.layout, &seen).filter(|_| seen.phase() == Phase::ReworkPending);
        let note =
            note.map(|note| checked_text("note", note)).transpose()?.filter(|note| !note.trim().is_empty());
        let brief: Vec<String> = setback
            .map(|setback| setback.brief())
            .filter(|brief| !brief.is_empty())
            .into_iter()
            .chain(note)
            .collect();
        if brief.is_empty() {
            bail!(Malformed, "nothing says what to change in `{id}`; pass --note");
        }
        let has_gate = matches!(seen.phase(), Phase::Verifying | Phase::Integrating | Phase::ReadyToMerge);
        let vacancy =
            if has_gate { self.seize(id, is_in_review)? } else { self.quietly(|driver| driver.reserve(id))? };
        let _vacancy = vacancy.ok_or_else(|| seen.refusal("another process holds it; try again"))?;
        let task = self.project.write(|store| {
            // In a running plan, a task that is ready starts.
            let must_wait = author == Author::Agent && store.plan(&seen.plan)?.is_running();
            let task = store.task(id)?;
            task.rework(&brief.join("\n\n"), ReworkCause::Feedback)?;
            if must_wait {
                task.apply(Trigger::Propose)?;
            }
            Ok(task.clone())
        })?;
        self.say_phase(&task);
        Ok(())
    }

    /// After a merge, in case no pass follows it.
    pub(super) fn propose_followup(&mut self, plan: &PlanId) -> Result<()> {
        let plan = self.project.store.plan(plan)?;
        let tasks: Vec<_> = plan.tasks.iter().filter_map(|id| self.project.store.task(id).ok()).collect();
        Driver::new(self.project, self.stop, self.report)?
            .propose_followup(&plan, tasks.iter().map(|it| &**it))
            .map(drop)
    }

    /// Runs the gate again on the same commit, and waits for it.
    pub fn reverify(&mut self, id: &TaskId) -> Result<()> {
        let attempt = self.queue_reverify(id)?;
        self.finish_verifying(&attempt)
    }

    /// Leaves the running of the gate to the scheduler.
    pub fn queue_reverify(&mut self, id: &TaskId) -> Result<AttemptId> {
        let (layout, seen) = (&self.project.layout, self.task(id)?);
        seen.clone().apply(Trigger::Reverify)?;
        match (seen.phase(), Setback::of(layout, &seen)) {
            (Phase::ReworkPending, Some(Setback::Rejected(_))) => {
                return Err(seen.refusal("it was rejected, so it needs a rework"));
            }
            (Phase::ReworkPending, None | Some(Setback::Undelivered(_))) => {
                return Err(seen.refusal("its worker delivered nothing to verify, so it needs a rework"));
            }
            (Phase::Verifying, _) if Held::reason(layout, &seen).is_none() => {
                return Err(seen.refusal("its gate has not finished"));
            }
            _ => {}
        }
        let task = self.quietly(|driver| {
            let _vacancy = driver.reserve(id)?.ok_or_else(|| seen.refusal("its gate has not finished"))?;
            driver.claim_reverify(&seen)
        })?;
        self.say(format!("{} reverify -> review.verifying", task.current_attempt()));
        Ok(task.current_attempt())
    }
}
