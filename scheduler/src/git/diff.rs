//! What a task changed, file by file.

use std::ffi::OsString;

use hub_core::git::{CommitId, Git};
use hub_core::process::Launcher;
use hub_core::{Result, err};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Repository, fields};
use crate::records::DiffStat;

const MAX_DIFF_BYTES: u64 = 256 << 10;
const AS_PATCH: [&str; 2] = ["--src-prefix=a/", "--dst-prefix=b/"];

/// Two states to compare, and where git can compare them.
pub struct Change<'a> {
    pub(super) launcher: &'a dyn Launcher,
    pub(super) revisions: Vec<String>,
    pub(super) index: Option<OsString>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FileChange {
    pub path: String,
    /// Both are 0 for a binary file.
    pub added: u64,
    pub removed: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FileDiff {
    pub path: String,
    /// Whether `text` was cut at 256 KiB.
    pub truncated: bool,
    pub text: String,
}

impl<'a> Change<'a> {
    pub fn between(repository: &'a Repository, from: &CommitId, to: &CommitId) -> Self {
        Self { launcher: &repository.root, revisions: vec![from.to_string(), to.to_string()], index: None }
    }

    /// A commit against its first parent.
    pub fn of_commit(repository: &'a Repository, commit: &CommitId) -> Self {
        Self {
            launcher: &repository.root,
            revisions: vec![format!("{commit}^"), commit.to_string()],
            index: None,
        }
    }

    pub fn files(&self) -> Result<Vec<FileChange>> {
        let parse = |line: &str| {
            let mut columns = line.splitn(3, '\t');
            let mut count = || columns.next().map(|count| count.parse().unwrap_or(0));
            Some(FileChange { added: count()?, removed: count()?, path: columns.next()?.to_owned() })
        };
        Ok(fields(&self.diff(["--numstat", "-z"]).text()?).filter_map(parse).collect())
    }

    pub fn file(&self, path: &str) -> Result<FileDiff> {
        if !self.files()?.iter().any(|file| file.path == path) {
            return Err(err!(NotFound, "the task does not change `{path}`"));
        }
        let (text, truncated) = self.diff(AS_PATCH).args([path]).run()?.head(MAX_DIFF_BYTES)?;
        if text.is_empty() {
            return Err(err!(NotFound, "git has no diff for `{path}`"));
        }
        Ok(FileDiff { path: path.to_owned(), truncated, text })
    }

    pub fn patch(&self) -> Result<String> {
        self.diff(AS_PATCH).text()
    }

    pub fn protected_paths(&self) -> Result<Vec<String>> {
        Ok(FileChange::protected(&self.files()?))
    }

    fn diff(&self, options: [&str; 2]) -> Git {
        let plain = [
            "diff",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--no-renames",
            "--ignore-submodules=dirty",
        ];
        let git = Git::new(self.launcher, plain).args(options).args(&self.revisions).args(["--"]);
        let git = git.timeout(Some(super::clone::READ_TIMEOUT));
        self.index.iter().fold(git, |git, index| git.env("GIT_INDEX_FILE", index))
    }
}

impl FileChange {
    /// The paths under `.radian`, through which a task could rewrite its own state or hooks.
    pub fn protected(files: &[Self]) -> Vec<String> {
        let is_protected =
            |path: &&String| path.split('/').next().is_some_and(|top| top.eq_ignore_ascii_case(".radian"));
        files.iter().map(|file| &file.path).filter(is_protected).cloned().collect()
    }

    pub fn total(files: &[Self]) -> DiffStat {
        DiffStat {
            files: files.len() as u64,
            added: files.iter().map(|file| file.added).sum(),
            removed: files.iter().map(|file| file.removed).sum(),
        }
    }
}
