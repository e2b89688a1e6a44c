//! The tool calls that have no result yet, and their records.

use std::collections::VecDeque;

use super::recorder::Recorder;
use super::tool::Description;
use crate::journal::record::{ToolCallUpdated, ToolExecutionSettled, ToolExecutionStarted};
use crate::journal::{Message, Part, ToolCall, ToolResult};
use crate::transcript::{ToolStatus, ToolUpdate};

/// Past this many, the oldest is given up.
const MAX_OPEN: usize = 256;
const MAX_OUTPUT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Calls {
    open: Vec<OpenCall>,
    /// The latest that were given a result. An agent may go on about one that was rejected or cancelled.
    closed: VecDeque<String>,
}

#[derive(Default)]
struct OpenCall {
    description: Description,
    recorded: ToolCall,
    is_started: bool,
    output: String,
    /// It is a subagent's, and so may outlast the turn.
    is_background: bool,
}

/// The result of a call that the agent did not finish by itself.
#[derive(Clone, Copy)]
pub(super) struct Failure<'a> {
    pub code: &'a str,
    pub text: &'a str,
}

impl Failure<'_> {
    pub const CANCELLED: Self = Self { code: "cancelled", text: "cancelled" };
    pub const UNFINISHED: Self =
        Self { code: "unfinished", text: "the agent did not say how this call ended" };
}

impl Calls {
    pub fn is_open(&self, id: &str) -> bool {
        self.index_of(id).is_some()
    }

    pub fn is_closed(&self, id: &str) -> bool {
        !self.is_open(id) && self.closed.iter().any(|closed| closed == id)
    }

    pub fn has_running_command(&self) -> bool {
        self.open.iter().any(|call| call.is_started && call.recorded.name == "shell")
    }

    /// Records what an update says of the call itself, opening it if need be.
    pub fn describe(
        &mut self,
        recorder: &mut Recorder,
        update: &mut ToolUpdate,
        is_background: bool,
    ) -> &ToolCall {
        let known = self.index_of(&update.call_id);
        if known.is_none() {
            if self.open.len() >= MAX_OPEN {
                self.fail(recorder, &self.open[0].recorded.id.clone(), Failure::UNFINISHED);
            }
            self.open.push(OpenCall { is_background, ..OpenCall::default() });
        }
        let index = known.unwrap_or(self.open.len() - 1);
        let call = &mut self.open[index];
        call.description.absorb(update);
        let described = call.description.call(&update.call_id);
        if known.is_none() {
            recorder.call(described.clone());
        } else if described != call.recorded {
            let call_id = described.id.clone();
            recorder.write(ToolCallUpdated { call_id, call: Some(described.clone()), output: String::new() });
        }
        call.recorded = described;
        &call.recorded
    }

    /// Records all of an update. While the turn `is_cancelled`, agents call a killed command completed.
    pub fn update(
        &mut self,
        recorder: &mut Recorder,
        mut update: ToolUpdate,
        is_background: bool,
        is_cancelled: bool,
    ) {
        let was_started = self.index_of(&update.call_id).is_some_and(|index| self.open[index].is_started);
        self.describe(recorder, &mut update, is_background);
        let ToolUpdate { call_id: id, status, content, raw_output, more_terminal_output, .. } = update;
        let said = content.map(|content| content.texts.join("\n")).filter(|text| !text.is_empty());
        if status.is_some_and(|status| status != ToolStatus::Queued) {
            self.start(recorder, &id);
        }
        self.add_output(recorder, &id, &more_terminal_output.unwrap_or_default());
        let Some(index) = self.index_of(&id) else { return };
        let output = &self.open[index].output;
        match status {
            Some(ToolStatus::Done | ToolStatus::Failed) if is_cancelled => {
                self.fail(recorder, &id, Failure::CANCELLED)
            }
            Some(status @ (ToolStatus::Done | ToolStatus::Failed)) => {
                let text = said.map(unfenced).or(raw_output.filter(|_| output.is_empty()));
                self.finish(recorder, &id, text, status == ToolStatus::Failed);
            }
            // Before a call runs, its content is a description. After, OpenCode sends all the output so far.
            _ if was_started && let Some(more) = said.as_ref().and_then(|said| said.strip_prefix(output)) => {
                self.add_output(recorder, &id, more);
            }
            _ => {}
        }
    }

    pub fn start(&mut self, recorder: &mut Recorder, id: &str) {
        let Some(call) = self.open.iter_mut().find(|call| call.recorded.id == id && !call.is_started) else {
            return;
        };
        call.is_started = true;
        let ToolCall { id: call_id, name, arguments, .. } = call.recorded.clone();
        recorder.write(ToolExecutionStarted { call_id, name, arguments });
    }

    pub fn add_output(&mut self, recorder: &mut Recorder, id: &str, more: &str) {
        let Some(call) = self.open.iter_mut().find(|call| call.recorded.id == id) else { return };
        let Some(room) = MAX_OUTPUT_BYTES.checked_sub(call.output.len()).filter(|_| !more.is_empty()) else {
            return;
        };
        let mut output = more[..more.floor_char_boundary(room)].to_owned();
        if more.len() > room {
            output += &format!("\n[the rest is left out, after {} MiB]", MAX_OUTPUT_BYTES >> 20);
        }
        call.output.push_str(&output);
        recorder.write(ToolCallUpdated { call_id: id.to_owned(), call: None, output });
    }

    /// Without a `text`, the result is what the call has printed.
    pub fn finish(&mut self, recorder: &mut Recorder, id: &str, text: Option<String>, is_error: bool) {
        self.settle(recorder, id, |output| ToolResult {
            call_id: id.to_owned(),
            content: vec![Part::text(text.unwrap_or(output))],
            is_error,
            ..ToolResult::default()
        });
    }

    pub fn fail(&mut self, recorder: &mut Recorder, id: &str, failure: Failure<'_>) {
        self.settle(recorder, id, |output| {
            ToolResult::error(id, failure.code, &followed_by(output, failure.text))
        });
    }

    pub fn fail_all(&mut self, recorder: &mut Recorder, failure: Failure<'_>) {
        while let Some(id) = self.open.first().map(|call| call.recorded.id.clone()) {
            self.fail(recorder, &id, failure);
        }
    }

    /// Gives the subagents' calls a result for now, as a turn cannot end with one open. News reopens them.
    pub fn leave_to_background(&mut self, recorder: &mut Recorder) {
        while let Some(call) = self.open.iter().find(|call| call.is_background) {
            let (id, text) =
                (call.recorded.id.clone(), followed_by(call.output.clone(), "[goes on in the background]"));
            self.finish(recorder, &id, Some(text), false);
            self.closed.retain(|closed| *closed != id);
        }
    }

    fn settle(&mut self, recorder: &mut Recorder, id: &str, result: impl FnOnce(String) -> ToolResult) {
        let Some(index) = self.index_of(id) else { return };
        let result = result(self.open.remove(index).output);
        recorder.show(ToolExecutionSettled { call_id: id.to_owned(), result: result.clone() });
        recorder.message(Message::Tool { result });
        self.closed.truncate(MAX_OPEN);
        self.closed.push_front(id.to_owned());
    }

    fn index_of(&self, id: &str) -> Option<usize> {
        self.open.iter().position(|call| call.recorded.id == id)
    }
}

fn followed_by(output: String, line: &str) -> String {
    if output.is_empty() || output.ends_with('\n') { output + line } else { output + "\n" + line }
}

/// Claude wraps a tool's output in a Markdown code block.
fn unfenced(text: String) -> String {
    let inside = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("\n```")?.split_once('\n'));
    inside
        .map(|(_, inside)| inside)
        .filter(|inside| !inside.contains("\n```"))
        .map(str::to_owned)
        .unwrap_or(text)
}
