//! Where each task stands, and what it is waiting for.

use std::sync::Arc;

use hub_core::Result;
use serde::Serialize;
use utoipa::ToSchema;

use crate::Project;
use crate::attempt::Occupancy;
use crate::config::Config;
use crate::merge::was_approved_automatically;
use crate::model::{Auto, Phase, Plan, PlanStatus, State, Task};
use crate::records::{Held, Paused, Record};
use crate::rework::Setback;
use crate::store::{Snapshot, Stored};

/// All that a view needs, read once.
pub struct Board<'a> {
    pub project: &'a Project,
    pub config: Arc<Config>,
    pub snapshot: Snapshot,
    occupancy: Occupancy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BoardColumn {
    Todo,
    Doing,
    Verifying,
    NeedsYou,
}

/// A plan, with what its tasks' columns depend on.
#[derive(Clone, Copy)]
pub struct PlanState<'a> {
    pub plan: &'a Stored<Plan>,
    /// A limit paused it, as opposed to its owner.
    was_stopped: bool,
}

impl<'a> Board<'a> {
    pub fn read(project: &'a Project) -> Result<Self> {
        Ok(Self {
            project,
            config: project.config()?,
            snapshot: project.store.snapshot()?,
            occupancy: Occupancy::of(project)?,
        })
    }

    pub fn plan_state<'p>(&self, plan: &'p Stored<Plan>) -> PlanState<'p> {
        let stopped_it = |task: &Stored<Task>| match task.phase() {
            Phase::ReworkPending => self.pause_of(task).is_some(),
            Phase::PausedBudget => plan.auto() == Auto::Off,
            _ => false,
        };
        PlanState { plan, was_stopped: self.snapshot.tasks_of(plan).any(stopped_it) }
    }

    pub fn column(&self, plan: Option<PlanState<'_>>, task: &Task) -> Option<BoardColumn> {
        let PlanState { plan, was_stopped } = plan?;
        let goes_on_by_itself = |yes| if yes { BoardColumn::Verifying } else { BoardColumn::NeedsYou };
        Some(match (task.state(), task.phase()) {
            (State::Done | State::Failed, _) => return None,
            _ if was_stopped => BoardColumn::NeedsYou,
            (_, Phase::Proposed | Phase::PausedBudget) => BoardColumn::NeedsYou,
            (State::Todo, _) => BoardColumn::Todo,
            (State::Doing, _) => BoardColumn::Doing,
            (_, Phase::AwaitingHuman) => goes_on_by_itself(plan.auto() == Auto::Merge),
            (_, Phase::ReworkPending) => {
                goes_on_by_itself(plan.auto() != Auto::Off && self.may_be_reverified(task))
            }
            (State::Review, _) => BoardColumn::Verifying,
        })
    }

    /// Set only for a ready task that nothing but a full slot holds back.
    pub fn queue_reason(&self, plan: Option<PlanState<'_>>, task: &Stored<Task>) -> Option<String> {
        let is_next = task.phase() == Phase::Ready && task.is_intact() && plan?.plan.is_running();
        self.occupancy.queue_reason(
            &self.config,
            Some(task).filter(|task| is_next && self.snapshot.unmet(task).next().is_none())?,
        )
    }

    pub fn pause_of(&self, task: &Task) -> Option<Paused> {
        Paused::read(&self.project.layout.attempt(&task.current_attempt()))
    }

    pub fn held(&self, task: &Task) -> Option<String> {
        Held::reason(&self.project.layout, task)
    }

    /// In a few words. `None` for a task that is finished.
    pub fn waits_for(&self, plan: PlanState<'_>, task: &Stored<Task>) -> Option<String> {
        if let Err(error) = task.trusted().and(plan.plan.trusted()) {
            return Some(error.to_string());
        }
        let (id, plan_id) = (&task.id, &plan.plan.id);
        let reason = match task.phase() {
            Phase::Merged | Phase::Exhausted | Phase::Cancelled | Phase::Irrecoverable => return None,
            Phase::Ready if plan.plan.status() == PlanStatus::Draft => {
                format!("waiting for `radian arc confirm {plan_id}`")
            }
            Phase::Ready => match self.snapshot.unmet(task).next() {
                Some(first) => format!("waiting for {first} to be merged"),
                None if !plan.plan.is_running() => format!("waiting for `radian arc auto {plan_id} run`"),
                None => {
                    self.queue_reason(Some(plan), task).unwrap_or("waiting for a pass to start it".into())
                }
            },
            Phase::Blocked => "blocked".into(),
            Phase::RetryWait => {
                task.retry_at.map_or("waiting for a retry".into(), |at| format!("waiting to retry at {at}"))
            }
            Phase::PausedBudget => format!("over its budget; waiting for `radian arc reset-budget {id}`"),
            Phase::Proposed => format!("waiting for `radian arc confirm {id}`"),
            Phase::Starting | Phase::Running | Phase::Reconciling => "waiting for its worker".into(),
            Phase::Integrating | Phase::ReadyToMerge
                if plan.plan.auto() != Auto::Merge
                    && was_approved_automatically(&self.project.layout, task) =>
            {
                format!("waiting for `radian arc merge {id}`, as its plan no longer merges by itself")
            }
            Phase::Verifying | Phase::Integrating => "waiting for its checks".into(),
            Phase::ReadyToMerge => "waiting to land".into(),
            Phase::ReworkPending => format!("waiting for `radian arc rework {id}`"),
            Phase::AwaitingHuman => {
                let unchecked = no_checks_warning(&self.config, task).map_or("", |_| " (it has no checks)");
                format!("waiting for `radian arc merge {id}`{unchecked}")
            }
        };
        Some(self.held(task).unwrap_or(reason))
    }

    fn may_be_reverified(&self, task: &Task) -> bool {
        let layout = &self.project.layout;
        Setback::of(layout, task)
            .is_some_and(|setback| setback.worth_reverifying(layout, &self.config, task).is_some())
    }
}

/// For a task that can be merged though no command has vouched for it.
pub fn no_checks_warning(config: &Config, task: &Task) -> Option<String> {
    let (name, profile) = config.profile_of(task).ok().filter(|_| task.phase() == Phase::AwaitingHuman)?;
    (profile.checks_nothing(task) && config.integration.key_commands.is_empty())
        .then(|| format!("no checks: nothing has tested this task; set `gate.profiles.{name}.commands` in .radian/arc/config.toml"))
}
