//! A repository's sessions.

use async_trait::async_trait;
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route, blocking};
use serde::Serialize;
use sessions::hub::{SessionView, Sessions};
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
struct SessionList<'a> {
    sessions: Vec<SessionView<'a>>,
}

struct List;

inventory::submit! { Plugin::Route(&List) }

#[async_trait]
impl Route for List {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("list-sessions", "/v1/repos/{repo}/sessions")
            .summary("The sessions, live and ended, the most recently active first")
            .returns::<SessionList<'_>>()
            .also(super::READ_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let all = Sessions::of(&call.hub).await;
        blocking(move || {
            all.list(&call.hub.repo(call.param("repo"))?, |sessions| http::json(&SessionList { sessions }))?
        })
        .await
    }
}
