//! How long each attempt at a task waited for its turn.

use std::collections::HashMap;

use crate::model::{Phase, Task};
use crate::store::Digest;

/// Seconds by attempt number: from when the task was ready, its plan running and all before it
/// merged, until it was claimed.
pub fn queue_waits(history: &[Digest], task: &Task) -> HashMap<u32, u64> {
    let (mut waits, mut eligible_at, mut has_run) = (HashMap::new(), None, false);
    for digest in history {
        if digest.set_running.contains(&task.plan) {
            (eligible_at, has_run) = (Some(digest.at), true);
        }
        for step in &digest.moves {
            let is_own = step.task == task.id;
            if is_own && step.enters(Phase::Starting) {
                // What its owner started ahead of its turn did not queue.
                let queued_at = eligible_at.filter(|_| has_run && step.from == Some(Phase::Ready));
                waits.insert(step.attempt, queued_at.map_or(0, |at| digest.at.since(at).as_secs()));
            } else if is_own && step.enters(Phase::Ready)
                || step.enters(Phase::Merged) && task.after.contains(&step.task)
            {
                eligible_at = Some(digest.at);
            }
        }
    }
    waits
}
