//! `show --json`: one plan or task, with all that is known of it.

use hub_core::{Context, Result, err};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::board::{Board, no_checks_warning};
use super::listing::{PlanView, TaskView};
use super::metrics::Metrics;
use crate::Project;
use crate::gate::VerdictFile;
use crate::model::{ItemId, Phase, Stage, State, Task, TaskId};
use crate::records::{AttemptResult, AutoReverify, Execution, Finished, Record, Start};
use crate::rework::Setback;
use crate::store::{AnyItem, Condition, Stored};

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum ItemDetail {
    Plan(PlanView),
    Task(Box<TaskDetail>),
}

#[derive(Serialize, ToSchema)]
pub struct TaskDetail {
    #[serde(flatten)]
    task: TaskView,
    /// Why the attempt ended before the gate, or why none can start.
    attempt_failure: Option<String>,
    attempt_model_error: Option<sessions::acp::ModelError>,
    attempt_notes: Vec<String>,
    blocks: Vec<Related>,
    body: String,
    cycle: Option<Vec<TaskId>>,
    gate_profile: Option<String>,
    metrics: Metrics,
    never_runs: Option<Related>,
    review: Option<Value>,
    review_cost_micros: Option<Value>,
    review_model_error: Option<Value>,
    review_session_ids: Vec<Value>,
    review_settings: Option<Value>,
    review_verdict: Option<String>,
    rework_reason: Option<String>,
    session_id: Option<String>,
    waits_on: Vec<Related>,
}

/// Another task. Its state and phase are null if its file is missing.
#[derive(Serialize, ToSchema)]
#[schema(as = RelatedTask)]
struct Related {
    id: TaskId,
    phase: Option<Phase>,
    state: Option<State>,
}

pub fn show_json(project: &Project, id: &ItemId) -> Result<Vec<u8>> {
    super::pretty(&fields(&Board::read(project)?, id)?, 0)
}

/// The item as an object with its keys in order.
pub(super) fn fields(board: &Board<'_>, id: &ItemId) -> Result<Value> {
    let gone = || err!(NotFound, "no plan or task `{id}`");
    let (detail, condition) = match board.project.store.item(id)? {
        AnyItem::Plan(plan) => {
            let plan = board.snapshot.plan(&plan.id).ok_or_else(gone)?;
            (ItemDetail::Plan(PlanView::of(board, plan)?.with_body(plan.body.clone())), &plan.condition)
        }
        AnyItem::Task(task) => {
            let task = board.snapshot.task(&task.id).ok_or_else(gone)?;
            (ItemDetail::Task(Box::new(TaskDetail::of(board, task)?)), &task.condition)
        }
    };
    if let Condition::Broken(error) = condition {
        return Err(error.clone());
    }
    let mut value = serde_json::to_value(detail).context("cannot write JSON")?;
    value.sort_all_objects();
    Ok(value)
}

impl TaskDetail {
    fn of(board: &Board<'_>, task: &Stored<Task>) -> Result<Self> {
        let (layout, snapshot, attempt) = (&board.project.layout, &board.snapshot, task.current_attempt());
        let (dir, attempts) = (layout.attempt(&attempt), layout.attempts(&task.id)?);
        let related = |id: &TaskId| {
            let phase = snapshot.task(id).map(|task| task.phase());
            Related { id: id.clone(), phase, state: phase.map(Phase::state) }
        };
        let newest_verdicts = || {
            attempts.iter().rev().flat_map(|attempt| VerdictFile::all_of(layout, attempt).into_iter().rev())
        };
        let review = newest_verdicts().find(|file| file.verdict.stage == Stage::Review);
        let of_review = |key| review.as_ref()?.json.get(key).cloned();

        let (result, rework_reason) = (AttemptResult::read(&dir), rework_reason(board, task));
        let held = board.held(task).filter(|_| rework_reason.is_none());
        let (held_back, held_in_review) =
            if task.state() == State::Review { (None, held) } else { (held, None) };
        let mut attempt_notes = Finished::read(&dir).map(|finished| finished.notes).unwrap_or_default();
        attempt_notes.extend(held_in_review.into_iter().chain(no_checks_warning(&board.config, task)));
        let start = Execution::read(&dir)
            .map(|run| run.start)
            .or_else(|| Start::read(&layout.local_attempt(&attempt)));

        Ok(Self {
            task: TaskView::of(board, snapshot.plan(&task.plan).map(|plan| board.plan_state(plan)), task),
            attempt_failure: held_back
                .or_else(|| result.as_ref()?.reason.clone())
                .filter(|_| rework_reason.is_none()),
            attempt_model_error: board
                .holds
                .outage_of(task)
                .map(|outage| outage.error)
                .or_else(|| result?.model_error),
            attempt_notes,
            blocks: snapshot.blocks(&task.id).into_iter().map(related).collect(),
            body: task.body.clone(),
            cycle: snapshot.cycle(&task.id).map(|cycle| cycle.into_iter().cloned().collect()),
            gate_profile: newest_verdicts().find_map(|file| file.verdict.profile),
            metrics: Metrics::of(board.project, task, &attempts),
            never_runs: snapshot.never_runs(&task.id).map(related),
            review: of_review("review"),
            review_cost_micros: of_review("review_cost_micros"),
            review_model_error: of_review("review_model_error"),
            review_session_ids: of_review("review_session_ids")
                .and_then(|ids| ids.as_array().cloned())
                .unwrap_or_default(),
            review_settings: of_review("review_settings"),
            review_verdict: review.as_ref().map(|file| file.path.display().to_string()),
            rework_reason,
            session_id: start.map(|start| start.session_id),
            waits_on: snapshot.waits_on(&task.id).into_iter().map(related).collect(),
        })
    }
}

pub(super) fn rework_reason(board: &Board<'_>, task: &Task) -> Option<String> {
    let layout = &board.project.layout;
    let first = match (task.phase(), Setback::of(layout, task)) {
        (Phase::Verifying, _) => return board.held(task),
        (Phase::ReworkPending, Some(Setback::Rejected(note))) => Some(note),
        (Phase::ReworkPending, Some(Setback::Failed(failure))) => Some(failure.text),
        _ => return None,
    };
    let limit = AutoReverify::read(&layout.runs(&task.id)).and_then(|record| record.limit);
    let limit =
        limit.filter(|limit| Some(&limit.of.head_sha) == task.head_sha.as_ref()).map(|limit| limit.text);
    let parts: Vec<String> =
        [first, board.pause_of(task).map(|paused| paused.text), limit].into_iter().flatten().collect();
    Some(parts.join("; "))
}
