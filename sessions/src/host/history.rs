//! What a host must know of its session's past, and the mending of what a crash left open.

use hub_core::Result;
use serde::Deserialize;
use serde_json::Value;

use super::inbox::Inbox;
use super::recorder::{Draft, failed_turn};
use crate::journal::record::{AgentSessionOpened, ConfigChange, Usage};
use crate::journal::{Message, Record, ToolResult, Writer};

#[derive(Default)]
pub(super) struct History {
    pub inbox: Inbox,
    /// The last model and thinking level.
    pub config: ConfigChange,
    pub config_revision: u64,
    pub agent_session: Option<AgentSessionOpened>,
    pub usage: Usage,
    pub agent_cost_usd: Option<f64>,
    pub turns: u64,
    pub last_request_id: u64,
    open: OpenWork,
}

#[derive(Default)]
struct OpenWork {
    turn: Option<Value>,
    draft: Draft,
    /// The result that each call gets if nothing more is heard of it.
    calls: Vec<ToolResult>,
}

impl History {
    pub fn replay(&mut self, record: Record) {
        match record {
            Record::SessionCreated(created) => {
                self.config = ConfigChange::deserialize(created.config_snapshot).unwrap_or_default();
            }
            Record::ConfigChanged(changed) => {
                self.config_revision = changed.revision;
                self.config.merge(changed.change);
            }
            Record::InboxEnqueued(input) => self.inbox.add(input),
            Record::InboxEdited(edited) => self.inbox.edit(edited),
            Record::AgentSessionOpened(opened) => self.note_agent_session(opened),
            Record::UsageReported(reported) => {
                (self.usage, self.agent_cost_usd) = (reported.usage, reported.agent_cost_usd)
            }
            Record::RequestOpened(opened) => {
                self.last_request_id = self.last_request_id.max(opened.request_id)
            }
            Record::TurnStarted(started) => {
                (self.turns, self.open.turn) = (self.turns + 1, Some(started.turn_id))
            }
            Record::TurnFinished(_) => self.open = OpenWork::default(),
            Record::TextStreamed(piece) => self.open.draft.push(piece.speaker, &piece.text),
            Record::ToolExecutionStarted(started) => {
                self.expect(ToolResult::after_crash(&started.call_id, true))
            }
            Record::ToolExecutionSettled(settled) => self.expect(settled.result),
            Record::MessageAppended(appended) => self.take_in(appended.message),
            _ => {}
        }
    }

    pub fn note_agent_session(&mut self, opened: AgentSessionOpened) {
        (self.agent_session, self.agent_cost_usd) = (Some(opened), None);
    }

    pub fn close_open_work(&mut self, writer: &mut Writer) -> Result<()> {
        let OpenWork { turn, draft, calls } = std::mem::take(&mut self.open);
        let reply = (!draft.is_empty()).then(|| draft.into_message(Vec::new(), true));
        for message in reply.into_iter().chain(calls.into_iter().map(|result| Message::Tool { result })) {
            writer.append_message(message)?;
        }
        let reason = "the session's process ended in the middle of this turn";
        for record in turn.into_iter().flat_map(|turn_id| failed_turn(turn_id, reason.into())) {
            writer.append(&record)?;
        }
        writer.flush().map(drop)
    }

    fn take_in(&mut self, message: Message) {
        if let Some(id) = message.input_id() {
            self.inbox.take(id);
        }
        match message {
            Message::Assistant { tool_calls, .. } => {
                self.open.draft = Draft::default();
                self.open
                    .calls
                    .extend(tool_calls.iter().map(|call| ToolResult::after_crash(&call.id, false)));
            }
            Message::Tool { result } => self.open.calls.retain(|call| call.call_id != result.call_id),
            Message::User { .. } | Message::Unknown(_) => {}
        }
    }

    fn expect(&mut self, result: ToolResult) {
        if let Some(call) = self.open.calls.iter_mut().find(|call| call.call_id == result.call_id) {
            *call = result;
        }
    }
}
