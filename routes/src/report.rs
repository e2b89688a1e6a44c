//! What a task's agent said last.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::views;

use crate::target::{id, with_project};

struct Report;

inventory::submit! { Plugin::Route(&Report) }

#[async_trait]
impl Route for Report {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("report", "/v1/repos/{repo}/items/{id}/report")
            .summary("The last message of the newest attempt")
            .returns::<views::Report>()
            .also(&[StatusCode::NO_CONTENT, StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let report = with_project(call, |project, call| views::report(project, &id(call)?)).await?;
        report.as_ref().map_or_else(|| Ok(http::no_content()), http::json)
    }
}
