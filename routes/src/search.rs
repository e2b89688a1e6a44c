//! Full-text search over sessions and tasks.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::registry::RepoName;
use hub_core::{Plugin, Result, Route, bail, blocking};
use serde::{Deserialize, Serialize};
use sessions::catalog::Hit;
use sessions::hub::Sessions;
use utoipa::ToSchema;

const DEFAULT_LIMIT: u32 = 20;
const MAX_LIMIT: u32 = 1000;

#[derive(Deserialize)]
struct Query {
    q: String,
    repo: Option<String>,
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct RepoHit {
    repo: RepoName,
    #[serde(flatten)]
    hit: Hit,
}

struct Search;

inventory::submit! { Plugin::Route(&Search) }

#[async_trait]
impl Route for Search {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("search", "/api/search")
            .summary("What holds every word of `q`, the best match first")
            .query::<String>("q")
            .query::<String>("repo")
            .query::<u32>("limit")
            .returns::<Vec<RepoHit>>()
            .also(&[StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let (Query { q, repo, limit }, hub) = (call.query()?, call.hub);
        let limit = limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            bail!(Malformed, "`limit` is 1 to {MAX_LIMIT}");
        }
        blocking(move || {
            let repos = crate::target::one_or_all(&hub, repo)?;
            let roots = Vec::from_iter(repos.iter().map(|repo| repo.path.as_path()));
            let hits = scheduler::views::search(
                hub.settings(),
                &hub.service::<Sessions>().catalog,
                &roots,
                &q,
                limit,
            )?;
            let named = |hit: Hit| {
                Some(RepoHit {
                    repo: repos.iter().find(|repo| repo.path == *hit.workspace)?.name.clone(),
                    hit,
                })
            };
            http::json(&Vec::from_iter(hits.into_iter().filter_map(named)))
        })
        .await
    }
}
