//! Full-text search, in `search.db`. Each search first indexes what has changed since the last one.

use std::collections::HashMap;
use std::path::Path;

use hub_core::files::Stamp;
use hub_core::text::one_line;
use hub_core::{Result, bail};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::database::Database;
use super::indexing::{Indexed, json};
use super::{Catalog, STEP_BYTES};
use crate::journal::{SessionId, SessionsDir};
use crate::transcript::{Block, Change, Follower, Mark};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS documents (
        id INTEGER PRIMARY KEY, scope TEXT NOT NULL, name TEXT NOT NULL, version TEXT NOT NULL, UNIQUE (scope, name)
    );
    CREATE TABLE IF NOT EXISTS parts (id INTEGER PRIMARY KEY, document INTEGER NOT NULL, part INTEGER NOT NULL);
    CREATE INDEX IF NOT EXISTS parts_by_document ON parts (document, part);
    CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(text, tokenize = 'unicode61 remove_diacritics 2');";

const MAX_QUERY_WORDS: usize = 32;

pub struct SearchIndex(Database);

/// Something searchable, other than a session.
pub struct Document<'a> {
    pub name: Name,
    /// Its texts are asked for only when this is new.
    pub version: String,
    pub texts: Box<dyn Fn() -> Vec<String> + 'a>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schema(as = SearchSubject)]
pub enum Name {
    Session { session: SessionId },
    Plan { plan: String },
    Task { task: String },
    Attempt { task: String, attempt: u32 },
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = SearchHit)]
pub struct Hit {
    #[serde(flatten)]
    pub name: Name,
    /// The block of a session's transcript, or the entry of an attempt's conversation.
    pub index: u64,
    pub snippet: String,
    pub workspace: String,
}

/// How far a journal is indexed.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    stamp: Option<Stamp>,
    is_settled: bool,
    resume: Mark,
}

impl SearchIndex {
    pub fn new(dir: &SessionsDir) -> Self {
        Self(Database::at(dir.path().join("search.db"), SCHEMA))
    }

    /// Makes the index of `workspace` hold its sessions and `others`, and nothing else.
    pub fn refresh(&mut self, catalog: &Catalog, workspace: &Path, others: &[Document<'_>]) -> Result<()> {
        let (scope, sessions) = (workspace.to_string_lossy(), catalog.sessions_in(workspace)?);
        self.0.write(|database| {
            let mut select =
                database.prepare_cached("SELECT name, id, version FROM documents WHERE scope = ?")?;
            let rows = select.query_map([&scope], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?;
            let mut unseen: HashMap<String, (i64, String)> = rows.collect::<rusqlite::Result<_>>()?;
            let mut row_of = |name: &Name| match unseen.remove(&json(name)) {
                Some(row) => Ok(row),
                None => {
                    let mut insert =
                        database.prepare_cached("INSERT INTO documents VALUES (NULL, ?, ?, '')")?;
                    insert.insert([&*scope, &json(name)]).map(|id| (id, String::new()))
                }
            };

            for session in &sessions {
                let (id, progress) = row_of(&Name::Session { session: session.id.clone() })?;
                index_journal(&Parts(database, id), &catalog.dir().journal(&session.id), &progress)?;
            }
            for document in others {
                let (id, version) = row_of(&document.name)?;
                if version != document.version {
                    let parts = Parts(database, id);
                    parts.remove_from(0)?;
                    (0..).zip((document.texts)()).try_for_each(|(part, text)| parts.add(part, &text))?;
                    parts.set_version(&document.version)?;
                }
            }
            for (id, _) in unseen.into_values() {
                Parts(database, id).remove_from(0)?;
                database.execute("DELETE FROM documents WHERE id = ?", [id])?;
            }
            Ok(())
        })
    }

    /// What holds every word of `query`, the best match first. The last word may be only a start.
    pub fn find(&mut self, query: &str, workspaces: &[&Path], limit: u32) -> Result<Vec<Hit>> {
        // Each word is quoted, so nothing in it is read as the index's own syntax.
        let words = query.split(|c: char| c.is_whitespace() || c == '\0').filter(|word| !word.is_empty());
        let words: Vec<String> = words.map(|word| format!("\"{}\"", word.replace('"', "\"\""))).collect();
        if !(1..=MAX_QUERY_WORDS).contains(&words.len()) {
            bail!(Malformed, "give 1 to {MAX_QUERY_WORDS} words to search for");
        }
        let scopes = json(&Vec::from_iter(workspaces.iter().map(|workspace| workspace.to_string_lossy())));
        self.0.read(|database| {
            let mut select = database.prepare_cached(
                "SELECT name, part, snippet(texts, 0, '', '', '…', 16), scope
                 FROM texts JOIN parts ON parts.id = texts.rowid JOIN documents ON documents.id = parts.document
                 WHERE texts MATCH ? AND scope IN (SELECT value FROM json_each(?)) ORDER BY rank LIMIT ?",
            )?;
            let hits = select.query_map(params![words.join(" ") + "*", scopes, limit], |row| {
                let (name, index, snippet, workspace): (String, i64, String, String) = row.try_into()?;
                let snippet = hub_core::text::shorten(&one_line(&snippet), 300).into_owned();
                Ok(serde_json::from_str(&name).ok().map(|name| Hit { name, index: index as u64, snippet, workspace }))
            })?;
            hits.filter_map(Result::transpose).collect()
        })
    }
}

/// A journal that is damaged is indexed up to the damage.
fn index_journal(parts: &Parts<'_>, journal: &Path, progress: &str) -> rusqlite::Result<()> {
    let earlier: Progress = serde_json::from_str(progress).unwrap_or_default();
    let Some(stamp) = Stamp::of(journal).filter(|&stamp| !earlier.is_settled || earlier.stamp != Some(stamp))
    else {
        return Ok(());
    };
    let is_settled = stamp.settled().is_some();
    let start =
        if Indexed::may_have_grown_into(earlier.stamp, stamp) { earlier.resume } else { Mark::default() };
    let (mut first, mut blocks) = (start.blocks, Vec::<Block>::new());
    parts.remove_from(first)?;
    let Ok(mut follower) = Follower::open(journal, start) else { return Ok(()) };

    let mut has_more = true;
    while has_more {
        has_more = follower.read_to(follower.offset() + STEP_BYTES).unwrap_or(false);
        for change in follower.take_changes() {
            if let Change::Reset { .. } = change {
                first = 0;
                parts.remove_from(0)?;
            }
            change.apply_to(&mut blocks, first);
        }
        // The open blocks go in too, at the end. The next reading replaces them.
        let done = if has_more { (follower.mark().blocks - first) as usize } else { blocks.len() };
        for Block { index, entries } in blocks.drain(..done) {
            parts.add(index, &Vec::from_iter(entries.into_iter().map(|entry| entry.text)).join("\n"))?;
        }
        first = follower.mark().blocks;
    }
    parts.set_version(&json(&Progress { stamp: Some(stamp), is_settled, resume: follower.mark().clone() }))
}

/// The texts of one document.
struct Parts<'a>(&'a Connection, i64);

impl Parts<'_> {
    fn add(&self, part: u64, text: &str) -> rusqlite::Result<()> {
        if !text.is_empty() {
            let id = self
                .0
                .prepare_cached("INSERT INTO parts VALUES (NULL, ?, ?)")?
                .insert([self.1, part as i64])?;
            self.0
                .prepare_cached("INSERT INTO texts (rowid, text) VALUES (?, ?)")?
                .execute(params![id, text])?;
        }
        Ok(())
    }

    fn remove_from(&self, part: u64) -> rusqlite::Result<()> {
        let mut remove =
            self.0.prepare_cached("DELETE FROM parts WHERE document = ? AND part >= ? RETURNING id")?;
        let ids: Vec<i64> =
            remove.query_map([self.1, part as i64], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        ids.into_iter().try_for_each(|id| {
            self.0.prepare_cached("DELETE FROM texts WHERE rowid = ?")?.execute([id]).map(drop)
        })
    }

    fn set_version(&self, version: &str) -> rusqlite::Result<()> {
        self.0
            .prepare_cached("UPDATE documents SET version = ? WHERE id = ?")?
            .execute(params![version, self.1])
            .map(drop)
    }
}
