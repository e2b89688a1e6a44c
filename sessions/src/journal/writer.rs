//! The one writer of a journal. Its lock on the file is what marks the session as live.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hub_core::lock::Lock;
use hub_core::time::PreciseTime;
use hub_core::{Context, Result, bail, err};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use serde::Serialize;

use super::record::{MessageAppended, SessionCreated, TranscriptReplacementAborted};
use super::{Message, Position, Reader, Record, SCHEMA_VERSION, SessionId, SessionsDir};

/// Readers probe the lock for an instant, so a writer tries for a little while.
const LOCK_PATIENCE: Duration = Duration::from_millis(200);
const FLUSH_AT: usize = 64 << 10;
/// Room that is kept free, so that a journal that is full can still say so.
const RESERVE_BYTES: u64 = 4 << 10;

pub struct Writer {
    id: SessionId,
    path: PathBuf,
    file: File,
    unwritten: Vec<u8>,
    /// After the last line that was appended, and after the last that reached the file.
    appended: Position,
    written: Position,
    reserve: u64,
    _lock: Lock,
}

#[derive(Serialize)]
struct Envelope<'a> {
    schema_version: u32,
    session_id: &'a SessionId,
    seq: u64,
    ts: PreciseTime,
    event: &'static str,
    critical: bool,
    data: &'a Record,
}

impl Writer {
    pub fn create(dir: &SessionsDir, id: SessionId, created: SessionCreated) -> Result<Self> {
        let path = dir.journal(&id);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(dir.path()).at(dir.path())?;
        let file = match OpenOptions::new().append(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Err(dir.taken(&id)),
            opened => opened.at(&path)?,
        };
        let mut writer = Self::new(lock(&path, &id)?, id, path, file, Position::default());
        writer.append(&created.into()).inspect_err(|_| drop(std::fs::remove_file(&writer.path)))?;
        File::open(dir.path()).and_then(|dir| dir.sync_all()).at(dir.path())?;
        Ok(writer)
    }

    /// Opens a journal to go on with it, passing `replay` each record that it holds.
    pub fn resume(path: &Path, id: SessionId, mut replay: impl FnMut(Record)) -> Result<Self> {
        let (lock, mut reader) = (lock(path, &id)?, Reader::open(path)?);
        let mut revision = 0;
        while let Some(line) = reader.next_line()? {
            if let Record::TranscriptReplaced(replaced) = &line.record {
                revision = replaced.revision;
            }
            replay(line.record);
        }
        if reader.is_from_newer_schema() {
            bail!(Refused, "cannot resume session \"{id}\": a newer radian wrote it; upgrade this one");
        }
        let file = OpenOptions::new().append(true).open(path).at(path)?;
        file.set_len(reader.position().offset).at(path)?;
        let aborted =
            reader.abandon_replacement().then(|| Record::from(TranscriptReplacementAborted { revision }));
        let mut writer = Self::new(lock, id, path.to_owned(), file, reader.position().clone());
        if let Some(aborted) = aborted {
            writer.append(&aborted)?;
            replay(aborted);
        }
        Ok(writer)
    }

    pub fn id(&self) -> &SessionId {
        &self.id
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Records that must survive a power cut are synced at once. Others wait for [`Self::flush`].
    pub fn append(&mut self, record: &Record) -> Result<()> {
        let line = Envelope {
            schema_version: SCHEMA_VERSION,
            session_id: &self.id,
            seq: self.appended.seq,
            ts: PreciseTime::now(),
            event: record.name(),
            critical: record.is_critical(),
            data: record,
        };
        let start = self.unwritten.len();
        let encoded = serde_json::to_writer(&mut self.unwritten, &line).at(&self.path);
        if encoded.is_err() || (self.unwritten.len() - start) as u64 >= super::reader::MAX_LINE_BYTES {
            self.unwritten.truncate(start);
            return encoded.and(Err(err!(
                Invalid,
                "a `{}` record is too large for the journal",
                record.name()
            )));
        }
        self.unwritten.push(b'\n');
        self.appended.offset += (self.unwritten.len() - start) as u64;
        self.appended.seq += 1;
        self.appended.messages += u64::from(matches!(record, Record::MessageAppended(_)));
        if record.needs_sync() {
            return self.sync();
        }
        if self.unwritten.len() >= FLUSH_AT { self.flush().map(drop) } else { Ok(()) }
    }

    /// Appends a message, and returns its index.
    pub fn append_message(&mut self, message: Message) -> Result<u64> {
        let index = self.appended.messages;
        self.append(&MessageAppended { index, message }.into()).map(|()| index)
    }

    /// Makes what was appended visible to readers, and says whether there was any.
    /// After an error the journal is as the last flush left it, and can still be appended to.
    pub fn flush(&mut self) -> Result<bool> {
        if self.unwritten.is_empty() {
            return Ok(false);
        }
        let written = self.make_room().and_then(|()| {
            self.file.write_all(&self.unwritten).inspect_err(|_| drop(self.file.set_len(self.written.offset)))
        });
        self.unwritten.clear();
        self.unwritten.shrink_to(2 * FLUSH_AT);
        if written.is_ok() {
            self.written = self.appended.clone();
        } else {
            self.appended = self.written.clone();
        }
        written.map(|()| true).context(format_args!("cannot write {}", self.path.display()))
    }

    pub fn sync(&mut self) -> Result<()> {
        self.flush()?;
        self.file.sync_data().at(&self.path)
    }

    /// The length of the file, which readers can rely on.
    pub fn flushed_length(&self) -> u64 {
        self.written.offset
    }

    pub fn next_message_index(&self) -> u64 {
        self.appended.messages
    }

    /// After a failed write, for the last few records.
    pub fn release_reserve(&mut self) {
        self.reserve = 0;
    }

    fn make_room(&self) -> io::Result<()> {
        let end = self.appended.offset + self.reserve;
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| end > limit) {
            return Err(Errno::FBIG.into());
        }
        #[cfg(target_os = "linux")]
        {
            let (start, flags) = (self.written.offset, rustix::fs::FallocateFlags::KEEP_SIZE);
            // Not every file system can set room aside, and the write may work all the same.
            if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) =
                rustix::fs::fallocate(&self.file, flags, start, end - start)
            {
                return Err(full.into());
            }
        }
        Ok(())
    }

    fn new(lock: Lock, id: SessionId, path: PathBuf, file: File, end: Position) -> Self {
        Self {
            id,
            path,
            file,
            unwritten: Vec::new(),
            appended: end.clone(),
            written: end,
            reserve: RESERVE_BYTES,
            _lock: lock,
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.sync();
    }
}

fn lock(path: &Path, id: &SessionId) -> Result<Lock> {
    let lock = Lock::take(path, LOCK_PATIENCE)?;
    lock.ok_or_else(|| {
        err!(
            Busy,
            "cannot resume session \"{id}\": another process has it open; follow it with `radian attach {id}`"
        )
    })
}
