//! The owner's merge: approve, then wait until each task has landed or cannot.

use hub_core::lock::Lock;
use hub_core::{Error, Result, err};

use super::Owner;
use crate::driver::{Driver, Step};
use crate::gate::{VerdictFile, went_back};
use crate::model::{AttemptId, Phase, Task, TaskId, Trigger};
use crate::queue::{Stalled, is_queued};
use crate::records::{Failure, Record};

/// A target that keeps moving is left to the scheduler after this many integrations.
const MAX_INTEGRATIONS: u32 = 3;

/// A task that the command waits for.
struct Awaited {
    seen: Task,
    /// How many integrations it had before.
    earlier: u32,
    was: Phase,
    /// The task as it left the queue, or why it is still there.
    end: Option<Result<Task>>,
}

impl Owner<'_> {
    /// Queues the tasks in this order. If one cannot be approved as it stands, none is.
    pub fn merge(&mut self, ids: &[TaskId]) -> Result<()> {
        let (layout, mut tasks) = (&self.project.layout, Vec::<Awaited>::new());
        for id in ids {
            let seen = self.task(id)?;
            if !is_queued(&seen) {
                seen.clone().apply(Trigger::Approve)?;
            }
            if tasks.iter().all(|other| other.seen.id != *id) {
                let earlier = VerdictFile::integrations(layout, &seen.current_attempt());
                tasks.push(Awaited { earlier, was: seen.phase(), seen, end: None });
            }
        }
        self.quietly(|driver| {
            // So that a hub does not start a batch with the first alone. If it is busy, they gather anyway.
            let gathering = layout.queue_slot().reserve(Lock::BRIEFLY)?;
            for task in &mut tasks {
                task.end = join_queue(driver, &task.seen).err().map(Err);
            }
            drop(gathering);
            wait_for(driver, &mut tasks)
        })?;

        let mut errors = Vec::new();
        for Awaited { seen, end, .. } in tasks {
            match end
                .unwrap_or_else(|| Err(stopped_waiting(&seen)))
                .and_then(|task| self.end_line(&seen.current_attempt(), &task))
            {
                Ok(line) => {
                    self.say(line);
                    self.propose_followup(&seen.plan)?;
                }
                Err(error) if ids.len() == 1 => return Err(error),
                Err(error) => errors.push(Error::new(error.kind(), format!("{}: {error}", seen.id))),
            }
        }
        let all = Vec::from_iter(errors.iter().map(Error::to_string)).join("\n");
        errors.first().map_or(Ok(()), |first| Err(Error::new(first.kind(), all)))
    }

    /// What became of a task after `attempt`.
    pub(super) fn end_line(&self, attempt: &AttemptId, task: &Task) -> Result<String> {
        let (id, failure) = (&task.id, Failure::read(&self.project.layout.attempt(attempt)));
        Ok(match (&task.merged_sha, failure) {
            (Some(sha), _) => format!("{id} done.merged ({sha})"),
            (None, Some(failure)) => went_back(task, &failure)
                .unwrap_or_else(|| format!("{id} review.rework_pending ({})", failure.text)),
            (None, None) if task.phase() == Phase::Verifying && task.attempt == attempt.number => {
                return Err(task.refusal("it has to be verified again before it can land"));
            }
            (None, None) => return Err(task.refusal("another command moved it before it could land")),
        })
    }
}

pub(super) fn join_queue(driver: &mut Driver<'_>, seen: &Task) -> Result<()> {
    if is_queued(seen) {
        return driver.resume_merge(seen);
    }
    driver.approve(seen, None).map(drop).or_else(|error| {
        // A pass may have approved the same commit meanwhile.
        let now = driver.project.store.task(&seen.id)?;
        match now.phase() {
            _ if now.attempt != seen.attempt => Err(error),
            Phase::Merged => Ok(()),
            _ if is_queued(&now) => driver.resume_merge(&now),
            _ => Err(error),
        }
    })
}

/// Turns the queue, for whoever is in it, until each of `tasks` has its end.
fn wait_for(driver: &mut Driver<'_>, tasks: &mut [Awaited]) -> Result<()> {
    let (mut stalled, mut is_idle) = (Stalled::default(), false);
    loop {
        for task in tasks.iter_mut().filter(|task| task.end.is_none()) {
            task.end = task.look(driver, &stalled, is_idle).transpose();
        }
        if tasks.iter().all(|task| task.end.is_some()) {
            return Ok(());
        }
        let step = driver.turn_queue(&mut stalled)?;
        is_idle = matches!(step, Step::Idle);
        if let Step::Busy(slot) = step {
            driver.wait_for(slot)?;
        }
    }
}

impl Awaited {
    /// The task, once it has left the queue.
    fn look(&mut self, driver: &Driver<'_>, stalled: &Stalled, is_idle: bool) -> Result<Option<Task>> {
        let (project, id) = (driver.project, &self.seen.id);
        let task = project.store.task(id)?.trusted()?.clone();
        if !is_queued(&task) || task.attempt != self.seen.attempt {
            return Ok(Some(task));
        }
        if driver.stop.is_requested() || is_idle && !stalled.reasons.contains_key(id) {
            return Err(stopped_waiting(&task));
        }
        let runs =
            VerdictFile::integrations(&project.layout, &task.current_attempt()).saturating_sub(self.earlier);
        let lost_race = (self.was, task.phase()) == (Phase::ReadyToMerge, Phase::Integrating);
        self.was = task.phase();
        match stalled.reasons.get(id) {
            Some(reason) => Err(reason.clone()),
            None if runs + u32::from(lost_race) > MAX_INTEGRATIONS => Err(err!(
                Refused,
                "the target moved {MAX_INTEGRATIONS} times while `{id}` was checked against it; the next pass goes on with it"
            )),
            None => Ok(None),
        }
    }
}

fn stopped_waiting(task: &Task) -> Error {
    err!(
        Refused,
        "stopped waiting for `{}`, which is `{}`; the next pass goes on with it",
        task.id,
        task.phase().qualified()
    )
}
