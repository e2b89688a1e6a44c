//! A task's change for someone who reviews it: with renames, and tied to the commit that they would approve.

use hub_core::git::CommitId;
use hub_core::{Result, bail};
use serde::Serialize;
use sessions::changes::{Change, ChangedFile, FileDiff};
use utoipa::ToSchema;

use super::evidence::with_change;
use crate::Project;
use crate::model::{Phase, TaskId};

#[derive(Serialize, ToSchema)]
pub struct TaskChanges {
    /// The task's commit. Null while its agent works, when the files are those of its working tree.
    commit: Option<CommitId>,
    files: Vec<ChangedFile>,
}

pub fn changes(project: &Project, id: &TaskId) -> Result<TaskChanges> {
    let (commit, files) = at_one_commit(project, id, |change| change.files_with_renames())?;
    Ok(TaskChanges { commit, files: files.unwrap_or_default() })
}

/// Refused if `commit` is given, and the task has moved on from it.
pub fn changed_file(
    project: &Project,
    id: &TaskId,
    commit: Option<&CommitId>,
    path: &str,
    renamed_from: Option<&str>,
) -> Result<FileDiff> {
    let (current, diff) = at_one_commit(project, id, |change| Ok(change.long_file(path, renamed_from)))?;
    match (commit, diff) {
        (Some(commit), _) if current.as_ref() != Some(commit) => {
            bail!(Refused, "`{id}` has moved on from {}; read its changes again", commit.short())
        }
        (_, Some(diff)) => diff,
        (_, None) => bail!(NotFound, "the task does not change `{path}`"),
    }
}

/// Looks again if the task moved meanwhile, so that what was seen is that of the commit.
fn at_one_commit<T>(
    project: &Project,
    id: &TaskId,
    look: impl Fn(&Change<'_>) -> Result<T>,
) -> Result<(Option<CommitId>, Option<T>)> {
    let commit = || {
        project.store.task(id).map(|task| task.head_sha.clone().filter(|_| task.phase() != Phase::Running))
    };
    loop {
        let (before, seen) = (commit()?, with_change(project, id, &look));
        if commit()? == before {
            return Ok((before, seen?));
        }
    }
}
