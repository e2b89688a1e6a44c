//! Merging the target into a task's clone, so that a kill at any point does no harm.
//!
//! A merge that is cut short leaves some files new, some old and some missing, and the next attempt
//! would commit that as its own work. So the merge is rehearsed, and its result noted until it ends.

use hub_core::Result;
use hub_core::git::CommitId;

use super::{AUTHOR, PrivateClone, Repository};

/// Git is asked only for a merge that it will not refuse, since it cleans up after a refusal with a
/// hard reset, while the uncommitted edits are in no file.
const MERGE: &str = r#"
git update-ref "$1" "$2"
if git rev-parse --quiet --verify MERGE_HEAD; then echo "an earlier merge is not committed" >&2; exit 1; fi
git merge-base --is-ancestor "$2" HEAD && exit
git diff-index --cached --quiet HEAD -- || { echo "there are staged changes" >&2; exit 1; }
result=$(git merge-tree --write-tree --no-messages HEAD "$2") || [ $? = 1 ] || exit
result=${result%%[!0-9a-f]*}
git update-index -q --refresh
git read-tree --dry-run -m -u HEAD "$result" || exit

git rev-parse HEAD "$result" > .git/radian-merging || exit
git merge --quiet --no-ff --no-autostash --no-gpg-sign -m "$3" "$2"
ended=$?
[ $ended -gt 128 ] || rm .git/radian-merging
exit $ended
"#;

/// The rehearsal showed that no file which the merge changes had an edit, and that nothing was staged.
const UNDO: &str = r#"
[ -e .git/radian-merging ] || exit 0
if { read -r head && read -r result; } < .git/radian-merging && [ "$head" = "$(git rev-parse HEAD)" ]; then
    git read-tree --reset "$result" || exit
    git diff-tree --quiet -r HEAD "$result" ||
        git diff-tree -r -z --name-only HEAD "$result" |
        git restore --source=HEAD --staged --worktree --pathspec-from-file=- --pathspec-file-nul || exit
fi
git merge --quit && rm .git/radian-merging
"#;

impl PrivateClone {
    /// Merges the target in, leaving any conflict for the agent. Returns git's complaint, if it had one.
    pub fn merge(&self, repository: &Repository, target: &CommitId) -> Result<Option<String>> {
        let name = format!("refs/heads/{}", repository.target_branch);
        let message = format!("Merge {}", repository.target_name());
        let merge = self.script("merge", MERGE).args([&name, target.as_str(), &message]);
        let merged = merge.by(AUTHOR.0, AUTHOR.1).output()?;
        if merged.ending.success() {
            return Ok(None);
        }
        self.recover().map(|()| Some(merged.error().to_string()))
    }

    /// Puts right what a killed git command left. Nothing else may be running in the clone.
    pub fn recover(&self) -> Result<()> {
        self.remove_stale_locks()?;
        self.script("restore", UNDO).run().map(drop)
    }
}
