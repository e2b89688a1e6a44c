//! A session's whole transcript, and the stream that keeps a copy of it current.

use async_trait::async_trait;
use futures_util::StreamExt;
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route, blocking};
use serde::Serialize;
use sessions::hub::SessionFrame;
use sessions::journal::SessionId;
use sessions::transcript::{Entry, session_entries};
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
struct Transcript {
    session: SessionId,
    entries: Vec<Entry>,
}

struct Read;

inventory::submit! { Plugin::Route(&Read) }

#[async_trait]
impl Route for Read {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("transcript", "/v1/repos/{repo}/sessions/{session}/transcript")
            .summary("Every entry of a session")
            .returns::<Transcript>()
            .also(super::READ_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let session = super::session(&call).await?;
        blocking(move || {
            http::json(&Transcript { entries: session_entries(&session.journal)?, session: session.id })
        })
        .await
    }
}

struct Follow;

inventory::submit! { Plugin::Route(&Follow) }

#[async_trait]
impl Route for Follow {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("session-events", "/v1/repos/{repo}/sessions/{session}/events")
            .summary("`entry`, `pending`, `config` and `state` events of a live session")
            .streams::<SessionFrame>()
            .also(super::HOST_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let frames = super::session(&call).await?.frames().await?;
        Ok(http::event_stream(call, frames.map(|frame| (frame.name(), frame))))
    }
}
