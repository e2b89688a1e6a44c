//! Reading a project. The command line and the API both call these, and send the same bytes.

mod board;
mod evidence;
mod listing;
mod metrics;
mod show;
mod text;

use hub_core::{Context, Result};
use serde::Serialize;

pub use self::board::{BoardColumn, no_checks_warning};
pub use self::evidence::{
    Conversation, Report, StageVerdict, conversation, diff, file_diff, patch, report, verdicts,
};
pub use self::listing::{Filter, Listing, PlanView, TaskView, list_json};
pub use self::show::{ItemDetail, show_json};
pub use self::text::{list_text, show_text, summary};
pub use crate::git::{FileChange, FileDiff};

fn pretty(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value).context("cannot write JSON")?;
    bytes.push(b'\n');
    Ok(bytes)
}
