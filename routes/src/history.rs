//! A task's attempts.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::views;

use crate::target::{id, with_project};

struct History;

inventory::submit! { Plugin::Route(&History) }

#[async_trait]
impl Route for History {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("attempts", "/api/repos/{repo}/items/{id}/attempts")
            .summary("How each attempt ended, and the last agent's report")
            .returns::<views::TaskHistory>()
            .also(&[StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, call| http::json(&views::history(project, &id(call)?)?)).await
    }
}
