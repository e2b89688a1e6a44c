//! Who is in the queue, and in what order.

use std::sync::Arc;

use hub_core::Result;

use super::approval::{queued_at, was_approved_automatically};
use super::records::{Apart, Launched};
use crate::Project;
use crate::model::{AttemptId, Auto, Phase, Task, TaskId};
use crate::records::Record;
use crate::store::Stored;

#[derive(Default)]
pub struct Line {
    pub tasks: Vec<Queued>,
    /// Those that a gate is checking now. It runs in the slot of the first.
    pub running: Vec<AttemptId>,
}

pub struct Queued {
    pub task: Arc<Stored<Task>>,
    /// It is checked and landed by itself.
    pub is_apart: bool,
}

pub fn is_queued(task: &Task) -> bool {
    matches!(task.phase(), Phase::Integrating | Phase::ReadyToMerge)
}

impl Line {
    pub fn read(project: &Project) -> Result<Self> {
        let (layout, store) = (&project.layout, &project.store);
        let merges_by_itself = |task: &Task| {
            store.plan(&task.plan).is_ok_and(|plan| plan.is_intact() && plan.auto() == Auto::Merge)
        };
        let approved = store.committed_tasks(is_queued)?;
        if approved.is_empty() {
            return Ok(Self::default());
        }
        let mut tasks: Vec<Queued> = approved
            .iter()
            .filter_map(|task| store.task(&task.id).ok())
            .filter(|task| task.is_intact() && is_queued(task))
            // What the owner approved goes on, even in a paused plan.
            .filter(|task| merges_by_itself(task) || !was_approved_automatically(layout, task))
            .map(|task| Queued {
                is_apart: Apart::read(&layout.attempt(&task.current_attempt())).is_some(),
                task,
            })
            .collect();
        tasks.sort_by_cached_key(|Queued { task, is_apart }| {
            (*is_apart, queued_at(layout, task), task.id.clone())
        });

        let has_gate = |lead: &AttemptId| {
            approved.iter().any(|task| task.phase() == Phase::Integrating && task.current_attempt() == *lead)
                && layout.slot(&lead.task).is_occupied()
        };
        let launched = Launched::read(&layout.queue_dir()).map(|launched| launched.attempts);
        Ok(Self {
            tasks,
            running: launched.filter(|all| all.first().is_some_and(has_gate)).unwrap_or_default(),
        })
    }

    pub fn find(&self, attempt: &AttemptId) -> Option<&Queued> {
        self.tasks.iter().find(|queued| queued.task.current_attempt() == *attempt)
    }

    /// From 1.
    pub fn place_of(&self, id: &TaskId) -> Option<usize> {
        self.tasks.iter().position(|queued| queued.task.id == *id).map(|index| index + 1)
    }

    pub fn is_running(&self, id: &TaskId) -> bool {
        self.running.iter().any(|attempt| attempt.task == *id)
    }

    /// Where a task stands, in a few words.
    pub fn describe(&self, id: &TaskId) -> Option<String> {
        let place = format!("{} of {} in the merge queue", self.place_of(id)?, self.tasks.len());
        Some(match self.running.len() {
            0 => place,
            _ if !self.is_running(id) => format!("{place}, waiting for the next batch"),
            1 => format!("{place}, being checked"),
            size => format!("{place}, being checked in a batch of {size}"),
        })
    }
}
