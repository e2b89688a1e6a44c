//! Paths in a writable folder that confined code can neither change nor create.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Guard {
    pub path: PathBuf,
    /// What stands in while nothing is there, for a back end that protects a path by mounting on it.
    pub placeholder: Option<Placeholder>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Placeholder {
    /// Git does not report an empty folder.
    Folder,
    /// With contents that mean the same as no file.
    File { contents: String, exclusion: Option<Exclusion> },
}

/// How a placeholder among the working files is kept out of `git status`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Exclusion {
    pub git_dir: PathBuf,
    pub pattern: String,
}

impl Guard {
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), placeholder: Some(Placeholder::Folder) }
    }

    pub fn file(path: impl Into<PathBuf>, contents: &str) -> Self {
        Self {
            path: path.into(),
            placeholder: Some(Placeholder::File { contents: contents.into(), exclusion: None }),
        }
    }

    /// For a path that no longer matters once the owner has removed it.
    pub fn while_there(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), placeholder: None }
    }
}
