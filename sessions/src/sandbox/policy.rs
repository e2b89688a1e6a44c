//! What a confined command may touch, beyond the system and the user's toolchains.

use std::ffi::OsString;
use std::path::PathBuf;

use hub_core::{Home, digest};
use serde::{Deserialize, Serialize};

use super::Variables;

/// The rule for the longest path wins, and of two for one path, the later. A path that does not
/// exist when the policy is applied is left out.
#[derive(Debug, Clone)]
pub struct Policy {
    pub(super) workspace: PathBuf,
    pub(super) private_dir: PathBuf,
    pub(super) cache_dir: PathBuf,
    pub(super) rules: Vec<Rule>,
    pub(super) variables: Variables,
}

impl Policy {
    /// For a task's private clone. `private_dir` keeps the task's temporary and home folders, and
    /// only those are writable in it. `cache_dir` keeps the repository's tool caches.
    pub fn for_clone(workspace: PathBuf, private_dir: PathBuf, cache_dir: PathBuf) -> Self {
        Self { workspace, private_dir, cache_dir, rules: Vec::new(), variables: Variables::new() }
    }

    /// The policy of a task, for trying commands by hand in any folder.
    pub fn for_trial(home: &Home, folder: PathBuf) -> Self {
        let dir =
            home.root().join("trials").join(&digest::sha256(folder.as_os_str().as_encoded_bytes())[..12]);
        Self::for_clone(folder, dir.join("private"), dir.join("cache"))
    }

    #[must_use]
    pub fn readable(self, path: impl Into<PathBuf>) -> Self {
        self.with(Access::Read.to(path))
    }

    #[must_use]
    pub fn writable(self, path: impl Into<PathBuf>) -> Self {
        self.with(Access::Write.to(path))
    }

    #[must_use]
    pub fn hidden(self, path: impl Into<PathBuf>) -> Self {
        self.with(Access::Hidden.to(path))
    }

    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// The folders that are always there, and always writable.
    pub(super) fn own_dirs(&self) -> [PathBuf; 4] {
        [self.workspace.clone(), self.temp_dir(), self.home_dir(), self.cache_dir.clone()]
    }

    pub(super) fn temp_dir(&self) -> PathBuf {
        self.private_dir.join("tmp")
    }

    /// `$HOME` inside.
    pub(crate) fn home_dir(&self) -> PathBuf {
        self.private_dir.join("home")
    }

    fn with(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }
}

/// The access to a path and all beneath it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Rule {
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Access {
    Hidden,
    Read,
    Write,
}

impl Access {
    pub fn to(self, path: impl Into<PathBuf>) -> Rule {
        Rule { path: path.into(), access: self }
    }
}
