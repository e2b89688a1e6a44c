//! What was said in a session. Every source maps into [`Event`]s, and one [`Fold`] makes [`Entry`]s of them.

mod entry;
mod event;
mod fold;
#[cfg(test)]
mod tests;
mod tool_call;
pub mod worker_log;

pub use entry::{Card, Compaction, Entry, EntryKind, Image, Tool};
pub use event::{Edit, Event, Outcome, PlanStep, Speaker, ToolContent, ToolStatus, ToolUpdate};
pub use fold::Fold;
