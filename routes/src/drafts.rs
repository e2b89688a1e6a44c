//! Draft plans: having an agent write one, and editing it. Each route answers with the plan as it then is.

use async_trait::async_trait;
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::actions::{Owner, PlanEdit, TaskEdit};
use scheduler::model::{PlanId, TaskId};
use scheduler::views::{self, Draft};
use serde::Deserialize;
use sessions::agents::AgentName;
use utoipa::ToSchema;

use crate::owner_actions::ACTION_FAILURES;
use crate::target::{TEXT_BODY_LIMIT, id, with_project};

struct OnDraft {
    describe: fn() -> Endpoint,
    act: fn(&mut Owner<'_>, &Call) -> Result<PlanId>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PlanningRequest {
    request: String,
    /// By default, the request's first line.
    title: Option<String>,
    /// Plans, and works on the tasks, in place of the default flow's agent.
    agent: Option<AgentName>,
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PlanChanges {
    title: Option<String>,
    request: Option<String>,
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TaskChanges {
    title: Option<String>,
    brief: Option<String>,
    after: Option<Vec<TaskId>>,
}

macro_rules! on_draft {
    ($endpoint:expr, $act:expr) => {
        inventory::submit! { Plugin::Route(&OnDraft { describe: || $endpoint, act: $act }) }
    };
}

on_draft!(
    Endpoint::get("draft", "/api/repos/{repo}/items/{id}/draft")
        .summary("A plan's request, its tasks' briefs, and how its planning stands"),
    |_, call| id(call)
);

on_draft!(
    Endpoint::post("plan", "/api/repos/{repo}/plan")
        .summary("Adds a draft plan, and starts an agent on writing its tasks")
        .takes::<PlanningRequest>()
        .body_limit(TEXT_BODY_LIMIT),
    |owner, call| {
        let PlanningRequest { request, title, agent } = call.json()?;
        owner.plan_request(&request, title, agent)
    }
);

on_draft!(
    Endpoint::post("plan-again", "/api/repos/{repo}/items/{id}/planning")
        .summary("Starts an agent on writing the tasks of a draft that has none"),
    |owner, call| id(call).and_then(|plan| owner.plan_again(&plan, None).map(|()| plan))
);

on_draft!(
    Endpoint::post("cancel-planning", "/api/repos/{repo}/items/{id}/planning/cancel")
        .summary("Stops a plan's planning, and keeps the draft"),
    |owner, call| id(call).and_then(|plan| owner.cancel_planning(&plan).map(|()| plan))
);

on_draft!(
    Endpoint::post("edit-plan", "/api/repos/{repo}/items/{id}/edit-plan")
        .summary("Rewrites a draft plan's title or request")
        .takes::<PlanChanges>()
        .body_limit(TEXT_BODY_LIMIT),
    |owner, call| {
        let (plan, PlanChanges { title, request }) = (id(call)?, call.json()?);
        owner.update_plan(&plan, PlanEdit { title, request, change_record: None }).map(|()| plan)
    }
);

on_draft!(
    Endpoint::post("edit-task", "/api/repos/{repo}/items/{id}/edit-task")
        .summary("Rewrites the title, brief or order of a task in `todo`")
        .takes::<TaskChanges>()
        .body_limit(TEXT_BODY_LIMIT),
    |owner, call| {
        let TaskChanges { title, brief, after } = call.json()?;
        owner.update_task(&id(call)?, TaskEdit { title, brief, after, ..TaskEdit::default() })
    }
);

on_draft!(
    Endpoint::post("drop-task", "/api/repos/{repo}/items/{id}/drop")
        .summary("Takes a task out of a draft plan"),
    |owner, call| owner.drop_task(&id(call)?)
);

#[async_trait]
impl Route for OnDraft {
    fn endpoint(&self) -> Endpoint {
        (self.describe)().returns::<Draft>().also(ACTION_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let act = self.act;
        with_project(call, move |project, call| {
            let plan = act(&mut Owner { project, stop: call.hub.stop(), report: &mut drop }, call)?;
            http::json(&views::draft(project, &plan)?)
        })
        .await
    }
}
