//! Which agents can run here, and installing the adapter of one that cannot yet.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route, Settings, blocking, err};
use serde::Serialize;
use sessions::agents::{self, AgentName, KnownAgent, Readiness};
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
struct AgentSummary {
    name: AgentName,
    title: String,
    is_default: bool,
    /// What is wrong and how to fix it. Null if it is ready.
    problem: Option<String>,
    /// Whether installing its adapter is the fix.
    can_install: bool,
}

/// Reads the configuration again, as the owner may just have added one. Blocks.
fn survey(settings: &Settings) -> Result<Response> {
    let summaries = agents::survey(&settings.reload()?)?.into_iter().map(|agent| AgentSummary {
        title: agent.known.map_or(agent.name.as_str(), |known| known.title()).to_owned(),
        can_install: agent.known.is_some()
            && !matches!(agent.status, Readiness::Ready | Readiness::BadCommand),
        name: agent.name,
        is_default: agent.default,
        problem: agent.problem,
    });
    http::json(&Vec::from_iter(summaries))
}

struct List;

inventory::submit! { Plugin::Route(&List) }

#[async_trait]
impl Route for List {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("agents", "/api/agents")
            .summary("The known agents, then the configured ones")
            .returns::<Vec<AgentSummary>>()
            .also(&[StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        blocking(move || survey(call.hub.settings())).await
    }
}

struct Install;

inventory::submit! { Plugin::Route(&Install) }

#[async_trait]
impl Route for Install {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("install-agent", "/api/agents/{agent}/install")
            .summary("Installs a known agent's adapter from npm, and answers when that is done")
            .returns::<Vec<AgentSummary>>()
            .also(&[StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let name = call.param("agent");
        let agent: KnownAgent = name.parse().map_err(|_| err!(NotFound, "radian cannot install `{name}`"))?;
        blocking(move || {
            agents::install(call.hub.settings(), agent, &mut |_| {})?;
            survey(call.hub.settings())
        })
        .await
    }
}
