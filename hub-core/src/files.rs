//! Reading and replacing files so that no reader ever sees half of one.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, Stat};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, Result, bail, text};

/// How a file is replaced. Each way goes through a temporary file and a rename.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// On disk before the call returns.
    Synced,
    /// Survives a crash of the process but perhaps not a power cut: for what can be rebuilt.
    Unsynced,
    /// Synced, and readable by the user alone.
    Secret,
    /// Synced, and readable by the user alone, in a directory that is too.
    Private,
}

/// Replaces `path` atomically, creating its directory if need be.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>, durability: Durability) -> Result<()> {
    let dir = path.parent().unwrap_or(Path::new("."));
    let mode = match durability {
        Durability::Private => create_private_dir(dir).map(|()| 0o600)?,
        Durability::Secret => 0o600,
        Durability::Synced | Durability::Unsynced => 0o666,
    };
    let create = || tempfile::Builder::new().permissions(fs::Permissions::from_mode(mode)).tempfile_in(dir);
    let replace = || -> io::Result<()> {
        let mut temporary = create().or_else(|_| fs::create_dir_all(dir).and_then(|()| create()))?;
        temporary.as_file_mut().write_all(bytes.as_ref())?;
        if durability == Durability::Unsynced {
            return Ok(temporary.persist(path).map(drop)?);
        }
        temporary.as_file().sync_all()?;
        temporary.persist(path)?;
        File::open(dir)?.sync_all()
    };
    replace().context(format_args!("cannot write {}", path.display()))
}

/// Makes a write past the file size limit an error that can be reported, and not the end of the
/// process. A handler, unlike ignoring the signal, is not passed on to children.
pub fn survive_size_limit() -> Result<()> {
    let registered = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
    registered.map(drop).context("cannot handle signals")
}

/// Writes `value` as pretty JSON with a final newline.
pub fn write_json(path: &Path, value: &impl Serialize, durability: Durability) -> Result<()> {
    let mut bytes = serde_json::to_vec_pretty(value).at(path)?;
    bytes.push(b'\n');
    write(path, bytes, durability)
}

/// The file's bytes, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    unless_missing(fs::read(path)).context(format_args!("cannot read {}", path.display()))
}

/// The file's text, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    read(path)?.map(|bytes| decode(path, bytes)).transpose()
}

/// Turns the bytes of the file at `path` into text, or names the line that is not UTF-8.
pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).or_else(|error| {
        let line = text::line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        bail!(Failed, "{}:{line}: this is not UTF-8 text; save the file as UTF-8", path.display())
    })
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read(path)?.map(|bytes| serde_json::from_slice(&bytes).at(path)).transpose()
}

/// The last `max_bytes` of a log, as text.
pub fn tail(file: &mut File, max_bytes: u64) -> io::Result<String> {
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(max_bytes)))?;
    let mut bytes = Vec::new();
    file.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A file with no name that holds `contents`, positioned at its start: for a child's input or output.
pub fn scratch(contents: &str) -> Result<File> {
    let create =
        || tempfile::tempfile().and_then(|file| file.write_all_at(contents.as_bytes(), 0).map(|()| file));
    create().context("cannot create a temporary file")
}

/// Opens a log for appending, creating it and its directory if need be.
pub fn append(path: &Path) -> Result<File> {
    open(path, OpenOptions::new().read(true).append(true).create(true))
}

/// Opens a file, creating its directory if need be.
pub(crate) fn open(path: &Path, options: &OpenOptions) -> Result<File> {
    let after_creating_dir =
        |_| path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| options.open(path));
    options.open(path).or_else(after_creating_dir).context(format_args!("cannot open {}", path.display()))
}

/// Creates `dir`, or narrows it, so that only the user can enter.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).at(dir)?;
    fs::set_permissions(dir, fs::Permissions::from_mode(0o700)).at(dir)
}

/// The names in `dir`, in no order. A missing directory is empty.
pub fn list(dir: &Path) -> Result<Vec<String>> {
    let entries = unless_missing(fs::read_dir(dir)).at(dir)?.into_iter().flatten();
    entries.map(|entry| Ok(entry.at(dir)?.file_name().to_string_lossy().into_owned())).collect()
}

/// Removes a file if it is there.
pub fn remove(path: &Path) -> Result<()> {
    unless_missing(fs::remove_file(path)).map(drop).at(path)
}

/// Removes a directory and all in it, if it is there. Links are not followed.
pub fn remove_dir(dir: &Path) -> Result<()> {
    unless_missing(fs::remove_dir_all(dir)).map(drop).at(dir)
}

pub fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// What `stat` says of a file: enough to tell, without reading it, that it has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Stamp {
    inode: u64,
    size: u64,
    changed: SystemTime,
}

impl Stamp {
    /// Longer than a tick of the file clock.
    const TICK: Duration = Duration::from_millis(20);

    pub fn of(path: &Path) -> Option<Self> {
        rustix::fs::stat(path).ok().map(Self::from)
    }

    pub fn of_open(file: impl AsFd) -> Option<Self> {
        rustix::fs::fstat(file).ok().map(Self::from)
    }

    pub fn of_entry(dir: impl AsFd, name: &str) -> Option<Self> {
        rustix::fs::statat(dir, name, AtFlags::empty()).ok().map(Self::from)
    }

    /// This stamp, if any later write is sure to change it. Two writes within one tick of the
    /// file clock can leave the same stamp, so a fresher one must not key a cache.
    pub fn settled(self) -> Option<Self> {
        (self.age() >= Self::TICK).then_some(self)
    }

    pub fn age(self) -> Duration {
        self.changed.elapsed().unwrap_or_else(|in_the_future| in_the_future.duration())
    }

    pub fn size(self) -> u64 {
        self.size
    }

    pub fn same_file(self, other: Self) -> bool {
        self.inode == other.inode
    }
}

impl From<Stat> for Stamp {
    fn from(stat: Stat) -> Self {
        let changed = UNIX_EPOCH + Duration::new(stat.st_ctime.max(0) as u64, stat.st_ctime_nsec as u32);
        Self { inode: stat.st_ino, size: stat.st_size as u64, changed }
    }
}

/// Says, for the price of a `stat`, when a file has to be read again.
pub struct ChangeCheck {
    path: PathBuf,
    /// Kept open so that no later file can be given the same inode.
    seen: Option<(File, Stamp)>,
}

impl ChangeCheck {
    pub fn of(path: PathBuf) -> Self {
        Self { path, seen: None }
    }

    /// Whether the file may differ from what it was at the last call. Always true of a missing one.
    pub fn changed(&mut self) -> bool {
        if self.seen.as_ref().is_some_and(|(_, seen)| Some(*seen) == Stamp::of(&self.path)) {
            return false;
        }
        let opened = File::open(&self.path).ok();
        self.seen = opened.and_then(|file| Stamp::of_open(&file)?.settled().map(|stamp| (file, stamp)));
        true
    }

    /// After a read that failed, so that it is tried again.
    pub fn forget(&mut self) {
        self.seen = None;
    }
}
