//! What becomes of a task's workspace: it is saved in git, removed, and brought back on request.
//!
//! A save copies bytes and asks the clone's git only what is ignored. The `.git` folders go in as
//! files like any other, so stashes, reflogs, conflicts and nested repositories need no case of their own.

mod clean_up;
mod disarm;
mod gc;
mod listing;
mod names;
mod restore;
mod save;
mod view;

pub use clean_up::clean_up_merged;
pub use view::{WorkspaceView, workspace};

use serde::{Deserialize, Serialize};

use crate::records::Record;

/// What the last save of a task's workspace has to say, in the task's `runs` folder.
#[derive(Debug, Default, Serialize, Deserialize)]
struct SaveNotes {
    left_out: Vec<String>,
    /// Why the last clean-up removed nothing.
    problem: Option<String>,
}

impl Record for SaveNotes {
    const FILE: &'static str = "workspace.json";
}
