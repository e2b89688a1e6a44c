//! Deciding what may run: confirm, auto level, priority, budget.

use hub_core::{Result, bail};

use super::{Owner, check_worker_commands};
use crate::model::{Auto, ItemId, Phase, PlanId, Priority, Task, TaskId, Trigger};
use crate::store::{AnyItem, Snapshot};

impl Owner<'_> {
    /// Confirms a draft plan or a proposed task. A dry run says what would follow, and changes nothing.
    pub fn confirm(&mut self, id: &ItemId, dry_run: bool) -> Result<()> {
        check_worker_commands(self.project)?;
        let (line, tasks) = self.project.write(|store| {
            let confirmed = match self.project.store.item(id)? {
                AnyItem::Plan(seen) => {
                    store.open_plan(&seen.id)?.confirm()?;
                    (format!("{id} confirmed"), seen.tasks.clone())
                }
                AnyItem::Task(seen) => {
                    store.open_plan(&seen.plan)?;
                    store.task(&seen.id)?.apply(Trigger::Confirm)?;
                    (format!("{id} todo.ready"), vec![seen.id.clone()])
                }
            };
            if dry_run {
                store.discard();
            }
            Ok(confirmed)
        })?;

        self.say(if dry_run { format!("would: {line}") } else { line });
        // The change is made. A failure to comment on it must not make it look refused.
        let Ok(snapshot) = self.project.store.snapshot() else { return Ok(()) };
        if dry_run {
            outlook(&snapshot, &tasks).into_iter().for_each(|line| self.say(line));
        }
        dead_ends(&snapshot, &tasks).into_iter().for_each(|line| self.say(line));
        Ok(())
    }

    /// Confirms the `revision` of a draft that the owner read, and lets it run.
    pub fn confirm_and_run(&mut self, id: &PlanId, revision: &str) -> Result<()> {
        check_worker_commands(self.project)?;
        self.project.write(|store| {
            let plan = store.open_plan(id)?;
            let is_as_read = self.project.store.snapshot()?.revision_of(plan) == revision;
            plan.confirm()?;
            if !is_as_read {
                bail!(Refused, "`{id}` has changed since you looked; read it again");
            }
            plan.set_auto(Auto::Run)
        })?;
        self.say(format!("{id} confirmed, with auto run"));
        Ok(())
    }

    pub fn set_auto(&mut self, id: &PlanId, level: Auto) -> Result<()> {
        self.project.write(|store| store.open_plan(id)?.set_auto(level))?;
        self.say(format!("{id} auto {level}"));
        Ok(())
    }

    pub fn pause(&mut self, id: &PlanId) -> Result<()> {
        self.project.write(|store| store.plan(id).map(|plan| plan.pause()))?;
        self.say(format!("{id} auto off"));
        Ok(())
    }

    pub fn set_priority(&mut self, id: &PlanId, priority: Priority) -> Result<()> {
        self.project.write(|store| store.open_plan(id).map(|plan| plan.priority = Some(priority)))?;
        self.say(format!("{id} priority {priority}"));
        Ok(())
    }

    /// The task itself, or those of a plan's tasks whose files are there.
    pub(super) fn tasks_named_by(&self, id: &ItemId) -> Result<Vec<TaskId>> {
        let store = &self.project.store;
        Ok(match store.item(id)? {
            AnyItem::Plan(plan) => {
                plan.tasks.iter().filter(|task| store.task(task).is_ok()).cloned().collect()
            }
            AnyItem::Task(task) => vec![task.id.clone()],
        })
    }
}

/// What each task would wait on, and its place among the ready ones.
fn outlook(snapshot: &Snapshot, tasks: &[TaskId]) -> Vec<String> {
    let is_queued = |plan: &crate::model::Plan, task: &Task| {
        tasks.contains(&task.id)
            || plan.status() == crate::model::PlanStatus::Confirmed && task.phase() == Phase::Ready
    };
    let plans = snapshot.plans();
    let queue: Vec<&TaskId> = plans
        .iter()
        .flat_map(|plan| snapshot.tasks_of(plan).filter(|task| is_queued(plan, task)))
        .map(|task| &task.id)
        .collect();
    let lines = (1..).zip(&queue).filter(|(_, id)| tasks.contains(id)).flat_map(|(place, id)| {
        let chain = snapshot.waits_on(id);
        let chain = if chain.is_empty() { "nothing".into() } else { joined(&chain, ", ") };
        [format!("{id} waits on: {chain}"), format!("{id} queue: {place} of {} todo.ready", queue.len())]
    });
    lines.collect()
}

fn dead_ends(snapshot: &Snapshot, tasks: &[TaskId]) -> Vec<String> {
    let lines = tasks.iter().flat_map(|id| {
        let never = snapshot
            .never_runs(id)
            .map(|first| format!("never runs: {id} waits on {first}, which will not be merged"));
        never.into_iter().chain(snapshot.cycle(id).map(|cycle| format!("cycle: {}", joined(&cycle, " -> "))))
    });
    lines.collect()
}

fn joined(ids: &[&TaskId], separator: &str) -> String {
    ids.iter().map(|id| id.as_str()).collect::<Vec<_>>().join(separator)
}
