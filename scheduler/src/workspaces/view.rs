//! Where a task's workspace is.

use hub_core::Result;
use serde::Serialize;
use utoipa::ToSchema;

use super::SaveNotes;
use crate::Project;
use crate::git::saved_ref;
use crate::model::TaskId;
use crate::records::Record;

#[derive(Serialize, ToSchema)]
pub struct WorkspaceView {
    pub state: WorkspaceState,
    /// The agent's clone, while it is on disk. Git obeys the agent's settings there.
    pub path: Option<String>,
    /// The git ref of the last save.
    pub saved_as: Option<String>,
    /// The ignored files and folders that the last save does not hold.
    pub left_out: Vec<String>,
    /// Why the last clean-up removed nothing.
    pub problem: Option<String>,
    /// The folders that it was restored to without another being named, oldest first.
    pub restored: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceState {
    /// No agent has worked on the task.
    None,
    OnDisk,
    /// Removed from disk, and restorable.
    Saved,
}

pub fn workspace(project: &Project, id: &TaskId) -> Result<WorkspaceView> {
    let layout = &project.layout;
    project.store.task(id)?;
    let path = Some(layout.task_place(id).clone).filter(|clone| clone.exists());
    let saved = project.repository(&*project.config()?)?.saved(id)?;
    let SaveNotes { left_out, problem } = SaveNotes::read(&layout.runs(id)).unwrap_or_default();
    Ok(WorkspaceView {
        state: match (&path, &saved) {
            (Some(_), _) => WorkspaceState::OnDisk,
            (None, Some(_)) => WorkspaceState::Saved,
            (None, None) => WorkspaceState::None,
        },
        path: path.map(|path| path.display().to_string()),
        saved_as: saved.map(|_| saved_ref(id)),
        left_out,
        problem,
        restored: layout
            .restored(id)
            .take_while(|dir| dir.exists())
            .map(|dir| dir.display().to_string())
            .collect(),
    })
}
