//! Paths in a writable folder that confined code can neither change nor create.
//!
//! Bubblewrap protects a path by mounting on it, so where nothing is there, a placeholder stands in
//! for as long as some command needs it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hub_core::files::{self, Stamp};
use hub_core::{Context, Result};
use rustix::fs::{FlockOperation, Mode, OFlags, flock};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Guard {
    pub path: PathBuf,
    pub placeholder: Placeholder,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Placeholder {
    /// Git does not report an empty folder.
    Folder,
    /// With contents that mean the same as no file.
    File(String),
}

/// Keeps a placeholder from being removed. The last one to be dropped removes it.
pub(super) struct Held {
    path: PathBuf,
    file: File,
}

impl Guard {
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), placeholder: Placeholder::Folder }
    }

    pub fn file(path: impl Into<PathBuf>, contents: &str) -> Self {
        Self { path: path.into(), placeholder: Placeholder::File(contents.into()) }
    }

    /// Makes sure that something is at the path.
    pub fn hold(&self) -> Result<Held> {
        let hold = || -> io::Result<Held> {
            loop {
                self.create_if_absent()?;
                let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
                let opened = rustix::fs::open(&self.path, flags, Mode::empty()).map_err(io::Error::from);
                let Some(file) = files::unless_missing(opened)?.map(File::from) else { continue };
                flock(&file, FlockOperation::LockShared)?;
                let held = Held { path: self.path.clone(), file };
                // Its last holder may have removed it just before the lock was ours.
                if held.is_in_place() {
                    return Ok(held);
                }
            }
        };
        hold().context(format_args!("cannot protect {}", self.path.display()))
    }

    fn create_if_absent(&self) -> io::Result<()> {
        if self.path.symlink_metadata().is_ok() {
            return Ok(());
        }
        let created = match &self.placeholder {
            Placeholder::Folder => fs::create_dir(&self.path).and_then(|()| File::open(&self.path)),
            Placeholder::File(contents) => File::create_new(&self.path)
                .and_then(|mut file| file.write_all(contents.as_bytes()).map(|()| file)),
        };
        match created {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            created => created?.set_modified(placeholder_time()),
        }
    }
}

impl Held {
    fn is_in_place(&self) -> bool {
        Stamp::of(&self.path).zip(Stamp::of_open(&self.file)).is_some_and(|(now, ours)| now.same_file(ours))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // Were each to keep its shared lock while it tried, two that end together would both give up.
        let _ = flock(&self.file, FlockOperation::Unlock);
        let is_untouched = self.file.metadata().and_then(|it| it.modified()).ok() == Some(placeholder_time());
        let is_last = || flock(&self.file, FlockOperation::NonBlockingLockExclusive).is_ok();
        if is_untouched && is_last() && self.is_in_place() {
            let _ = fs::remove_dir(&self.path).or_else(|_| fs::remove_file(&self.path));
        }
    }
}

/// The modification time that marks a placeholder, even after a power cut. Any real use changes it.
fn placeholder_time() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(628_318_530)
}
