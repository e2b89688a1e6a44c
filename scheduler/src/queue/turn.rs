//! One step of the queue: wait for its gate, act on a verdict, or start the next batch.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hub_core::process::Vacancy;
use hub_core::{Error, Result};

use super::batch::{Checked, integration_of};
use super::line::{Line, Queued, is_queued};
use super::needs::needs_of;
use super::records::Launched;
use super::trial::Trial;
use crate::driver::{Driver, Step};
use crate::gate::{BrokenTarget, GateKind, VerdictFile};
use crate::model::{Phase, Task, TaskId, Trigger};
use crate::records::{FailedAction, Held, Record};

/// The tasks that earlier turns could not move. Later ones pass them over.
#[derive(Default)]
pub struct Stalled {
    pub reasons: HashMap<TaskId, Error>,
    /// When the first postponed landing is due.
    pub next_retry: Option<Duration>,
}

impl Stalled {
    pub(super) fn retry_in(&mut self, wait: Duration) {
        self.next_retry = self.next_retry.into_iter().chain([wait]).min();
    }
}

/// The queue, while nobody else can move it.
pub(super) struct Turn<'t> {
    pub line: &'t Line,
    pub stalled: &'t mut Stalled,
    /// Whatever moves the target gets this, so that it is waited for even if we die.
    pub vacancy: Vacancy,
}

impl Driver<'_> {
    /// `Idle` if the queue is empty, or all that is in it is held.
    pub fn turn_queue(&mut self, stalled: &mut Stalled) -> Result<Step> {
        if self.project.store.committed_tasks(is_queued)?.is_empty() {
            return Ok(Step::Idle);
        }
        let slot = self.project.layout.queue_slot();
        let Some(vacancy) = slot.reserve(Duration::ZERO)? else { return Ok(Step::Busy(slot)) };
        let line = Line::read(self.project)?;
        if let Some(lead) = line.running.first() {
            // A batch lands whole or not at all, so those who wait need not wait for its end.
            if !line.tasks.is_empty() && line.running.iter().any(|attempt| line.find(attempt).is_none()) {
                self.interrupt_gate(&lead.task)?;
            }
            return Ok(Step::Busy(self.project.layout.slot(&lead.task)));
        }

        // Verdicts go first, so that the next batch is built where the target ends up.
        let mut turn = Turn { line: &line, stalled, vacancy };
        for act in [Self::act_on_verdict, Self::lead_batch] {
            for Queued { task: seen, .. } in &line.tasks {
                if self.stop.is_requested() || turn.stalled.reasons.contains_key(&seen.id) {
                    continue;
                }
                let step = self.step(&seen.id, |driver, task, slot| match task == &***seen {
                    true => act(driver, task, slot, &mut turn),
                    false => Ok(Step::Moved),
                })?;
                match step {
                    Step::Held(error) => drop(turn.stalled.reasons.insert(seen.id.clone(), error)),
                    Step::Idle => {}
                    Step::Moved | Step::Busy(_) => return Ok(step),
                }
            }
        }
        Ok(Step::Idle)
    }

    fn act_on_verdict(&mut self, task: &Task, _slot: Vacancy, turn: &mut Turn<'_>) -> Result<Step> {
        let layout = &self.project.layout;
        if let Some(checked) = Checked::of(layout, task) {
            match self.act_on_pass(task, &checked, turn)? {
                Step::Idle => {}
                step => return Ok(step),
            }
        }
        match integration_of(layout, task) {
            _ if task.phase() == Phase::ReadyToMerge => self.requeue(task),
            Some(file) if self.is_to_blame(&file)? => self.fail(task, &file, FailedAction::Merge),
            _ if self.lacks_a_stage(task)? => {
                self.project.update(task, |task| task.apply(Trigger::Invalidate))?;
                self.say(format!("{} has a new stage to pass -> review.verifying", task.id));
                Ok(Step::Moved)
            }
            _ => Ok(Step::Idle),
        }
    }

    /// A failure on top of other tasks counts only once they have landed.
    fn is_to_blame(&mut self, file: &VerdictFile) -> Result<bool> {
        let is_on_others = file.verdict.batch.as_ref().is_some_and(|batch| batch.members.len() > 1);
        match &file.verdict.base_sha {
            _ if file.verdict.passed() => Ok(false),
            Some(beneath) if is_on_others => self.repository()?.contains(&self.target()?, beneath),
            _ => Ok(true),
        }
    }

    /// Has `lead` checked, with all that may join it: here if nothing can take long, else in a gate.
    fn lead_batch(&mut self, lead: &Task, slot: Vacancy, turn: &mut Turn<'_>) -> Result<Step> {
        let (project, config, target) = (self.project, Arc::clone(&self.config), self.target()?);
        let broken_for =
            |task: &Task| BrokenTarget::of(&project.layout, task).filter(|it| it.stands(&target, &config));
        if let Some(broken) = broken_for(lead) {
            turn.stalled.retry_in(broken.until.remaining());
            return Err(broken.refusal(&lead.id, "merge"));
        }
        let is_apart = turn.line.find(&lead.current_attempt()).is_none_or(|queued| queued.is_apart);
        let may_join = |queued: &&Queued| {
            let task = &queued.task;
            !(is_apart
                || queued.is_apart
                || task.id == lead.id
                || broken_for(task).is_some()
                || turn.stalled.reasons.contains_key(&task.id))
        };
        let others = turn.line.tasks.iter().filter(may_join).take(config.integration.batch_size() - 1);
        let others: Vec<&Task> = others.map(|queued| &**queued.task).collect();
        let all = || [lead].into_iter().chain(others.iter().copied());

        let mut has_checks = false;
        for task in all() {
            has_checks |= !needs_of(project, &config, task, &target, others.is_empty())?.is_empty();
        }
        if !has_checks && !self.signs()? {
            return Trial::new(project, &config, target, false, self.stop)?
                .run(lead, &others)
                .map(|()| Step::Moved);
        }
        Launched { attempts: all().map(Task::current_attempt).collect() }
            .write(&project.layout.queue_dir())?;
        let step = self.launch_gate(lead, GateKind::Integration, &target, slot)?;
        for task in &others {
            Held::clear(&project.layout, task)?;
            self.say(format!("{} joins the batch of {}", task.id, lead.id));
        }
        Ok(step)
    }
}
