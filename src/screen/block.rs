//! A transcript's blocks as lines.

use std::path::Path;

use hub_core::text::one_line;
use serde_json::Value;
use sessions::transcript::{Entry, EntryKind};

use super::diff::diff_lines;
use super::{Line, Markdown, Tone};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// No reasoning, and one row of at most this width for a tool call.
    Brief(usize),
    Full,
}

/// Paths in `workspace` are shown relative to it.
pub fn block_lines(entries: &[Entry], detail: Detail, workspace: &Path) -> Vec<Line> {
    let Some((entry, rest)) = entries.split_first() else { return Vec::new() };
    let text = entry.text.trim_matches('\n');
    let all = |tone, mark| text.lines().map(|line| Line::marked(tone, mark).then(tone, line)).collect();
    match entry.kind {
        EntryKind::User => prompt_lines(text, entry.via.as_deref()),
        EntryKind::Assistant => {
            let mut markdown = Markdown::default();
            text.lines().map(|line| markdown.line(line)).collect()
        }
        EntryKind::Reasoning if detail == Detail::Full => all(Tone::Quiet, "  "),
        EntryKind::Reasoning => Vec::new(),
        EntryKind::ToolCall => tool_lines(entry, rest.first(), detail, workspace),
        EntryKind::ToolResult | EntryKind::Bash => output_lines(text).collect(),
        EntryKind::Notice => match text.strip_prefix("plan\n") {
            Some(steps) => steps.lines().map(plan_step).collect(),
            None => all(Tone::Quiet, ""),
        },
        EntryKind::Compaction if detail == Detail::Full => all(Tone::Quiet, ""),
        EntryKind::Compaction => vec![Line::new(Tone::Quiet, "Earlier messages were summarized.")],
        EntryKind::Outcome => {
            let text = text.strip_prefix("Result ").unwrap_or(text);
            let text =
                text.split_once(' ').map_or(text.to_owned(), |(outcome, why)| format!("{outcome}: {why}"));
            format!("Turn {text}").lines().map(|line| Line::new(Tone::Bad, line)).collect()
        }
    }
}

pub fn prompt_lines(text: &str, via: Option<&str>) -> Vec<Line> {
    let line = |(index, text)| {
        Line::marked(Tone::Accent, if index == 0 { "› " } else { "  " }).then(Tone::Strong, text)
    };
    let mut lines: Vec<_> = text.lines().enumerate().map(line).collect();
    if let Some(via) = via {
        let last = lines.pop().unwrap_or_default();
        lines.push(last.then(Tone::Quiet, format!("  (from the {via})")));
    }
    lines
}

/// All that a call would do: its command, its diff, or else its arguments.
pub fn call_lines(tool: &str, arguments: &Value) -> Vec<Line> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let code = |mark, line: &str| Line::marked(Tone::Quiet, mark).then(Tone::Plain, line).code();
    if let Some(command) = arguments["command"].as_str().filter(|_| tool == "shell") {
        let marks = std::iter::once("  $ ").chain(std::iter::repeat("    "));
        return marks.zip(command.split('\n')).map(|(mark, line)| code(mark, line)).collect();
    }
    let edit_lines = |edit: &Value| diff_lines(&text(&edit["old"]), &text(&edit["new"]));
    match (tool, arguments["edits"].as_array()) {
        ("write", _) if arguments["content"].is_string() => diff_lines("", &text(&arguments["content"])),
        ("patch", Some(edits)) => {
            let path = |edit: &Value| text(edit.get("path").unwrap_or(&arguments["path"]));
            let titled =
                |edit| [vec![Line::new(Tone::Strong, format!("  {}", path(edit)))], edit_lines(edit)];
            edits.iter().flat_map(titled).flatten().collect()
        }
        ("patch", None) if arguments["new"].is_string() => edit_lines(arguments),
        _ => {
            let shown = |(name, value): (&String, &Value)| match value.as_str() {
                Some(value) => format!("{name}: {value}"),
                None => format!("{name}: {value}"),
            };
            let fields: Vec<_> = arguments.as_object().into_iter().flatten().map(shown).collect();
            fields.iter().flat_map(|field| field.lines()).map(|line| code("  ", line)).collect()
        }
    }
}

fn tool_lines(call: &Entry, result: Option<&Entry>, detail: Detail, workspace: &Path) -> Vec<Line> {
    let mark = match call.result {
        None => Line::marked(Tone::Accent, "• "),
        Some(false) => Line::marked(Tone::Good, "✓ "),
        Some(true) => Line::marked(Tone::Bad, "✗ "),
    };
    let title = one_line(&call.text).replace(&format!("{}/", workspace.display()), "");
    // `$ ls` says what it is without the tool's name.
    let title = match title.split_once(' ') {
        Some((name, rest)) if matches!(name, "shell" | "tool") || name == rest => rest,
        _ => &title,
    };
    let line = mark.then(Tone::Quiet, title);
    let output = result.map_or("", |result| &result.text);
    let failed = call.result == Some(true);
    match (detail, &call.tool) {
        (Detail::Brief(width), _) => {
            let reason = output.lines().rfind(|line| failed && !line.trim().is_empty() && *line != "```");
            let Some(reason) = reason else { return vec![line.clip(width)] };
            vec![line.clip(width * 2 / 3).then(Tone::Bad, format!("  {}", reason.trim())).clip(width)]
        }
        (Detail::Full, Some(tool)) if !failed && matches!(&*tool.name, "write" | "patch") => {
            [vec![line], call_lines(&tool.name, &tool.arguments)].concat()
        }
        (Detail::Full, _) => std::iter::once(line).chain(output_lines(output)).collect(),
    }
}

fn output_lines(output: &str) -> impl Iterator<Item = Line> {
    output.lines().map(|line| Line::marked(Tone::Quiet, "    ").then(Tone::Quiet, line).code())
}

fn plan_step(step: &str) -> Line {
    match step.split_once("  ").unwrap_or(("", step)) {
        ("completed", content) => Line::marked(Tone::Good, "[x] ").then(Tone::Quiet, content),
        ("in_progress", content) => Line::marked(Tone::Accent, "[>] ").then(Tone::Plain, content),
        (_, content) => Line::marked(Tone::Quiet, "[ ] ").then(Tone::Quiet, content),
    }
}
