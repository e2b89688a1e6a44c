//! Where each task stands, and what it is waiting for.

use std::cell::OnceCell;
use std::sync::Arc;

use hub_core::Result;
use serde::Serialize;
use utoipa::ToSchema;

use crate::Project;
use crate::attempt::Occupancy;
use crate::budget::{Hold, Holds};
use crate::config::Config;
use crate::model::{Auto, Phase, Plan, State, Task};
use crate::queue::{Line, is_queued};
use crate::records::{Held, Paused, Record};
use crate::rework::Setback;
use crate::store::{Snapshot, Stored};

/// All that a view needs, read once.
pub struct Board<'a> {
    pub project: &'a Project,
    pub config: Arc<Config>,
    pub snapshot: Snapshot,
    pub holds: Holds<'a>,
    occupancy: Occupancy,
    /// Read only if a view asks for a task's place.
    line: OnceCell<Line>,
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
        let config = project.config()?;
        Ok(Self {
            project,
            holds: Holds::new(project, &config),
            config,
            snapshot: project.store.snapshot()?,
            occupancy: Occupancy::of(project)?,
            line: OnceCell::new(),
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
            (_, Phase::ReworkPending) => goes_on_by_itself(
                plan.auto() != Auto::Off && (task.retry_at.is_some() || self.may_be_reverified(task)),
            ),
            (State::Review, _) => BoardColumn::Verifying,
        })
    }

    /// Set only for a ready task that nothing but a full slot holds back.
    pub fn queue_reason(&self, plan: Option<PlanState<'_>>, task: &Stored<Task>) -> Option<String> {
        let plan = plan.filter(|plan| self.is_next(*plan, task))?;
        self.occupancy.queue_reason(&self.config, task).filter(|_| self.holds.on(plan.plan, task).is_none())
    }

    /// What keeps a task from starting that is otherwise due, or will be when it may retry.
    pub fn hold(&self, plan: PlanState<'_>, task: &Stored<Task>) -> Option<Hold> {
        match task.phase() {
            Phase::RetryWait => self.holds.pause_on(task),
            Phase::ReworkPending if task.retry_at.is_some() && plan.plan.is_running() => {
                self.holds.on_reviewer(task)
            }
            _ => self.is_next(plan, task).then(|| self.holds.on(plan.plan, task))?,
        }
    }

    fn is_next(&self, plan: PlanState<'_>, task: &Stored<Task>) -> bool {
        task.phase() == Phase::Ready
            && task.is_intact()
            && plan.plan.is_running()
            && self.snapshot.unmet(task).next().is_none()
    }

    /// Where an approved task stands in the merge queue.
    pub fn place_in_queue(&self, task: &Task) -> Option<String> {
        let line = || self.line.get_or_init(|| Line::read(self.project).unwrap_or_default());
        is_queued(task).then(line)?.describe(&task.id)
    }

    pub fn pause_of(&self, task: &Task) -> Option<Paused> {
        Paused::read(&self.project.layout.attempt(&task.current_attempt()))
    }

    pub fn held(&self, task: &Task) -> Option<String> {
        Held::reason(&self.project.layout, task)
    }

    /// Whether a task in `review.rework_pending` is only passing through.
    pub fn is_reworked_by_itself(&self, plan: PlanState<'_>, task: &Task) -> bool {
        plan.plan.auto() != Auto::Off
            && Setback::of(&self.project.layout, task).is_some_and(|setback| !setback.needs_the_owner())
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
