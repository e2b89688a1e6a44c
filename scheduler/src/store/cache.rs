//! Parsed items, each kept for as long as `stat` and the log say that it has not changed.

use std::borrow::Borrow;
use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;

use hub_core::dir_changes::DirChanges;
use hub_core::files::{self, Stamp};
use hub_core::lock::Lock;
use hub_core::{Context, Error, Result, err, locked};

use super::item_files::{Condition, ItemFiles, Stored};
use super::log::{Log, News, Record};
use super::snapshot::Snapshot;
use crate::model::{Item, Kind, Plan, Task};

/// From this many files on, a shelf is worth more threads, and one of the system's few change queues.
const MANY_FILES: usize = 200;
const MAX_THREADS: usize = 4;

pub struct Cache {
    dir: PathBuf,
    log: Log,
    shelves: Shelves,
    /// Whether every file has been looked at since the log was last read from its checkpoint.
    is_complete: bool,
}

#[derive(Default)]
pub struct Shelves {
    plans: Shelf<Plan>,
    tasks: Shelf<Task>,
}

pub struct Shelf<T: Item> {
    entries: BTreeMap<T::Id, Entry<T>>,
    /// The directory's stamp when its names were read.
    listed: Option<Stamp>,
    changes: Option<DirChanges>,
}

struct Entry<T> {
    /// `None` if the file must be read again before the entry is used.
    stamp: Option<Stamp>,
    logged_since: bool,
    item: Result<Option<Arc<Stored<T>>>>,
}

/// An item that has a shelf in the cache.
pub trait Shelved: Item {
    fn shelf(shelves: &mut Shelves) -> &mut Shelf<Self>;
}

impl Shelved for Plan {
    fn shelf(shelves: &mut Shelves) -> &mut Shelf<Self> {
        &mut shelves.plans
    }
}

impl Shelved for Task {
    fn shelf(shelves: &mut Shelves) -> &mut Shelf<Self> {
        &mut shelves.tasks
    }
}

impl Cache {
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), log: Log::new(dir), shelves: Shelves::default(), is_complete: false }
    }

    pub fn snapshot(&mut self) -> Result<Snapshot> {
        self.catch_up()?;
        self.is_complete = false;
        self.complete()?;
        let (plans, tasks) = (&self.shelves.plans, &self.shelves.tasks);
        let problems = plans.problems().chain(tasks.problems()).cloned().collect();
        Ok(Snapshot::new(plans.items().cloned().collect(), tasks.items().cloned().collect(), problems))
    }

    pub fn committed_tasks(&mut self, keep: impl Fn(&Task) -> bool) -> Result<Vec<Arc<Stored<Task>>>> {
        self.catch_up()?;
        self.complete()?;
        Ok(self.shelves.tasks.items().filter(|task| keep(task)).cloned().collect())
    }

    pub fn find<T: Shelved>(&mut self, id: &T::Id) -> Result<Option<Arc<Stored<T>>>> {
        self.catch_up()?;
        loop {
            let item = T::shelf(&mut self.shelves).read(id, &self.dir, &self.log);
            // A commit made meanwhile may have been seen half written.
            if !self.catch_up()? {
                return item;
            }
        }
    }

    /// Commits `record`, and says whether the log is due a checkpoint.
    pub fn append(&mut self, lock: &Lock, record: &Record) -> Result<bool> {
        self.catch_up()?;
        self.log.append(lock, record)?;
        Ok(self.log.is_long())
    }

    pub fn current_log(&mut self) -> Result<&Log> {
        self.catch_up().map(|_| &self.log)
    }

    /// Makes the shelves hold every item, all as of one commit.
    fn complete(&mut self) -> Result<()> {
        loop {
            let Shelves { plans, tasks } = &mut self.shelves;
            if !self.is_complete {
                plans.scan(&self.dir, &self.log)?;
                tasks.scan(&self.dir, &self.log)?;
                self.is_complete = true;
            }
            plans.read_logged(&self.dir, &self.log);
            tasks.read_logged(&self.dir, &self.log);
            if !self.catch_up()? {
                return Ok(());
            }
        }
    }

    /// Reads on in the log, and says whether it held anything new.
    fn catch_up(&mut self) -> Result<bool> {
        let (changed, is_news) = match self.log.catch_up()? {
            News::Items(changed) if changed.is_empty() => (changed, false),
            News::Items(changed) => (changed, true),
            News::Replaced => {
                (self.shelves, self.is_complete) = (Shelves::default(), false);
                (self.log.items().map(|item| (item.latest.kind, item.latest.id.clone())).collect(), true)
            }
        };
        for (kind, id) in &changed {
            match kind {
                Kind::Plan => self.shelves.plans.mark_logged(id),
                Kind::Task => self.shelves.tasks.mark_logged(id),
            }
        }
        Ok(is_news)
    }
}

impl<T: Item> Shelf<T> {
    fn items(&self) -> impl Iterator<Item = &Arc<Stored<T>>> {
        self.entries.values().filter_map(|entry| entry.item.as_ref().ok()?.as_ref())
    }

    fn problems(&self) -> impl Iterator<Item = &Error> {
        self.entries.values().filter_map(|entry| match &entry.item {
            Err(error) => Some(error),
            Ok(item) => match &item.as_ref()?.condition {
                Condition::Broken(error) => Some(error),
                Condition::Intact | Condition::ChangedOutside => None,
            },
        })
    }

    fn mark_logged(&mut self, id: &str) {
        if let Ok(id) = id.parse() {
            self.entries.insert(id, Entry { logged_since: true, ..Entry::unread() });
        }
    }

    fn read(&mut self, id: &T::Id, store_dir: &Path, log: &Log) -> Result<Option<Arc<Stored<T>>>> {
        let name = id.borrow();
        let entry = self.entries.entry(id.clone()).or_insert_with(Entry::unread);
        entry.refresh(Stamp::of(&ItemFiles::of(store_dir, T::KIND, name).item), name, store_dir, log);
        let item = entry.item.clone();
        if let Ok(None) = item {
            self.entries.remove(name);
        }
        item
    }

    fn read_logged(&mut self, store_dir: &Path, log: &Log) {
        let logged: Vec<T::Id> =
            self.entries.iter().filter(|(_, entry)| entry.logged_since).map(|(id, _)| id.clone()).collect();
        for id in logged {
            let _ = self.read(&id, store_dir, log);
        }
    }

    fn scan(&mut self, store_dir: &Path, log: &Log) -> Result<()> {
        let path = ItemFiles::dir(store_dir, T::KIND);
        let dir = files::unless_missing(File::open(&path)).at(&path)?;
        let stamp = dir.as_ref().and_then(Stamp::of_open);
        let changed = self.changed_names(&path, stamp);
        if let Some(names) = &changed {
            for id in names.iter().filter_map(|name| name.strip_suffix(".md")?.parse().ok()) {
                self.entries.insert(id, Entry::unread());
            }
        } else if stamp.is_none() || stamp != self.listed {
            let settled = stamp.and_then(Stamp::settled);
            // Should this fail, the changes that were just taken must not be thought known.
            for name in files::list(&path).inspect_err(|_| self.changes = None)? {
                let new = name.strip_suffix(".md").filter(|id| !self.entries.contains_key(*id));
                self.entries.extend(new.and_then(|id| id.parse().ok()).map(|id| (id, Entry::unread())));
            }
            self.listed = settled;
        }

        let mut due: Vec<_> =
            self.entries.iter_mut().filter(|(_, entry)| changed.is_none() || entry.stamp.is_none()).collect();
        for_each_in_parallel(&mut due, |(id, entry)| {
            let id: &str = (*id).borrow();
            let stamp = dir.as_ref().and_then(|dir| Stamp::of_entry(dir, &[id, ".md"].concat()));
            entry.refresh(stamp, id, store_dir, log);
        });
        self.entries.retain(|_, entry| !matches!(entry.item, Ok(None)));
        Ok(())
    }

    /// The files that changed since the last scan, or `None` if any may have.
    fn changed_names(&mut self, dir: &Path, stamp: Option<Stamp>) -> Option<HashSet<String>> {
        if let Some(changes) = self.changes.as_mut().filter(|it| stamp.is_some_and(|dir| it.follows(dir))) {
            return changes.take();
        }
        // Counting only what has been read leaves out the first scan, which for most commands is the only one.
        let is_worth_following =
            self.entries.values().filter(|entry| !entry.logged_since).count() >= MANY_FILES;
        self.changes = is_worth_following.then(|| DirChanges::follow(dir)).flatten();
        None
    }
}

fn for_each_in_parallel<T: Send>(items: &mut [T], work: impl Fn(&mut T) + Sync) {
    if items.len() < MANY_FILES {
        return items.iter_mut().for_each(work);
    }
    let batches = Mutex::new(items.chunks_mut(32));
    let next_batch = || locked(&batches).next();
    let take_batches = || std::iter::from_fn(next_batch).flatten().for_each(&work);
    thread::scope(|scope| {
        for _ in 1..thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS)) {
            // Without a helper this thread does more itself.
            let _ = thread::Builder::new().spawn_scoped(scope, take_batches);
        }
        take_batches();
    });
}

impl<T: Item> Default for Shelf<T> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), listed: None, changes: None }
    }
}

impl<T: Item> Entry<T> {
    fn unread() -> Self {
        Self { stamp: None, logged_since: false, item: Ok(None) }
    }

    fn refresh(&mut self, stamp: Option<Stamp>, id: &str, store_dir: &Path, log: &Log) {
        if stamp.is_some() && stamp == self.stamp {
            return;
        }
        let settled = stamp.and_then(Stamp::settled);
        let files = ItemFiles::of(store_dir, T::KIND, id);
        let item = if stamp.is_some_and(|stamp| stamp.size() > ItemFiles::MAX_BYTES) {
            Err(err!(
                Failed,
                "{}: larger than {} MiB; shorten it",
                files.item.display(),
                ItemFiles::MAX_BYTES >> 20
            ))
        } else {
            files.load::<T>(log.get(T::KIND, id)).map(|item| item.map(Arc::new))
        };
        // A doubtful item depends on more files than its own, so its stamp proves nothing.
        let is_sound = matches!(&item, Ok(Some(item)) if item.is_intact() && !item.behind_log);
        *self = Self { stamp: settled.filter(|_| is_sound), logged_since: false, item };
    }
}
