//! Where journals are kept, and finding one by its id.

use std::env;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use hub_core::{Home, Result, bail, err};

use super::{Reader, Record};

hub_core::string_type! {
    /// 1 to 128 characters of `[A-Za-z0-9._-]`.
    SessionId, check_id
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SessionsDir(PathBuf);

impl SessionId {
    pub fn generate() -> Self {
        let nanoseconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        Self(format!("{nanoseconds:x}-{:x}", std::process::id()).into())
    }
}

impl SessionsDir {
    /// `chosen`, else `$RADIAN_SESSION_DIR`, else the home's own.
    pub fn new(home: &Home, chosen: Option<PathBuf>) -> Self {
        let from_env = || env::var_os("RADIAN_SESSION_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let dir = chosen.or_else(from_env).unwrap_or_else(|| home.root().join("sessions"));
        Self(std::path::absolute(&dir).unwrap_or(dir))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn journal(&self, id: &SessionId) -> PathBuf {
        self.0.join(format!("{id}.jsonl"))
    }

    /// The journal of a session that exists.
    pub fn find(&self, id: &SessionId) -> Result<PathBuf> {
        Some(self.journal(id)).filter(|path| path.is_file()).ok_or_else(|| self.no_session(id))
    }

    /// The journal of a session that was created in `workspace`.
    pub fn find_in(&self, id: &SessionId, workspace: &Path) -> Result<PathBuf> {
        let path = self.find(id)?;
        let Some(Record::SessionCreated(created)) = Reader::open(&path)?.next_line()?.map(|line| line.record)
        else {
            return Err(self.no_session(id));
        };
        if canonical(&created.workspace) != canonical(workspace) {
            let home = created.workspace.display();
            bail!(
                NotFound,
                "session \"{id}\" is not in this workspace; it was created in \"{home}\" and is only opened there"
            );
        }
        Ok(path)
    }

    /// The refusal of a new session whose id is in use.
    pub(crate) fn taken(&self, id: &SessionId) -> hub_core::Error {
        err!(
            Usage,
            "session \"{id}\" already exists in {}; continue it with `--resume {id}`",
            self.0.display()
        )
    }

    fn no_session(&self, id: &SessionId) -> hub_core::Error {
        err!(NotFound, "no session \"{id}\" in {}", self.0.display())
    }
}

/// Two spellings of one folder compare equal after this. A folder that is gone stays as it was written.
pub fn canonical(workspace: &Path) -> PathBuf {
    workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned())
}

fn check_id(id: &str) -> Result<()> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if !(1..=128).contains(&id.len()) || !id.bytes().all(allowed) || id == "." || id == ".." {
        bail!(Usage, "session id \"{id}\" must be 1-128 characters of [A-Za-z0-9._-]");
    }
    Ok(())
}
