//! What waits: requests for the owner, and prompts for an agent.

use async_trait::async_trait;
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::registry::RepoName;
use hub_core::{Plugin, Result, Route, blocking, err};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sessions::control::{PendingRequest, QueueEdit, Queues};
use sessions::hub::Sessions;
use sessions::journal::SessionId;
use utoipa::ToSchema;

use super::{DONE, Done, session};

#[derive(Serialize, ToSchema)]
struct Waiting {
    repo: RepoName,
    session: SessionId,
    request: PendingRequest,
}

struct AllPending;

inventory::submit! { Plugin::Route(&AllPending) }

#[async_trait]
impl Route for AllPending {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("pending", "/api/pending")
            .summary("Every approval and question that waits, in every repository")
            .returns::<Vec<Waiting>>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let queues = Sessions::of(&call.hub).await.all_queues().await?;
        let repos = blocking(move || Ok(call.hub.repos())).await?;
        let mut waiting = Vec::new();
        for (live, queues) in queues {
            let Some(repo) = repos.iter().find(|repo| repo.path == live.workspace) else { continue };
            waiting.extend(queues.requests.into_iter().map(|request| Waiting {
                repo: repo.name.clone(),
                session: live.id.clone(),
                request,
            }));
        }
        http::json(&waiting)
    }
}

struct Read;

inventory::submit! { Plugin::Route(&Read) }

#[async_trait]
impl Route for Read {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("queue", "/api/repos/{repo}/sessions/{session}/queue")
            .summary("A live session's open requests and queued prompts")
            .returns::<Queues>()
            .also(super::HOST_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        http::json(&session(&call).await?.ask::<Queues>("queue", json!({})).await?)
    }
}

struct Edit;

inventory::submit! { Plugin::Route(&Edit) }

#[async_trait]
impl Route for Edit {
    fn endpoint(&self) -> Endpoint {
        super::write_endpoint("edit-queue", "/api/repos/{repo}/sessions/{session}/queue/{message}")
            .summary("Rewrites, moves or withdraws a prompt that the agent has not been sent")
            .takes::<QueueEdit>()
            .returns::<Done>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let session = session(&call).await?;
        let edit = super::body(&call, |body| {
            QueueEdit::deserialize(body).map_err(|error| err!(Malformed, "{error}"))
        });
        let mut request = json!(edit.await?);
        request["message_id"] = call.param("message").into();
        session.ask::<Value>("edit_queue", request).await?;
        http::json(&DONE)
    }
}
