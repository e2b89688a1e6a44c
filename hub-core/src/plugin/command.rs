use std::marker::PhantomData;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::route::{Schema, describe};
use crate::http::Caller;
use crate::{Context, Hub, Result, err};

/// A message that a browser sends on `/ws/web`. It may be answered once, or for as long as it runs.
pub trait WebCommand: DeserializeOwned + ToSchema + Send + 'static {
    const TAG: &'static str;

    /// An enum with `#[serde(tag = "_tag")]`.
    type Reply: Serialize + ToSchema + Send + Sync;

    /// Dropped when the browser cancels it or leaves. An error is sent as `CommandFailed`.
    fn run(self, tab: Tab<Self::Reply>) -> impl Future<Output = Result<()>> + Send;
}

/// The browser tab that sent a command, and the way to answer it.
pub struct Tab<Reply> {
    pub hub: Hub,
    pub caller: Caller,
    request_id: Option<String>,
    outbox: mpsc::Sender<String>,
    replies: PhantomData<fn(Reply)>,
}

impl<Reply: Serialize> Tab<Reply> {
    pub fn new(hub: Hub, caller: Caller, request_id: Option<String>, outbox: mpsc::Sender<String>) -> Self {
        Self { hub, caller, request_id, outbox, replies: PhantomData }
    }

    /// Waits while the browser is behind. A command that then reads the state anew never piles up news.
    pub async fn send(&self, reply: &Reply) -> Result<()> {
        #[derive(Serialize)]
        struct Addressed<'a, Reply> {
            #[serde(flatten)]
            reply: &'a Reply,
            #[serde(rename = "requestId", skip_serializing_if = "Option::is_none")]
            request_id: Option<&'a str>,
        }
        let text = serde_json::to_string(&Addressed { reply, request_id: self.request_id.as_deref() });
        let sent = self.outbox.send(text.context("cannot write the reply")?).await;
        sent.map_err(|_| err!(Unreachable, "the browser has left"))
    }
}

/// A [`WebCommand`] as a plugin.
#[derive(Clone, Copy)]
pub struct CommandEntry {
    pub tag: &'static str,
    pub(crate) request: Schema,
    pub(crate) reply: Schema,
    /// Fails if the message does not decode.
    pub start: fn(Value, Tab<()>) -> serde_json::Result<Running>,
}

type Running = BoxFuture<'static, Result<()>>;

impl CommandEntry {
    pub const fn of<C: WebCommand>() -> Self {
        Self {
            tag: C::TAG,
            request: describe::<C>,
            reply: describe::<C::Reply>,
            start: |message, Tab { hub, caller, request_id, outbox, .. }| {
                let command: C = serde_json::from_value(message)?;
                Ok(Box::pin(command.run(Tab::new(hub, caller, request_id, outbox))))
            },
        }
    }
}
