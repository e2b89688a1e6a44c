//! Starting gates, and dealing with those that end without a verdict.

use std::thread;
use std::time::Duration;

use hub_core::git::CommitId;
use hub_core::process::{Signal, Vacancy};
use hub_core::time::Time;
use hub_core::{Result, err};

use super::record::{GateKind, GateRecord, GateStatus, Inputs};
use super::{Job, head_of};
use crate::Project;
use crate::driver::{Driver, Step};
use crate::model::{Phase, Task, TaskId};
use crate::records::Record;

/// An error, unlike a refusal, may pass by itself.
const RETRY_ERROR_AFTER: Duration = Duration::from_secs(30);

impl Driver<'_> {
    /// Gets `job` its verdict: here if that is quick, else by launching a gate in the task's slot.
    pub fn run_job(&mut self, task: &Task, job: &Job<'_>, vacancy: Vacancy) -> Result<Step> {
        if job.is_quick() {
            return job.run(self.stop).map(|()| Step::Moved);
        }
        self.launch_gate(task, GateKind::Verify, &job.target, vacancy)
    }

    /// Launches a gate in the task's slot, unless its last one shows that there is no point.
    pub fn launch_gate(
        &mut self,
        task: &Task,
        kind: GateKind,
        target: &CommitId,
        vacancy: Vacancy,
    ) -> Result<Step> {
        let (layout, attempt) = (&self.project.layout, task.current_attempt());
        let inputs = Inputs {
            head_sha: head_of(task)?.clone(),
            main_sha: target.clone(),
            config: self.config.digest.clone(),
        };
        let dir = layout.runs(&task.id);
        let earlier =
            GateRecord::read(&dir).filter(|record| record.kind == kind && record.attempt == task.attempt);
        let deaths = earlier.map_or(Ok(0), |earlier| self.deaths_so_far(task, &earlier, &inputs))?;

        let (status, at) = (GateStatus::Started, Time::now());
        GateRecord { kind, attempt: task.attempt, status, text: None, pid: None, inputs, deaths, at }
            .write(&dir)?;
        let pid = vacancy.launch(self.project.child("gate", &attempt, &dir.join("gate.log"))?)?;
        GateRecord::update(layout, &task.id, |record| record.pid = Some(pid))?;
        self.say(match kind {
            GateKind::Verify => format!("{attempt} verify started (pid {pid})"),
            GateKind::Integration => format!("{} integration started (pid {pid})", task.id),
        });
        Ok(Step::Busy(layout.slot(&task.id)))
    }

    /// The count that a new gate starts with, or why none may start.
    fn deaths_so_far(&self, task: &Task, earlier: &GateRecord, inputs: &Inputs) -> Result<u32> {
        let (status, text) = match earlier.status {
            GateStatus::Done => return Ok(0),
            GateStatus::Interrupted => return Ok(earlier.deaths),
            _ if earlier.is_unfinished() && earlier.deaths < self.config.limits.max_gate_deaths => {
                return Ok(earlier.deaths + 1);
            }
            GateStatus::Started => (GateStatus::NoRecord, "its gate exited without a record"),
            _ if earlier.is_unfinished() => (GateStatus::Died, "its gate died after it started"),
            _ if earlier.inputs != *inputs => return Ok(0),
            GateStatus::Error if Time::now().since(earlier.at) >= RETRY_ERROR_AFTER => {
                return Ok(earlier.deaths);
            }
            status => (status, earlier.text.as_deref().unwrap_or("its gate failed")),
        };
        if status != earlier.status {
            GateRecord::update(&self.project.layout, &task.id, |record| {
                (record.status, record.text) = (status, Some(text.into()))
            })?;
        }
        let again = if earlier.kind == GateKind::Verify { "reverify" } else { "merge" };
        let error = err!(Refused, "{text}; `radian arc {again} {}` tries again", task.id);
        Err(if status == GateStatus::Error { error.with_kind(hub_core::ErrorKind::Failed) } else { error })
    }

    /// Tells the task's gate, if one runs, to end. That is not counted as a death.
    pub fn interrupt_gate(&self, task: &TaskId) -> Result<()> {
        let Some(gate) = self.project.layout.slot(task).occupant() else { return Ok(()) };
        let interrupt = |record: &mut GateRecord| {
            if record.is_unfinished() {
                record.status = GateStatus::Interrupted;
                gate.signal(Signal::TERM);
            }
        };
        GateRecord::update(&self.project.layout, task, interrupt).map(drop)
    }

    /// Lets a gate that could not do its work be tried again, though nothing has changed.
    pub fn forgive_gate(&self, task: &Task) -> Result<()> {
        let forgive = |record: &mut GateRecord| {
            if !record.is_unfinished() {
                (record.status, record.deaths) = (GateStatus::Interrupted, 0);
            }
        };
        GateRecord::update(&self.project.layout, &task.id, forgive).map(drop)
    }
}

/// Ends every running gate, so that the next pass starts it again and counts no death.
pub fn stop_gates(project: &Project) -> Result<()> {
    let (layout, grace) = (&project.layout, project.cancel_grace());
    let stop = |task: &Task| {
        let slot = layout.slot(&task.id);
        let is_gate = |pid| {
            GateRecord::read(&layout.runs(&task.id)).is_some_and(|gate| gate.pid.is_none_or(|own| own == pid))
        };
        if slot.occupant().is_some_and(|occupant| is_gate(occupant.pid)) && slot.evict(grace) {
            GateRecord::update(layout, &task.id, |record| {
                if record.is_unfinished() {
                    record.status = GateStatus::Interrupted;
                }
            })?;
        }
        Ok(())
    };
    let gated = project
        .store
        .committed_tasks(|task| matches!(task.phase(), Phase::Verifying | Phase::Integrating))?;
    thread::scope(|scope| {
        let stopping: Vec<_> = gated.iter().map(|task| scope.spawn(|| stop(task))).collect();
        stopping.into_iter().try_for_each(|thread| thread.join().unwrap_or(Ok(())))
    })
}
