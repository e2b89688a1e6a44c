//! A session's resumable stream: what changed in its transcript after a cursor, and how it stands.
//!
//! One task per watched session folds the journal and keeps its latest batches for every client.
//! A client that is further behind folds for itself until it catches up. So a slow client loses
//! nothing, holds nobody up, and costs a bounded amount of memory.

mod client;
mod publisher;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use hub_core::{Context, Result, locked};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::{Notify, watch};
use utoipa::ToSchema;

use self::publisher::Published;
use super::{Liveness, Session};
use crate::control::{Queues, TurnState};
use crate::journal::SessionId;
use crate::journal::record::{ModelRoute, Thinking, Usage};
use crate::transcript::{Change, Follower};

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum FeedFrame {
    #[schema(value_type = Changes)]
    Changes(Arc<RawValue>),
    Status(Box<SessionStatus>),
    /// The stream cannot go on.
    Error {
        error: String,
    },
}

/// The data of a `changes` event, to be applied as a whole.
#[derive(Serialize, ToSchema)]
#[schema(as = TranscriptChanges)]
pub struct Changes {
    /// Where to resume from once these are applied.
    pub cursor: u64,
    pub changes: Vec<Change>,
}

/// The data of a `status` event.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ToSchema)]
pub struct SessionStatus {
    title: Option<String>,
    live: Liveness,
    state: TurnState,
    /// Of an ended session, the last that it used.
    model: Option<ModelRoute>,
    thinking: Option<Thinking>,
    usage: Option<Usage>,
    #[serde(flatten)]
    queues: Queues,
}

#[derive(Default)]
pub(super) struct Feeds(Mutex<HashMap<SessionId, Weak<Feed>>>);

/// Its task runs for as long as a client holds it.
struct Feed {
    poked: Arc<Notify>,
    published: watch::Receiver<Published>,
}

/// [`Changes`] as JSON, written once for all clients. `None` if nothing that shows changed.
type Encoded = Option<Arc<RawValue>>;

impl FeedFrame {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Changes(_) => "changes",
            Self::Status(_) => "status",
            Self::Error { .. } => "error",
        }
    }
}

impl Feeds {
    /// The session's journal or status may have changed.
    pub fn poke(&self, id: &SessionId) {
        if let Some(feed) = locked(&self.0).get(id).and_then(Weak::upgrade) {
            feed.poked.notify_one();
        }
    }

    fn join(&self, session: &Session) -> Arc<Feed> {
        let mut feeds = locked(&self.0);
        feeds.retain(|_, feed| feed.strong_count() > 0);
        let running = feeds.get(&session.id).and_then(Weak::upgrade);
        if let Some(feed) = running.filter(|feed| feed.published.borrow().failure.is_none()) {
            feed.poked.notify_one();
            return feed;
        }
        let ((publish, published), poked) = (watch::channel(Published::default()), Arc::default());
        tokio::spawn(publisher::run(session.clone(), Arc::clone(&poked), publish));
        let feed = Arc::new(Feed { poked, published });
        feeds.insert(session.id.clone(), Arc::downgrade(&feed));
        feed
    }
}

/// What `follower` has read since it was last asked.
fn encode(follower: &mut Follower) -> Result<Encoded> {
    let changes = Changes { cursor: follower.offset(), changes: follower.take_changes() };
    if changes.changes.is_empty() {
        return Ok(None);
    }
    Ok(Some(serde_json::value::to_raw_value(&changes).context("cannot write JSON")?.into()))
}
