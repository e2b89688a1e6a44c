//! All that a task's agent said and did in one attempt.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::views;
use serde::Deserialize;

use crate::target::{id, with_project};

#[derive(Deserialize)]
struct Which {
    attempt: Option<u64>,
}

struct Conversation;

inventory::submit! { Plugin::Route(&Conversation) }

#[async_trait]
impl Route for Conversation {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("conversation", "/v1/repos/{repo}/items/{id}/conversation")
            .summary("An attempt's transcript: by default, the newest's")
            .query::<u64>("attempt")
            .returns::<views::Conversation>()
            .also(&[StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let Which { attempt } = call.query()?;
        with_project(call, move |project, call| {
            http::json(&views::conversation(project, &id(call)?, attempt)?)
        })
        .await
    }
}
