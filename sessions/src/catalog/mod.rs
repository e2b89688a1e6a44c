//! What is known of every journal without reading it again: its summary, and places to start reading.
//!
//! It is kept in `index.db`, a throwaway cache that each use first brings up to date with the journals.

mod database;
mod indexing;
mod search;

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex};

use hub_core::dir_changes::DirChanges;
use hub_core::files::{self, Stamp};
use hub_core::{Context, Result, bail, err, lock, locked};
use serde::Serialize;
use utoipa::ToSchema;

use self::database::Database;
pub use self::indexing::Summary;
pub(crate) use self::indexing::note;
use self::indexing::{Indexed, MarkAt};
pub use self::search::{Document, Hit, Name, SearchIndex};
use crate::journal::{SessionId, SessionsDir, canonical};
use crate::transcript::{Block, Follower, Mark};

/// How much of a journal is folded before the changes are looked at, which bounds memory.
pub(crate) const STEP_BYTES: u64 = 256 << 10;
/// A page covers about this much of a journal at most, so that one of huge blocks still opens at once.
pub(crate) const PAGE_BYTES: u64 = 8 << 20;

/// From this many journals on, a listing is worth one of the system's few change queues.
const MANY_JOURNALS: usize = 200;

pub struct Catalog {
    dir: SessionsDir,
    state: Mutex<State>,
}

struct State {
    database: Database,
    known: HashMap<SessionId, Arc<Indexed>>,
    changes: Option<DirChanges>,
}

/// A stretch of a transcript.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = TranscriptPage)]
pub struct Page {
    pub blocks: Vec<Block>,
    /// How many blocks the whole transcript has.
    pub total: u64,
    /// The point in the journal that the page shows. A stream from it has all that came later.
    pub cursor: u64,
}

impl Catalog {
    pub fn new(dir: SessionsDir) -> Self {
        let database = Database::at(dir.path().join("index.db"), indexing::SCHEMA);
        Self { dir, state: Mutex::new(State { database, known: HashMap::new(), changes: None }) }
    }

    pub fn dir(&self) -> &SessionsDir {
        &self.dir
    }

    /// The sessions that were created in `workspace`, the most recently active first.
    pub fn sessions_in(&self, workspace: &Path) -> Result<Vec<Arc<Summary>>> {
        let Some(dir) = files::unless_missing(File::open(self.dir.path())).at(self.dir.path())? else {
            return Ok(Vec::new());
        };
        let mut state = locked(&self.state);
        // Should this fail, the changes that it took must not be thought known.
        self.refresh_all(&mut state, &dir).inspect_err(|_| state.changes = None)?;

        let (workspace, mut spellings) = (canonical(workspace), HashMap::<&OsStr, bool>::new());
        let summaries = state.known.values().filter_map(|indexed| indexed.summary.as_ref());
        let mut summaries: Vec<Arc<Summary>> = summaries
            .filter(|summary| {
                *spellings
                    .entry(summary.workspace.as_os_str())
                    .or_insert_with(|| canonical(&summary.workspace) == workspace)
            })
            .cloned()
            .collect();
        summaries.sort_unstable_by(|one, other| {
            (&other.last_activity, &one.id).cmp(&(&one.last_activity, &other.id))
        });
        Ok(summaries)
    }

    pub fn summary(&self, id: &SessionId) -> Result<Option<Arc<Summary>>> {
        Ok(self.indexed(id)?.summary.clone())
    }

    /// The `limit` blocks before the index `before`, or the last ones. Fewer if they are very large.
    pub fn page(&self, id: &SessionId, before: Option<u64>, limit: u64) -> Result<Page> {
        let journal = self.dir.journal(id);
        let (is_live, indexed) = (lock::is_held(&journal), self.indexed(id)?);
        let end = before.filter(|&before| before < indexed.blocks);
        let (end_block, end_offset) = match end {
            Some(end) => (end, self.mark(id, MarkAt::Block(end))?.position.offset),
            None => (indexed.blocks, indexed.read_to),
        };
        let too_far_back = self.mark(id, MarkAt::Offset(end_offset.saturating_sub(PAGE_BYTES)))?.blocks;
        let first = too_far_back.min(end_block.saturating_sub(1)).max(end_block.saturating_sub(limit));

        let (mut follower, mut blocks) = (self.follower_from(id, MarkAt::Block(first))?, Vec::new());
        let has_enough = |follower: &Follower| end.is_some_and(|end| follower.mark().blocks >= end);
        while follower.offset() < indexed.read_to && !has_enough(&follower) && follower.read_line(|_| {})? {}
        if !is_live {
            follower.abandon_open_work();
        }
        follower.take_changes().into_iter().for_each(|change| change.apply_to(&mut blocks, first));
        blocks.retain(|block| end.is_none_or(|end| block.index < end));
        Ok(Page { blocks, total: indexed.blocks.max(follower.block_count()), cursor: indexed.read_to })
    }

    /// A follower that has read up to `cursor`, or to the end, and has no change to tell yet.
    pub fn follower_at(&self, id: &SessionId, cursor: Option<u64>) -> Result<Follower> {
        let cursor = cursor.unwrap_or(self.indexed(id)?.read_to);
        let mut follower = self.follower_from(id, MarkAt::Offset(cursor))?;
        follower.skip_to(cursor)?;
        if follower.offset() != cursor {
            bail!(
                Refused,
                "{cursor} is not a cursor of session \"{id}\"; read its transcript again for a new one"
            );
        }
        Ok(follower)
    }

    fn follower_from(&self, id: &SessionId, at: MarkAt) -> Result<Follower> {
        Follower::open(&self.dir.journal(id), self.mark(id, at)?)
    }

    /// The last one that is not after `at`.
    fn mark(&self, id: &SessionId, at: MarkAt) -> Result<Mark> {
        locked(&self.state).database.read(|database| indexing::nearest_mark(database, id, at))
    }

    fn indexed(&self, id: &SessionId) -> Result<Arc<Indexed>> {
        let gone = || err!(NotFound, "the journal of session \"{id}\" was deleted");
        let stamp = Stamp::of(&self.dir.find(id)?).ok_or_else(gone)?;
        let mut state = locked(&self.state);
        self.refresh(&mut state, &[(id.clone(), stamp)])?;
        let indexed = state.known.get(id).ok_or_else(gone)?;
        indexed
            .problem
            .as_ref()
            .map_or_else(|| Ok(Arc::clone(indexed)), |problem| Err(err!(Failed, "{problem}")))
    }

    fn refresh_all(&self, state: &mut State, dir: &File) -> Result<()> {
        let is_followed = |changes: &DirChanges| Stamp::of_open(dir).is_some_and(|dir| changes.follows(dir));
        let changed = match &mut state.changes {
            Some(changes) if is_followed(changes) => changes.take(),
            changes => {
                *changes = (state.known.len() >= MANY_JOURNALS)
                    .then(|| DirChanges::follow(self.dir.path()))
                    .flatten();
                None
            }
        };
        let names: HashSet<String> = match changed {
            Some(names) => names,
            None => state
                .known
                .keys()
                .map(|id| format!("{id}.jsonl"))
                .chain(files::list(self.dir.path())?)
                .collect(),
        };

        let (mut journals, mut deleted) = (Vec::new(), Vec::new());
        for name in &names {
            let Some(id) = name.strip_suffix(".jsonl").and_then(|id| id.parse::<SessionId>().ok()) else {
                continue;
            };
            match Stamp::of_entry(dir, name) {
                Some(stamp) => journals.push((id, stamp)),
                None => deleted.extend(state.known.remove_entry(&id).map(|(id, _)| id)),
            }
        }
        if !deleted.is_empty() {
            state
                .database
                .write(|database| deleted.iter().try_for_each(|id| indexing::forget(database, id)))?;
        }
        self.refresh(state, &journals)
    }

    fn refresh(&self, state: &mut State, journals: &[(SessionId, Stamp)]) -> Result<()> {
        let State { database, known, .. } = state;
        let is_stale = |(id, stamp): &&(SessionId, Stamp)| {
            known.get(id).is_none_or(|indexed| !indexed.is_current(*stamp))
        };
        let stale: Vec<_> = journals.iter().filter(is_stale).collect();
        if stale.is_empty() {
            return Ok(());
        }
        let refreshed: Vec<(SessionId, Arc<Indexed>)> = database.write(|database| {
            let refresh = |(id, stamp): &&(SessionId, Stamp)| {
                indexing::refresh(database, &self.dir.journal(id), id, *stamp)
            };
            stale.iter().map(|journal| Ok((journal.0.clone(), Arc::new(refresh(journal)?)))).collect()
        })?;
        known.extend(refreshed);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
