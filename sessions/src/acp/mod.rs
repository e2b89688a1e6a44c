//! A client of the Agent Client Protocol, version 1: JSON-RPC over an agent's standard streams.
//!
//! It has no task and no queue of its own. The caller pulls one message at a time with
//! [`Client::next`], so an agent that talks faster than it is heard is held back by its pipe.

mod call;
mod json;
mod limits;
mod lines;
mod message;
mod model_error;
mod opening;
mod permission;
mod process;
mod session;
mod turn;
mod update;

use std::fs::File;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use hub_core::Result;
use hub_core::process::Ending;
use serde_json::{Value, json};

pub use call::Call;
pub use limits::MAX_MESSAGE_BYTES;
pub(crate) use limits::{MAX_TURN_BYTES, Meter, TIME_TO_START, brief, oversized, unanswered};
pub(crate) use lines::{Line, Lines};
pub use message::{Body, Message, RequestId, Response, RpcError};
pub use model_error::{ModelError, ModelErrorKind};
pub(crate) use opening::{Abilities, Ask, Setback};
pub use permission::{Answer, Decision, PermissionRequest};
pub use session::{Category, Session, SessionId};
pub use turn::{Turn, Verdict};
pub use update::{Detail, Update};

use process::{AgentProcess, Heard};

/// One running agent. Dropping it kills the agent.
pub struct Client {
    process: AgentProcess,
    lines: Lines,
    calls_made: u64,
}

#[derive(Debug)]
pub enum Incoming {
    Message(Message),
    /// A line that is not JSON-RPC.
    Garbage(String),
    /// A line over [`MAX_MESSAGE_BYTES`], which was dropped. Nobody waits for an update.
    Oversized {
        bytes: u64,
        is_update: bool,
    },
    /// The agent and its commands have ended. This is the answer from now on.
    Exited(ExitStatus),
}

impl Client {
    /// Starts an agent. `grace` is how long [`Self::close`] takes at most.
    pub fn spawn(command: Command, stderr: File, grace: Duration) -> Result<Self> {
        let process = AgentProcess::spawn(command, stderr, grace)?;
        Ok(Self { process, lines: Lines::new(MAX_MESSAGE_BYTES), calls_made: 0 })
    }

    /// Waits for what the agent says next, and meanwhile writes what was sent. Safe to cancel.
    pub async fn next(&mut self) -> Incoming {
        loop {
            if let Some(incoming) = self.next_ready() {
                return incoming;
            }
            match self.process.hear().await {
                Heard::Output(bytes) => self.lines.push(bytes),
                Heard::EndOfOutput => self.lines.push(b"\n"),
                Heard::Exit(status) => return Incoming::Exited(status),
            }
        }
    }

    /// The next of the lines that have been read already.
    pub fn next_ready(&mut self) -> Option<Incoming> {
        loop {
            match self.lines.pop()? {
                Line::Whole(bytes) if bytes.trim_ascii().is_empty() => {}
                Line::Whole(bytes) => {
                    let line = String::from_utf8_lossy(bytes.trim_ascii()).into_owned();
                    return Some(Message::parse(line).map_or_else(Incoming::Garbage, Incoming::Message));
                }
                Line::TooLong { head, bytes } => {
                    return Some(Incoming::Oversized {
                        bytes,
                        is_update: head.contains("\"session/update\""),
                    });
                }
            }
        }
    }

    /// Whether [`Self::next`] would have to wait for the agent: the moment to flush a log.
    pub fn is_drained(&self) -> bool {
        !self.lines.has_line()
    }

    /// Sends a request. Its [`Body::Response`] carries the returned id.
    pub fn call(&mut self, call: Call) -> RequestId {
        self.calls_made += 1;
        let id = RequestId::from(self.calls_made);
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": call.method, "params": call.params}));
        id
    }

    /// Asks the agent to end its turn. Open permission requests must still be answered.
    pub fn cancel(&mut self, session: &SessionId) {
        self.send(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session}}));
    }

    pub fn respond(&mut self, id: &RequestId, result: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": id, "result": result}));
    }

    /// Answers a request for something that this client does not offer.
    pub fn refuse(&mut self, id: &RequestId) {
        self.send(
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}}),
        );
    }

    /// Closes the agent's input, then sends SIGTERM, then SIGKILL when the grace, less what the
    /// caller has `spent` of it, is over. Keep calling [`Self::next`] until [`Incoming::Exited`].
    pub fn close(&mut self, spent: Duration) {
        self.process.close(spent);
    }

    /// An early exit, with the last of standard error, as the end of a sentence about the agent.
    pub fn explain_exit(&self, status: ExitStatus) -> String {
        let ending = format!("{} before it answered", Ending::Exited(status));
        match self.process.stderr_tail() {
            silence if silence.is_empty() => ending,
            tail => format!("{ending}: {tail}"),
        }
    }

    fn send(&mut self, message: Value) {
        self.process.send(format!("{message}\n").as_bytes());
    }
}
