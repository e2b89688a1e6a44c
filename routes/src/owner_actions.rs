//! What an owner can do to a plan or a task. Each answers with the command line's own words.

use async_trait::async_trait;
use hub_core::git::CommitId;
use hub_core::http::{self, PartlyApplied, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route};
use scheduler::actions::Owner;
use scheduler::model::{Auto, Measure, Priority};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::target::{TEXT_BODY_LIMIT, id, with_project};

pub const ACTION_FAILURES: &[StatusCode] = &[
    StatusCode::BAD_REQUEST,
    StatusCode::NOT_FOUND,
    StatusCode::CONFLICT,
    StatusCode::UNPROCESSABLE_ENTITY,
    StatusCode::INTERNAL_SERVER_ERROR,
];

struct Action {
    describe: fn() -> Endpoint,
    act: fn(&mut Owner<'_>, &Call) -> Result<()>,
}

macro_rules! action {
    ($name:literal, $summary:literal, $body:ty, $act:expr) => {
        action!("/v1", $name, $summary, $body, $act);
    };
    ($api:literal, $name:literal, $summary:literal, $body:ty, $act:expr $(, $body_limit:expr)?) => {
        inventory::submit! {
            Plugin::Route(&Action {
                describe: || Endpoint::post($name, concat!($api, "/repos/{repo}/items/{id}/", $name)).summary($summary).takes::<$body>()$(.body_limit($body_limit))?,
                act: $act,
            })
        }
    };
}

action!("confirm", "Confirms a draft plan or a proposed task", Nothing, |owner, call| owner
    .confirm(&id(call)?, false));
action!("merge", "Approves a task and waits for it to land", Nothing, |owner, call| owner
    .merge(&[id(call)?]));
action!("cancel", "Cancels a task, or a plan and its open tasks", Nothing, |owner, call| owner
    .cancel(&id(call)?));
action!("pause", "Sets a plan's auto level to off", Nothing, |owner, call| owner.pause(&id(call)?));
action!("reverify", "Runs a task's gate again and waits for it", Nothing, |owner, call| owner
    .reverify(&id(call)?));
action!("reject", "Sends a task back with a note", Rejection, |owner, call| {
    owner.reject(&id(call)?, &text_field(call, "note"))
});
action!("auto", "Sets a plan's auto level", AutoLevel, |owner, call| {
    owner.set_auto(&id(call)?, text_field(call, "level").parse()?)
});
action!("priority", "Sets a plan's priority", NewPriority, |owner, call| {
    owner.set_priority(&id(call)?, text_field(call, "priority").parse()?)
});

action!(
    "/api",
    "approve",
    "Approves a task, and leaves its landing to the scheduler",
    Approval,
    |owner, call| { owner.approve(&id(call)?, &call.json::<Approval>()?.commit) }
);
action!("/api", "run", "Confirms a draft plan, and sets its auto level to run", Reading, |owner, call| {
    owner.confirm_and_run(&id(call)?, &call.json::<Reading>()?.revision)
});
action!("/api", "set-budget", "Changes the limits of a plan or a task", NewLimits, |owner, call| {
    let NewLimits { cost, tokens, time } = call.json()?;
    owner.set_budget(&id(call)?, &Measure::parse_limits(cost, tokens, time)?)
});
action!("/api", "recheck", "Queues a task's gate to run again", Nothing, |owner, call| {
    owner.queue_reverify(&id(call)?).map(drop)
});
action!("/api", "start", "Starts an attempt now, whatever the plan's auto level", Nothing, |owner, call| {
    owner.launch(&id(call)?).map(drop)
});
action!(
    "/api",
    "rework",
    "Sends a task in review back to its agent now",
    Rework,
    |owner, call| { owner.rework(&id(call)?, call.json::<Rework>()?.note.as_deref()) },
    TEXT_BODY_LIMIT
);
action!("/api", "retry", "Queues a failed task again", Nothing, |owner, call| owner.retry(&id(call)?));
action!("/api", "adopt", "Accepts a hand edit", Nothing, |owner, call| owner.adopt(&id(call)?));
action!("/api", "reset-budget", "Zeroes what counts against a budget", Nothing, |owner, call| {
    owner.reset_budget(&id(call)?)
});

#[async_trait]
impl Route for Action {
    fn endpoint(&self) -> Endpoint {
        (self.describe)().returns::<ActionResult>().fails_with::<ActionResult>().also(ACTION_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let act = self.act;
        with_project(call, move |project, call| {
            let mut lines = Vec::new();
            match act(
                &mut Owner { project, stop: call.hub.stop(), report: &mut |line| lines.push(line) },
                call,
            ) {
                Ok(()) => http::json(&ActionResult { ok: true, text: lines.join("\n") }),
                Err(error) if lines.is_empty() => Err(error),
                Err(error) => {
                    let mut response = http::json(&ActionResult {
                        ok: false,
                        text: format!("{}\n{error}", lines.join("\n")),
                    })?;
                    *response.status_mut() = http::status_of(error.kind());
                    response.extensions_mut().insert(PartlyApplied);
                    Ok(response)
                }
            }
        })
        .await
    }

    fn failure(&self, message: &str) -> Value {
        json!(ActionResult { ok: false, text: message.into() })
    }
}

/// A body that does not parse, and a field that is not text, read as empty, which no action accepts.
fn text_field(call: &Call, name: &str) -> String {
    let body: Value = serde_json::from_slice(&call.body).unwrap_or_default();
    body[name].as_str().unwrap_or_default().to_owned()
}

#[derive(Serialize, ToSchema)]
struct ActionResult {
    ok: bool,
    text: String,
}

#[derive(Serialize, ToSchema)]
struct Nothing {}

#[derive(Serialize, ToSchema)]
struct Rejection {
    note: String,
}

#[derive(Deserialize, ToSchema)]
struct Approval {
    /// The one that the owner looked at. A task that has moved on since is not approved.
    commit: CommitId,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = PlanReading)]
struct Reading {
    /// From the card that the owner looked at. A plan that has changed since is not confirmed.
    revision: String,
}

/// Each as `radian arc budget` takes it, such as `2.50`, `500k`, `90m` or `none`. What is left out stays.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewLimits {
    cost: Option<String>,
    tokens: Option<String>,
    time: Option<String>,
}

#[derive(Deserialize, ToSchema)]
struct Rework {
    /// Added to the reject note or the failed check's output, if there is one.
    note: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct AutoLevel {
    level: Auto,
}

#[derive(Serialize, ToSchema)]
struct NewPriority {
    priority: Priority,
}
