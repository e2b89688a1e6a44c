//! Plans and tasks as the app's board and inbox show them: small, and with what the owner can do next.

use hub_core::Result;
use hub_core::git::CommitId;
use hub_core::text::shorten;
use hub_core::time::Time;
use serde::Serialize;
use sessions::agents::AgentName;
use utoipa::ToSchema;

use super::board::{Board, BoardColumn, PlanState, no_checks_warning};
use super::wait::{Cause, Wait};
use crate::Project;
use crate::budget::Hold;
use crate::config::{Method, Style};
use crate::model::{Auto, Phase, PlanId, PlanStatus, Planning, Priority, Slug, State, Task, TaskId};
use crate::planner::planning_of;
use crate::records::{AttemptResult, Record};
use crate::rework::Setback;
use crate::store::Stored;

const MAX_SETBACK_CHARS: usize = 1000;

pub struct Cards {
    pub plans: Vec<PlanCard>,
    pub tasks: Vec<TaskCard>,
    /// One for each file that cannot be read.
    pub problems: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct PlanCard {
    pub id: PlanId,
    title: String,
    pub status: PlanStatus,
    auto: Auto,
    priority: Priority,
    /// Its file was edited by hand, and waits to be adopted.
    pub edited: bool,
    pub task_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planning: Option<Planning>,
    /// Of a draft only. It differs after any edit, so that what the owner confirms is on the screen.
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct TaskCard {
    pub id: TaskId,
    pub plan: PlanId,
    /// In its plan, from 0.
    place: usize,
    title: String,
    pub phase: Phase,
    pub lane: Lane,
    pub attempt: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    after: Vec<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<AgentName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
    /// The commit that its last attempt delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    head: Option<CommitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) waits_for: Option<String>,
    /// When that wait ends by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    until: Option<Time>,
    /// What went wrong last, while that still matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) setback: Option<String>,
    /// It can be merged though no command has vouched for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    is_unchecked: bool,
    /// What would make sense now, the likeliest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    actions: Vec<TaskAction>,
}

/// A column of the app's board.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = BoardLane)]
pub enum Lane {
    Todo,
    Doing,
    Checking,
    NeedsYou,
    Done,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TaskAction {
    Adopt,
    Confirm,
    Start,
    Retry,
    ResetBudget,
    Approve,
    Rework,
    Reject,
    Recheck,
    Cancel,
}

/// How a repository's tasks are checked, and where they land.
#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct RepoSetup {
    /// The branch, after its remote if it has one.
    target: String,
    is_remote: bool,
    style: Style,
    method: Method,
    /// The default flow's shell lines.
    checks: Vec<String>,
    flows: Vec<Slug>,
}

pub fn setup(project: &Project) -> Result<RepoSetup> {
    let config = project.config()?;
    let repository = project.repository(&config)?;
    Ok(RepoSetup {
        target: repository.target_name(),
        is_remote: repository.remote().is_some(),
        style: config.integration.style,
        method: config.integration.method,
        checks: config.profile_of_flow("default")?.1.commands.clone(),
        flows: config.flow_names().cloned().collect(),
    })
}

pub fn cards(project: &Project) -> Result<Cards> {
    let board = Board::read(project)?;
    let problems = board.snapshot.problems.iter().map(ToString::to_string).collect();
    let mut cards = Cards { plans: Vec::new(), tasks: Vec::new(), problems };
    for plan in board.snapshot.plans() {
        let (state, tasks) = (board.plan_state(plan), board.snapshot.tasks_of(plan));
        cards.tasks.extend(tasks.enumerate().map(|(place, task)| TaskCard::of(&board, state, task, place)));
        cards.plans.push(PlanCard {
            id: plan.id.clone(),
            title: plan.title.clone(),
            status: if board.snapshot.is_cancelled(plan) { PlanStatus::Cancelled } else { plan.status() },
            auto: plan.auto(),
            priority: plan.effective_priority(),
            edited: !plan.is_intact(),
            task_count: plan.tasks.len(),
            planning: planning_of(project, plan),
            revision: (plan.status() == PlanStatus::Draft).then(|| board.snapshot.revision_of(plan)),
        });
    }
    Ok(cards)
}

impl PlanCard {
    /// The run of its planner that failed, while that leaves it with no tasks.
    pub fn failed_planning(&self) -> Option<u32> {
        self.planning
            .as_ref()
            .filter(|planning| planning.failure().is_some() && self.task_count == 0)
            .map(Planning::run)
    }
}

impl TaskCard {
    fn of(board: &Board<'_>, plan: PlanState<'_>, task: &Stored<Task>, place: usize) -> Self {
        let wait = board.waits_for(plan, task);
        let cause = wait.as_ref().map(|wait| &wait.cause);
        Self {
            id: task.id.clone(),
            plan: task.plan.clone(),
            place,
            title: task.title.clone(),
            phase: task.phase(),
            lane: lane(board, plan, task, cause),
            attempt: task.attempt,
            after: task.after.clone(),
            agent: task.agent.clone(),
            cost_usd: task.lifetime_cost_usd(),
            head: task.head_sha.clone().filter(|_| task.state() == State::Review),
            waits_for: wait.as_ref().map(Wait::caption),
            until: wait.as_ref().and_then(Wait::until),
            setback: setback(board, task).map(|text| shorten(&text, MAX_SETBACK_CHARS).into_owned()),
            is_unchecked: no_checks_warning(&board.config, task).is_some(),
            actions: actions(board, task, cause),
        }
    }
}

/// Unlike `board_column`, it asks of each task alone whether it can go on without the owner.
fn lane(board: &Board<'_>, plan: PlanState<'_>, task: &Stored<Task>, cause: Option<&Cause<'_>>) -> Lane {
    match (task.state(), cause) {
        _ if !task.is_intact() => Lane::NeedsYou,
        _ if task.phase().is_final() => Lane::Done,
        (State::Failed, _) => Lane::NeedsYou,
        (
            _,
            Some(
                Cause::Held(_) | Cause::Budget(_) | Cause::Confirmation | Cause::Reapproval | Cause::Reverify,
            ),
        ) => Lane::NeedsYou,
        (State::Todo, _) => Lane::Todo,
        (State::Doing, _) => Lane::Doing,
        (_, Some(Cause::Rework)) if board.is_reworked_by_itself(plan, task) => Lane::Checking,
        (_, Some(Cause::Rework | Cause::Approval { .. }))
            if board.column(Some(plan), task) == Some(BoardColumn::NeedsYou) =>
        {
            Lane::NeedsYou
        }
        _ => Lane::Checking,
    }
}

fn setback(board: &Board<'_>, task: &Task) -> Option<String> {
    let layout = &board.project.layout;
    match task.phase() {
        Phase::ReworkPending => {
            let pause = board.pause_of(task).map(|paused| paused.text);
            Some(Vec::from_iter([Setback::of(layout, task)?.summary()].into_iter().chain(pause)).join("\n"))
        }
        Phase::RetryWait | Phase::PausedBudget | Phase::Exhausted | Phase::Irrecoverable => {
            AttemptResult::read(&layout.attempt(&task.current_attempt()))?.reason
        }
        _ => None,
    }
}

fn actions(board: &Board<'_>, task: &Stored<Task>, cause: Option<&Cause<'_>>) -> Vec<TaskAction> {
    use TaskAction::*;

    let has_failed_check = || matches!(Setback::of(&board.project.layout, task), Some(Setback::Failed(_)));
    let actions: &[TaskAction] = match (task.phase(), cause) {
        _ if !task.is_intact() => &[Adopt],
        (Phase::Merged | Phase::Cancelled, _) | (_, Some(Cause::Untrusted(_))) => &[],
        (Phase::Proposed, _) => &[Confirm, Cancel],
        (Phase::Ready, Some(Cause::PausedPlan | Cause::Held(_))) => &[Start, Cancel],
        (Phase::Ready | Phase::RetryWait, Some(Cause::Hold(Hold::AgentPaused(_) | Hold::Reviews { .. }))) => {
            &[Start, Cancel]
        }
        (Phase::RetryWait | Phase::Exhausted, _) => &[Retry, Cancel],
        (Phase::PausedBudget, _) => &[ResetBudget, Cancel],
        (Phase::AwaitingHuman, _) => &[Approve, Rework, Reject, Recheck, Cancel],
        (Phase::ReworkPending, _) if has_failed_check() => &[Rework, Recheck, Cancel],
        (Phase::Verifying, Some(Cause::Held(_))) => &[Recheck, Rework, Cancel],
        (Phase::Integrating | Phase::ReadyToMerge, Some(Cause::Held(_) | Cause::Reapproval)) => {
            &[Approve, Rework, Cancel]
        }
        _ if task.state() == State::Review => &[Rework, Cancel],
        _ => &[Cancel],
    };
    actions.to_vec()
}
