//! A transcript in pages, and a stream that resumes from any page's cursor.

use async_trait::async_trait;
use futures_util::StreamExt;
use hub_core::http::{self, Response};
use hub_core::plugin::{Call, Endpoint};
use hub_core::{Plugin, Result, Route, bail, blocking};
use serde::Deserialize;
use sessions::catalog::Page;
use sessions::hub::FeedFrame;

const MAX_LIMIT: u64 = 1000;

/// Which blocks of a transcript a request asks for.
#[derive(Deserialize)]
pub struct Stretch {
    pub before: Option<u64>,
    #[serde(default = "default_limit")]
    pub limit: u64,
}

impl Stretch {
    pub fn of(call: &Call) -> Result<Self> {
        let stretch: Self = call.query()?;
        if !(1..=MAX_LIMIT).contains(&stretch.limit) {
            bail!(Malformed, "`limit` is 1 to {MAX_LIMIT}");
        }
        Ok(stretch)
    }
}

fn default_limit() -> u64 {
    50
}

#[derive(Deserialize)]
struct Start {
    #[serde(default)]
    cursor: u64,
}

struct Read;

inventory::submit! { Plugin::Route(&Read) }

#[async_trait]
impl Route for Read {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("transcript-page", "/api/repos/{repo}/sessions/{session}/transcript")
            .summary("The blocks before an index: by default, the last 50")
            .query::<u64>("before")
            .query::<u64>("limit")
            .returns::<Page>()
            .also(super::HOST_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let Stretch { before, limit } = Stretch::of(&call)?;
        let session = super::session(&call).await?;
        blocking(move || http::json(&session.catalog().page(&session.id, before, limit)?)).await
    }
}

struct Follow;

inventory::submit! { Plugin::Route(&Follow) }

#[async_trait]
impl Route for Follow {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("session-stream", "/api/repos/{repo}/sessions/{session}/stream")
            .summary("`changes` after a cursor, by default from the start, and `status` events")
            .query::<u64>("cursor")
            .streams::<FeedFrame>()
            .also(super::HOST_FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let Start { cursor } = call.query()?;
        let frames = super::session(&call).await?.changes(cursor).await?;
        Ok(http::event_stream(call, frames.map(|frame| (frame.name(), frame))))
    }
}
