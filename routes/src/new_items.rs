//! Creating tasks and plans.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::actions::{NewTask, Owner, QuickTask, title_from};
use scheduler::model::{Auto, Priority, Slug, TaskId};
use serde::{Deserialize, Serialize};
use sessions::agents::AgentName;
use utoipa::ToSchema;

use crate::target::{TEXT_BODY_LIMIT, id, with_project};

struct Create {
    describe: fn() -> Endpoint,
    create: fn(&mut Owner<'_>, &Call) -> Result<String>,
}

/// In each of these, the title is by default the text's first line.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct QuickTaskRequest {
    brief: String,
    title: Option<String>,
    flow: Option<String>,
    agent: Option<AgentName>,
    /// By default `run`.
    auto: Option<Auto>,
    priority: Option<Priority>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PlanRequest {
    request: String,
    title: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PlanTaskRequest {
    brief: String,
    title: Option<String>,
    #[serde(default)]
    after: Vec<TaskId>,
    flow: Option<String>,
    agent: Option<AgentName>,
}

#[derive(Serialize, ToSchema)]
struct Created {
    id: String,
}

inventory::submit! {
    Plugin::Route(&Create {
        describe: || {
            Endpoint::post("queue-task", "/api/repos/{repo}/tasks")
                .summary("Creates, confirms and queues a plan of one task")
                .takes::<QuickTaskRequest>()
        },
        create: queue_task,
    })
}

inventory::submit! {
    Plugin::Route(&Create {
        describe: || {
            Endpoint::post("add-plan", "/api/repos/{repo}/plans").summary("Adds a draft plan").takes::<PlanRequest>()
        },
        create: add_plan,
    })
}

inventory::submit! {
    Plugin::Route(&Create {
        describe: || {
            Endpoint::post("add-task", "/api/repos/{repo}/items/{id}/tasks")
                .summary("Adds a task to a draft plan")
                .takes::<PlanTaskRequest>()
        },
        create: add_task,
    })
}

fn queue_task(owner: &mut Owner<'_>, call: &Call) -> Result<String> {
    let QuickTaskRequest { brief, title, flow, agent, auto, priority } = call.json()?;
    let quick = QuickTask {
        brief,
        title,
        flow,
        agent,
        auto: auto.unwrap_or(Auto::Run),
        priority,
        limits: Vec::new(),
    };
    owner.add_and_queue(quick).map(|id| id.to_string())
}

fn add_plan(owner: &mut Owner<'_>, call: &Call) -> Result<String> {
    let PlanRequest { request, title } = call.json()?;
    let title = title.map_or_else(|| title_from(&request), Ok)?;
    owner.add_plan(&Slug::from_words(&title, "plan")?, &title, &request).map(|id| id.to_string())
}

fn add_task(owner: &mut Owner<'_>, call: &Call) -> Result<String> {
    let PlanTaskRequest { brief, title, after, flow, agent } = call.json()?;
    let title = title.map_or_else(|| title_from(&brief), Ok)?;
    let new = NewTask {
        slug: Slug::from_words(&title, "task")?,
        title,
        brief,
        after,
        allow_noop: None,
        extra_stages: Vec::new(),
        flow,
        agent,
        review_fix_level: None,
    };
    owner.add_task(&id(call)?, new).map(|id| id.to_string())
}

#[async_trait]
impl Route for Create {
    fn endpoint(&self) -> Endpoint {
        let failures = &[StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR];
        (self.describe)().body_limit(TEXT_BODY_LIMIT).returns::<Created>().also(failures)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let create = self.create;
        with_project(call, move |project, call| {
            let id = create(&mut Owner { project, stop: call.hub.stop(), report: &mut drop }, call)?;
            http::json(&Created { id })
        })
        .await
    }
}
