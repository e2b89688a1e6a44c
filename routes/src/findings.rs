//! What a task's review found.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::views;

use crate::target::{id, with_project};

struct Findings;

inventory::submit! { Plugin::Route(&Findings) }

#[async_trait]
impl Route for Findings {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("findings", "/api/repos/{repo}/items/{id}/findings")
            .summary("The report of the task's newest review")
            .returns::<views::Findings>()
            .also(&[StatusCode::NO_CONTENT, StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let findings = with_project(call, |project, call| views::findings(project, &id(call)?)).await?;
        findings.as_ref().map_or_else(|| Ok(http::no_content()), http::json)
    }
}
