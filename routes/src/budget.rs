//! Showing budgets, resetting the day's, and resuming a paused agent.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Error, ErrorKind, Plugin, Result, Route, blocking};
use scheduler::budget::{self, AgentPause, Limit, Today};

use crate::target::{id, with_project};

struct ItemBudget;

inventory::submit! { Plugin::Route(&ItemBudget) }

#[async_trait]
impl Route for ItemBudget {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("item-budget", "/api/repos/{repo}/items/{id}/budget")
            .summary("The limits on a plan or a task, and what is spent of each, running turns included")
            .returns::<Vec<Limit>>()
            .also(&[StatusCode::NOT_FOUND, StatusCode::CONFLICT, StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        with_project(call, |project, call| http::json(&budget::of_item(project, &id(call)?)?)).await
    }
}

struct ResetToday;

inventory::submit! { Plugin::Route(&ResetToday) }

#[async_trait]
impl Route for ResetToday {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("reset-daily-budget", "/api/hub/reset-budget")
            .summary("Lets the whole daily cap be spent again today")
            .returns::<Today>()
            .also(&[StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        blocking(move || http::json(&budget::reset_today(call.hub.settings())?)).await
    }
}

struct ResumeAgent;

inventory::submit! { Plugin::Route(&ResumeAgent) }

#[async_trait]
impl Route for ResumeAgent {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("resume-agent", "/api/agents/{agent}/resume")
            .summary("Ends an agent's pause, and answers with the agents that are still paused")
            .returns::<Vec<AgentPause>>()
            .also(&[StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let agent =
            call.param("agent").parse().map_err(|error: Error| error.with_kind(ErrorKind::NotFound))?;
        blocking(move || {
            let home = call.hub.settings().home();
            budget::resume_agent(home, &agent)?;
            http::json(&budget::paused_agents(home))
        })
        .await
    }
}
