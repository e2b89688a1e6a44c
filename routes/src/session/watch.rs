//! One session, live: its transcript's changes after a cursor, and how it stands.

use std::pin::pin;
use std::sync::Arc;

use futures_util::StreamExt;
use hub_core::plugin::{CommandEntry, Tab, WebCommand};
use hub_core::{Plugin, Result, bail, blocking};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sessions::hub::{Changes, FeedFrame, Session, SessionStatus};
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
struct WatchSession {
    repo: String,
    session: String,
    /// From a page of the transcript, or from the last batch that was applied.
    cursor: u64,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "_tag")]
enum SessionReply {
    TranscriptChanged {
        #[schema(value_type = Changes)]
        batch: Arc<RawValue>,
    },
    /// Once the transcript has caught up, and on each change.
    StatusChanged { status: Box<SessionStatus> },
}

inventory::submit! { Plugin::Command(&CommandEntry::of::<WatchSession>()) }

impl WebCommand for WatchSession {
    const TAG: &str = "WatchSession";
    type Reply = SessionReply;

    async fn run(self, tab: Tab<SessionReply>) -> Result<()> {
        let hub = tab.hub.clone();
        let repo = blocking(move || hub.repo(&self.repo)).await?;
        let mut frames =
            pin!(Session::find(&tab.hub, &repo, &self.session).await?.changes(self.cursor).await?);
        while let Some(frame) = frames.next().await {
            let reply = match frame {
                FeedFrame::Changes(batch) => SessionReply::TranscriptChanged { batch },
                FeedFrame::Status(status) => SessionReply::StatusChanged { status },
                FeedFrame::Error { error } => bail!(Failed, "{error}"),
            };
            tab.send(&reply).await?;
        }
        Ok(())
    }
}
