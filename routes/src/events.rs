//! The stream of task and plan changes in every repository.

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::registry::RepoName;
use hub_core::{Plugin, Result, Route};
use scheduler::Transition;
use scheduler::hub::StoreChanged;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
struct RepoTransition {
    repo: RepoName,
    #[serde(flatten)]
    transition: Transition,
}

struct Events;

inventory::submit! { Plugin::Route(&Events) }

#[async_trait]
impl Route for Events {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("events", "/v1/events")
            .summary("A `transition` event for each change that an owner would act on")
            .streams::<RepoTransition>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        // A client that falls behind is cut off, and so knows to read the state again.
        let commits = stream::unfold(call.hub.bus().subscribe(), |mut events| async move {
            Some((events.next_of::<StoreChanged>().await.ok()?, events))
        });
        let transitions = commits.flat_map(|commit| {
            let event = |transition: &Transition| {
                ("transition", RepoTransition { repo: commit.repo.clone(), transition: transition.clone() })
            };
            stream::iter(Vec::from_iter(commit.transitions.iter().map(event)))
        });
        Ok(http::event_stream(call, transitions))
    }
}
