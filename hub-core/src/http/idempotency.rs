//! `Idempotency-Key`: a write that is sent again gets its first answer, and is not applied again.
//!
//! Each key is a file, written before the route runs and again after, so this holds across a crash.

use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use serde::{Deserialize, Serialize};

use super::reply::{json_bytes, with_status};
use crate::files::{self, Durability, Stamp};
use crate::hub::Service;
use crate::keyed_lock::KeyedLock;
use crate::plugin::{Call, Loop, Pass, Plugin, Route, Scope};
use crate::{Context, Hub, Result, bail, blocking, digest};

/// What any write may answer because of its key alone.
pub const REFUSALS: [StatusCode; 3] =
    [StatusCode::BAD_REQUEST, StatusCode::CONFLICT, StatusCode::UNPROCESSABLE_ENTITY];

const MAX_KEY_BYTES: usize = 255;
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

/// A response extension: this failure changed something, so a retry must not run the route again.
#[derive(Debug, Clone, Copy)]
pub struct PartlyApplied;

/// A response extension: this answer must not reach the disk.
#[derive(Debug, Clone, Copy)]
pub(super) struct NeverRecorded;

#[derive(Serialize, Deserialize)]
struct Record {
    /// A digest of the method, the path and the body.
    request: String,
    /// `None` while the route runs, and for good if the hub dies meanwhile.
    answer: Option<Answer>,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    status: u16,
    body: String,
}

pub async fn handle_once(route: &'static dyn Route, call: Call) -> Result<Response> {
    // A stranger on a public route must not be able to fill the disk with keys.
    let key = call.head.headers.get("idempotency-key").filter(|_| call.caller.is_some());
    let Some(key) = key.map(HeaderValue::as_bytes) else { return route.handle(call).await };
    if !(1..=MAX_KEY_BYTES).contains(&key.len()) {
        bail!(Malformed, "an Idempotency-Key is 1 to {MAX_KEY_BYTES} bytes long");
    }
    let file = records_dir(&call.hub).join(digest::sha256(key));
    // A task of its own, so that the answer is recorded even if the client has gone.
    tokio::spawn(replay_or_run(route, call, file)).await.context("the request failed")?
}

async fn replay_or_run(route: &'static dyn Route, call: Call, file: PathBuf) -> Result<Response> {
    let _turn = call.hub.service::<InFlight>().0.lock(file.clone()).await;
    let request =
        digest::sha256([format!("{} {}\n", call.head.method, call.head.uri).as_bytes(), &call.body].concat());
    let earlier = file.clone();
    if let Some(earlier) = blocking(move || files::read_json(&earlier)).await? {
        return replay(earlier, &request);
    }

    store(&file, Some(Record { request: request.clone(), answer: None })).await?;
    let (head, body) = match route.handle(call).await {
        Ok(response) if is_replayed(&response) => response.into_parts(),
        refused => return store(&file, None).await.and(refused),
    };
    let body = to_bytes(body, usize::MAX).await.context("cannot record the answer")?;
    let answer = Answer { status: head.status.as_u16(), body: String::from_utf8_lossy(&body).into_owned() };
    if let Err(error) = store(&file, Some(Record { request, answer: Some(answer) })).await {
        tracing::warn!("{error}");
    }
    Ok(Response::from_parts(head, Body::from(body)))
}

fn is_replayed(response: &Response) -> bool {
    let marks = response.extensions();
    let changed_something = response.status().is_success() || marks.get::<PartlyApplied>().is_some();
    changed_something && marks.get::<NeverRecorded>().is_none()
}

async fn store(file: &Path, record: Option<Record>) -> Result<()> {
    let file = file.to_owned();
    blocking(move || match record {
        Some(record) => files::write_json(&file, &record, Durability::Private),
        None => files::remove(&file),
    })
    .await
}

fn replay(earlier: Record, request: &str) -> Result<Response> {
    if earlier.request != request {
        bail!(
            Invalid,
            "this Idempotency-Key was used for a different request; send a new key with each new request"
        );
    }
    let Some(Answer { status, body }) = earlier.answer else {
        bail!(
            Refused,
            "the hub stopped while it handled this request; read the current state, and use a new key if it did not apply"
        );
    };
    let mut response =
        with_status(StatusCode::from_u16(status).context("a recorded answer")?, json_bytes(body));
    response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
    Ok(response)
}

fn records_dir(hub: &Hub) -> PathBuf {
    hub.settings().home().hub_dir().join("idempotency")
}

/// Makes a retry wait for the request that it repeats.
struct InFlight(KeyedLock<PathBuf>);

impl Service for InFlight {
    fn new(_: &Hub) -> Self {
        Self(KeyedLock::default())
    }
}

struct Expiry;

inventory::submit! { Plugin::Loop(&Expiry) }

impl Loop for Expiry {
    fn name(&self) -> &'static str {
        "idempotency-expiry"
    }

    fn scope(&self) -> Scope {
        Scope::Hub(|context| Box::new(Sweep(records_dir(&context.hub))))
    }

    fn interval(&self, _: &Hub) -> Duration {
        Duration::from_secs(3600)
    }
}

struct Sweep(PathBuf);

impl Pass for Sweep {
    fn run(&mut self) -> Result<Option<Duration>> {
        let records = files::list(&self.0)?.into_iter().map(|name| self.0.join(name));
        let mut expired = records.filter(|file| Stamp::of(file).is_some_and(|stamp| stamp.age() > KEPT_FOR));
        expired.try_for_each(|file| files::remove(&file)).map(|()| None)
    }
}
