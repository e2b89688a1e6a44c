//! How a task's checks came out.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::views;

use crate::target::{id, with_project};

struct Verdicts;

inventory::submit! { Plugin::Route(&Verdicts) }

#[async_trait]
impl Route for Verdicts {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("verdicts", "/v1/repos/{repo}/items/{id}/verdicts")
            .summary("The verdicts of the newest attempt")
            .returns::<Vec<views::StageVerdict>>()
            .also(&[StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, call| http::json(&views::verdicts(project, &id(call)?)?)).await
    }
}
