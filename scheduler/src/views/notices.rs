//! The store's events in words, for an agent that leads the work.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hub_core::Result;
use serde::Serialize;

use super::board::Board;
use super::show::rework_reason;
use crate::model::{Kind, Phase};
use crate::store::EventCursor;
use crate::{Project, Transition};

#[derive(Serialize)]
pub struct Notice {
    /// What moved, and on a second line why, if a rework or a pause has a reason.
    content: String,
    meta: BTreeMap<&'static str, String>,
}

/// Follows a project from the moment that it is made.
pub struct Notices {
    events: EventCursor,
    /// Changes whenever there may be more.
    pub file: PathBuf,
}

impl Notices {
    pub fn from_now(project: &Project) -> Self {
        Self { events: project.store.events(), file: project.store.log_path() }
    }

    /// Those since the last call.
    pub fn take(&mut self, project: &Project) -> Result<Vec<Notice>> {
        let Some(events) = self.events.advance()?.filter(|events| !events.is_empty()) else {
            return Ok(Vec::new());
        };
        // These are taken from the log now, so they are told even if no more can be said of them.
        let board = Board::read(project).ok();
        Ok(events.into_iter().map(|event| Notice::of(event, board.as_ref())).collect())
    }
}

impl Notice {
    fn of(event: Transition, board: Option<&Board<'_>>) -> Self {
        let Transition { kind, id, field, previous, value } = event;
        let (subject, mut meta, reason) = match kind {
            Kind::Task => {
                let task = board.and_then(|board| board.snapshot.task(&id.parse().ok()?));
                let plan = task.map(|task| task.plan.to_string()).unwrap_or_default();
                let task = task.filter(|_| value == Phase::ReworkPending.qualified());
                let (state, phase) = value.split_once('.').unwrap_or_default();
                let meta =
                    [("task", id.clone()), ("plan", plan), ("state", state.into()), ("phase", phase.into())];
                (
                    id,
                    BTreeMap::from(meta),
                    board.zip(task).and_then(|(board, task)| rework_reason(board, task)),
                )
            }
            Kind::Plan => {
                let reason = board.filter(|_| value == true.to_string()).and_then(|board| {
                    let tasks = board.snapshot.tasks_of(board.snapshot.plan(&id.parse().ok()?)?);
                    tasks
                        .filter(|task| task.phase() == Phase::ReworkPending)
                        .find_map(|task| board.pause_of(task))
                });
                let meta = [("plan", id.clone()), ("field", field.to_string()), ("value", value.clone())];
                (format!("{id} {field}"), BTreeMap::from(meta), reason.map(|paused| paused.text))
            }
        };
        let reason =
            reason.map(|reason| format!("\n{}", hub_core::text::one_line(&reason))).unwrap_or_default();
        let content = format!("{subject} {previous} -> {value}{reason}");
        meta.insert("previous", previous);
        Self { content, meta }
    }
}
