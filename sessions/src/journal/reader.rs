//! Reading a journal line by line, from its start or from where an earlier reading stopped.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use hub_core::{Context, Error, Result, err};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Record, SCHEMA_VERSION};

/// Above the largest request, written out again as JSON.
pub(super) const MAX_LINE_BYTES: u64 = 128 << 20;

pub struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    line: Vec<u8>,
    position: Position,
    /// The message count to go back to if the replacement under way is given up.
    replaced_messages: Option<u64>,
}

/// Between two lines, with what the next line must agree with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    /// Of the next line, and so the number of lines before it.
    pub seq: u64,
    /// The index of the next message.
    pub messages: u64,
    pub(super) identity: Option<(u32, String)>,
}

impl Position {
    /// An earlier position in the same journal.
    pub(crate) fn rewound_to(&self, offset: u64, seq: u64, messages: u64) -> Self {
        Self { offset, seq, messages, identity: self.identity.clone() }
    }
}

pub struct Line<'a> {
    pub record: Record,
    pub ts: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    schema_version: u32,
    #[serde(borrow)]
    session_id: Cow<'a, str>,
    seq: u64,
    #[serde(borrow)]
    ts: Cow<'a, str>,
    #[serde(borrow)]
    event: Cow<'a, str>,
    critical: bool,
    data: &'a RawValue,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_at(path, Position::default())
    }

    pub fn open_at(path: &Path, position: Position) -> Result<Self> {
        let mut file = File::open(path).at(path)?;
        file.seek(SeekFrom::Start(position.offset)).at(path)?;
        let file = BufReader::with_capacity(32 << 10, file);
        Ok(Self { path: path.to_owned(), file, line: Vec::new(), position, replaced_messages: None })
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    /// `None` at the end, for now: a line counts only once its line feed is there.
    pub fn next_line(&mut self) -> Result<Option<Line<'_>>> {
        self.line.clear();
        self.line.shrink_to(64 << 10);
        let length =
            (&mut self.file).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line).at(&self.path)? as u64;
        let corrupt = |why: &dyn std::fmt::Display| corrupt(&self.path, self.position.seq + 1, why);
        if !self.line.ends_with(b"\n") {
            if length == MAX_LINE_BYTES {
                return Err(corrupt(&"the line is too long"));
            }
            if length > 0 {
                // The next writer replaces a torn line, so it is read afresh each time.
                self.file.seek(SeekFrom::Start(self.position.offset)).at(&self.path)?;
            }
            return Ok(None);
        }

        let line: Envelope<'_> = serde_json::from_slice(&self.line).map_err(|error| corrupt(&error))?;
        let record = match Record::parse(&line.event, line.data) {
            Ok(Record::Unknown) if line.critical => {
                return Err(corrupt(&format_args!(
                    "this radian does not know the critical event `{}`; upgrade it",
                    line.event
                )));
            }
            Err(error) if line.critical => return Err(corrupt(&error)),
            record => record.unwrap_or(Record::Unknown),
        };
        let Position { seq, messages, identity, .. } = &self.position;
        if line.seq != *seq {
            return Err(corrupt(&format_args!("seq is {}, not {seq}", line.seq)));
        }
        if identity
            .as_ref()
            .is_some_and(|(version, id)| (*version, &**id) != (line.schema_version, &*line.session_id))
        {
            return Err(corrupt(&"the session id or the schema version changes"));
        }
        if (*seq == 0) != matches!(record, Record::SessionCreated(_)) {
            return Err(corrupt(&"`SessionCreated` is the first line, and only that"));
        }
        let messages = match &record {
            Record::MessageAppended(appended) if appended.index != *messages => {
                return Err(corrupt(&format_args!(
                    "the message index is {}, not {messages}",
                    appended.index
                )));
            }
            Record::MessageAppended(_) => messages + 1,
            Record::TranscriptReplaced(_) => {
                self.replaced_messages.get_or_insert(*messages);
                0
            }
            Record::TranscriptReplacementAborted(_) => self.replaced_messages.take().unwrap_or(*messages),
            Record::TranscriptReplacementCommitted(_) => {
                self.replaced_messages = None;
                *messages
            }
            _ => *messages,
        };
        let position = &mut self.position;
        position.identity.get_or_insert_with(|| (line.schema_version, line.session_id.into_owned()));
        (position.offset, position.seq, position.messages) =
            (position.offset + length, position.seq + 1, messages);
        Ok(Some(Line { record, ts: line.ts }))
    }

    /// Whether a newer radian wrote the journal, which may then be read but not added to.
    pub(super) fn is_from_newer_schema(&self) -> bool {
        self.position.identity.as_ref().is_some_and(|(version, _)| *version > SCHEMA_VERSION)
    }

    /// Gives up a replacement that a crash left open, and says whether there was one.
    pub(super) fn abandon_replacement(&mut self) -> bool {
        self.replaced_messages.take().map(|messages| self.position.messages = messages).is_some()
    }
}

fn corrupt(path: &Path, line: u64, why: &dyn std::fmt::Display) -> Error {
    let id = path.file_stem().unwrap_or_default().display();
    err!(Failed, "cannot read session \"{id}\": {}:{line}: {why}", path.display())
}
