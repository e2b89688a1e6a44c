//! What a reviewer needs to know of a task's commits.

use std::ops::RangeInclusive;

use hub_core::git::CommitId;
use hub_core::{Result, files};
use sessions::changes::{Change, hunk_lines};

use super::{Repository, fields};

impl Repository {
    /// What `head` changes since `earlier`, without what came in with the target, which it leaves at `base`.
    pub fn increment(&self, earlier: &CommitId, base: &CommitId, head: &CommitId) -> Result<Change<'_>> {
        if self.contains(earlier, base)? {
            return Ok(self.change(earlier, head));
        }
        // The tree holds the markers of any conflict, so the change shows how that was resolved.
        let merge = ["merge-tree", "--write-tree", "--no-messages", "-z", earlier.as_str(), base.as_str()];
        let printed = self.git(merge).output()?.text()?;
        Ok(self.change(fields(&printed).next().unwrap_or(base.as_str()), head))
    }

    /// The lines of `path` in `head` that differ from `base`. Where some were only removed, the line before.
    pub fn changed_lines(
        &self,
        base: &CommitId,
        head: &CommitId,
        path: &str,
    ) -> Result<Vec<RangeInclusive<u32>>> {
        Ok(self.change(base, head).bare_hunks(path)?.lines().filter_map(hunk_lines).collect())
    }

    /// The text of a file in a commit, following links that stay inside it.
    pub fn file_in(&self, commit: &CommitId, path: &str) -> Result<Option<String>> {
        let asked = files::scratch(&format!("{commit}:{path}\n"))?;
        let answer =
            self.git(["cat-file", "--batch=%(objecttype)", "--follow-symlinks"]).stdin(asked).text()?;
        let (kind, contents) = answer.split_once('\n').unwrap_or((&answer, ""));
        Ok((kind == "blob").then(|| contents.to_owned()))
    }

    /// Whether a commit has a file or a folder at `path`.
    pub fn has_path(&self, commit: &CommitId, path: &str) -> Result<bool> {
        Ok(self.git(["cat-file", "-e", &format!("{commit}:{path}")]).output()?.ending.success())
    }
}
