//! Where a task's workspace is, and bringing it back.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::actions::Owner;
use scheduler::views::{self, WorkspaceView};
use serde::Serialize;
use utoipa::ToSchema;

use crate::target::{id, with_project};

struct Workspace;

inventory::submit! { Plugin::Route(&Workspace) }

#[async_trait]
impl Route for Workspace {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("workspace", "/api/repos/{repo}/items/{id}/workspace")
            .summary("Whether a task's workspace is on disk or saved")
            .returns::<WorkspaceView>()
            .also(&[StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        http::json(&with_project(call, |project, call| views::workspace(project, &id(call)?)).await?)
    }
}

struct Restore;

inventory::submit! { Plugin::Route(&Restore) }

#[derive(Serialize, ToSchema)]
struct Restored {
    /// A new folder on the hub's machine, in which it is safe to run git.
    path: String,
    workspace: WorkspaceView,
}

#[async_trait]
impl Route for Restore {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("restore", "/api/repos/{repo}/items/{id}/restore")
            .summary("Writes a task's workspace to a new folder")
            .returns::<Restored>()
            .also(&[StatusCode::NOT_FOUND, StatusCode::CONFLICT])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let restored = with_project(call, |project, call| {
            let task = id(call)?;
            let path = Owner { project, stop: call.hub.stop(), report: &mut drop }.restore(&task, None)?;
            Ok(Restored { path: path.display().to_string(), workspace: views::workspace(project, &task)? })
        });
        http::json(&restored.await?)
    }
}
