//! Running one task in the foreground, with or without a hub.

use hub_core::{Result, bail};

use super::{Owner, check_worker_commands};
use crate::attempt::result_line;
use crate::budget::Holds;
use crate::driver::{Driver, Step};
use crate::gate::{verify_line, went_back};
use crate::model::{AttemptId, Auto, Phase, State, Task, TaskId, Trigger};
use crate::records::{AttemptResult, Failure, Outcome, Record};
use crate::views;

impl Owner<'_> {
    /// Runs one attempt and its gate, and waits for both. A task that is verifying gets only the gate.
    pub fn start(&mut self, id: &TaskId) -> Result<()> {
        check_worker_commands(self.project)?;
        self.task(id)?;
        self.collect_finished_workers()?;
        let seen = self.task(id)?;
        if seen.phase() == Phase::Verifying {
            return self.finish_verifying(&seen.current_attempt());
        }
        let attempt = self.launch(id)?;
        self.finish_attempt(&attempt)
    }

    /// Starts an attempt now, whatever the plan's auto level, and leaves the rest to the scheduler.
    pub fn launch(&mut self, id: &TaskId) -> Result<AttemptId> {
        let seen = self.task(id)?;
        match seen.phase() {
            _ if seen.state() == State::Doing => bail!(
                Failed,
                "task `{id}` is still `{}`; wait for it, or cancel it",
                seen.phase().qualified()
            ),
            _ => seen.clone().apply(Trigger::Claim)?,
        }
        if let Some(first) = self.project.store.snapshot()?.unmet(&seen).next() {
            bail!(Refused, "task `{id}` comes after `{first}`, which is not merged yet");
        }

        let plan = self.project.store.plan(&seen.plan)?;
        if let Some(hold) = Holds::new(self.project, &self.project.config()?).binding_on(&plan, &seen) {
            bail!(Refused, "task `{id}` cannot start: {hold}");
        }

        self.quietly(|driver| {
            let vacancy =
                driver.reserve(id)?.ok_or_else(|| seen.refusal("another command is starting it"))?;
            driver.claim(&seen, vacancy, Auto::Off).map(|_| id.attempt(seen.attempt + 1))
        })
    }

    /// Queues a task that waits for a retry or has run out of them.
    pub fn retry(&mut self, id: &TaskId) -> Result<()> {
        let task = self.project.write(|store| {
            let plan = store.task(id)?.plan.clone();
            store.open_plan(&plan)?;
            let task = store.task(id)?;
            task.apply(Trigger::TryAgain)?;
            task.retry_count = 0;
            Ok(task.clone())
        })?;
        self.say_phase(&task);
        Ok(())
    }

    fn finish_attempt(&mut self, attempt: &AttemptId) -> Result<()> {
        let is_doing = |task: &Task| Ok(task.state() == State::Doing && task.attempt == attempt.number);
        let task = self.quietly(|driver| driver.advance_while(&attempt.task, is_doing))?;
        let Some(result) = AttemptResult::read(&self.project.layout.attempt(attempt)) else {
            self.say_phase(&task);
            return Ok(());
        };
        if result.outcome == Outcome::Setup {
            bail!(Setup, "{}", result.reason.unwrap_or_default());
        }
        self.say(result_line(&result));
        if result.phase == Phase::Verifying { self.finish_verifying(attempt) } else { Ok(()) }
    }

    pub(super) fn finish_verifying(&mut self, attempt: &AttemptId) -> Result<()> {
        let layout = &self.project.layout;
        let is_verifying =
            |task: &Task| Ok(task.phase() == Phase::Verifying && task.attempt == attempt.number);
        let task = self.quietly(|driver| driver.advance_while(&attempt.task, is_verifying))?;
        let failure = Failure::read(&layout.attempt(attempt));
        if let Some(line) = failure.as_ref().and_then(|failure| went_back(&task, failure)) {
            self.say(line);
        } else if failure.is_some() || task.verified_sha.is_some() {
            self.say(verify_line(layout, attempt));
        } else {
            return Err(task.refusal("another command moved it before it was verified"));
        }
        if let Some(warning) = views::no_checks_warning(&*self.project.config()?, &task) {
            self.say(format!("warning: {warning}"));
        }
        Ok(())
    }

    fn collect_finished_workers(&mut self) -> Result<()> {
        let mut report = |line| (self.report)(format!("reconciled: {line}"));
        let mut driver = Driver::new(self.project, self.stop, &mut report)?;
        for task in self.project.store.committed_tasks(|task| task.state() == State::Doing)? {
            let collect = |driver: &mut Driver<'_>, task: &Task, _| {
                if task.state() == State::Doing { driver.collect(task) } else { Ok(Step::Idle) }
            };
            driver.step(&task.id, collect)?;
        }
        Ok(())
    }
}
