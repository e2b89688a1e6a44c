//! Journals written line by line, without the product's own writer.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use hub_core::lock::Lock;
use serde_json::{Value, json};

use crate::support::World;

const NOT_CRITICAL: [&str; 5] =
    ["TextStreamed", "HostNotice", "TurnFailed", "UsageReported", "FromTheFuture"];

pub struct Journal {
    pub id: String,
    pub path: PathBuf,
    pub workspace: PathBuf,
    /// Of the next line, and of the next message.
    pub seq: u64,
    pub index: u64,
    /// Of the lines that follow.
    pub time: &'static str,
}

impl Journal {
    pub const CREATED: &str = "2027-01-02T09:30:00.000000Z";

    pub fn new(world: &World, id: &str, workspace: &Path) -> Self {
        let path = world.write(world.radian_home().join(format!("sessions/{id}.jsonl")), "");
        let (id, time) = (id.to_owned(), Self::CREATED);
        let mut journal = Self { id, path, workspace: workspace.to_owned(), seq: 0, index: 0, time };
        journal.add("SessionCreated", json!({ "workspace": workspace, "config_snapshot": {} }));
        journal
    }

    /// The session reads as live for as long as this is kept.
    pub fn hold(&self) -> Lock {
        Lock::wait(&self.path).unwrap()
    }

    pub fn len(&self) -> u64 {
        self.path.metadata().unwrap().len()
    }

    /// The next line, which is not written.
    pub fn line(&self, event: &str, data: Value) -> Value {
        json!({
            "schema_version": 1, "session_id": self.id, "seq": self.seq, "ts": self.time,
            "event": event, "critical": !NOT_CRITICAL.contains(&event), "data": data,
        })
    }

    pub fn write(&mut self, bytes: &str) -> &mut Self {
        File::options().append(true).open(&self.path).unwrap().write_all(bytes.as_bytes()).unwrap();
        self
    }

    pub fn add(&mut self, event: &str, data: Value) -> &mut Self {
        let line = format!("{}\n", self.line(event, data));
        self.seq += 1;
        self.write(&line)
    }

    pub fn message(&mut self, message: Value) -> &mut Self {
        self.index += 1;
        self.add("MessageAppended", json!({ "index": self.index - 1, "message": message }))
    }

    pub fn user(&mut self, text: &str) -> &mut Self {
        self.message(json!({ "user": { "content": [text_part(text)] } }))
    }

    pub fn assistant(&mut self, text: &str) -> &mut Self {
        self.message(json!({ "assistant": { "content": [text_part(text)] } }))
    }

    pub fn streamed(&mut self, text: &str) -> &mut Self {
        self.add("TextStreamed", json!({ "speaker": "assistant", "text": text }))
    }

    /// An assistant message that only calls a tool.
    pub fn call(&mut self, id: &str, name: &str, arguments: Value) -> &mut Self {
        let call = json!({ "id": id, "name": name, "arguments": arguments });
        self.message(json!({ "assistant": { "content": [], "tool_calls": [call] } }))
    }

    pub fn started(&mut self, id: &str) -> &mut Self {
        self.add("ToolExecutionStarted", json!({ "call_id": id, "name": "shell", "arguments": {} }))
    }

    pub fn result(&mut self, id: &str, text: &str) -> &mut Self {
        let result = json!({ "call_id": id, "content": [text_part(text)], "is_error": false });
        self.message(json!({ "tool": { "result": result } }))
    }

    pub fn start_turn(&mut self) -> &mut Self {
        self.add("TurnStarted", json!({ "turn_id": "t" }))
    }

    pub fn finish_turn(&mut self) -> &mut Self {
        self.add("TurnFinished", json!({ "turn_id": "t", "outcome": "completed" }))
    }

    /// Replaces the whole history with one user message.
    pub fn replace_with(&mut self, text: &str) -> &mut Self {
        let revision = json!({ "revision": 1, "len": 1 });
        self.index = 0;
        self.add("TranscriptReplaced", revision.clone()).user(text);
        self.add("TranscriptReplacementCommitted", revision)
    }
}

pub fn text_part(text: &str) -> Value {
    json!({ "text": { "text": text } })
}
