//! How much of an agent is put up with, and the words for when it is too much.
//!
//! Each problem reads as the end of a sentence about the agent.

use std::borrow::Cow;
use std::time::Duration;

use hub_core::text::shorten;

use super::Incoming;

/// The longest message that an agent may send.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// For each call that opens a session. The slowest real agent takes about ten seconds.
pub(crate) const TIME_TO_START: Duration = Duration::from_secs(120);
/// The most that an agent may say in one turn. It bounds the log, and the memory of whoever reads that.
pub(crate) const MAX_TURN_BYTES: u64 = 256 << 20;
/// How much of an agent's explanation goes into a message. The logs have all of it.
const MAX_REASON_CHARS: usize = 2500;

/// What an agent has said in a turn.
#[derive(Debug, Default)]
pub(crate) struct Meter(u64);

impl Meter {
    pub fn count(&mut self, incoming: &Incoming) -> Result<(), String> {
        self.0 += match incoming {
            Incoming::Message(message) => message.json.len() as u64,
            // Short lines cost a log far more than their own length.
            Incoming::Garbage(line) => line.len() as u64 + 256,
            Incoming::Oversized { bytes, is_update: true } => *bytes,
            Incoming::Oversized { bytes, .. } => return Err(format!("sent {}", oversized(*bytes))),
            Incoming::Exited(_) => return Ok(()),
        };
        match self.0 > MAX_TURN_BYTES {
            true => Err(format!("printed over {} MiB in one turn", MAX_TURN_BYTES >> 20)),
            false => Ok(()),
        }
    }
}

pub(crate) fn oversized(bytes: u64) -> String {
    format!("a line of {bytes} bytes, over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20)
}

pub(crate) fn unanswered(method: &str) -> String {
    format!("did not answer `{method}` in {TIME_TO_START:?}")
}

pub(crate) fn brief(reason: &str) -> Cow<'_, str> {
    shorten(reason, MAX_REASON_CHARS)
}
