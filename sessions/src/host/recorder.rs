//! Writes the journal in the order that its readers expect, and then tells the subscribers.
//!
//! The first write that fails is kept, and nothing more is written but its reason: the session
//! must then end, as what it remembers is no longer what the journal says.

use hub_core::{Error, Result};
use serde_json::Value;

use crate::control::Feed;
use crate::journal::record::{
    HostNotice, MessageAppended, TextStreamed, TurnFailed, TurnFinished, TurnOutcome, TurnStarted,
};
use crate::journal::{Message, Part, Record, ToolCall, Writer};
use crate::transcript::Speaker;

/// A reply that grows past this goes on in another message.
const MAX_REPLY_BYTES: usize = 1 << 20;

pub(super) struct Recorder {
    writer: Writer,
    pub feed: Feed,
    draft: Draft,
    /// The end of the draft. Chunks that arrive in one read make one record.
    unstreamed: Option<TextStreamed>,
    /// The turn that the file has as open.
    open_turn: Option<Value>,
    announced_length: u64,
    failure: Option<Error>,
}

/// The assistant message that is being streamed.
#[derive(Default)]
pub(super) struct Draft {
    reasoning: String,
    text: String,
}

impl Recorder {
    pub fn new(writer: Writer) -> Self {
        let (feed, draft, announced_length) = (Feed::default(), Draft::default(), writer.flushed_length());
        Self { writer, feed, draft, unstreamed: None, open_turn: None, announced_length, failure: None }
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    pub fn say(&mut self, speaker: Speaker, text: String) {
        if text.is_empty() {
            return;
        }
        if speaker == Speaker::Reasoning && !self.draft.text.is_empty() {
            self.finish_reply(false);
        }
        self.draft.push(speaker, &text);
        match &mut self.unstreamed {
            Some(piece) if piece.speaker == speaker => piece.text.push_str(&text),
            _ => {
                self.stream();
                self.unstreamed = Some(TextStreamed { speaker, text });
            }
        }
        if self.draft.reasoning.len() + self.draft.text.len() > MAX_REPLY_BYTES {
            self.finish_reply(false);
        }
    }

    pub fn finish_reply(&mut self, interrupted: bool) {
        if !self.draft.is_empty() {
            let reply = std::mem::take(&mut self.draft).into_message(Vec::new(), interrupted);
            self.message(reply);
        }
    }

    /// Ends the reply with a tool call.
    pub fn call(&mut self, call: ToolCall) {
        let reply = std::mem::take(&mut self.draft).into_message(vec![call], false);
        self.message(reply);
    }

    /// Returns its index.
    pub fn message(&mut self, message: Message) -> u64 {
        self.finish_reply(false);
        let index = self.writer.next_message_index();
        self.write(MessageAppended { index, message });
        index
    }

    pub fn notice(&mut self, text: impl Into<String>) {
        self.show(HostNotice { text: text.into() });
    }

    /// A record that has an entry in the transcript.
    pub fn show(&mut self, record: impl Into<Record>) {
        self.finish_reply(false);
        self.write(record);
    }

    /// A record that leaves the reply open.
    pub fn write(&mut self, record: impl Into<Record>) {
        self.stream();
        if self.failure.is_none() {
            self.failure = self.append(&record.into()).err();
        }
    }

    /// A synced record that nothing has acted on yet, so that the session can go on without it.
    pub fn try_write(&mut self, record: impl Into<Record>) -> Result<()> {
        self.flush();
        self.failure.clone().map_or_else(|| self.append(&record.into()), Err)
    }

    pub fn start_turn(&mut self, turn_id: Value) {
        self.show(TurnStarted { turn_id: turn_id.clone() });
        self.flush();
        self.open_turn = self.failure.is_none().then_some(turn_id);
    }

    pub fn end_turn(&mut self, records: impl IntoIterator<Item = Record>) {
        records.into_iter().for_each(|record| self.show(record));
        self.open_turn.take_if(|_| self.failure.is_none());
    }

    pub fn publish(&mut self) {
        self.flush();
        if self.failure.is_some() {
            return self.feed.discard();
        }
        let length = self.writer.flushed_length();
        self.feed.publish(std::mem::replace(&mut self.announced_length, length) != length);
    }

    /// Releases the journal. After a failed write, the room that was kept free takes the reason.
    pub fn close(mut self) -> Result<()> {
        self.finish_reply(false);
        self.publish();
        let Some(failure) = self.failure.take() else { return self.writer.sync() };
        self.writer.release_reserve();
        let text = format!("the session ended because its journal cannot be written: {failure}");
        let records = match self.open_turn.take() {
            Some(turn_id) => failed_turn(turn_id, text).into(),
            None => vec![HostNotice { text }.into()],
        };
        for record in &records {
            // Subscribers hear of it even if this fails too.
            let _ = self.writer.append(record).and_then(|()| self.writer.flush());
            self.feed.recorded(record);
        }
        self.feed.pending_changed(None, 0);
        self.feed.publish(true);
        Err(failure)
    }

    fn append(&mut self, record: &Record) -> Result<()> {
        self.writer.append(record).map(|()| self.feed.recorded(record))
    }

    fn stream(&mut self) {
        if let Some(piece) = self.unstreamed.take() {
            self.write(piece);
        }
    }

    fn flush(&mut self) {
        self.stream();
        if self.failure.is_none() {
            self.failure = self.writer.flush().err();
        }
    }
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.reasoning.is_empty() && self.text.is_empty()
    }

    pub fn push(&mut self, speaker: Speaker, text: &str) {
        if speaker == Speaker::Reasoning { &mut self.reasoning } else { &mut self.text }.push_str(text);
    }

    pub fn into_message(self, tool_calls: Vec<ToolCall>, interrupted: bool) -> Message {
        let parts = |text: String| (!text.is_empty()).then(|| Part::text(text)).into_iter().collect();
        Message::Assistant {
            content: parts(self.text),
            reasoning: parts(self.reasoning),
            tool_calls,
            interrupted,
        }
    }
}

pub(super) fn failed_turn(turn_id: Value, message: String) -> [Record; 2] {
    let finished = TurnFinished {
        turn_id: turn_id.clone(),
        outcome: TurnOutcome::Failed,
        reason: None,
        stop_reason: None,
    };
    [TurnFailed { turn_id, message }.into(), finished.into()]
}
