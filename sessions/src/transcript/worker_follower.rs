//! A worker's conversation as a session's is given: in pages, and as what changed after a cursor.

use std::path::PathBuf;

use hub_core::file_watch::FileWatch;
use hub_core::{Result, bail};

use super::touched::Touched;
use super::{Block, Change, Fold, worker_log};
use crate::catalog::{PAGE_BYTES, Page, STEP_BYTES};

/// It holds the whole fold, since a worker's log has no point before which every block is final.
pub struct WorkerFollower {
    log: PathBuf,
    cursor: u64,
    fold: Fold,
    watch: FileWatch,
    is_watching: bool,
}

impl WorkerFollower {
    /// One that has read up to `cursor`, or to the end. A missing log is empty.
    pub fn at(log: PathBuf, cursor: Option<u64>) -> Result<Self> {
        let mut fold = Fold::default();
        let reached = worker_log::for_each_event(&log, 0..cursor.unwrap_or(u64::MAX), |event| {
            fold.apply(event);
        })?;
        if let Some(cursor) = cursor.filter(|&cursor| cursor != reached) {
            bail!(
                Refused,
                "{cursor} is not a cursor of this attempt; read its transcript again for a new one"
            );
        }
        Ok(Self { log, cursor: reached, fold, watch: FileWatch::default(), is_watching: false })
    }

    pub fn cursor(&self) -> u64 {
        self.cursor
    }

    /// The `limit` blocks before the index `before`, or the last ones. Fewer if they are very large.
    pub fn page(&self, before: Option<u64>, limit: u64) -> Page {
        let total = self.fold.block_count() as u64;
        let end = before.map_or(total, |before| before.min(total));
        let (mut blocks, mut bytes) = (Vec::new(), 0);
        for index in (end.saturating_sub(limit)..end).rev() {
            let entries = self.fold.block(index as usize);
            bytes += entries.iter().map(|entry| entry.text.len() as u64).sum::<u64>();
            blocks.push(Block { index, entries });
            if bytes >= PAGE_BYTES {
                break;
            }
        }
        blocks.reverse();
        Page { blocks, total, cursor: self.cursor }
    }

    /// Waits until [`Self::next_changes`], which has just given none, may give some.
    pub async fn log_changed(&self) {
        self.watch.changed().await;
    }

    /// Reads on until something changes that shows. None means that it is at the end for now.
    pub fn next_changes(&mut self) -> Result<Vec<Change>> {
        // Its folder may not be there yet.
        if let Some(dir) = self.log.parent().filter(|dir| !self.is_watching && dir.exists()) {
            self.watch.watch_dir(dir);
            self.is_watching = true;
        }
        let mut touched = Touched::default();
        loop {
            let from = self.cursor;
            self.cursor = worker_log::for_each_event(&self.log, from..from + STEP_BYTES, |event| {
                touched.apply(&mut self.fold, event);
            })?;
            let changes: Vec<_> = touched.take(&self.fold, 0).collect();
            if !changes.is_empty() || self.cursor == from {
                return Ok(changes);
            }
        }
    }
}
