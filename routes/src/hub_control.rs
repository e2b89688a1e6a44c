//! The hub process itself: how its loops are, and restarting it or one of them.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::hub::{LoopStatus, Reach};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Hub, Plugin, Result, Route, blocking};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
struct HubStatus {
    pid: u32,
    #[schema(value_type = String)]
    version: &'static str,
    /// Differs after every restart, which the pid does not.
    instance: String,
    loops: Vec<LoopStatus>,
}

fn status(hub: &Hub) -> Result<Response> {
    let (pid, version) = (std::process::id(), env!("CARGO_PKG_VERSION"));
    http::json(&HubStatus { pid, version, instance: hub.instance().to_owned(), loops: hub.loops() })
}

struct Status;

inventory::submit! { Plugin::Route(&Status) }

#[async_trait]
impl Route for Status {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("hub-status", "/api/hub")
            .summary("The hub process and its loops")
            .returns::<HubStatus>()
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        blocking(move || status(&call.hub)).await
    }
}

#[derive(Deserialize, ToSchema)]
struct RestartRequest {
    /// In place of the `--lan` and `--url` that the hub has now.
    reach: Option<Reach>,
}

struct Restart;

inventory::submit! { Plugin::Route(&Restart) }

#[async_trait]
impl Route for Restart {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("restart-hub", "/api/hub/restart")
            .summary("Restarts the hub in place, and answers with the instance that is ending")
            .takes::<RestartRequest>()
            .returns::<HubStatus>()
            .also(&[StatusCode::CONFLICT])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let reach = call.json::<RestartRequest>()?.reach;
        blocking(move || call.hub.restart(reach).and_then(|()| status(&call.hub))).await
    }
}

struct RestartLoop;

inventory::submit! { Plugin::Route(&RestartLoop) }

#[async_trait]
impl Route for RestartLoop {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("restart-loop", "/api/repos/{repo}/restart")
            .summary("Starts a repository's stopped loop again")
            .returns::<HubStatus>()
            .also(&[StatusCode::NOT_FOUND, StatusCode::CONFLICT])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        blocking(move || {
            call.hub.restart_loops(&call.hub.repo(call.param("repo"))?).and_then(|()| status(&call.hub))
        })
        .await
    }
}
