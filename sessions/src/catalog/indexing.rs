//! Reading what is new in one journal into the index.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hub_core::files::Stamp;
use hub_core::text::{one_line, shorten};
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::STEP_BYTES;
use crate::journal::record::{ConfigChange, Usage};
use crate::journal::{Line, Message, Record, SessionId};
use crate::transcript::{Change, Follower, Mark, shown_parts};

pub(super) const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS journals (session TEXT PRIMARY KEY, indexed TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS marks (
        session TEXT, blocks INTEGER, offset INTEGER, mark TEXT NOT NULL, PRIMARY KEY (session, blocks, offset)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS marks_by_offset ON marks (session, offset);";

/// A page is read from the mark before it, so it costs at most this many blocks, or one step, more than its own.
const BLOCKS_PER_MARK: u64 = 16;
const MAX_TITLE_CHARS: usize = 80;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: SessionId,
    pub workspace: PathBuf,
    pub created: Option<String>,
    pub last_activity: Option<String>,
    pub messages: u64,
    pub title: Option<String>,
    pub usage: Option<Usage>,
    /// The last model and thinking level.
    pub config: ConfigChange,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Indexed {
    stamp: Option<Stamp>,
    /// Whether any later write is sure to have changed the stamp.
    is_settled: bool,
    /// `None` until the journal has a readable first line.
    pub summary: Option<Arc<Summary>>,
    pub blocks: u64,
    pub read_to: u64,
    /// Where the next reading starts.
    resume: Mark,
    last_mark: Mark,
    pub problem: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) enum MarkAt {
    Block(u64),
    Offset(u64),
}

impl Indexed {
    pub fn is_current(&self, stamp: Stamp) -> bool {
        self.is_settled && self.stamp == Some(stamp)
    }

    /// Whether the file can be the same one with more lines. Anything else is read from its start.
    pub fn may_have_grown_into(stamp: Option<Stamp>, now: Stamp) -> bool {
        stamp.is_some_and(|then| then == now || then.same_file(now) && then.size() < now.size())
    }

    fn read_on(&mut self, database: &Connection, journal: &Path, id: &SessionId) -> rusqlite::Result<()> {
        let mut summary = self.summary.take().map(Arc::unwrap_or_clone);
        let mut marks = Vec::new();
        let mut read = || -> hub_core::Result<()> {
            let mut follower = Follower::open(journal, self.resume.clone())?;
            follower.skip_to(self.read_to)?;
            let mut was_replaced = false;
            while follower.read_line(|line| {
                was_replaced = matches!(line.record, Record::TranscriptReplacementCommitted(_));
                note(&mut summary, id, line);
            })? {
                (self.read_to, self.blocks) = (follower.offset(), follower.block_count());
                let is_at_mark = follower.mark().position.offset == follower.offset();
                if !is_at_mark && !was_replaced {
                    continue;
                }
                for change in follower.take_changes() {
                    if let Change::Reset { start } = change {
                        (marks, self.last_mark) = (vec![start.clone()], start);
                    }
                }
                if is_far_enough(&self.last_mark, follower.mark()) {
                    self.last_mark = follower.mark().clone();
                    marks.push(follower.mark().clone());
                }
            }
            self.resume = follower.mark().clone();
            Ok(())
        };
        self.problem = read().err().map(|error| error.to_string());
        self.summary = summary.map(Arc::new);

        if marks.first().is_some_and(|mark| mark.blocks == 0) {
            forget(database, id)?;
        }
        let mut insert = database.prepare_cached("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)")?;
        marks.iter().try_for_each(|mark| {
            insert
                .execute(params![id.as_str(), mark.blocks as i64, mark.position.offset as i64, json(mark)])
                .map(drop)
        })
    }
}

/// Another process may have got further, so this starts from the database's row.
pub(super) fn refresh(
    database: &Connection,
    journal: &Path,
    id: &SessionId,
    stamp: Stamp,
) -> rusqlite::Result<Indexed> {
    let is_settled = stamp.settled().is_some();
    let mut select = database.prepare_cached("SELECT indexed FROM journals WHERE session = ?")?;
    let row: Option<String> = select.query_row([id.as_str()], |row| row.get(0)).optional()?;
    let mut indexed: Indexed = row.and_then(|row| serde_json::from_str(&row).ok()).unwrap_or_default();
    if indexed.is_current(stamp) {
        return Ok(indexed);
    }
    let goes_on = indexed.problem.is_none() && Indexed::may_have_grown_into(indexed.stamp, stamp);
    if goes_on {
        indexed.read_on(database, journal, id)?;
    }
    if !goes_on || indexed.problem.is_some() {
        forget(database, id)?;
        indexed = Indexed::default();
        indexed.read_on(database, journal, id)?;
    }
    (indexed.stamp, indexed.is_settled) = (Some(stamp), is_settled);
    database
        .prepare_cached("INSERT OR REPLACE INTO journals VALUES (?, ?)")?
        .execute([id.as_str(), &json(&indexed)])?;
    Ok(indexed)
}

fn is_far_enough(last: &Mark, next: &Mark) -> bool {
    next.blocks >= last.blocks + BLOCKS_PER_MARK
        || next.blocks > last.blocks && next.position.offset >= last.position.offset + STEP_BYTES
}

pub(super) fn nearest_mark(database: &Connection, id: &SessionId, at: MarkAt) -> rusqlite::Result<Mark> {
    let (query, bound) = match at {
        MarkAt::Block(index) => {
            ("SELECT mark FROM marks WHERE session = ? AND blocks <= ? ORDER BY blocks DESC LIMIT 1", index)
        }
        MarkAt::Offset(offset) => {
            ("SELECT mark FROM marks WHERE session = ? AND offset <= ? ORDER BY offset DESC LIMIT 1", offset)
        }
    };
    let bound = i64::try_from(bound).unwrap_or(i64::MAX);
    let row: Option<String> = database
        .prepare_cached(query)?
        .query_row(params![id.as_str(), bound], |row| row.get(0))
        .optional()?;
    Ok(row.and_then(|row| serde_json::from_str(&row).ok()).unwrap_or_default())
}

pub(super) fn forget(database: &Connection, id: &SessionId) -> rusqlite::Result<()> {
    database.prepare_cached("DELETE FROM marks WHERE session = ?")?.execute([id.as_str()])?;
    database.prepare_cached("DELETE FROM journals WHERE session = ?")?.execute([id.as_str()]).map(drop)
}

pub(super) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// Brings a summary up to date with the next line of its journal.
pub(crate) fn note(summary: &mut Option<Summary>, id: &SessionId, line: &Line<'_>) {
    if let Record::SessionCreated(created) = &line.record {
        *summary = Some(Summary {
            id: id.clone(),
            workspace: created.workspace.clone(),
            created: Some(line.ts.to_string()),
            last_activity: None,
            messages: 0,
            title: None,
            usage: None,
            config: ConfigChange::deserialize(&created.config_snapshot).unwrap_or_default(),
        });
    }
    let Some(summary) = summary else { return };
    line.ts.as_ref().clone_into(summary.last_activity.get_or_insert_default());
    match &line.record {
        Record::UsageReported(reported) => summary.usage = Some(reported.usage),
        Record::ConfigChanged(changed) => summary.config.merge(changed.change.clone()),
        Record::MessageAppended(appended) => {
            summary.messages += 1;
            if let (None, Message::User { content, .. }) = (&summary.title, &appended.message) {
                summary.title =
                    Some(shorten(&one_line(&shown_parts(content).0), MAX_TITLE_CHARS).into_owned());
            }
        }
        _ => {}
    }
}
