//! Reading a project. The command line and the API both call these, and send the same bytes.

mod board;
mod cards;
mod changes;
mod checks;
mod draft;
mod evidence;
mod findings;
mod history;
mod landing;
mod listing;
mod log_tail;
mod metrics;
mod notices;
mod queue_wait;
mod search;
mod show;
mod text;
mod wait;

use hub_core::{Context, Result};
use serde::Serialize;

pub use self::board::{BoardColumn, no_checks_warning};
pub use self::cards::{Cards, Lane, PlanCard, RepoSetup, TaskAction, TaskCard, cards, setup};
pub use self::changes::{TaskChanges, changed_file, changes};
pub use self::checks::{StageChecks, check_log, check_records, checks};
pub use self::draft::{Draft, draft};
pub use self::evidence::{
    Conversation, Report, StageVerdict, conversation, conversation_log, diff, file_diff, patch, report,
    verdicts,
};
pub use self::findings::{Findings, findings};
pub use self::history::{TaskHistory, history};
pub(crate) use self::landing::revert_of;
pub use self::landing::{QueueEntry, Receipt, merge_queue, receipt};
pub use self::listing::{Filter, Listing, PlanView, TaskView, list_json};
pub use self::log_tail::{LogTail, LogText};
pub use self::notices::Notices;
pub use self::search::search;
pub use self::show::{ItemDetail, show_json};
pub use self::text::{list_text, show_text, summary};
pub use crate::workspaces::{WorkspaceView, workspace};

/// `size_hint` spares a long text from being copied again and again as it grows.
fn pretty(value: &impl Serialize, size_hint: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size_hint);
    serde_json::to_writer_pretty(&mut bytes, value).context("cannot write JSON")?;
    bytes.push(b'\n');
    Ok(bytes)
}
