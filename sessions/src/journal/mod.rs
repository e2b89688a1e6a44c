//! A session's journal: `<id>.jsonl`, one record to a line, only ever appended to.
//!
//! It is the one source of a session's history. A host writes a record before it tells anyone of
//! it, and everything that shows a session reads it from here.

mod message;
mod reader;
pub mod record;
mod sessions_dir;
mod writer;

pub use message::{Annotations, Message, Meta, Origin, Part, ToolCall, ToolResult};
pub use reader::{Line, Position, Reader};
pub use record::Record;
pub use sessions_dir::{SessionId, SessionsDir, canonical};
pub use writer::Writer;

const SCHEMA_VERSION: u32 = 1;

#[cfg(test)]
pub(crate) mod tests;
