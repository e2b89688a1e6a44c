//! How far an agent has got with turning a plan's request into tasks.

use hub_core::ErrorKind;
use hub_core::money::Dollars;
use serde::Serialize;
use sessions::agents::AgentName;
use utoipa::ToSchema;

use super::front_matter::{Reader, SyntaxError, Writer};
use super::words;

words!(
    PlanningState, "snake_case", (ErrorKind::Invalid, "a state of planning", "states"), { Running, Done, Failed, Cancelled }
);

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Planning {
    state: PlanningState,
    /// From 1. Each retry is another.
    run: u32,
    /// Plans, and works on the tasks, in place of the default flow's agent.
    pub agent: Option<AgentName>,
    /// Set exactly when it failed.
    failure: Option<String>,
    /// Of all runs, as far as the agent said.
    cost_usd: f64,
    /// Some turn's cost is missing from that.
    cost_unknown: bool,
}

/// How a run ends.
pub enum PlanningEnd {
    Done,
    Failed(String),
    Cancelled,
}

impl Planning {
    /// The run that follows `earlier`, or the first. Without an `agent`, it keeps the earlier choice.
    pub fn begin(earlier: Option<&Self>, agent: Option<AgentName>) -> Self {
        Self {
            state: PlanningState::Running,
            run: earlier.map_or(1, |earlier| earlier.run.saturating_add(1)),
            agent: agent.or_else(|| earlier?.agent.clone()),
            failure: None,
            cost_usd: earlier.map_or(0.0, |earlier| earlier.cost_usd),
            cost_unknown: earlier.is_some_and(|earlier| earlier.cost_unknown),
        }
    }

    pub fn state(&self) -> PlanningState {
        self.state
    }

    pub fn is_running(&self) -> bool {
        self.state == PlanningState::Running
    }

    pub fn run(&self) -> u32 {
        self.run
    }

    pub fn cost_usd(&self) -> f64 {
        self.cost_usd
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// The first end counts.
    pub fn end(&mut self, end: PlanningEnd) {
        (self.state, self.failure) = match end {
            _ if !self.is_running() => return,
            PlanningEnd::Done => (PlanningState::Done, None),
            PlanningEnd::Failed(reason) => (PlanningState::Failed, Some(reason)),
            PlanningEnd::Cancelled => (PlanningState::Cancelled, None),
        };
    }

    pub fn charge(&mut self, cost_usd: Option<f64>) {
        match cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0) {
            Some(cost) => self.cost_usd = Dollars::rounded(self.cost_usd + cost).into(),
            None => self.cost_unknown = true,
        }
    }

    pub(super) fn parse(fields: &mut Reader) -> Result<Option<Self>, SyntaxError> {
        let Some(state) = fields.optional("planning")? else { return Ok(None) };
        Ok(Some(Self {
            state,
            run: fields.required("planning_run")?,
            agent: fields.optional("planning_agent")?,
            failure: fields.optional("planning_failure")?,
            cost_usd: fields.dollars("planning_cost_usd")?.unwrap_or_default(),
            cost_unknown: fields.or_default("planning_cost_unknown")?,
        }))
    }
}

impl Writer {
    pub(super) fn planning(&mut self, planning: Option<&Planning>) -> &mut Self {
        let Some(planning) = planning else { return self };
        self.field("planning", planning.state)
            .field("planning_run", planning.run)
            .optional("planning_agent", planning.agent.as_ref())
            .optional("planning_failure", planning.failure.as_ref())
            .unless_default("planning_cost_usd", planning.cost_usd)
            .unless_default("planning_cost_unknown", planning.cost_unknown)
    }
}

/// `failed: why (cost_usd 0.25)`
impl std::fmt::Display for Planning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let reason = self.failure.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let cost = match (self.cost_unknown, self.cost_usd > 0.0) {
            (true, true) => format!("at least {}", self.cost_usd),
            (true, false) => "unknown".into(),
            (false, _) => self.cost_usd.to_string(),
        };
        write!(f, "{}{reason} (cost_usd {cost})", self.state)
    }
}
