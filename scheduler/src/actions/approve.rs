//! The owner's merge, without the wait.

use hub_core::Result;
use hub_core::git::CommitId;

use super::Owner;
use super::merge::join_queue;
use crate::model::{TaskId, Trigger};
use crate::queue::is_queued;

impl Owner<'_> {
    /// Approves the `commit` that the owner looked at, and leaves its landing to the scheduler.
    pub fn approve(&mut self, id: &TaskId, commit: &CommitId) -> Result<()> {
        let seen = self.task(id)?;
        if seen.head_sha.as_ref() != Some(commit) {
            return Err(seen.refusal("it has changed since you looked; read its change again"));
        }
        if !is_queued(&seen) {
            seen.clone().apply(Trigger::Approve)?;
        }
        self.quietly(|driver| join_queue(driver, &seen))?;
        self.say(format!("{id} approved"));
        Ok(())
    }
}
