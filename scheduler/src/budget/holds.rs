//! What keeps a ready task from starting, though it has done nothing wrong.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use hub_core::time::Time;

use sessions::agents::{Agent, AgentName};

use super::agents::{AgentPause, Findings};
use super::limits::{Limit, Maxima};
use super::{Outage, Spender, daily};
use crate::Project;
use crate::attempt::agent_for;
use crate::config::Config;
use crate::gate::VerdictFile;
use crate::model::{Auto, Measure, Phase, Plan, Slug, Stage, Task};
use crate::records::{Finished, Record};

#[derive(Debug, Clone, PartialEq)]
pub enum Hold {
    AgentPaused(AgentPause),
    DailyCap {
        limit: Limit,
        until: Time,
    },
    /// A budget applies which this agent gives no figures for.
    Unmeasured {
        agent: AgentName,
        measure: Measure,
    },
    /// Too many tasks await their owner.
    Reviews {
        waiting: u32,
    },
}

/// Reads each thing once, and only if a task asks.
pub struct Holds<'a> {
    project: &'a Project,
    config: Arc<Config>,
    findings: OnceCell<Findings>,
    daily: OnceCell<Vec<Limit>>,
    awaiting: OnceCell<u32>,
    /// Who works on a task, and whether that agent has a price.
    workers: RefCell<HashMap<WorkerChoice, Option<(Spender, bool)>>>,
}

/// A task's flow and its own agent.
type WorkerChoice = (Option<Slug>, Option<AgentName>);

impl<'a> Holds<'a> {
    pub fn new(project: &'a Project, config: &Arc<Config>) -> Self {
        let (findings, daily, awaiting, workers) = Default::default();
        Self { project, config: Arc::clone(config), findings, daily, awaiting, workers }
    }

    /// What keeps a pass from starting `task`.
    pub fn on(&self, plan: &Plan, task: &Task) -> Option<Hold> {
        self.binding_on(plan, task).or_else(|| self.pause_on(task)).or_else(|| self.reviews_on(plan, task))
    }

    /// What keeps even its owner from starting `task`.
    pub fn binding_on(&self, plan: &Plan, task: &Task) -> Option<Hold> {
        if let Some(cap) = self.daily_cap() {
            return Some(cap);
        }
        let maxima = [Maxima::of_task(&self.config, task), Maxima::of_plan(plan)];
        let is_limited = |measure: &Measure| {
            maxima.iter().any(|maxima| maxima.has(*measure))
                || self.daily().iter().any(|limit| limit.measure == *measure)
        };
        [Measure::Cost, Measure::Tokens].into_iter().filter(is_limited).find_map(|measure| {
            let (worker, has_price) = self.worker_of(task)?;
            worker.cannot_measure(measure, has_price, self.findings())
        })
    }

    pub fn pause_on(&self, task: &Task) -> Option<Hold> {
        let findings = Some(self.findings()).filter(|findings| !findings.is_empty())?;
        findings.pause_of(&self.worker_of(task)?.0.name).cloned().map(Hold::AgentPaused)
    }

    /// What keeps an agent from reviewing, whatever the task.
    pub fn on_agent(&self, agent: &AgentName) -> Option<Hold> {
        self.daily_cap().or_else(|| self.findings().pause_of(agent).cloned().map(Hold::AgentPaused))
    }

    /// Whether the reviewer that `task` waits for is known to be back.
    pub fn has_reviewer_returned(&self, task: &Task) -> bool {
        self.reviewer_of(task)
            .is_some_and(|agent| self.on_agent(&agent).is_none() && !self.findings().is_in_doubt(&agent))
    }

    /// What keeps the reviewer that `task` waits for.
    pub fn on_reviewer(&self, task: &Task) -> Option<Hold> {
        self.on_agent(&self.reviewer_of(task)?)
    }

    fn reviewer_of(&self, task: &Task) -> Option<AgentName> {
        VerdictFile::of(&self.project.layout, &task.current_attempt(), Stage::Review)?
            .verdict
            .review
            .settings?
            .agent
    }

    /// Whether `task` waits to retry only for an agent that is known to be back.
    pub fn has_outage_ended(&self, task: &Task) -> bool {
        self.outage_of(task).is_some_and(|outage| !self.findings().is_in_doubt(&outage.agent))
    }

    /// The failure of a model for which `task` waits to retry.
    pub fn outage_of(&self, task: &Task) -> Option<Outage> {
        let retry_at = task.retry_at?;
        // An attempt in which nothing was done gives its number back.
        [task.attempt.saturating_add(1), task.attempt].into_iter().find_map(|number| {
            let finished = Finished::read(&self.project.layout.attempt(&task.id.attempt(number)))?;
            finished.outage.filter(|outage| outage.retry_at == retry_at)
        })
    }

    /// Work that has begun goes on, and so does work that will not need its owner.
    fn reviews_on(&self, plan: &Plan, task: &Task) -> Option<Hold> {
        let (store, max) = (&self.project.store, self.config.limits.max_awaiting_human);
        if max == 0 || task.attempt > 0 || plan.auto() == Auto::Merge {
            return None;
        }
        let waiting = *self.awaiting.get_or_init(|| {
            let tasks =
                store.committed_tasks(|task| task.phase() == Phase::AwaitingHuman).unwrap_or_default();
            let needs_owner =
                |task: &Task| store.plan(&task.plan).is_ok_and(|plan| plan.auto() != Auto::Merge);
            tasks.iter().filter(|task| needs_owner(task)).count() as u32
        });
        (waiting >= max).then_some(Hold::Reviews { waiting })
    }

    fn daily_cap(&self) -> Option<Hold> {
        let &limit = self.daily().iter().find(|limit| limit.is_reached())?;
        Some(Hold::DailyCap { limit, until: daily::resets_at() })
    }

    /// A cap that cannot be read stops the turn, which says why.
    fn daily(&self) -> &[Limit] {
        self.daily.get_or_init(|| daily::limits(&self.project.settings).unwrap_or_default())
    }

    fn findings(&self) -> &Findings {
        self.findings.get_or_init(|| Findings::read(self.project.settings.home()))
    }

    fn worker_of(&self, task: &Task) -> Option<(Spender, bool)> {
        let find = || {
            let worker = Spender::of(&agent_for(self.project, &self.config.flow_of(task).ok()?).ok()?);
            let price = Agent::price(&self.project.settings.reload().ok()?, &worker.name).ok()?;
            Some((worker, price.is_some()))
        };
        self.workers.borrow_mut().entry((task.flow.clone(), task.agent.clone())).or_insert_with(find).clone()
    }
}

impl Hold {
    /// Without the time of [`Self::until`], or a command.
    pub fn caption(&self) -> String {
        match self {
            Self::AgentPaused(pause) => format!("{} is paused: {}", pause.agent, pause.reason()),
            Self::DailyCap { limit, .. } => limit.to_string(),
            Self::Reviews { waiting: 1 } => "waiting for you to review, as 1 task awaits you".into(),
            Self::Reviews { waiting } => format!("waiting for you to review, as {waiting} tasks await you"),
            Self::Unmeasured { .. } => self.to_string(),
        }
    }

    /// When it ends by itself, if it does.
    pub fn until(&self) -> Option<Time> {
        match self {
            Self::AgentPaused(AgentPause { until, .. }) | Self::DailyCap { until, .. } => Some(*until),
            Self::Unmeasured { .. } | Self::Reviews { .. } => None,
        }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AgentPaused(pause) => pause.fmt(f),
            Self::DailyCap { limit, until } => {
                write!(f, "{limit}; waiting until {until}, or for `radian hub reset-budget`")
            }
            Self::Unmeasured { agent, measure: Measure::Cost } => write!(
                f,
                "{agent} reports no cost, so a cost budget cannot be kept; set `usd_per_million_tokens` under \
                 [agents.{agent}] in the hub's configuration (0 on a flat rate), or limit tokens instead"
            ),
            Self::Unmeasured { agent, .. } => write!(
                f,
                "{agent} reports no tokens, so a budget that rests on them cannot be kept; limit time instead, \
                 or run `radian hub resume {agent}` once it does"
            ),
            Self::Reviews { .. } => write!(f, "{} (`limits.max_awaiting_human`)", self.caption()),
        }
    }
}
