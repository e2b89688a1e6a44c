//! `result.jsonl`: what a task's worker heard from its agent, and how the turn ended.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use hub_core::{Context, Result, files};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Entry, Event, Fold, Outcome};
use crate::acp::{Answer, Body, Message};

const WHOLE: Range<u64> = 0..u64::MAX;

/// The whole conversation. A missing file has none.
pub fn conversation(path: &Path) -> Result<Vec<Entry>> {
    let mut fold = Fold::default();
    for_each_event(path, WHOLE, |event| {
        fold.apply(event);
    })?;
    Ok(fold.entries().collect())
}

/// The agent's last words, if it has finished and had any.
pub fn report(path: &Path) -> Result<Option<String>> {
    let text = ending(path)?.map(|ending| ending.text.trim().to_owned());
    Ok(text.filter(|text| !text.is_empty()))
}

/// The last `Result` line.
pub fn ending(path: &Path) -> Result<Option<Ending>> {
    let mut last = None;
    for_each_line(path, WHOLE, |line| {
        if line.contains("\"Result\"") {
            last = Record::parse(line).and_then(Record::into_ending).or(last.take());
        }
    })?;
    Ok(last)
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ending {
    pub outcome: Outcome,
    pub text: String,
    /// `None` if unknown.
    pub cost_usd: Option<f64>,
}

/// Appends to a log. Nothing that an agent prints can pass for a line of the worker's own.
pub(crate) struct Writer(BufWriter<File>);

impl Writer {
    pub fn new(file: File) -> Self {
        Self(BufWriter::with_capacity(128 << 10, file))
    }

    pub fn message(&mut self, message: &Message) -> io::Result<()> {
        // One write, so that the buffer is never flushed in the middle of a line.
        self.0.write_all(["{\"type\":\"acp\",\"message\":", &message.json, "}\n"].concat().as_bytes())
    }

    pub fn answer(&mut self, answer: &Answer) -> io::Result<()> {
        self.line(&json!({"type": "acp", "answer": answer}))
    }

    /// Shown as a notice that starts with `label`.
    pub fn note(&mut self, label: &'static str, text: &str) -> io::Result<()> {
        self.line(&json!({"type": label, "text": text}))
    }

    pub fn end(&mut self, ending: &Ending) -> io::Result<()> {
        let mut line = json!({"type": "Result", "outcome": ending.outcome, "text": ending.text});
        if let Some(dollars) = ending.cost_usd {
            let micros = (dollars * 1e6).round() as u64;
            line["cost"] = json!({"micros": micros, "incomplete": false, "estimated": false});
        }
        self.line(&line)?;
        self.flush()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    fn line(&mut self, line: &Value) -> io::Result<()> {
        self.0.write_all(format!("{line}\n").as_bytes())
    }
}

#[derive(Deserialize)]
struct Record<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    answer: Option<Answer>,
    outcome: Option<Outcome>,
    text: Option<String>,
    /// Absent means unknown, and `null` means nothing.
    #[serde(default = "unknown_cost")]
    cost: Value,
}

fn unknown_cost() -> Value {
    json!({})
}

impl<'a> Record<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        line.starts_with('{').then(|| serde_json::from_str(line).ok())?
    }

    fn into_ending(self) -> Option<Ending> {
        let micros = if self.cost.is_null() { Some(0.0) } else { self.cost["micros"].as_f64() };
        (self.r#type == "Result").then(|| Ending {
            outcome: self.outcome.unwrap_or(Outcome::Failed),
            text: self.text.unwrap_or_default(),
            cost_usd: micros.map(|micros| micros / 1e6),
        })
    }
}

fn event(line: &str) -> Option<Event> {
    match Record::parse(line) {
        Some(Record { r#type: "acp", answer: Some(answer), .. }) => {
            Some(Event::PermissionAnswered { request: answer.request_id, decision: answer.kind })
        }
        Some(Record { r#type: "acp", message, .. }) => match Body::parse(message?.get())? {
            Body::Update(update) => Some(update.event),
            Body::Permission(asked) => {
                Some(Event::PermissionAsked { request: asked.id, call_id: asked.call?.call_id })
            }
            Body::Request { .. } | Body::Notification { .. } | Body::Response { .. } => None,
        },
        record => Some(match record.and_then(Record::into_ending) {
            Some(Ending { outcome, text, .. }) => Event::TurnEnded { outcome, text },
            None => Event::Notice(describe(line)),
        }),
    }
}

/// A line in no format of ours, such as a command worker may print.
fn describe(line: &str) -> String {
    let Ok(object @ Value::Object(_)) = serde_json::from_str(line) else { return line.to_owned() };
    let summary =
        ["text", "message", "command", "content", "summary"].iter().find_map(|key| object[key].as_str());
    let label = object["type"].as_str().unwrap_or("-");
    format!("{label} {}", summary.map_or_else(|| object.to_string(), str::to_owned))
}

/// Of the lines that start within `offsets`. Returns where the next line starts.
pub(super) fn for_each_event(path: &Path, offsets: Range<u64>, mut visit: impl FnMut(Event)) -> Result<u64> {
    for_each_line(path, offsets, |line| event(line).into_iter().for_each(&mut visit))
}

/// Skips blank lines, and stops before a last line that is still being written or was torn by a crash.
fn for_each_line(path: &Path, offsets: Range<u64>, mut visit: impl FnMut(&str)) -> Result<u64> {
    let Some(mut file) = files::unless_missing(File::open(path)).at(path)? else { return Ok(offsets.start) };
    let mut offset = file.seek(SeekFrom::Start(offsets.start)).at(path)?;
    let (mut reader, mut bytes) = (BufReader::with_capacity(64 << 10, file), Vec::new());
    while offset < offsets.end && reader.read_until(b'\n', &mut bytes).at(path)? > 0 {
        let line = String::from_utf8_lossy(&bytes);
        if !line.ends_with('\n') && Record::parse(&line).is_none() {
            break;
        }
        if !line.trim().is_empty() {
            visit(line.trim_end());
        }
        offset += bytes.len() as u64;
        bytes.clear();
    }
    Ok(offset)
}
