//! A tool call: its updates merged, and its entries.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{Card, Edit, Entry, EntryKind, Tool, ToolStatus, ToolUpdate};
use crate::acp::Decision;

#[derive(Debug, Clone, Default)]
pub(super) struct ToolCall {
    known: ToolUpdate,
    terminal_output: String,
    pub permission: Option<Decision>,
}

impl ToolCall {
    pub fn merge(&mut self, update: ToolUpdate) {
        let known = std::mem::take(&mut self.known);
        self.terminal_output.extend(update.more_terminal_output);
        self.known = ToolUpdate {
            call_id: update.call_id,
            title: update.title.or(known.title),
            kind: update.kind.or(known.kind),
            name: update.name.or(known.name),
            path: update.path.or(known.path),
            status: update.status.or(known.status),
            input: update.input.or(known.input),
            content: update.content.or(known.content),
            raw_output: update.raw_output.or(known.raw_output),
            more_terminal_output: None,
        };
    }

    /// Marks the call as failed if it has not ended, and says whether it had not.
    pub fn abandon(&mut self) -> bool {
        let is_open = matches!(self.status(), ToolStatus::Queued | ToolStatus::Running);
        if is_open {
            self.known.status = Some(ToolStatus::Failed);
        }
        is_open
    }

    /// The call, then its result and its permission if it has them.
    pub fn entries(&self) -> impl Iterator<Item = Entry> + use<> {
        let ToolUpdate { call_id, title, kind, .. } = &self.known;
        let failed = self.status() == ToolStatus::Failed;
        let entry = |kind, text, card, tool| Entry {
            is_error: failed,
            card,
            tool: Some(Box::new(tool)),
            ..Entry::new(kind, text)
        };
        let (tool, body) = (self.tool(), self.body());
        let result_lines = body.as_ref().map(|(text, _)| text.lines().count().max(1));
        let result = body.map(|(text, trailing_from)| {
            entry(EntryKind::ToolResult, text, Card::Tail, Tool { trailing_from, ..tool.clone() })
        });
        let text = title.as_ref().or(kind.as_ref()).unwrap_or(call_id).clone();
        let card = if result.is_some() { Card::Head } else { Card::Solo };
        let call = Entry {
            result: (failed || self.status() == ToolStatus::Done).then_some(failed),
            ..entry(EntryKind::ToolCall, text, card, Tool { result_lines, ..tool })
        };
        let permission = self.permission.map(|it| Entry::new(EntryKind::Notice, format!("permission {it}")));
        [Some(call), result, permission].into_iter().flatten()
    }

    fn status(&self) -> ToolStatus {
        self.known.status.unwrap_or(ToolStatus::Queued)
    }

    fn edits(&self) -> &[Edit] {
        self.known.content.as_ref().map_or(&[], |content| &content.edits)
    }

    fn tool(&self) -> Tool {
        let (name, arguments) = match self.edits() {
            [] => {
                let input =
                    self.known.input.as_ref().and_then(|input| serde_json::from_str(input.get()).ok());
                (self.known.kind.as_deref().unwrap_or("acp"), input.unwrap_or(Value::Null))
            }
            [Edit { path, old, new }] => ("patch", json!({"path": path, "old": old, "new": new})),
            edits @ [first, ..] => {
                let edits: Value =
                    edits.iter().map(|edit| json!({"old": edit.old, "new": edit.new})).collect();
                ("patch", json!({"path": first.path, "edits": edits}))
            }
        };
        Tool {
            call_id: self.known.call_id.clone(),
            name: name.to_owned(),
            arguments,
            structured: None,
            duration_ms: None,
            result_lines: None,
            is_error: false,
            status: Some(self.status()),
            trailing_from: None,
        }
    }

    /// The result's text, and where in it the diff ends if output follows.
    fn body(&self) -> Option<(String, Option<usize>)> {
        let diff = (!self.edits().is_empty()).then(|| diff(self.edits()));
        match (diff, self.output()) {
            (Some(diff), Some(output)) => Some((format!("{diff}\n{output}"), Some(diff.len()))),
            (diff, output) => Some((diff.or(output)?, None)),
        }
    }

    fn output(&self) -> Option<String> {
        let present = |text: &String| !text.is_empty();
        let texts = self.known.content.as_ref().map(|content| content.texts.join("\n")).filter(present);
        let streamed = || Some(self.terminal_output.clone()).filter(present);
        texts.or_else(streamed).or_else(|| self.known.raw_output.clone().filter(present))
    }
}

pub(super) fn diff(edits: &[Edit]) -> String {
    let mut diff = String::new();
    for Edit { path, old, new } in edits {
        if edits.len() > 1 {
            let _ = write!(diff, "--- a/{path}\n+++ b/{path}\n");
        }
        for (sign, text) in [("-", old), ("+", new)] {
            diff.extend(text.lines().flat_map(|line| [sign, line, "\n"]));
        }
    }
    diff
}
