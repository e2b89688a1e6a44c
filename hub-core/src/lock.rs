//! Advisory file locks. The kernel frees one when its holder dies, so none is ever stale.
//!
//! Lock files are never deleted, and never truncated before they are locked: they may name their holder.

use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::FileExt as _;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use fs2::FileExt;

use crate::{Context, Result, files};

/// An exclusive lock, held until this is dropped.
#[derive(Debug)]
pub struct Lock(Option<File>);

impl Lock {
    /// A probe holds a lock for an instant, so even a taker that will not wait tries for this long.
    pub const BRIEFLY: Duration = Duration::from_millis(100);

    /// Takes the lock, or returns `None` if another holder keeps it for all of `patience`.
    pub fn take(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let file = open(path)?;
        let started = Instant::now();
        let mut pause = Duration::from_micros(100);
        // flock has no timeout, so a bounded wait has to retry.
        while let Err(error) = FileExt::try_lock_exclusive(&file) {
            if error.kind() != fs2::lock_contended_error().kind() {
                return Err(error).at(path);
            }
            if started.elapsed() >= patience {
                return Ok(None);
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(5));
        }
        Ok(Some(Self(Some(file))))
    }

    /// Takes the lock, however long that takes.
    pub fn wait(path: &Path) -> Result<Self> {
        let file = open(path)?;
        FileExt::lock_exclusive(&file).at(path)?;
        Ok(Self(Some(file)))
    }

    /// Writes this process's id into the file, for [`holder`] to report.
    pub fn signed(self) -> Result<Self> {
        if let Some(file) = &self.0 {
            write_note(file, &std::process::id().to_string())?;
        }
        Ok(self)
    }

    /// Another handle on the lock. Dropping the guard still frees it, but our death alone does not.
    pub(crate) fn share(&self) -> Result<File> {
        self.0
            .as_ref()
            .map_or(Err(std::io::ErrorKind::NotFound.into()), File::try_clone)
            .context("cannot share a lock")
    }

    /// Gives up the guard but not the lock, which then lasts until every copy of the file is closed.
    pub(crate) fn into_file(mut self) -> Option<File> {
        self.0.take()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child between fork and exec shares the file, so closing alone might not free the lock.
        if let Some(file) = &self.0 {
            let _ = FileExt::unlock(file);
        }
    }
}

/// Who holds a lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Pid(u32),
    Unknown,
}

impl std::fmt::Display for Holder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pid(pid) => write!(f, "pid {pid}"),
            Self::Unknown => f.write_str("holder unknown"),
        }
    }
}

/// Probes the lock, creating nothing. The text in the file counts only while the lock is held.
pub fn holder(path: &Path) -> Option<Holder> {
    let pid = || fs::read_to_string(path).ok()?.trim().parse().ok();
    is_held(path).then(|| pid().map_or(Holder::Unknown, Holder::Pid))
}

pub fn is_held(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let held = FileExt::try_lock_shared(&file).is_err();
    let _ = FileExt::unlock(&file);
    held
}

/// Blocks until nobody holds the lock.
pub fn wait_until_free(path: &Path) {
    if let Ok(file) = File::open(path) {
        let _ = FileExt::lock_shared(&file);
        let _ = FileExt::unlock(&file);
    }
}

pub(crate) fn write_note(file: &File, note: &str) -> Result<()> {
    let write = file.write_all_at(note.as_bytes(), 0).and_then(|()| file.set_len(note.len() as u64));
    write.context("cannot write to a lock file")
}

fn open(path: &Path) -> Result<File> {
    files::open(path, OpenOptions::new().read(true).write(true).create(true).truncate(false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pid_counts_only_while_the_lock_is_held() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("a.lock");
        assert_eq!(holder(&path), None);
        assert!(!path.exists());

        let lock = Lock::wait(&path).unwrap();
        assert_eq!(holder(&path), Some(Holder::Unknown));
        let lock = lock.signed().unwrap();
        assert!(Lock::take(&path, Duration::ZERO).unwrap().is_none());
        assert_eq!(holder(&path), Some(Holder::Pid(std::process::id())));

        drop(lock);
        assert_eq!(holder(&path), None);
    }
}
