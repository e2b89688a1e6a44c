//! How each of a task's attempts ended.

use hub_core::Result;
use serde::Serialize;
use sessions::transcript::worker_log;
use utoipa::ToSchema;

use crate::Project;
use crate::layout::Layout;
use crate::model::{AttemptId, Phase, State, Task, TaskId};
use crate::records::{AttemptResult, CONVERSATION_FILE, Failure, Outcome, REJECT_FILE, Record};

#[derive(Serialize, ToSchema)]
pub struct TaskHistory {
    /// Oldest first.
    attempts: Vec<AttemptSummary>,
    /// The last message of the last agent to have finished.
    report: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct AttemptSummary {
    number: u32,
    /// It only ran the checks again, so it has no conversation.
    is_recheck: bool,
    /// Null for the attempt that the task is still on.
    end: Option<AttemptEnd>,
    reason: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum AttemptEnd {
    /// The agent failed, was stopped, or delivered nothing.
    Undelivered,
    FailedCheck,
    Rejected,
    /// Its work was sent back, or checked again, though nothing had failed.
    Superseded,
    Cancelled,
    Merged,
}

pub fn history(project: &Project, id: &TaskId) -> Result<TaskHistory> {
    let (layout, task) = (&project.layout, project.store.task(id)?);
    let attempts = layout.attempts(id)?.into_iter().filter(|attempt| attempt.number <= task.attempt);
    let attempts: Vec<_> = attempts.map(|attempt| AttemptSummary::of(layout, &task, &attempt)).collect();
    let is_working = |it: &AttemptSummary| it.number == task.attempt && task.state() == State::Doing;
    let report = attempts
        .iter()
        .rfind(|it| !it.is_recheck && !is_working(it))
        .map(|last| worker_log::report(&layout.attempt(&id.attempt(last.number)).join(CONVERSATION_FILE)));
    Ok(TaskHistory { report: report.transpose()?.flatten(), attempts })
}

impl AttemptSummary {
    fn of(layout: &Layout, task: &Task, attempt: &AttemptId) -> Self {
        let (dir, is_last) = (layout.attempt(attempt), attempt.number == task.attempt);
        let result = AttemptResult::read(&dir);
        let end = match task.phase() {
            Phase::Merged if is_last => Some(AttemptEnd::Merged),
            _ if dir.join(REJECT_FILE).exists() => Some(AttemptEnd::Rejected),
            _ if Failure::read(&dir).is_some() => Some(AttemptEnd::FailedCheck),
            Phase::Cancelled if is_last => Some(AttemptEnd::Cancelled),
            _ if result.as_ref().is_some_and(|it| it.phase != Phase::Verifying) => {
                Some(AttemptEnd::Undelivered)
            }
            _ if is_last && matches!(task.state(), State::Doing | State::Review) => None,
            _ => Some(AttemptEnd::Superseded),
        };
        Self {
            number: attempt.number,
            is_recheck: result.as_ref().is_some_and(|result| result.outcome == Outcome::Reverify),
            end,
            reason: result.and_then(|result| result.reason),
        }
    }
}
