//! What a confined command may touch, beyond the system and the user's toolchains.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hub_core::{Home, digest};
use serde::{Deserialize, Serialize};

use super::guard::Guard;
use super::{LoginMirror, Variables};

/// The rule for the longest path wins, and of two for one path, the later. A path that does not
/// exist when the policy is applied is left out.
#[derive(Debug, Clone)]
pub struct Policy {
    pub(super) workspace: PathBuf,
    pub(super) private_dir: PathBuf,
    pub(super) cache_dir: PathBuf,
    pub(super) rules: Vec<Rule>,
    /// Read-only where the rules would make them writable, whether or not they exist.
    pub(super) guards: Vec<Guard>,
    pub(super) allows_nesting: bool,
    is_read_only: bool,
    pub(super) variables: Variables,
    /// Put in the private home afresh whenever the policy is applied.
    pub(super) home_items: Vec<(PathBuf, HomeItem)>,
    pub(super) login: Option<LoginMirror>,
}

#[derive(Debug, Clone)]
pub(super) enum HomeItem {
    File(Vec<u8>),
    Link(PathBuf),
}

impl Policy {
    /// For a task's private clone. `private_dir` keeps the task's temporary and home folders, and
    /// only those are writable in it. `cache_dir` keeps the repository's tool caches.
    pub fn for_clone(workspace: PathBuf, private_dir: PathBuf, cache_dir: PathBuf) -> Self {
        Self {
            workspace,
            private_dir,
            cache_dir,
            rules: Vec::new(),
            guards: Vec::new(),
            allows_nesting: false,
            is_read_only: false,
            variables: Variables::new(),
            home_items: Vec::new(),
            login: None,
        }
    }

    /// The policy of a task, for trying commands by hand in any folder.
    pub fn for_trial(home: &Home, folder: PathBuf) -> Self {
        let dir =
            home.root().join("trials").join(&digest::sha256(folder.as_os_str().as_encoded_bytes())[..12]);
        Self::for_clone(folder, dir.join("private"), dir.join("cache"))
    }

    /// For an agent that only looks, such as a reviewer. It cannot write the workspace, and its
    /// caches are its own, so it leaves nothing that a build would use.
    #[must_use]
    pub fn read_only(self) -> Self {
        let (workspace, cache_dir) = (self.workspace.clone(), self.private_dir.join("cache"));
        Self { is_read_only: true, cache_dir, ..self }.readable(workspace)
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

    /// For a command that starts a sandbox of its own inside.
    #[must_use]
    pub(crate) fn nesting(self) -> Self {
        Self { allows_nesting: true, ..self }
    }

    #[must_use]
    pub(crate) fn home_file(mut self, relative: impl Into<PathBuf>, contents: Vec<u8>) -> Self {
        self.home_items.push((relative.into(), HomeItem::File(contents)));
        self
    }

    #[must_use]
    pub(crate) fn home_link(mut self, relative: impl Into<PathBuf>, target: PathBuf) -> Self {
        self.home_items.push((relative.into(), HomeItem::Link(target)));
        self
    }

    #[must_use]
    pub(crate) fn login(self, login: LoginMirror) -> Self {
        let root = login.root.clone();
        Self { login: Some(login), ..self }.writable(root)
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Hidden, but for the temporary and home folders in it.
    pub(crate) fn private_dir(&self) -> &Path {
        &self.private_dir
    }

    /// The folders that are always there, and writable unless a rule says otherwise.
    pub(super) fn own_dirs(&self) -> [PathBuf; 4] {
        [self.workspace.clone(), self.temp_dir(), self.home_dir(), self.cache_dir.clone()]
    }

    pub(crate) fn temp_dir(&self) -> PathBuf {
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
