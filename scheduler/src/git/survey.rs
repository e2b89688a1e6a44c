//! What a save has to know of a clone, and of each repository nested in it.

use std::path::{Path, PathBuf};

use hub_core::git::CommitId;
use hub_core::{Result, files};

use super::{PrivateClone, fields};

/// The last field is there only if some commit is on no remote and has no tag.
const SURVEY: &str = r#"
cd "./$1" || exit
export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"
git status --porcelain --no-renames --untracked-files=normal --ignored=matching --ignore-submodules=dirty -z || exit
[ -z "$(git rev-list --max-count=1 --all --not --remotes --tags)" ] || printf '++ '
"#;

#[derive(Debug, Default)]
pub struct Survey {
    /// Files and whole folders, from the top of the clone.
    pub ignored: Vec<PathBuf>,
    /// Whether the index differs from `HEAD`.
    pub has_staged: bool,
    /// Whether it has a change or a commit that may be nowhere else.
    pub has_work: bool,
}

impl PrivateClone {
    /// Of the repository whose working tree is `dir`.
    pub fn survey(&self, dir: &Path) -> Result<Survey> {
        let (printed, mut survey) = (self.script("status", SURVEY).args([dir]).text()?, Survey::default());
        for (state, path) in fields(&printed).filter_map(|field| field.split_at_checked(3)) {
            if state == "!! " {
                survey.ignored.push(dir.join(path));
            } else {
                survey.has_work = true;
                survey.has_staged |= state == " A " || !state.starts_with([' ', '?', '+']);
            }
        }
        Ok(survey)
    }

    /// Gives the clone its own copy of each object that it uses and that `pinned` does not keep.
    pub fn stop_borrowing(&self, pinned: &[CommitId]) -> Result<()> {
        let known = String::from_iter(pinned.iter().map(|commit| format!("^{commit}\n^{commit}^{{tree}}\n")));
        let pack =
            "git pack-objects --quiet --non-empty --all --reflog --indexed-objects .git/objects/pack/pack";
        self.script("pack-objects", pack).stdin(files::scratch(&known)?).run().map(drop)
    }
}
