//! Plans and tasks: the very bytes that `radian arc list --json` and `show --json` print.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::views;

use crate::target::{id, with_project};

struct List;

inventory::submit! { Plugin::Route(&List) }

#[async_trait]
impl Route for List {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("list-items", "/v1/repos/{repo}/items")
            .summary("The plans, each with its tasks")
            .returns::<Vec<views::PlanView>>()
            .also(&[StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, _| {
            Ok(http::json_bytes(views::list_json(project, &views::Filter::default())?.output))
        })
        .await
    }
}

struct Show;

inventory::submit! { Plugin::Route(&Show) }

#[async_trait]
impl Route for Show {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("show-item", "/v1/repos/{repo}/items/{id}")
            .summary("One plan or task")
            .returns::<views::ItemDetail>()
            .also(&[StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, call| views::show_json(project, &id(call)?).map(http::json_bytes)).await
    }
}
