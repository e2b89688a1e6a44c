//! Puts each agent's way of describing a tool call into the journal's one vocabulary.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::journal::{ToolCall, canonical};
use crate::transcript::{Edit, ToolUpdate};

/// Kinds of the host's own, besides those of ACP.
pub(super) const QUESTION: &str = "ask_user";
pub(super) const SUBAGENT: &str = "subagent";

/// All that the updates have said of what a call does.
#[derive(Debug, Default)]
pub(super) struct Description {
    kind: Option<String>,
    name: Option<String>,
    title: Option<String>,
    path: Option<String>,
    /// Merged key by key: a request for permission may repeat only some.
    input: Option<Map<String, Value>>,
    /// Kept when later content replaces them with the tool's own words.
    edits: Vec<Edit>,
}

impl Description {
    /// Takes from the update what describes the call, and leaves its status and output.
    pub fn absorb(&mut self, update: &mut ToolUpdate) {
        // OpenCode names the tool only in its first title.
        let is_word = |title: &String| {
            !title.is_empty() && title.bytes().all(|it| it.is_ascii_lowercase() || it == b'_')
        };
        let first_title = update.title.clone().filter(|title| self.title.is_none() && is_word(title));
        self.name = update.name.take().or(self.name.take()).or(first_title);
        self.kind = update.kind.take().or(self.kind.take());
        self.title = update.title.take().or(self.title.take());
        self.path = update.path.take().or(self.path.take());
        match update.input.take().and_then(|input| serde_json::from_str(input.get()).ok()) {
            Some(Value::Object(keys)) => self.input.get_or_insert_default().extend(keys),
            Some(other) => drop(self.input.get_or_insert_default().insert("input".into(), other)),
            None => {}
        }
        if let Some(content) = update.content.as_mut().filter(|content| !content.edits.is_empty()) {
            self.edits = std::mem::take(&mut content.edits);
        }
    }

    pub fn call(&self, id: &str) -> ToolCall {
        let (name, arguments) = self.name_and_arguments();
        ToolCall { id: id.to_owned(), name: name.to_owned(), arguments, title: self.title.clone() }
    }

    fn name_and_arguments(&self) -> (&str, Value) {
        let input = self.input.clone().unwrap_or_default();
        let text = |key: &str| input.get(key).and_then(Value::as_str);
        let path = ["file_path", "filePath", "path"].into_iter().find_map(text).or(self.path.as_deref());
        let with = |key: &str, value: &str| {
            let mut input = input.clone();
            input.insert(key.into(), value.into());
            Value::Object(input)
        };
        match (&self.edits[..], self.kind.as_deref(), path) {
            ([Edit { path, old, new }], ..) if old.is_empty() => {
                ("write", json!({"path": path, "content": new}))
            }
            ([Edit { path, old, new }], ..) => ("patch", json!({"path": path, "old": old, "new": new})),
            (edits @ [first, ..], ..) => {
                let edit = |edit: &Edit| json!({"path": edit.path, "old": edit.old, "new": edit.new});
                ("patch", json!({"path": first.path, "edits": edits.iter().map(edit).collect::<Value>()}))
            }
            (_, Some("execute"), _) if let Some(command) = self.command() => {
                ("shell", with("command", &command))
            }
            (_, Some("read"), Some(path)) => ("read", with("path", path)),
            (_, Some("edit"), Some(path)) => {
                (if text("content").is_some() { "write" } else { "patch" }, with("path", path))
            }
            (_, Some("search"), _) if text("pattern").is_some() => {
                let is_glob = self.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("glob"));
                (if is_glob { "glob" } else { "grep" }, input.into())
            }
            (_, Some(kind @ (QUESTION | SUBAGENT)), _) => (kind, input.into()),
            (_, kind, _) => (
                self.name.as_deref().or(kind.filter(|&kind| kind != "other")).unwrap_or("tool"),
                input.into(),
            ),
        }
    }

    /// Gemini has it only in the title. Codex calls any MCP tool `execute`, with no command.
    fn command(&self) -> Option<String> {
        let Some(input) = &self.input else { return self.title.clone() };
        match input.get("command")? {
            Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
            command => command.as_str().map(str::to_owned),
        }
    }
}

/// What a call acts on: as it spelled that, and in full. The latter is what an approval is for.
pub(super) fn resource(call: &ToolCall, workspace: &Path) -> (String, String) {
    let arguments = &call.arguments;
    let items = arguments["edits"].as_array().map_or(std::slice::from_ref(arguments), Vec::as_slice);
    let mut paths: Vec<_> = items.iter().filter_map(|item| item["path"].as_str()).collect();
    paths.dedup();
    let spelled = match &*call.name {
        "read" | "write" | "patch" if !paths.is_empty() => {
            let resolved = paths.iter().map(|path| canonical(&workspace.join(path)).display().to_string());
            return (paths.join(", "), resolved.collect::<Vec<_>>().join(", "));
        }
        "shell" => arguments["command"].as_str(),
        _ => call.title.as_deref(),
    };
    let spelled = spelled.map_or_else(|| arguments.to_string(), str::to_owned);
    (spelled.clone(), spelled)
}
