//! Setting, showing and resetting what a task or a plan may spend.

use hub_core::Result;

use super::Owner;
use crate::budget;
use crate::model::{Auto, ItemId, Measure, Phase, Task, Trigger};
use crate::store::AnyItem;

/// A limit to set, or with `None` to take away.
pub type NewLimit = (Measure, Option<f64>);

impl Owner<'_> {
    /// Changes the limits of a task or a plan, which running turns heed at once, and says how they stand.
    pub fn set_budget(&mut self, id: &ItemId, changes: &[NewLimit]) -> Result<()> {
        let (project, config) = (self.project, self.project.config()?);
        if !changes.is_empty() {
            project.write(|store| {
                match project.store.item(id)? {
                    AnyItem::Plan(plan) => {
                        let plan = store.open_plan(&plan.id)?;
                        set(
                            changes,
                            (&mut plan.max_cost_usd, &mut plan.max_tokens, &mut plan.max_wall_time_secs),
                        )
                    }
                    AnyItem::Task(task) => limit_task(store.task(&task.id)?, changes),
                }
                Ok(())
            })?;
        }

        let limits = budget::of_item(project, id)?;
        let lines = limits
            .iter()
            .map(|limit| format!("{id} {} {}: {}", limit.scope, limit.measure, limit.progress()));
        lines.for_each(|line| self.say(line));
        if limits.is_empty() {
            self.say(format!("{id} has no budget"));
        }
        for task in if changes.is_empty() { Vec::new() } else { self.tasks_named_by(id)? } {
            let seen = project.store.task(&task)?;
            if seen.phase() == Phase::PausedBudget && budget::reached(project, &config, &seen).is_none() {
                self.say_phase(&project.update(&seen, |task| task.apply(Trigger::ResetBudget))?);
                if project.store.plan(&seen.plan)?.auto() == Auto::Off {
                    self.say(format!("its plan is paused; run `radian arc auto {} run`", seen.plan));
                }
            }
        }
        Ok(())
    }

    /// Zeroes what counts against the budgets, of a task or of all of a plan's.
    pub fn reset_budget(&mut self, id: &ItemId) -> Result<()> {
        let released = self.project.write(|store| {
            let mut released = 0;
            for id in self.tasks_named_by(id)? {
                let task = store.task(&id)?;
                task.forget_spend();
                released += u32::from(task.apply(Trigger::ResetBudget).is_ok());
            }
            Ok(released)
        })?;
        self.say(format!("{id}: {released} task(s) ready"));
        Ok(())
    }
}

pub(super) fn limit_task(task: &mut Task, changes: &[NewLimit]) {
    set(changes, (&mut task.max_cost_usd, &mut task.max_tokens, &mut task.max_agent_time_secs));
}

fn set(changes: &[NewLimit], (cost, tokens, secs): (&mut Option<f64>, &mut Option<u64>, &mut Option<u64>)) {
    for &(measure, max) in changes {
        match measure {
            Measure::Cost => *cost = max,
            Measure::Tokens => *tokens = max.map(|max| max as u64),
            Measure::Time => *secs = max.map(|max| max as u64),
        }
    }
}
