//! Git, on either side of the sandbox.
//!
//! [`Repository`] is the owner's, and is trusted. A [`PrivateClone`] is an agent's: once made,
//! git runs there only in the sandbox, and its commits come home as a checked pack.

mod blobs;
mod candidate;
mod catch_up;
mod clone;
mod commit_hooks;
mod committer;
mod facts;
mod forge;
mod fresh;
mod hand_over;
mod history;
mod landing;
pub mod lfs;
mod partial;
mod repository;
mod saved;
mod settings;
mod submodules;
mod survey;
mod upstream;

pub use candidate::Candidate;
pub use clone::{PrivateClone, Status};
pub use committer::{Committer, Signing};
pub use facts::GitFacts;
pub use fresh::{Fresh, Lent};
pub use hand_over::{HandOver, Leftovers};
pub use landing::{Landing, Rejection};
pub use repository::Repository;
pub use saved::{Mode, SavedTree, saved_ref};
pub use upstream::Upstream;

/// Who commits what no person or agent committed.
const AUTHOR: (&str, &str) = ("arc", "arc@localhost");

/// The fields of `-z` output.
fn fields(output: &str) -> impl Iterator<Item = &str> {
    output.split('\0').filter(|field| !field.is_empty())
}

/// The changed paths under `.radian`, through which a task could rewrite its own state or hooks.
pub fn protected_paths(files: &[sessions::changes::FileChange]) -> Vec<String> {
    let is_protected =
        |path: &&String| path.split('/').next().is_some_and(|top| top.eq_ignore_ascii_case(".radian"));
    files.iter().map(|file| &file.path).filter(is_protected).cloned().collect()
}

/// Names some paths in a message, however many there are.
pub fn name_some(paths: &[String]) -> String {
    const MAX_NAMED: usize = 20;
    let named = paths[..paths.len().min(MAX_NAMED)].join(", ");
    if paths.len() > MAX_NAMED { format!("{named} and {} more", paths.len() - MAX_NAMED) } else { named }
}
