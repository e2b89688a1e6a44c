//! An attempt's conversation in a session's form: pages of blocks, and their changes after a cursor.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, CommandEntry, Endpoint, Tab, WebCommand};
use hub_core::{Plugin, Result, Route, blocking, err};
use scheduler::views;
use serde::{Deserialize, Serialize};
use sessions::catalog::Page;
use sessions::hub::Changes;
use sessions::transcript::WorkerFollower;
use utoipa::ToSchema;

use crate::session::Stretch;
use crate::target::{id, with_project};

struct Read;

inventory::submit! { Plugin::Route(&Read) }

#[async_trait]
impl Route for Read {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("attempt-transcript-page", "/api/repos/{repo}/items/{id}/attempts/{attempt}/transcript")
            .summary("The blocks of an attempt's conversation before an index: by default, the last 50")
            .query::<u64>("before")
            .query::<u64>("limit")
            .returns::<Page>()
            .also(&[StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::INTERNAL_SERVER_ERROR])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let Stretch { before, limit } = Stretch::of(&call)?;
        with_project(call, move |project, call| {
            let number =
                call.param("attempt").parse().map_err(|_| err!(NotFound, "an attempt is a number"))?;
            let log = views::conversation_log(project, &id(call)?, number)?;
            http::json(&WorkerFollower::at(log, None)?.page(before, limit))
        })
        .await
    }
}

#[derive(Deserialize, ToSchema)]
struct WatchAttempt {
    repo: String,
    task: String,
    attempt: u32,
    /// From a page of the transcript, or from the last batch that was applied.
    cursor: u64,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "_tag")]
enum AttemptReply {
    TranscriptChanged { batch: Changes },
}

inventory::submit! { Plugin::Command(&CommandEntry::of::<WatchAttempt>()) }

impl WebCommand for WatchAttempt {
    const TAG: &str = "WatchAttempt";
    type Reply = AttemptReply;

    async fn run(self, tab: Tab<AttemptReply>) -> Result<()> {
        let hub = tab.hub.clone();
        let mut follower = blocking(move || {
            let project = scheduler::hub::project(&hub, &hub.repo(&self.repo)?);
            let log = views::conversation_log(&project, &self.task.parse()?, self.attempt)?;
            WorkerFollower::at(log, Some(self.cursor))
        })
        .await?;
        loop {
            let changes;
            (changes, follower) = blocking(move || Ok((follower.next_changes()?, follower))).await?;
            if changes.is_empty() {
                follower.log_changed().await;
            } else {
                let batch = Changes { cursor: follower.cursor(), changes };
                tab.send(&AttemptReply::TranscriptChanged { batch }).await?;
            }
        }
    }
}
