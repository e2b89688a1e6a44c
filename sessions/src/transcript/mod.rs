//! What was said in a session. Every source maps into [`Event`]s, and one [`Fold`] makes [`Entry`]s of them.

mod entry;
mod event;
mod fold;
mod follower;
mod journal_events;
mod recorded_call;
#[cfg(test)]
mod tests;
mod tool_call;
mod touched;
mod worker_follower;
pub mod worker_log;

pub use entry::{Card, Compaction, Entry, EntryKind, Image, Tool};
pub use event::{Edit, Event, Outcome, PlanStep, Recorded, Speaker, ToolContent, ToolStatus, ToolUpdate};
pub use fold::Fold;
pub use follower::{Block, Change, Follower, Mark, session_entries};
pub use journal_events::shown_parts;
pub use recorded_call::call_text;
pub use worker_follower::WorkerFollower;
