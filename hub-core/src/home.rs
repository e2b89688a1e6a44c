//! `$RADIAN_HOME`: where radian keeps what belongs to the user rather than to a repository.

use std::env;
use std::path::{Path, PathBuf};

use crate::lock::Lock;
use crate::{Result, err, files};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home(PathBuf);

impl Home {
    /// `$RADIAN_HOME` if it is absolute, else `~/.radian`.
    pub fn from_env() -> Result<Self> {
        let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        absolute("RADIAN_HOME")
            .or_else(|| Some(absolute("HOME")?.join(".radian")))
            .map(Self)
            .ok_or_else(|| err!(Setup, "neither RADIAN_HOME nor HOME is an absolute path; set one of them"))
    }

    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// The registry, the token and the hub's lock. No sandbox can read it.
    pub fn hub_dir(&self) -> PathBuf {
        self.0.join("hub")
    }

    /// Serializes changes to the files in the hub directory.
    pub fn lock_for_edit(&self) -> Result<Lock> {
        files::create_private_dir(&self.hub_dir())?;
        Lock::wait(&self.hub_dir().join("edit.lock"))
    }
}
