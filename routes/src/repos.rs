//! The registered repositories, and who schedules each.

use async_trait::async_trait;
use hub_core::http::{self, Response};
use hub_core::lock::Holder;
use hub_core::plugin::{Call, Endpoint};
use hub_core::registry::{Repo, RepoName};
use hub_core::{Hub, Plugin, Result, Route, blocking};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
struct RepoView {
    name: RepoName,
    path: String,
    /// Whether this hub holds the repository's `runner.lock`.
    scheduled: bool,
    /// The pid of the process that holds it.
    lock_holder: Option<String>,
}

impl RepoView {
    fn of(hub: &Hub, repo: &Repo) -> Self {
        let holder = scheduler::hub::project(hub, repo).scheduler();
        Self {
            name: repo.name.clone(),
            path: repo.path.display().to_string(),
            scheduled: holder.is_some_and(scheduler::hub::is_us),
            lock_holder: if let Some(Holder::Pid(pid)) = holder { Some(pid.to_string()) } else { None },
        }
    }
}

struct Repos;

inventory::submit! { Plugin::Route(&Repos) }

#[async_trait]
impl Route for Repos {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("repos", "/v1/repos")
            .summary("The repositories, in registry order")
            .returns::<Vec<RepoView>>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        blocking(move || {
            http::json(&Vec::from_iter(call.hub.repos().iter().map(|repo| RepoView::of(&call.hub, repo))))
        })
        .await
    }
}
