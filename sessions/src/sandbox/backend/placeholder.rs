//! Something to mount on where a guarded path is absent, for as long as some command needs it.
//!
//! Each carries a mark, so that one left by a power cut is still known, and removed by the next command.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hub_core::files::{self, Stamp};
use hub_core::{Context, Result};
use rustix::fs::{FlockOperation, Mode, OFlags, flock};

use crate::sandbox::guard::{Exclusion, Guard, Placeholder};
use crate::sandbox::untrusted_dir::UntrustedDir;

/// The sticky bit marks a folder as a placeholder. One that has come into use is not empty, so it stays.
const FOLDER_MARK: u32 = 0o1000;

/// What is at a guarded path. If that is a placeholder, the last one to be dropped removes it.
pub(super) struct Held {
    pub guard: Guard,
    /// `None` if nothing is there and nothing should be.
    file: Option<File>,
    was_placeholder: bool,
}

impl Held {
    pub fn take(guard: &Guard) -> Result<Self> {
        let file = lock(guard).context(format_args!("cannot protect {}", guard.path.display()))?;
        let was_placeholder = is_placeholder(guard.path.symlink_metadata());
        update_exclusion(guard).map(|()| Self { guard: guard.clone(), file, was_placeholder })
    }

    pub fn is_there(&self) -> bool {
        self.file.is_some()
    }

    /// Whether the path still leads to what was taken.
    pub fn is_in_place(&self) -> bool {
        self.file.as_ref().map_or_else(|| !self.guard.path.exists(), |file| is_at(&self.guard.path, file))
    }

    /// Lets git see a placeholder that the owner has written to.
    pub fn notice_use(&mut self) -> Result<()> {
        if self.was_placeholder && !is_placeholder(self.guard.path.symlink_metadata()) {
            self.was_placeholder = false;
            update_exclusion(&self.guard)?;
        }
        Ok(())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let (Some(file), path) = (&self.file, &self.guard.path) else { return };
        // Were each to keep its shared lock while it tried, two that end together would both give up.
        let _ = flock(file, FlockOperation::Unlock);
        let is_last = || flock(file, FlockOperation::NonBlockingLockExclusive).is_ok();
        if is_placeholder(file.metadata()) && is_last() && is_at(path, file) {
            let _ = fs::remove_dir(path).or_else(|_| fs::remove_file(path));
        }
        let _ = self.notice_use();
    }
}

fn lock(guard: &Guard) -> io::Result<Option<File>> {
    loop {
        if let Some(placeholder) =
            guard.placeholder.as_ref().filter(|_| guard.path.symlink_metadata().is_err())
        {
            create(&guard.path, placeholder)?;
        }
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened = rustix::fs::open(&guard.path, flags, Mode::empty()).map_err(io::Error::from);
        match files::unless_missing(opened)?.map(File::from) {
            None if guard.placeholder.is_none() => return Ok(None),
            None => {}
            Some(file) => {
                flock(&file, FlockOperation::LockShared)?;
                // Its last holder may have removed it just before the lock was ours.
                if is_at(&guard.path, &file) {
                    return Ok(Some(file));
                }
            }
        }
    }
}

fn create(path: &Path, placeholder: &Placeholder) -> io::Result<()> {
    let created = match placeholder {
        Placeholder::Folder => DirBuilder::new().mode(FOLDER_MARK | 0o777).create(path),
        Placeholder::File { contents, .. } => File::create_new(path).and_then(|mut file| {
            file.write_all(contents.as_bytes())?;
            file.set_modified(file_mark())
        }),
    };
    match created {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        created => created,
    }
}

/// Makes git's own list of ignored files name the path if, and only if, a placeholder is there.
fn update_exclusion(Guard { path, placeholder }: &Guard) -> Result<()> {
    let Some(Placeholder::File { exclusion: Some(Exclusion { git_dir, pattern }), .. }) = placeholder else {
        return Ok(());
    };
    let (dir, list) = (UntrustedDir(git_dir), Path::new("info/exclude"));
    // Writing would replace the owner's link.
    if git_dir.join("info").is_symlink() || git_dir.join(list).is_symlink() {
        return Ok(());
    }
    let turn = File::open(git_dir).at(git_dir)?;
    flock(&turn, FlockOperation::LockExclusive).at(git_dir)?;
    let before = dir.read(list).unwrap_or_default();
    let entry = format!("\n# While a radian session protects {path:?}\n{pattern}\n");
    let after =
        match (memchr::memmem::find(&before, entry.as_bytes()), is_placeholder(path.symlink_metadata())) {
            (None, true) => [&before, entry.as_bytes()].concat(),
            (Some(start), false) => [&before[..start], &before[start + entry.len()..]].concat(),
            _ => return Ok(()),
        };
    dir.write(list, &after)
}

fn is_at(path: &Path, file: &File) -> bool {
    Stamp::of(path).zip(Stamp::of_open(file)).is_some_and(|(there, ours)| there.same_file(ours))
}

fn is_placeholder(metadata: io::Result<Metadata>) -> bool {
    metadata.is_ok_and(|metadata| match metadata.is_dir() {
        true => metadata.mode() & FOLDER_MARK != 0,
        false => metadata.modified().is_ok_and(|time| time == file_mark()),
    })
}

/// The modification time that marks a file as a placeholder. Any real use changes it.
fn file_mark() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(628_318_530)
}
