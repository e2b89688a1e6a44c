//! Moves one task one step. A pass and a blocking command both work through this, so whichever gets
//! there first does the step, and the other sees it done.

use std::sync::Arc;

use hub_core::git::CommitId;
use hub_core::lock::Lock;
use hub_core::process::{Slot, Stop, Vacancy};
use hub_core::{Error, ErrorKind, Result, bail};

use crate::config::Config;
use crate::git::Repository;
use crate::model::{Phase, State, Task, TaskId};
use crate::records::Held;
use crate::{Project, Report};

pub struct Driver<'a> {
    pub project: &'a Project,
    pub config: Arc<Config>,
    pub stop: &'a Stop,
    report: Report<'a>,
    /// Fetched at most once between two waits, however many tasks ask.
    target: Option<Result<CommitId>>,
    /// Whether what lands must be signed. Asked no more often than that.
    signs: Option<bool>,
}

pub enum Step {
    Moved,
    /// The next step comes when this slot is free.
    Busy(Slot),
    /// It cannot move until something outside changes.
    Held(Error),
    Idle,
}

impl<'a> Driver<'a> {
    pub fn new(project: &'a Project, stop: &'a Stop, report: Report<'a>) -> Result<Self> {
        Ok(Self { project, config: project.config()?, stop, report, target: None, signs: None })
    }

    /// The step that needs nobody's decision: collect a worker, or run a gate. The merge queue takes its own.
    pub fn advance(&mut self, id: &TaskId) -> Result<Step> {
        self.step(id, |driver, task, vacancy| match task.phase() {
            _ if task.state() == State::Doing => driver.collect(task),
            Phase::Verifying => driver.verify(task, vacancy),
            _ => Ok(Step::Idle),
        })
    }

    /// Runs `act` on the task with its slot held. A failure holds that task alone, with its reason.
    pub fn step(
        &mut self,
        id: &TaskId,
        act: impl FnOnce(&mut Self, &Task, Vacancy) -> Result<Step>,
    ) -> Result<Step> {
        let layout = &self.project.layout;
        let slot = layout.slot(id);
        let Some(vacancy) = slot.reserve(std::time::Duration::ZERO)? else { return Ok(Step::Busy(slot)) };
        let task = self.project.store.task(id)?;
        match task.trusted().and_then(|task| act(self, task, vacancy)) {
            Ok(Step::Idle) => Ok(Step::Idle),
            Ok(step) => Held::clear(layout, &task).map(|()| step),
            Err(error) => self.hold(&task, error),
        }
    }

    /// Records why `task` cannot move.
    pub fn hold(&mut self, task: &Task, error: Error) -> Result<Step> {
        if error.kind() == ErrorKind::Busy {
            return Err(error);
        }
        if !self.stop.is_requested() && Held::record(&self.project.layout, task, error.to_string())? {
            self.say(format!("{} {}: {error}", task.id, task.phase().qualified()));
        }
        Ok(Step::Held(error))
    }

    /// Advances a task, waiting for its processes, for as long as `goes_on` says. Returns it as it then is.
    pub fn advance_while(
        &mut self,
        id: &TaskId,
        mut goes_on: impl FnMut(&Task) -> Result<bool>,
    ) -> Result<Task> {
        let mut held = None;
        loop {
            let task = self.project.store.task(id)?.trusted()?.clone();
            if !goes_on(&task)? {
                return Ok(task);
            }
            if let Some((error, _)) = held.take().filter(|(_, phase)| *phase == task.phase()) {
                return Err(error);
            }
            if self.stop.is_requested() {
                bail!(
                    Refused,
                    "stopped waiting for `{id}`, which is `{}`; the next pass goes on with it",
                    task.phase().qualified()
                );
            }
            match self.advance(id)? {
                Step::Moved | Step::Idle => {}
                Step::Held(error) => held = Some((error, task.phase())),
                Step::Busy(slot) => self.wait_for(slot)?,
            }
        }
    }

    /// Blocks until `slot` is free, and forgets what may have changed meanwhile.
    pub fn wait_for(&mut self, slot: Slot) -> Result<()> {
        self.stop.unless_requested(move || slot.wait());
        (self.config, self.target, self.signs) = (self.project.config()?, None, None);
        Ok(())
    }

    /// Takes a task's slot from a pass that has it for a moment. `None` if a process runs there.
    pub fn reserve(&self, id: &TaskId) -> Result<Option<Vacancy>> {
        let slot = self.project.layout.slot(id);
        loop {
            match slot.reserve(Lock::BRIEFLY)? {
                None if slot.occupant().is_none() && !self.stop.is_requested() => {}
                reserved => return Ok(reserved),
            }
        }
    }

    pub fn say(&mut self, line: String) {
        (self.report)(line);
    }

    pub fn repository(&self) -> Result<Repository> {
        self.project.repository(&self.config)
    }

    pub fn target(&mut self) -> Result<CommitId> {
        let fetch = || self.project.repository(&self.config)?.fetch_target(self.stop);
        self.target.get_or_insert_with(fetch).clone()
    }

    pub fn signs(&mut self) -> Result<bool> {
        let signs = self.signs.map_or_else(|| self.repository()?.requires_signing(), Ok)?;
        Ok(*self.signs.insert(signs))
    }

    pub fn forget_target(&mut self) {
        self.target = None;
    }
}
