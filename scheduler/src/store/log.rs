//! `ledger/changes.jsonl`: one line per commit. A line counts once its line feed is there.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use hub_core::files::{self, Durability, Stamp};
use hub_core::lock::Lock;

use hub_core::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Digest, Transition};
use crate::model::Kind;

/// Every process reads the log from the last checkpoint, so that part is kept about this short.
const CHECKPOINT_AFTER: u64 = 256 << 10;

#[derive(Serialize)]
pub struct Record {
    /// First in the line, so that the history can be read without the items.
    #[serde(flatten)]
    pub digest: Digest,
    pub items: Vec<ItemWrite>,
    pub events: Vec<Transition>,
}

#[derive(Serialize, Deserialize)]
pub struct ItemWrite {
    pub kind: Kind,
    pub id: String,
    pub state_version: u64,
    pub sha256: String,
    /// Of the file that this write replaces.
    pub previous_sha256: Option<String>,
    pub text: String,
}

/// What the log says of one item since the checkpoint.
pub struct Logged {
    pub latest: ItemWrite,
    pub earlier_sha256: Vec<String>,
}

/// The log since the checkpoint, kept in memory.
pub struct Log {
    store_dir: PathBuf,
    tail: Tail,
    start: u64,
    items: HashMap<(Kind, String), Logged>,
}

/// Which items a look at the log found changed.
pub enum News {
    Items(Vec<(Kind, String)>),
    /// It is not the log that was read before, so nothing that was known still holds.
    Replaced,
}

pub fn path(store_dir: &Path) -> PathBuf {
    store_dir.join("ledger/changes.jsonl")
}

pub fn write_checkpoint(store_dir: &Path, offset: u64) -> Result<()> {
    files::write_json(&store_dir.join("ledger/checkpoint"), &offset, Durability::Unsynced)
}

fn read_checkpoint(store_dir: &Path) -> u64 {
    // Without one the whole log is read, which is slower but just as right.
    files::read_json(&store_dir.join("ledger/checkpoint")).ok().flatten().unwrap_or(0)
}

impl Log {
    pub fn new(store_dir: &Path) -> Self {
        let tail = Tail::at_start(path(store_dir));
        Self { store_dir: store_dir.to_owned(), tail, start: 0, items: HashMap::new() }
    }

    pub fn get(&self, kind: Kind, id: &str) -> Option<&Logged> {
        self.items.get(&(kind, id.to_owned()))
    }

    pub fn items(&self) -> impl Iterator<Item = &Logged> {
        self.items.values()
    }

    pub fn end(&self) -> u64 {
        self.tail.offset
    }

    pub fn catch_up(&mut self) -> Result<News> {
        let stamp = Stamp::of(&self.tail.path);
        if !self.tail.continues_in(stamp) {
            return self.reread(stamp).map(|()| News::Replaced);
        }
        let changed = self.read_on(stamp)?;
        if !changed.is_empty() && self.is_long() && read_checkpoint(&self.store_dir) > self.start {
            let known_up_to = self.end();
            self.reread(stamp)?;
            if self.end() != known_up_to {
                return Ok(News::Replaced);
            }
        }
        Ok(News::Items(changed))
    }

    /// Commits `record`. The log must have been read to its end under this lock.
    pub fn append(&self, _: &Lock, record: &Record) -> Result<()> {
        let path = &self.tail.path;
        let mut line = serde_json::to_vec(record).at(path)?;
        line.push(b'\n');
        let mut file = files::append(path)?;
        let mut commit = || {
            if file.metadata()?.len() > self.end() {
                file.set_len(self.end())?; // the torn line of a writer that died
            }
            file.write_all(&line)?;
            file.sync_data()?;
            let new_in = path.ancestors().skip(1).take(if self.end() == 0 { 2 } else { 0 });
            new_in.into_iter().try_for_each(|dir| File::open(dir)?.sync_all())
        };
        let committed = commit();
        if committed.is_err() {
            let _ = file.set_len(self.end());
        }
        committed.context(format_args!("cannot write {}, so nothing changed", path.display()))
    }

    pub fn is_long(&self) -> bool {
        self.end() - self.start > CHECKPOINT_AFTER
    }

    fn reread(&mut self, stamp: Option<Stamp>) -> Result<()> {
        let checkpoint = read_checkpoint(&self.store_dir);
        let size = Stamp::of(&self.tail.path).map_or(0, Stamp::size);
        self.start = if checkpoint <= size { checkpoint } else { 0 };
        self.tail.offset = self.start;
        self.items.clear();
        self.read_on(stamp).map(drop)
    }

    fn read_on(&mut self, stamp: Option<Stamp>) -> Result<Vec<(Kind, String)>> {
        #[derive(Deserialize)]
        struct OnlyItems {
            items: Vec<ItemWrite>,
        }

        let mut changed = Vec::new();
        self.tail.read(stamp, |record: OnlyItems| {
            for latest in record.items {
                let key = (latest.kind, latest.id.clone());
                let mut earlier_sha256 =
                    self.items.remove(&key).map(|item| item.earlier_sha256).unwrap_or_default();
                earlier_sha256.extend(latest.previous_sha256.clone());
                self.items.insert(key.clone(), Logged { latest, earlier_sha256 });
                changed.push(key);
            }
        })?;
        Ok(changed)
    }
}

/// A place in the log from which to read events, none missed, whichever process wrote them.
pub struct EventCursor(Tail);

impl EventCursor {
    pub(super) fn at_end(path: PathBuf) -> Self {
        let seen = Stamp::of(&path);
        let mut tail = Tail { path, seen, offset: seen.map_or(0, Stamp::size) };
        tail.back_up_to_whole_line();
        Self(tail)
    }

    /// The events of the commits since the last call, or `None` if there was no commit.
    pub fn advance(&mut self) -> Result<Option<Vec<Transition>>> {
        #[derive(Deserialize)]
        struct OnlyEvents {
            events: Vec<Transition>,
        }

        let stamp = Stamp::of(&self.0.path);
        if self.0.seen.is_some() && !self.0.continues_in(stamp) {
            *self = Self::at_end(self.0.path.clone());
            return Ok(Some(Vec::new()));
        }
        let mut events: Option<Vec<Transition>> = None;
        let file =
            self.0.read(stamp, |record: OnlyEvents| events.get_or_insert_default().extend(record.events))?;
        if let Some(file) = file.filter(|_| events.as_ref().is_some_and(|events| !events.is_empty())) {
            // The writer may not have synced yet, and nobody is told of a change that could still be lost.
            let _ = file.sync_data();
        }
        Ok(events)
    }
}

pub(super) struct Tail {
    path: PathBuf,
    seen: Option<Stamp>,
    /// Just after the last whole line read.
    offset: u64,
}

impl Tail {
    pub fn at_start(path: PathBuf) -> Self {
        Self { path, seen: None, offset: 0 }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn continues_in(&self, now: Option<Stamp>) -> bool {
        match (self.seen, now) {
            (Some(seen), Some(now)) => seen.same_file(now) && now.size() >= self.offset,
            (seen, now) => seen == now,
        }
    }

    /// Reads the whole lines after the offset, and returns the file if it had to be opened.
    fn read<R: DeserializeOwned>(
        &mut self,
        stamp: Option<Stamp>,
        mut each: impl FnMut(R),
    ) -> Result<Option<File>> {
        // A damaged line costs only its own repair: the ledger still vouches for the files.
        self.read_lines(stamp, |line| serde_json::from_slice(line).into_iter().for_each(&mut each))
    }

    pub fn read_lines(&mut self, stamp: Option<Stamp>, mut each: impl FnMut(&[u8])) -> Result<Option<File>> {
        self.seen = stamp;
        if stamp.is_none_or(|stamp| stamp.size() == self.offset) {
            return Ok(None);
        }
        let mut reader = BufReader::with_capacity(64 << 10, File::open(&self.path).at(&self.path)?);
        reader.seek(SeekFrom::Start(self.offset)).at(&self.path)?;
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line).at(&self.path)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            each(&line);
            line.clear();
        }
        Ok(Some(reader.into_inner()))
    }

    /// The next writer replaces a torn last line, so a cursor must not stand after one.
    fn back_up_to_whole_line(&mut self) {
        use std::os::unix::fs::FileExt;

        let Ok(file) = File::open(&self.path) else { return };
        let mut byte = [0];
        while self.offset > 0 && file.read_exact_at(&mut byte, self.offset - 1).is_ok() && byte != *b"\n" {
            self.offset -= 1;
        }
    }
}
