//! Live and ended sessions: reading them, following them, and driving them.

mod diff;
mod drive;
mod list;
mod pages;
mod prompts;
mod queue;
mod transcript;
mod watch;
mod watch_list;

use hub_core::http::StatusCode;
use hub_core::plugin::{Call, Endpoint};
use hub_core::registry::Repo;
use hub_core::{Result, blocking, err};
use serde::Serialize;
use serde_json::Value;
use sessions::hub::Session;
use utoipa::ToSchema;

pub use self::pages::Stretch;

/// Leaves room for the envelope within the control port's own limit.
const BODY_LIMIT: usize = sessions::control::MAX_REQUEST_BYTES - 1024;

const READ_FAILURES: &[StatusCode] = &[StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR];
const HOST_FAILURES: &[StatusCode] = &[
    StatusCode::BAD_REQUEST,
    StatusCode::NOT_FOUND,
    StatusCode::CONFLICT,
    StatusCode::UNPROCESSABLE_ENTITY,
    StatusCode::INTERNAL_SERVER_ERROR,
    StatusCode::BAD_GATEWAY,
];

#[derive(Serialize, ToSchema)]
struct Done {
    ok: bool,
}

const DONE: Done = Done { ok: true };

fn write_endpoint(name: &'static str, path: &'static str) -> Endpoint {
    Endpoint::post(name, path).body_limit(BODY_LIMIT).also(HOST_FAILURES)
}

async fn repo(call: &Call) -> Result<Repo> {
    let (hub, name) = (call.hub.clone(), call.param("repo").to_owned());
    blocking(move || hub.repo(&name)).await
}

async fn session(call: &Call) -> Result<Session> {
    Session::find(&call.hub, &repo(call).await?, call.param("session")).await
}

/// Parses the body as an object and hands it to `check`, off the async threads: it may be large.
async fn body<T: Send + 'static>(call: &Call, check: fn(Value) -> Result<T>) -> Result<T> {
    let bytes = call.body.clone();
    blocking(move || {
        match serde_json::from_slice(if bytes.trim_ascii().is_empty() { b"{}" } else { &bytes }) {
            Ok(body @ Value::Object(_)) => check(body),
            Ok(_) => Err(err!(Malformed, "the body must be a JSON object")),
            Err(error) => Err(err!(Malformed, "the body is not JSON: {error}")),
        }
    })
    .await
}
