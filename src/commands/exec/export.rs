//! `radian exec --export`

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use hub_core::text::{one_line, printable};
use hub_core::{Context, Result, Settings, bail, terminal};
use serde_json::{Value, json};
use sessions::journal::{SessionId, SessionsDir, canonical};
use sessions::secrets::Secrets;
use sessions::transcript::{Entry, EntryKind, session_entries};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The export's format
    #[arg(long, value_enum, default_value_t, requires = "export")]
    format: Format,
    /// Write the export to this file
    #[arg(long, value_name = "FILE", requires = "export")]
    out: Option<PathBuf>,
    /// Overwrite that file
    #[arg(long, requires = "out")]
    force: bool,
    /// Export the agent's reasoning too
    #[arg(long, requires = "export")]
    include_reasoning: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Markdown,
    Json,
}

impl Options {
    pub fn export(
        &self,
        settings: &Settings,
        dir: &SessionsDir,
        workspace: &Path,
        id: &SessionId,
    ) -> Result<()> {
        let mut entries = session_entries(&dir.find_in(id, workspace)?)?;
        entries.retain(|entry| match entry.kind {
            EntryKind::Reasoning => self.include_reasoning,
            EntryKind::Assistant => !entry.text.is_empty(),
            _ => true,
        });
        let secrets = Secrets::known_to(settings)?;
        let text = match self.format {
            Format::Markdown => printable(&secrets.mask(&markdown(id, &entries))).into_owned(),
            Format::Json => {
                let mut export =
                    json!({"session_id": id, "workspace": canonical(workspace), "entries": entries});
                mask_strings(&mut export, &secrets);
                format!("{export:#}\n")
            }
        };
        match &self.out {
            Some(path) => return self.write(path, &text),
            None => terminal::emit(text.as_bytes()),
        }
        Ok(())
    }

    fn write(&self, path: &Path, text: &str) -> Result<()> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).create_new(!self.force).mode(0o600);
        match options.open(path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!(Usage, "{} already exists; pass --force to overwrite it", path.display())
            }
            written => written.context(format_args!("cannot write {}", path.display())),
        }
    }
}

fn markdown(id: &SessionId, entries: &[Entry]) -> String {
    let (mut paragraphs, mut speaker) = (vec![format!("# Session {id}")], "");
    for entry in entries {
        let text = entry.text.replace("\r\n", "\n");
        let text = text.trim_matches('\n');
        let heading =
            if matches!(entry.kind, EntryKind::User | EntryKind::Bash) { "## User" } else { "## Agent" };
        if std::mem::replace(&mut speaker, heading) != heading {
            paragraphs.push(heading.to_owned());
        }
        let is_diff = entry.tool.as_ref().is_some_and(|tool| tool.name == "patch" && !tool.is_error);
        paragraphs.push(match entry.kind {
            EntryKind::User | EntryKind::Assistant => text.to_owned(),
            EntryKind::Reasoning => quoted(&format!("*Reasoning:* {text}")),
            EntryKind::ToolCall => {
                let label = if entry.result == Some(true) { "Tool (failed)" } else { "Tool" };
                let ticks = backticks(text, 1);
                format!("**{label}:** {ticks} {} {ticks}", one_line(text))
            }
            EntryKind::ToolResult | EntryKind::Bash => {
                let (fence, language) = (backticks(text, 3), if is_diff { "diff" } else { "" });
                format!("{fence}{language}\n{text}\n{fence}")
            }
            EntryKind::Notice | EntryKind::Compaction | EntryKind::Outcome => quoted(text),
        });
    }
    paragraphs.join("\n\n") + "\n"
}

fn quoted(text: &str) -> String {
    format!("> {}", text.replace('\n', "\n> "))
}

/// A run that is longer than any in `text`.
fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn mask_strings(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = secrets.mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_strings(item, secrets)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| mask_strings(field, secrets));
            *fields =
                std::mem::take(fields).into_iter().map(|(key, field)| (secrets.mask(&key), field)).collect();
        }
        _ => {}
    }
}
