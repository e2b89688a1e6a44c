//! A tool call as a journal tells of it, and its entries.

use hub_core::text::shorten;
use serde_json::Value;

use super::journal_events::shown_parts;
use super::{Card, Edit, Entry, EntryKind, Tool};
use crate::journal::{ToolCall, ToolResult};

const MAX_ARGUMENT_CHARS: usize = 120;

#[derive(Debug, Clone, Default)]
pub(super) struct RecordedCall {
    /// `None` for a result whose call is not in the transcript.
    pub call: Option<ToolCall>,
    pub started: bool,
    /// What it has printed, until it has a result.
    pub output: String,
    /// Its result, before that is a message.
    pub settled: Option<ToolResult>,
    pub result: Option<ToolResult>,
}

impl RecordedCall {
    pub fn entries(&self) -> Vec<Entry> {
        let ToolCall { id, name, arguments, .. } = self.call.clone().unwrap_or_default();
        let tool = Tool {
            call_id: self.result.as_ref().map_or(id, |result| result.call_id.clone()),
            name,
            arguments,
            structured: self.result.as_ref().and_then(|result| result.structured.clone()),
            duration_ms: None,
            result_lines: None,
            is_error: self.result.as_ref().is_some_and(|result| result.is_error),
            status: None,
            trailing_from: None,
        };
        let body = self.body().map(|body| Entry {
            card: if self.call.is_some() { Card::Tail } else { Card::Solo },
            tool: Some(Box::new(tool.clone())),
            ..body
        });
        let call = self.call.as_ref().map(|call| Entry {
            result: self.result.as_ref().map(|result| result.is_error),
            card: if body.is_some() { Card::Head } else { Card::Solo },
            tool: Some(Box::new(Tool {
                result_lines: body.as_ref().map(|body| body.text.lines().count().max(1)),
                ..tool
            })),
            ..Entry::new(
                EntryKind::ToolCall,
                match &body {
                    Some(answer) if call.name == "ask_user" && self.result.is_some() => answer.text.clone(),
                    _ => call_text(call),
                },
            )
        });
        call.into_iter().chain(body).collect()
    }

    /// `queued: …` or `running: …`
    pub fn progress_notice(&self) -> Option<String> {
        let call = self.call.as_ref().filter(|_| self.result.is_none())?;
        Some(format!("{}: {}", if self.started { "running" } else { "queued" }, call_text(call)))
    }

    /// Gives a call that nothing will ever finish the best result that is known.
    pub fn abandon(&mut self) {
        let id = self.call.as_ref().map_or("", |call| &call.id);
        self.result = self
            .result
            .take()
            .or(self.settled.take())
            .or_else(|| Some(ToolResult::after_crash(id, self.started)));
    }

    fn body(&self) -> Option<Entry> {
        let Some(result) = &self.result else {
            return (!self.output.is_empty()).then(|| Entry::new(EntryKind::ToolResult, self.output.clone()));
        };
        let (said, images) = shown_parts(&result.content);
        let text = match self
            .call
            .as_ref()
            .filter(|_| !result.is_error)
            .map(|call| (call.name.as_str(), &call.arguments))
        {
            Some(("write", arguments)) => arguments["content"].as_str().map_or(said, str::to_owned),
            Some(("patch", arguments)) => Some(super::tool_call::diff(&edits(arguments)))
                .filter(|diff| !diff.is_empty())
                .unwrap_or(said),
            _ => said,
        };
        Some(Entry {
            is_error: result.is_error,
            error_code: result.error_code.clone(),
            images,
            ..Entry::new(EntryKind::ToolResult, text)
        })
    }
}

fn edits(arguments: &Value) -> Vec<Edit> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let edit = |item: &Value| Edit {
        path: text(item.get("path").unwrap_or(&arguments["path"])),
        old: text(&item["old"]),
        new: text(&item["new"]),
    };
    arguments["edits"]
        .as_array()
        .map_or_else(|| vec![edit(arguments)], |edits| edits.iter().map(edit).collect())
}

/// `<name> <title>`
pub fn call_text(call: &ToolCall) -> String {
    let (arguments, text) = (&call.arguments, |key| call.arguments[key].as_str());
    let title = match call.name.as_str() {
        "shell" => text("command").map(|command| format!("$ {command}")),
        "read" => {
            text("path").map(|path| match (arguments["offset"].as_u64(), arguments["limit"].as_u64()) {
                (None, None) => path.to_owned(),
                (Some(first), None) => format!("{path}:{first}-"),
                (first, Some(count)) => format!(
                    "{path}:{}-{}",
                    first.unwrap_or(1),
                    first.unwrap_or(1).saturating_add(count.saturating_sub(1))
                ),
            })
        }
        "write" | "patch" => text("path").map(str::to_owned),
        "grep" => text("pattern").map(|pattern| format!("{pattern} {}", text("path").unwrap_or_default())),
        "glob" => text("pattern").map(str::to_owned),
        "ask_user" => arguments["questions"].as_array().map(|questions| match questions.len() {
            1 => "1 question".to_owned(),
            count => format!("{count} questions"),
        }),
        _ => None,
    };
    let title = title
        .or_else(|| call.title.clone())
        .unwrap_or_else(|| shorten(&arguments.to_string(), MAX_ARGUMENT_CHARS).into_owned());
    format!("{} {}", call.name, title.trim_end())
}
