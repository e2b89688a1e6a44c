//! `/ws/web`: a browser tab's one link. What travels on it is whatever [`WebCommand`]s are registered.

mod commands;
mod handshake;
mod tracker;

use std::time::Duration;

use async_trait::async_trait;
use axum::extract::FromRequestParts;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use hub_core::http::{self, Caller, Response, StatusCode};
use hub_core::plugin::{Call, CommandEntry, Endpoint, Tab, WebCommand};
use hub_core::{Hub, Plugin, Result, Route};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, interval_at, timeout};
use utoipa::ToSchema;

use self::commands::Commands;
pub use self::tracker::Tracker;

const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// Often enough for a proxy that drops a connection after 30 idle seconds.
const PING_EVERY: Duration = Duration::from_secs(15);
/// For a browser to take a message, or to answer a ping.
const PATIENCE: Duration = Duration::from_secs(60);

/// Why the hub closes a link.
struct Close(u16, &'static str);

impl Close {
    const SHUTDOWN: Self = Self(1001, "The Hub is shutting down.");
    const REVOKED: Self = Self(4401, "This sign-in was revoked.");
    const SILENT: Self = Self(4408, "The browser did not answer.");
    const SLOW: Self = Self(4429, "The browser read too slowly.");
    const LEFT: Self = Self(1000, "");
}

struct Upgrade;

inventory::submit! { Plugin::Route(&Upgrade) }

#[async_trait]
impl Route for Upgrade {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("web-channel", "/ws/web")
            .summary("The web app's WebSocket, whose messages are in the schema `WebCommands`")
            .also(&[StatusCode::SWITCHING_PROTOCOLS, StatusCode::UPGRADE_REQUIRED])
    }

    async fn handle(&self, mut call: Call) -> Result<Response> {
        let upgrade = WebSocketUpgrade::from_request_parts(&mut call.head, &()).await;
        let (Ok(upgrade), Some(caller)) = (upgrade, call.caller) else {
            let mut response = http::json(&json!({ "error": "this route takes only a WebSocket" }))?;
            *response.status_mut() = StatusCode::UPGRADE_REQUIRED;
            return Ok(response);
        };
        let upgrade = upgrade.protocols(["radian"]).read_buffer_size(4096);
        let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
        Ok(upgrade.on_upgrade(move |socket| serve(socket, call.hub, caller)))
    }
}

async fn serve(mut socket: WebSocket, hub: Hub, caller: Caller) {
    let Close(code, reason) = tokio::select! {
        biased;
        () = caller.revoked() => Close::REVOKED,
        () = hub.stop().requested() => Close::SHUTDOWN,
        Err(close) = converse(&mut socket, &hub, &caller) => close,
    };
    let _ = send(&mut socket, Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
}

async fn converse(socket: &mut WebSocket, hub: &Hub, caller: &Caller) -> Result<(), Close> {
    handshake::greet(socket).await?;
    let (mut commands, mut outbox) = Commands::new(hub.clone(), caller.clone());
    let (mut pings, mut last_heard) = (interval_at(Instant::now() + PING_EVERY, PING_EVERY), Instant::now());
    loop {
        tokio::select! {
            message = socket.recv() => {
                last_heard = Instant::now();
                if let Message::Text(text) = message.and_then(Result::ok).ok_or(Close::LEFT)?
                    && let Some(refusal) = commands.take(&text)
                {
                    send(socket, Message::text(refusal)).await?;
                }
            }
            Some(reply) = outbox.recv() => send(socket, Message::text(reply)).await?,
            _ = pings.tick() => match last_heard.elapsed() < PATIENCE {
                true => send(socket, Message::Ping(Default::default())).await?,
                false => return Err(Close::SILENT),
            },
        }
    }
}

async fn send(socket: &mut WebSocket, message: Message) -> Result<(), Close> {
    timeout(PATIENCE, socket.send(message)).await.map_err(|_| Close::SLOW)?.map_err(|_| Close::LEFT)
}

/// A page cannot see the WebSocket's own pings, so this is how it finds out that its link is dead.
#[derive(Deserialize, ToSchema)]
struct Ping {}

#[derive(Serialize, ToSchema)]
#[serde(tag = "_tag")]
enum PingReply {
    Pong,
}

inventory::submit! { Plugin::Command(&CommandEntry::of::<Ping>()) }

impl WebCommand for Ping {
    const TAG: &str = "Ping";
    type Reply = PingReply;

    async fn run(self, tab: Tab<PingReply>) -> Result<()> {
        tab.send(&PingReply::Pong).await
    }
}
