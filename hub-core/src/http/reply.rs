//! Building responses.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use futures_util::stream::{self, Stream, StreamExt};
use serde::Serialize;

use super::idempotency::NeverRecorded;
use crate::plugin::Call;
use crate::{Context, ErrorKind, Result};

const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub fn json(value: &impl Serialize) -> Result<Response> {
    serde_json::to_vec(value).map(json_bytes).context("cannot write the response")
}

/// For an answer that holds a secret: no cache keeps it, and a retry runs the route again.
pub fn secret_json(value: &impl Serialize) -> Result<Response> {
    let mut response = json(value)?;
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.extensions_mut().insert(NeverRecorded);
    Ok(response)
}

/// For JSON that is already written.
pub fn json_bytes(bytes: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Body::from(bytes.into()));
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

pub fn no_content() -> Response {
    with_status(StatusCode::NO_CONTENT, Response::default())
}

pub fn status_of(kind: ErrorKind) -> StatusCode {
    match kind {
        ErrorKind::Malformed => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Refused | ErrorKind::Busy | ErrorKind::Setup => StatusCode::CONFLICT,
        ErrorKind::Usage | ErrorKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorKind::Unreachable => StatusCode::BAD_GATEWAY,
        ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// Server-sent events, each a name and its data. The stream opens with a comment, is kept alive
/// while idle, and ends when `events` does, the hub stops, or the caller's credential is revoked.
pub fn event_stream<T: Serialize>(
    call: Call,
    events: impl Stream<Item = (&'static str, T)> + Send + 'static,
) -> Response {
    let frames = events.map(|(name, data)| {
        format!("event: {name}\ndata: {}\n\n", serde_json::to_string(&data).unwrap_or_default())
    });
    let kept_alive = stream::unfold(Box::pin(frames), |mut frames| async move {
        let frame = tokio::time::timeout(KEEP_ALIVE, frames.next()).await;
        Some((frame.unwrap_or_else(|_idle| Some(": keep-alive\n\n".into()))?, frames))
    });
    let end = async move {
        let Some(caller) = &call.caller else { return call.hub.stop().requested().await };
        tokio::select! {
            () = call.hub.stop().requested() => {}
            () = caller.revoked() => {}
        }
    };
    let body = stream::iter([": open\n\n".to_owned()]).chain(kept_alive.take_until(end));
    let mut response = Response::new(Body::from_stream(body.map(Ok::<_, Infallible>)));
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // Without this, nginx holds events back until its buffer fills.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

pub fn refusal(status: StatusCode, body: &serde_json::Value) -> Response {
    with_status(status, json_bytes(body.to_string()))
}

pub(super) fn with_status(status: StatusCode, mut response: Response) -> Response {
    *response.status_mut() = status;
    response
}
