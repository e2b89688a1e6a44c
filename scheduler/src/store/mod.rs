//! The task store: plan and task files, the ledger that vouches for them, and the change log.
//!
//! A write is committed by one synced append to the log. The files follow, unsynced, and whoever
//! finds them behind the log reads from the log instead. So reads take no lock, and a crash at any
//! point leaves either the whole change or none of it.

mod cache;
mod events;
mod history;
mod item_files;
mod log;
mod snapshot;
mod transaction;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hub_core::lock::Lock;
use hub_core::{Result, bail, err, locked};

use self::cache::{Cache, Shelved};
pub use self::events::Transition;
use self::history::History;
pub use self::history::{Digest, Move};
use self::item_files::ItemFiles;
pub use self::item_files::{Condition, Stored};
pub use self::log::EventCursor;
pub use self::snapshot::Snapshot;
pub use self::transaction::Transaction;
use crate::model::{ItemId, Kind, Plan, PlanId, Task, TaskId};

const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub struct Store {
    dir: PathBuf,
    cache: Mutex<Cache>,
    history: Mutex<History>,
}

pub enum AnyItem {
    Plan(Arc<Stored<Plan>>),
    Task(Arc<Stored<Task>>),
}

impl Store {
    pub fn at(dir: PathBuf) -> Self {
        Self { cache: Mutex::new(Cache::new(&dir)), history: Mutex::new(History::new(log::path(&dir))), dir }
    }

    /// Every plan and task, as the files are now.
    pub fn snapshot(&self) -> Result<Snapshot> {
        locked(&self.cache).snapshot()
    }

    /// The tasks that `keep` picks, as of the last commit. Much cheaper than a snapshot, as it does
    /// not look for hand edits.
    pub fn committed_tasks(&self, keep: impl Fn(&Task) -> bool) -> Result<Vec<Arc<Stored<Task>>>> {
        locked(&self.cache).committed_tasks(keep)
    }

    pub fn plan(&self, id: &PlanId) -> Result<Arc<Stored<Plan>>> {
        self.get(id)
    }

    pub fn task(&self, id: &TaskId) -> Result<Arc<Stored<Task>>> {
        self.get(id)
    }

    pub fn item(&self, id: &ItemId) -> Result<AnyItem> {
        match (self.find(&id.to_plan())?, self.find(&id.to_task())?) {
            (Some(plan), None) => Ok(AnyItem::Plan(plan)),
            (None, Some(task)) => Ok(AnyItem::Task(task)),
            (None, None) => bail!(NotFound, "no plan or task `{id}`"),
            (Some(_), Some(_)) => {
                bail!(Refused, "`{id}` names both a plan and a task; rename one of the two files")
            }
        }
    }

    /// Runs `change` under the store's lock, and commits what it changed unless it fails.
    pub fn write<T>(&self, change: impl FnOnce(&mut Transaction<'_>) -> Result<T>) -> Result<T> {
        let lock = self.lock()?;
        let mut transaction = Transaction::new(self);
        let result = change(&mut transaction)?;
        let Some(record) = transaction.into_record() else { return Ok(result) };
        let is_long = locked(&self.cache).append(&lock, &record)?;

        // Committed. Files that cannot be written now are read from the log until they can be.
        let written = record.items.iter().try_for_each(|item| self.files(item.kind, &item.id).write(item));
        if let Err(error) = written.and_then(|()| if is_long { self.checkpoint(lock) } else { Ok(()) }) {
            tracing::warn!("{error}; the change is safe in the store's log");
        }
        Ok(result)
    }

    /// Brings files that a crash left behind the log up to date.
    pub fn repair(&self) -> Result<()> {
        self.repair_under(&self.lock()?).map(drop)
    }

    /// Follows the store's events from now on.
    pub fn events(&self) -> EventCursor {
        EventCursor::at_end(self.log_path())
    }

    /// Gives `read` all that has happened, oldest first.
    pub fn with_history<T>(&self, read: impl FnOnce(&[Digest]) -> T) -> Result<T> {
        locked(&self.history).read().map(read)
    }

    /// Waits until every commit that bears an earlier time than this call is in the log.
    pub fn await_writer(&self) {
        drop(self.lock());
    }

    /// The file that every commit changes.
    pub fn log_path(&self) -> PathBuf {
        log::path(&self.dir)
    }

    fn get<T: Shelved>(&self, id: &T::Id) -> Result<Arc<Stored<T>>> {
        self.find(id)?.ok_or_else(|| err!(NotFound, "no {} `{id}`", T::KIND))
    }

    fn find<T: Shelved>(&self, id: &T::Id) -> Result<Option<Arc<Stored<T>>>> {
        locked(&self.cache).find(id)
    }

    fn files(&self, kind: Kind, id: &str) -> ItemFiles {
        ItemFiles::of(&self.dir, kind, id)
    }

    fn lock(&self) -> Result<Lock> {
        let lock = Lock::take(&self.dir.join("state.lock"), LOCK_PATIENCE)?;
        lock.ok_or_else(|| err!(Busy, "state.lock is locked by another process"))
    }

    /// Returns the files of every item in the log's live part, and where that part ends.
    fn repair_under(&self, _: &Lock) -> Result<(Vec<ItemFiles>, u64)> {
        let mut cache = locked(&self.cache);
        let log = cache.current_log()?;
        let repair = |logged: &log::Logged| {
            let files = self.files(logged.latest.kind, &logged.latest.id);
            files.repair(logged).map(|()| files)
        };
        Ok((log.items().map(repair).collect::<Result<_>>()?, log.end()))
    }

    /// Syncs the files that the log has stood in for, so that readers can start further on in it.
    fn checkpoint(&self, lock: Lock) -> Result<()> {
        let (files, end) = self.repair_under(&lock)?;
        // A write from here on is in the log after `end`, so the slow part needs no lock.
        drop(lock);
        ItemFiles::sync_all(&files)?;
        log::write_checkpoint(&self.dir, end)
    }
}

#[cfg(test)]
mod tests;
