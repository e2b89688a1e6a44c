//! Cancelling. The task's clone and branch stay, so nothing that its agent wrote is lost.

use std::collections::BTreeMap;
use std::time::Duration;

use hub_core::lock::Lock;
use hub_core::process::Vacancy;
use hub_core::{Result, bail};

use super::Owner;
use crate::model::{ItemId, Phase, State, Task, TaskId, Trigger};
use crate::queue::Checked;
use crate::records::{Record, Signal};
use crate::store::AnyItem;

/// A worker gives its agent the grace, and then needs a moment to record the end.
const TIME_TO_RECORD: Duration = Duration::from_secs(1);
/// How long a pass that is landing the task, say, is waited for.
const PATIENCE: Duration = Duration::from_secs(30);

impl Owner<'_> {
    /// Cancels a task, or a plan and all of its open tasks.
    pub fn cancel(&mut self, id: &ItemId) -> Result<()> {
        let (plan, open) = self.project.write(|store| {
            let (plan, mut open) = (self.project.store.item(id)?, Vec::new());
            for task in self.tasks_named_by(id)? {
                match store.task(&task)?.clone().apply(Trigger::Cancel) {
                    Ok(()) => open.push(task),
                    Err(refusal) if matches!(plan, AnyItem::Task(_)) => return Err(refusal),
                    Err(_is_final) => {}
                }
            }
            let AnyItem::Plan(plan) = plan else { return Ok((None, open)) };
            store.open_plan(&plan.id)?.pause();
            Ok((Some(plan.id.clone()), open))
        })?;

        // A pass may claim a task at any moment, so go on until every active one is held.
        let mut seized = BTreeMap::new();
        let cancelled = loop {
            let written = self.project.write(|store| {
                let mut tasks = Vec::new();
                for id in &open {
                    let task = store.task(id)?;
                    match seized.get(id) {
                        None if matches!(task.state(), State::Doing | State::Review) => {
                            store.discard();
                            return Ok(Err(id));
                        }
                        _ if task.phase().is_final() => {}
                        Some(None) if task.state() == State::Doing => drop(task.apply(Trigger::LoseWorker)),
                        Some(None) => {
                            return Err(
                                task.refusal("a process that does not stop still holds it; try again")
                            );
                        }
                        _ => task.apply(Trigger::Cancel)?,
                    }
                    tasks.push(task.clone());
                }
                plan.iter().try_for_each(|id| store.plan(id).map(|plan| plan.cancel()))?;
                Ok(Ok(tasks))
            })?;
            match written {
                Ok(tasks) => break tasks,
                Err(active) => {
                    drop(seized.insert(active.clone(), self.seize(active, |task| self.mark_cancelled(task))?))
                }
            }
        };

        plan.iter().for_each(|plan| self.stop_planner(plan));

        if let (None, [task]) = (&plan, &cancelled[..])
            && task.phase() == Phase::Merged
        {
            return Err(task.refusal("it landed before it could be cancelled"));
        }
        cancelled.iter().for_each(|task| self.say_phase(task));
        plan.iter().for_each(|plan| self.say(format!("{plan} cancelled")));
        Ok(())
    }

    /// Tells whoever collects the task's worker why it ended.
    fn mark_cancelled(&self, task: &Task) -> Result<()> {
        match task.state() {
            State::Doing => Signal::Cancel.write(&self.project.layout.local_attempt(&task.current_attempt())),
            _ => Ok(()),
        }
    }

    /// Ends the task's worker or gate and takes its slot, or returns `None` if that cannot be done.
    /// What the process left is recorded: a worker's end, or a landing. The task may move meanwhile,
    /// so `prepare` sees it before each of these steps, and can refuse.
    pub(super) fn seize(
        &self,
        id: &TaskId,
        prepare: impl Fn(&Task) -> Result<()>,
    ) -> Result<Option<Vacancy>> {
        let (project, slot) = (self.project, self.project.layout.slot(id));
        let grace = project.cancel_grace();
        let prepared = || project.store.task(id).and_then(|task| prepare(&task).map(|()| task));

        let deadline = std::time::Instant::now() + PATIENCE;
        let vacancy = loop {
            if slot.occupant().is_some() {
                prepared()?;
                slot.evict(grace + TIME_TO_RECORD);
            }
            match slot.reserve(Lock::BRIEFLY)? {
                Some(vacancy) => break vacancy,
                None if self.stop.is_requested() => {
                    bail!(Refused, "stopped before `{id}` had ended; try again")
                }
                None if std::time::Instant::now() > deadline => return Ok(None),
                None => {}
            }
        };
        let task = prepared()?;
        let offered =
            Checked::of(&project.layout, &task).filter(|checked| checked.was_offered(&project.layout, &task));
        match offered {
            // Without a readable configuration the end goes unrecorded, but the cancel still holds.
            _ if task.state() == State::Doing => drop(self.quietly(|driver| driver.collect(&task))),
            Some(checked) => self.quietly(|driver| driver.notice_landing(&task, &checked))?,
            None => {}
        }
        Ok(Some(vacancy))
    }
}
