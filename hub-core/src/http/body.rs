//! Reading a request's body within limits, or throwing it away.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;

const DRAIN_BYTES: usize = 1 << 20;
const DRAIN_TIME: Duration = Duration::from_millis(250);
/// A client that sends nothing for this long is gone.
const SILENCE: Duration = Duration::from_secs(60);

pub struct Unread {
    pub status: StatusCode,
    pub message: &'static str,
}

pub async fn read(body: Body, limit: usize) -> Result<Bytes, Unread> {
    let mut too_large = body.size_hint().lower() > limit as u64;
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while !too_large {
        match tokio::time::timeout(SILENCE, chunks.next()).await {
            Ok(None) => return Ok(bytes.into()),
            Ok(Some(Ok(chunk))) if bytes.len() + chunk.len() > limit => too_large = true,
            Ok(Some(Ok(chunk))) => bytes.extend_from_slice(&chunk),
            Ok(Some(Err(_))) | Err(_) => {
                return Err(Unread {
                    status: StatusCode::BAD_REQUEST,
                    message: "the request body was cut short",
                });
            }
        }
    }
    tokio::spawn(drain(chunks));
    Err(Unread { status: StatusCode::PAYLOAD_TOO_LARGE, message: "request body too large" })
}

/// Lets the answer go out at once, while a client that is still sending gets the time to read it.
pub fn discard(body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(drain(body.into_data_stream()));
    }
}

async fn drain(mut chunks: BodyDataStream) {
    let _ = tokio::time::timeout(DRAIN_TIME, async {
        let mut drained = 0;
        while drained < DRAIN_BYTES
            && let Some(Ok(chunk)) = chunks.next().await
        {
            drained += chunk.len();
        }
    })
    .await;
}
