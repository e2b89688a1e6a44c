//! What an agent changed, file by file.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use hub_core::git::Git;
use hub_core::process::{self, Launcher, Limits};
use hub_core::{Context, Result, bail, digest};
use serde::Serialize;
use utoipa::ToSchema;

use crate::sandbox::Sandbox;

const MAX_DIFF_BYTES: u64 = 256 << 10;
const MAX_LONG_DIFF_BYTES: u64 = 4 << 20;
/// Git in a sandbox obeys whatever was planted there, so it is not waited for without end.
const TIMEOUT: Duration = Duration::from_secs(60);
const AS_PATCH: [&str; 2] = ["--src-prefix=a/", "--dst-prefix=b/"];
const AS_COUNTS: [&str; 2] = ["--numstat", "-z"];
/// Among more candidates than this, only files that are unchanged are found to be renamed.
const RENAMES: [&str; 2] = ["--find-renames", "-l1000"];

/// Two states to compare, and where git can compare them.
pub struct Change<'a> {
    launcher: &'a dyn Launcher,
    revisions: Vec<String>,
    /// A copy of the index, which knows of untracked files too.
    index: Option<PathBuf>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FileChange {
    pub path: String,
    /// Both are 0 for a binary file.
    pub added: u64,
    pub removed: u64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ChangedFile {
    #[serde(flatten)]
    change: FileChange,
    #[serde(skip_serializing_if = "Option::is_none")]
    renamed_from: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FileDiff {
    pub path: String,
    /// Whether `text` was cut: at 256 KiB, or for a task under `/api` at 4 MiB.
    pub truncated: bool,
    pub text: String,
}

impl FileChange {
    /// From one field of `--numstat -z`.
    pub fn from_numstat(field: &str) -> Option<Self> {
        let mut columns = field.splitn(3, '\t');
        let mut count = || columns.next().map(|count| count.parse().unwrap_or(0));
        Some(Self { added: count()?, removed: count()?, path: columns.next()?.to_owned() })
    }
}

impl<'a> Change<'a> {
    pub fn between(launcher: &'a dyn Launcher, from: impl ToString, to: impl ToString) -> Self {
        Self { launcher, revisions: vec![from.to_string(), to.to_string()], index: None }
    }

    /// The sandbox's working tree against `base`, untracked files included. Whoever works there is not disturbed.
    pub fn in_working_tree(sandbox: &'a Sandbox, base: impl ToString) -> Result<Self> {
        let index = sandbox.temp_dir().join(format!("index-{}", digest::random_hex::<8>()));
        let change =
            Self { launcher: sandbox, revisions: vec![base.to_string()], index: Some(index.clone()) };
        let original = change.git(["rev-parse", "--git-path", "index"]).text()?;
        // From inside, as the original may be a link to anywhere. A new repository has none to copy.
        let mut copy = sandbox.command("cp".as_ref());
        copy.args(["-p", "--", &original])
            .arg(&index)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        process::run(&mut copy, &Limits { timeout: Some(TIMEOUT), ..Limits::default() })
            .context("cannot enter the sandbox")?;
        change.git(["add", "--intent-to-add", "."]).env("GIT_INDEX_FILE", &index).run()?;
        Ok(change)
    }

    /// What is not committed yet in the sandbox's working tree.
    pub fn uncommitted(sandbox: &'a Sandbox) -> Result<Self> {
        let head = Git::new(sandbox, ["rev-parse", "--quiet", "--verify", "HEAD"])
            .timeout(Some(TIMEOUT))
            .answer()?;
        let empty_tree =
            || Git::new(sandbox, ["hash-object", "-t", "tree", "--stdin"]).timeout(Some(TIMEOUT)).text();
        Self::in_working_tree(sandbox, head.map_or_else(empty_tree, Ok)?)
    }

    pub fn files(&self) -> Result<Vec<FileChange>> {
        Ok(self.diff(AS_COUNTS).text()?.split('\0').filter_map(FileChange::from_numstat).collect())
    }

    pub fn files_with_renames(&self) -> Result<Vec<ChangedFile>> {
        let counts = self.diff(AS_COUNTS.into_iter().chain(RENAMES)).text()?;
        let mut fields = counts.split('\0');
        let next_file = || {
            let change = FileChange::from_numstat(fields.next()?)?;
            if !change.path.is_empty() {
                return Some(ChangedFile { change, renamed_from: None });
            }
            let (renamed_from, path) = (Some(fields.next()?.into()), fields.next()?.into());
            Some(ChangedFile { change: FileChange { path, ..change }, renamed_from })
        };
        Ok(std::iter::from_fn(next_file).collect())
    }

    pub fn file(&self, path: &str) -> Result<FileDiff> {
        self.file_up_to(MAX_DIFF_BYTES, path, None)
    }

    /// One of [`Self::files_with_renames`], for a reader that can take more than [`Self::file`] gives.
    pub fn long_file(&self, path: &str, renamed_from: Option<&str>) -> Result<FileDiff> {
        self.file_up_to(MAX_LONG_DIFF_BYTES, path, renamed_from)
    }

    /// Git is asked about these paths alone, so the size of the whole change does not matter.
    fn file_up_to(&self, max_bytes: u64, path: &str, renamed_from: Option<&str>) -> Result<FileDiff> {
        let is_inside = !path.contains('\0') && path.split('/').all(|part| !matches!(part, "" | "." | ".."));
        let counts = if is_inside { self.diff(AS_COUNTS).args([path]).text()? } else { String::new() };
        if !counts.split('\0').filter_map(FileChange::from_numstat).any(|file| file.path == path) {
            bail!(NotFound, "`{path}` is not among the changed files");
        }
        let diff =
            self.diff(AS_PATCH.into_iter().chain(RENAMES.into_iter().filter(|_| renamed_from.is_some())));
        let (mut text, mut truncated) = diff.args([path]).args(renamed_from).run()?.head(max_bytes)?;
        if text.is_empty() {
            bail!(NotFound, "git has no diff for `{path}`");
        }
        // Where a folder took the file's place, or the other way round, git goes on to the files in it.
        if let Some(end) = start_of_second_file(&text) {
            text.truncate(end);
            truncated = false;
        }
        Ok(FileDiff { path: path.to_owned(), truncated, text })
    }

    pub fn patch(&self) -> Result<String> {
        self.diff(AS_PATCH).text()
    }

    /// The start of [`Self::patch`], and whether there is more.
    pub fn patch_head(&self, max_bytes: u64) -> Result<(String, bool)> {
        self.diff(AS_PATCH).run()?.head(max_bytes)
    }

    /// The diff of one file, with no unchanged lines in it.
    pub fn bare_hunks(&self, path: &str) -> Result<String> {
        self.diff(["--unified=0", "--inter-hunk-context=0"]).args([path]).text()
    }

    fn diff(&self, options: impl IntoIterator<Item = &'static str>) -> Git {
        let plain = [
            "diff",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--no-renames",
            "--ignore-submodules=dirty",
        ];
        let git = self.git(plain).args(options).args(&self.revisions).args(["--"]);
        self.index.iter().fold(git, |git, index| git.env("GIT_INDEX_FILE", index))
    }

    fn git<const N: usize>(&self, args: [&str; N]) -> Git {
        Git::new(self.launcher, args).timeout(Some(TIMEOUT))
    }
}

/// A file whose type changed has two parts, under the same header.
fn start_of_second_file(patch: &str) -> Option<usize> {
    let mut starts = patch.match_indices("\ndiff --git ").map(|(newline, _)| newline + 1);
    starts.find(|&start| patch[start..].lines().next() != patch.lines().next())
}

/// The lines of the new file that a hunk covers, if `header` starts one. A hunk that only removes
/// stands at the line before.
pub fn hunk_lines(header: &str) -> Option<RangeInclusive<u32>> {
    let new = header.strip_prefix("@@ -")?.split(' ').nth(1)?.strip_prefix('+')?;
    let (first, count) = new.split_once(',').unwrap_or((new, "1"));
    let (first, count): (u32, u32) = (first.parse().ok()?, count.parse().ok()?);
    Some(first..=first.saturating_add(count.saturating_sub(1)))
}

impl Drop for Change<'_> {
    fn drop(&mut self) {
        // Unlinking follows no link, so it is safe from outside.
        let _ = self.index.as_ref().map(std::fs::remove_file);
    }
}
