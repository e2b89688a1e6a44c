//! The limits of a task and of a plan, beside what has been spent of them, running turns included.

use std::fmt;

use hub_core::Result;
use serde::Serialize;
use utoipa::ToSchema;

use super::TurnRecord;
use crate::Project;
use crate::config::Config;
use crate::model::{ItemId, Measure, Plan, Spend, Task};
use crate::store::AnyItem;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[schema(as = BudgetLimit)]
pub struct Limit {
    pub scope: LimitScope,
    pub measure: Measure,
    /// In dollars, tokens or seconds.
    pub max: f64,
    pub spent: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LimitScope {
    Task,
    Plan,
    Day,
}

/// The most of each measure, where there is a most.
#[derive(Clone, Copy)]
pub struct Maxima([(Measure, Option<f64>); 3]);

impl Maxima {
    /// For tokens and seconds, 0 means no limit.
    pub fn new(cost_usd: Option<f64>, tokens: Option<u64>, secs: Option<u64>) -> Self {
        let set = |max: Option<u64>| max.filter(|max| *max > 0).map(|max| max as f64);
        Self([(Measure::Cost, cost_usd), (Measure::Tokens, set(tokens)), (Measure::Time, set(secs))])
    }

    pub fn of_task(config: &Config, task: &Task) -> Self {
        let defaults = &config.limits;
        Self::new(
            task.max_cost_usd.or(defaults.max_cost_usd),
            task.max_tokens.or(Some(defaults.max_tokens)),
            task.max_agent_time_secs.or(Some(defaults.max_agent_time_secs)),
        )
    }

    pub fn of_plan(plan: &Plan) -> Self {
        Self::new(plan.max_cost_usd, plan.max_tokens, plan.max_wall_time_secs)
    }

    pub fn has(self, measure: Measure) -> bool {
        self.0.iter().any(|(of, max)| *of == measure && max.is_some())
    }

    /// `spent` is worked out only if there is a limit.
    pub fn against(self, scope: LimitScope, spent: impl FnOnce() -> Spend) -> Vec<Limit> {
        if self.0.iter().all(|(_, max)| max.is_none()) {
            return Vec::new();
        }
        let spent = spent();
        let limit = |(measure, max): (Measure, Option<f64>)| {
            Some(Limit { scope, measure, max: max?, spent: spent.of(measure) })
        };
        self.0.into_iter().filter_map(limit).collect()
    }
}

/// The limits that apply to a plan or a task, but for the day's.
pub fn of_item(project: &Project, id: &ItemId) -> Result<Vec<Limit>> {
    Ok(match project.store.item(id)? {
        AnyItem::Plan(plan) => of_plan(project, &plan),
        AnyItem::Task(task) => over(project, &*project.config()?, &task),
    })
}

fn of_task(project: &Project, config: &Config, task: &Task) -> Vec<Limit> {
    Maxima::of_task(config, task).against(LimitScope::Task, || spent_by(project, task))
}

fn of_plan(project: &Project, plan: &Plan) -> Vec<Limit> {
    let tasks = plan.tasks.iter().filter_map(|id| project.store.task(id).ok());
    Maxima::of_plan(plan).against(LimitScope::Plan, || tasks.map(|task| spent_by(project, &task)).sum())
}

/// Those of its plan, then its own.
pub(super) fn over(project: &Project, config: &Config, task: &Task) -> Vec<Limit> {
    let plan = project.store.plan(&task.plan).map(|plan| of_plan(project, &plan));
    [plan.unwrap_or_default(), of_task(project, config, task)].concat()
}

/// The limit, of its plan or else its own, that leaves a task nothing more to spend.
pub fn reached(project: &Project, config: &Config, task: &Task) -> Option<Limit> {
    over(project, config, task).into_iter().find(Limit::is_reached)
}

fn spent_by(project: &Project, task: &Task) -> Spend {
    let running = task.phase().runs_agents().then(|| TurnRecord::uncharged(&project.layout, task));
    task.spent() + running.iter().flatten().map(TurnRecord::spend).sum()
}

impl Limit {
    pub fn is_reached(&self) -> bool {
        self.spent >= self.max
    }

    /// How the owner lets `task` go on.
    pub fn advice(&self, task: &Task) -> String {
        let id = if self.scope == LimitScope::Plan { task.plan.as_str() } else { task.id.as_str() };
        format!(
            "raise it with `radian arc budget {id} --{} …`, or run `radian arc reset-budget {id}`",
            self.measure
        )
    }

    /// `$1.20 of $5.00`
    pub fn progress(&self) -> String {
        format!("{} of {}", self.measure.show(self.spent), self.measure.show(self.max))
    }
}

/// Says that it has been reached.
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.measure == Measure::Tokens { "token" } else { self.measure.into() };
        write!(f, "the {}'s {kind} budget is used up: {}", self.scope, self.progress())
    }
}
