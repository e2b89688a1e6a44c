//! The hello that opens a link, and the welcome or rejection that answers it.

use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Close, send};
use crate::sign_in::Participant;

const PROTOCOL_VERSION: i64 = 3;
const HELLO_WITHIN: Duration = Duration::from_secs(10);

struct Rejection {
    reason: &'static str,
    message: String,
}

pub(super) async fn greet(socket: &mut WebSocket) -> Result<(), Close> {
    let hello = timeout(HELLO_WITHIN, first_frame(socket)).await.map_err(|_| Close::SILENT)??;
    if let Err(Rejection { reason, message }) = check(&serde_json::from_slice(&hello).unwrap_or_default()) {
        let rejected = json!({
            "_tag": "HandshakeRejected", "reason": reason, "protocolVersion": PROTOCOL_VERSION, "message": message,
        });
        send(socket, Message::text(rejected.to_string())).await?;
        return Err(Close(1008, reason));
    }
    let you = Participant::owner();
    let welcome =
        json!({ "_tag": "WebWelcome", "protocolVersion": PROTOCOL_VERSION, "you": you, "owner": true });
    send(socket, Message::text(welcome.to_string())).await
}

async fn first_frame(socket: &mut WebSocket) -> Result<axum::body::Bytes, Close> {
    loop {
        let message = socket.recv().await.and_then(Result::ok).ok_or(Close::LEFT)?;
        if let Message::Text(_) | Message::Binary(_) = message {
            return Ok(message.into_data());
        }
    }
}

/// The version is read first, as a hello of another version may have any shape.
fn check(hello: &Value) -> Result<(), Rejection> {
    match hello["protocolVersion"].as_i64() {
        Some(PROTOCOL_VERSION) if hello["_tag"] == "WebHello" => Ok(()),
        Some(PROTOCOL_VERSION) | None => Err(Rejection {
            reason: "MalformedHandshake",
            message: "The first message must be a WebHello with a whole protocolVersion.".into(),
        }),
        Some(theirs) => Err(Rejection {
            reason: "ProtocolVersionMismatch",
            message: format!(
                "Protocol version mismatch: the peer speaks version {theirs}, this side speaks version {PROTOCOL_VERSION}. Update {}.",
                if theirs < PROTOCOL_VERSION { "the peer" } else { "this side" }
            ),
        }),
    }
}
