//! The three files of one item: itself, its ledger entry, and a copy of what was last written.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hub_core::files::{self, Durability};
use hub_core::{Context, Error, Result, bail, digest, err};
use serde::{Deserialize, Serialize};

use super::log::{ItemWrite, Logged};
use crate::model::{Item, Kind};

/// An item as it was read.
#[derive(Debug)]
pub struct Stored<T> {
    pub(super) value: T,
    /// Goes up with each write.
    pub version: u64,
    /// Of the text that was read.
    pub(super) sha256: String,
    pub(super) behind_log: bool,
    pub condition: Condition,
    /// For a view to keep its rendering of this very version.
    pub rendered: OnceLock<Box<dyn std::any::Any + Send + Sync>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Condition {
    Intact,
    /// The file is not what the ledger says was written. Nothing acts on it until it is adopted.
    ChangedOutside,
    /// The file does not parse, so the value is the last one written.
    Broken(Error),
}

impl<T: Item> Stored<T> {
    pub fn is_intact(&self) -> bool {
        self.condition == Condition::Intact
    }

    /// The item, if it can be acted on.
    pub fn trusted(&self) -> Result<&T> {
        let id = self.value.id();
        match &self.condition {
            Condition::Intact => Ok(&self.value),
            Condition::ChangedOutside => {
                bail!(Refused, "`{id}` changed outside arc; run `radian arc adopt {id}` to accept the change")
            }
            Condition::Broken(error) => bail!(Refused, "{error}"),
        }
    }
}

impl<T> std::ops::Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

#[derive(Serialize, Deserialize)]
struct LedgerEntry {
    state_version: u64,
    sha256: String,
}

pub struct ItemFiles {
    id: String,
    pub item: PathBuf,
    ledger: PathBuf,
    pub last: PathBuf,
}

impl ItemFiles {
    pub const MAX_BYTES: u64 = 16 << 20;

    pub fn of(store_dir: &Path, kind: Kind, id: &str) -> Self {
        let ledger_dir = Self::ledger_dir(store_dir, kind);
        Self {
            id: id.to_owned(),
            item: Self::dir(store_dir, kind).join(format!("{id}.md")),
            ledger: ledger_dir.join(format!("{id}.json")),
            last: ledger_dir.join(format!("{id}.last.md")),
        }
    }

    pub fn dir(store_dir: &Path, kind: Kind) -> PathBuf {
        store_dir.join(format!("{kind}s"))
    }

    pub fn ledger_dir(store_dir: &Path, kind: Kind) -> PathBuf {
        store_dir.join(format!("ledger/{kind}s"))
    }

    /// The item as committed, or `None` if its file was deleted.
    pub fn load<T: Item>(&self, logged: Option<&Logged>) -> Result<Option<Stored<T>>> {
        // The entry is written last, so it is read first: the file is then never the older of the two.
        let (mut recorded, mut bytes) = (self.ledger_entry(), files::read(&self.item)?);
        let mut behind_log = false;
        if let Some(logged) = logged.filter(|logged| !outruns(recorded.as_ref(), logged)) {
            behind_log = trails(recorded.as_ref(), logged);
            if is_leftover(bytes.as_deref(), behind_log, logged) {
                (bytes, behind_log) = (Some(logged.latest.text.clone().into_bytes()), true);
            }
            recorded = Some(LedgerEntry::from(&logged.latest));
        }
        let Some(bytes) = bytes else { return Ok(None) };
        let sha256 = digest::sha256(&bytes);
        let (value, condition) = match self.parse(bytes) {
            Ok(value) if recorded.as_ref().is_some_and(|entry| entry.sha256 == sha256) => {
                (value, Condition::Intact)
            }
            Ok(value) => (value, Condition::ChangedOutside),
            Err(error) => (self.last_written().ok_or_else(|| error.clone())?, Condition::Broken(error)),
        };
        let version = recorded.map_or(0, |entry| entry.state_version);
        Ok(Some(Stored { value, version, sha256, behind_log, condition, rendered: OnceLock::new() }))
    }

    pub fn last_written<T: Item>(&self) -> Option<T> {
        self.parse(files::read(&self.last).ok()??).ok()
    }

    pub fn write(&self, write: &ItemWrite) -> Result<()> {
        files::write(&self.item, &write.text, Durability::Unsynced)?;
        self.write_ledger(write)
    }

    /// Rewrites whichever files are behind the log. A hand edit stays.
    pub fn repair(&self, logged: &Logged) -> Result<()> {
        let recorded = self.ledger_entry();
        if outruns(recorded.as_ref(), logged) {
            return Ok(());
        }
        let trailing = trails(recorded.as_ref(), logged);
        if is_leftover(files::read(&self.item)?.as_deref(), trailing, logged) {
            self.write(&logged.latest)
        } else if trailing || files::read(&self.last)?.as_deref() != Some(logged.latest.text.as_bytes()) {
            self.write_ledger(&logged.latest)
        } else {
            Ok(())
        }
    }

    pub fn sync_all(items: &[Self]) -> Result<()> {
        let files: Vec<&Path> =
            items.iter().flat_map(|item| [&*item.item, &item.last, &item.ledger]).collect();
        let dirs: BTreeSet<&Path> = files.iter().flat_map(|file| file.ancestors().skip(1).take(2)).collect();
        let sync =
            |path: &Path| files::unless_missing(File::open(path).and_then(|file| file.sync_all())).at(path);
        files.into_iter().chain(dirs).try_for_each(|path| sync(path).map(drop))
    }

    // The entry goes last: once it is current, so are the other two.
    fn write_ledger(&self, write: &ItemWrite) -> Result<()> {
        files::write(&self.last, &write.text, Durability::Unsynced)?;
        files::write_json(&self.ledger, &LedgerEntry::from(write), Durability::Unsynced)
    }

    fn ledger_entry(&self) -> Option<LedgerEntry> {
        files::read_json(&self.ledger).ok().flatten()
    }

    fn parse<T: Item>(&self, bytes: Vec<u8>) -> Result<T> {
        let (path, text) = (self.item.display(), files::decode(&self.item, bytes)?);
        let value =
            T::parse(&text).map_err(|error| err!(Failed, "{path}:{}: {}", error.line, error.message))?;
        if value.id().to_string() != self.id {
            let line = 1 + text.lines().position(|line| line.starts_with("id")).unwrap_or(0);
            bail!(Failed, "{path}:{line}: the id `{}` is not the file's name; make them agree", value.id());
        }
        Ok(value)
    }
}

impl From<&ItemWrite> for LedgerEntry {
    fn from(write: &ItemWrite) -> Self {
        Self { state_version: write.state_version, sha256: write.sha256.clone() }
    }
}

fn trails(entry: Option<&LedgerEntry>, logged: &Logged) -> bool {
    entry.is_none_or(|entry| entry.state_version < logged.latest.state_version)
}

/// True when the ledger was written after the log was read, or by a program that keeps no log.
fn outruns(entry: Option<&LedgerEntry>, logged: &Logged) -> bool {
    entry.is_some_and(|entry| entry.state_version > logged.latest.state_version)
}

/// Whether the file is what an interrupted write or a power cut leaves, and not a person's edit.
fn is_leftover(bytes: Option<&[u8]>, ledger_trails: bool, logged: &Logged) -> bool {
    match bytes {
        None => ledger_trails,
        Some(bytes) if bytes.iter().all(|&byte| byte == 0) => true,
        Some(bytes) => ledger_trails && logged.earlier_sha256.contains(&digest::sha256(bytes)),
    }
}
