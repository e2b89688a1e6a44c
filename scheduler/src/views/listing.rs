//! `list --json`. The fields of each object are in byte order, as they are written.

use std::sync::{Arc, Mutex, Weak};

use hub_core::git::CommitId;
use hub_core::time::Time;
use hub_core::{Context, Error, Result, locked};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::board::{Board, BoardColumn, PlanState};
use crate::Project;
use crate::config::Config;
use crate::model::{
    AttemptId, Auto, FixLevel, HookPoint, Phase, Plan, PlanId, PlanStatus, Priority, Stage, State, Task,
    TaskId,
};
use crate::store::Stored;

#[derive(Debug, Default)]
pub struct Filter {
    pub plan: Option<PlanId>,
    /// Include what is hidden by default.
    pub all: bool,
}

pub struct Listing<T> {
    pub output: T,
    /// One for each file that cannot be read.
    pub problems: Vec<Error>,
}

#[derive(Serialize, ToSchema)]
pub struct PlanView {
    auto: Auto,
    /// Only in `show`.
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
    changed_outside_arc: bool,
    cost_unknown: bool,
    cost_usd: f64,
    id: PlanId,
    max_cost_usd: Option<f64>,
    max_wall_time_secs: Option<u64>,
    priority: Priority,
    status: PlanStatus,
    #[schema(value_type = Vec<TaskView>)]
    tasks: Vec<Arc<RawValue>>,
    title: String,
    total_cost_usd: f64,
}

#[derive(Serialize, ToSchema)]
pub struct TaskView {
    after: Vec<TaskId>,
    allow_noop: bool,
    allow_noop_source: Source,
    attempt: u32,
    attempt_id: Option<AttemptId>,
    auto_rework: u32,
    base_sha: Option<CommitId>,
    board_column: Option<BoardColumn>,
    changed_outside_arc: bool,
    cost_unknown: bool,
    cost_usd: Option<f64>,
    extra_stages: Vec<Stage>,
    flow: String,
    followup_pending: bool,
    head_sha: Option<CommitId>,
    id: TaskId,
    max_attempts: Option<u32>,
    max_cost_usd: Option<f64>,
    max_wall_time_secs: Option<u64>,
    merged_sha: Option<CommitId>,
    pending_hook_states: Vec<String>,
    pending_hooks: Vec<HookPoint>,
    phase: Phase,
    plan: PlanId,
    queue_reason: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    retry_at: Option<Time>,
    retry_count: u32,
    review_fix_level: FixLevel,
    review_fix_level_source: Source,
    stall_timeout_secs: Option<u64>,
    state: State,
    supersedes: Option<TaskId>,
    title: String,
    token: Option<String>,
    total_cost_usd: Option<f64>,
    verdict_set_digest: Option<String>,
    verified_sha: Option<CommitId>,
}

/// Where an effective value comes from.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = SettingSource)]
enum Source {
    Task,
    Flow,
    Reviewer,
}

pub fn list_json(project: &Project, filter: &Filter) -> Result<Listing<Vec<u8>>> {
    let board = Board::read(project)?;
    let mut plans = filter.plans(&board)?;
    plans.retain(|plan| filter.all || filter.plan.is_some() || !board.snapshot.is_cancelled(plan));
    let plans: Vec<PlanView> =
        plans.into_iter().map(|plan| PlanView::of(&board, plan)).collect::<Result<_>>()?;
    let size_hint = plans.iter().map(PlanView::size_hint).sum();
    Ok(Listing { output: super::pretty(&plans, size_hint)?, problems: board.snapshot.problems })
}

impl Filter {
    pub(super) fn plans<'b>(&self, board: &'b Board<'_>) -> Result<Vec<&'b Stored<Plan>>> {
        let Some(id) = &self.plan else { return Ok(board.snapshot.plans()) };
        board.project.store.plan(id).map(|_| Vec::from_iter(board.snapshot.plan(id)))
    }
}

impl PlanView {
    pub(super) fn of(board: &Board<'_>, plan: &Stored<Plan>) -> Result<Self> {
        let (state, tasks) = (board.plan_state(plan), Vec::from_iter(board.snapshot.tasks_of(plan)));
        let sum = |cost: fn(&Task) -> Option<f64>| total(tasks.iter().map(|task| cost(task)));
        Ok(Self {
            auto: plan.auto(),
            body: None,
            changed_outside_arc: !plan.is_intact(),
            cost_unknown: tasks.iter().any(|task| task.cost_unknown),
            cost_usd: sum(|task| task.cost_usd),
            id: plan.id.clone(),
            max_cost_usd: plan.max_cost_usd,
            max_wall_time_secs: plan.max_wall_time_secs,
            priority: plan.effective_priority(),
            status: plan.status(),
            total_cost_usd: sum(Task::lifetime_cost_usd),
            tasks: tasks.iter().map(|task| rendered(board, state, task)).collect::<Result<_>>()?,
            title: plan.title.clone(),
        })
    }

    pub(super) fn with_body(self, body: String) -> Self {
        Self { body: Some(body), ..self }
    }

    /// A little over the length of its JSON.
    fn size_hint(&self) -> usize {
        512 + self.tasks.iter().map(|task| task.get().len() + 8).sum::<usize>()
    }
}

pub(super) fn total(costs: impl Iterator<Item = Option<f64>>) -> f64 {
    hub_core::money::Dollars::rounded(costs.flatten().sum()).into()
}

/// A task's JSON, and all besides the task itself that went into it.
struct Rendering {
    config: Weak<Config>,
    standing: (Option<BoardColumn>, Option<String>),
    json: Arc<RawValue>,
}

/// Writing the tasks is most of a listing's cost, so each keeps its JSON, indented for its place.
fn rendered(board: &Board<'_>, plan: PlanState<'_>, task: &Stored<Task>) -> Result<Arc<RawValue>> {
    let standing = (board.column(Some(plan), task), board.queue_reason(Some(plan), task));
    let kept = task.rendered.get_or_init(|| Box::new(Mutex::new(None::<Rendering>)));
    let mut kept = kept.downcast_ref::<Mutex<Option<Rendering>>>().map(locked);
    let is_current =
        |old: &&Rendering| old.standing == standing && old.config.as_ptr() == Arc::as_ptr(&board.config);
    if let Some(old) = kept.as_ref().and_then(|kept| kept.as_ref()).filter(is_current) {
        return Ok(Arc::clone(&old.json));
    }
    let json =
        serde_json::to_string_pretty(&TaskView::of(board, Some(plan), task)).context("cannot write JSON")?;
    let json: Arc<RawValue> =
        RawValue::from_string(json.replace('\n', "\n      ")).context("cannot write JSON")?.into();
    if let Some(kept) = &mut kept {
        **kept = Some(Rendering { config: Arc::downgrade(&board.config), standing, json: Arc::clone(&json) });
    }
    Ok(json)
}

impl TaskView {
    pub(super) fn of(board: &Board<'_>, plan: Option<PlanState<'_>>, task: &Stored<Task>) -> Self {
        Self {
            after: task.after.clone(),
            allow_noop: board.config.allows_noop(task),
            allow_noop_source: task.allow_noop.map_or(Source::Flow, |_| Source::Task),
            attempt: task.attempt,
            attempt_id: task.attempt_id.clone(),
            auto_rework: task.auto_rework,
            base_sha: task.base_sha.clone(),
            board_column: board.column(plan, task),
            changed_outside_arc: !task.is_intact(),
            cost_unknown: task.cost_unknown,
            cost_usd: task.cost_usd,
            extra_stages: task.extra_stages.clone(),
            flow: task.flow_name().to_owned(),
            followup_pending: task.followup_pending,
            head_sha: task.head_sha.clone(),
            id: task.id.clone(),
            max_attempts: task.max_attempts,
            max_cost_usd: task.max_cost_usd,
            max_wall_time_secs: task.max_wall_time_secs,
            merged_sha: task.merged_sha.clone(),
            pending_hook_states: task.pending_hooks.iter().map(ToString::to_string).collect(),
            pending_hooks: task.pending_hooks.iter().map(|hook| hook.point).collect(),
            phase: task.phase(),
            plan: task.plan.clone(),
            queue_reason: board.queue_reason(plan, task),
            retry_at: task.retry_at,
            retry_count: task.retry_count,
            review_fix_level: board.config.fix_level(task),
            review_fix_level_source: task.review_fix_level.map_or(Source::Reviewer, |_| Source::Task),
            stall_timeout_secs: task.stall_timeout_secs,
            state: task.state(),
            supersedes: task.supersedes.clone(),
            title: task.title.clone(),
            token: task.token.clone(),
            total_cost_usd: task.lifetime_cost_usd(),
            verdict_set_digest: task.verdict_set_digest.clone(),
            verified_sha: task.verified_sha.clone(),
        }
    }
}
