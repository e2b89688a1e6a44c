//! The merge queue, a landing's receipt, and undoing one.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::actions::Owner;
use scheduler::model::TaskId;
use scheduler::views;
use serde::Serialize;
use utoipa::ToSchema;

use crate::target::{id, with_project};

struct MergeQueue;

inventory::submit! { Plugin::Route(&MergeQueue) }

#[async_trait]
impl Route for MergeQueue {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("merge-queue", "/api/repos/{repo}/merge-queue")
            .summary("The approved tasks, in the order in which they land")
            .returns::<Vec<views::QueueEntry>>()
            .also(&[StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, _| http::json(&views::merge_queue(project)?)).await
    }
}

struct Receipt;

inventory::submit! { Plugin::Route(&Receipt) }

#[async_trait]
impl Route for Receipt {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("receipt", "/api/repos/{repo}/items/{id}/receipt")
            .summary("How a merged task landed: which checks ran, on which tree, with whom, and who approved")
            .returns::<views::Receipt>()
            .also(&[StatusCode::NOT_FOUND, StatusCode::CONFLICT])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, call| http::json(&views::receipt(project, &id(call)?)?)).await
    }
}

struct Revert;

inventory::submit! { Plugin::Route(&Revert) }

#[derive(Serialize, ToSchema)]
struct RevertStarted {
    /// The new task, which lands by itself once its checks pass.
    task: TaskId,
}

#[async_trait]
impl Route for Revert {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("revert", "/api/repos/{repo}/items/{id}/revert")
            .summary("Makes and approves a task that undoes a merged one, and does not wait for its checks")
            .returns::<RevertStarted>()
            .also(&[StatusCode::NOT_FOUND, StatusCode::CONFLICT])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, call| {
            let mut owner = Owner { project, stop: call.hub.stop(), report: &mut drop };
            http::json(&RevertStarted { task: owner.begin_revert(&id(call)?)? })
        })
        .await
    }
}
