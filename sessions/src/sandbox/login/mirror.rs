//! One step of keeping a login file and its mirror equal.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use hub_core::files::{self, Durability};
use hub_core::lock::Lock;
use hub_core::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tokens;
use crate::sandbox::untrusted_dir::UntrustedDir;

/// Long enough for an agent that writes in place to finish.
const REWRITE_TIME: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct LoginMirror {
    /// The user's own file, which no sandbox sees.
    pub original: PathBuf,
    /// Writable inside.
    pub root: PathBuf,
    /// The mirror, under `root`.
    pub relative: PathBuf,
    /// The name of the folder that the agent makes beside the file for as long as it refreshes.
    pub lock: Option<PathBuf>,
    /// Hidden. Remembers the last sync, which tells whose tokens are the new ones.
    pub ledger_dir: PathBuf,
}

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct Ledger {
    agreed: Value,
    /// Whose refresh lock stands on the other side too.
    lock_of: Option<Side>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Side {
    User,
    Sandbox,
}

impl LoginMirror {
    pub fn path(&self) -> PathBuf {
        self.root.join(&self.relative)
    }

    pub(super) fn sync(&self) -> Result<()> {
        let ledger_file = self.ledger_dir.join("ledger.json");
        if !self.original.exists() && !ledger_file.exists() {
            return Ok(());
        }
        let _lock = Lock::wait(&self.ledger_dir.join("ledger.lock"))?;
        let before: Ledger = files::read_json(&ledger_file).ok().flatten().unwrap_or_default();

        // In this order, whoever waits for a refresh lock finds the new tokens once it is free.
        let held = before.lock_of.or_else(|| self.carry_lock());
        let released = held.filter(|&side| !self.is_locked(side));
        let agreed = self.carry_tokens(&before.agreed)?;
        if let Some(side) = released {
            self.unlock(side.other());
        }

        let after = Ledger { agreed, lock_of: held.filter(|_| released.is_none()) };
        if after == before { Ok(()) } else { files::write_json(&ledger_file, &after, Durability::Private) }
    }

    /// Returns what both sides then hold.
    fn carry_tokens(&self, agreed: &Value) -> Result<Value> {
        let inside = UntrustedDir(&self.root);
        let Some(real_path) = files::unless_missing(self.original.canonicalize()).at(&self.original)? else {
            inside.remove(&self.relative);
            return Ok(Value::Null);
        };
        let mirrored = parse_settled(|| inside.read(&self.relative));
        let Some(original) = parse_settled(|| fs::read(&real_path).ok()) else { return Ok(agreed.clone()) };

        let merged = tokens::merge(agreed, original.clone(), mirrored.as_ref().unwrap_or(agreed));
        let text = format!("{merged:#}\n");
        if merged != original {
            files::write(&real_path, &text, Durability::Secret)?;
        }
        if mirrored.as_ref() != Some(&merged) {
            inside.write(&self.relative, text.as_bytes())?;
        }
        Ok(merged)
    }

    /// If one side holds its refresh lock, takes the other side's for it.
    fn carry_lock(&self) -> Option<Side> {
        let holder = [Side::User, Side::Sandbox].into_iter().find(|&side| self.is_locked(side))?;
        let (dir, lock) = self.lock_path(holder.other())?;
        UntrustedDir(dir).create_dir(&lock).then_some(holder)
    }

    fn is_locked(&self, side: Side) -> bool {
        self.lock_path(side).is_some_and(|(dir, lock)| UntrustedDir(dir).contains(&lock))
    }

    fn unlock(&self, side: Side) {
        if let Some((dir, lock)) = self.lock_path(side) {
            UntrustedDir(dir).remove(&lock);
        }
    }

    fn lock_path(&self, side: Side) -> Option<(&Path, PathBuf)> {
        let lock = self.lock.clone()?;
        match side {
            Side::User => Some((self.original.parent()?, lock)),
            Side::Sandbox => Some((&self.root, self.relative.with_file_name(lock))),
        }
    }
}

impl Side {
    fn other(self) -> Self {
        match self {
            Self::User => Self::Sandbox,
            Self::Sandbox => Self::User,
        }
    }
}

/// Reads again if the file is caught half written.
fn parse_settled(read: impl Fn() -> Option<Vec<u8>>) -> Option<Value> {
    serde_json::from_slice(&read()?).ok().or_else(|| {
        thread::sleep(REWRITE_TIME);
        serde_json::from_slice(&read()?).ok()
    })
}
