//! A session's resumable stream: what changed in its transcript after a cursor, and how it stands.
//!
//! One task per watched session folds the journal and keeps its latest batches for every client.
//! A client that is further behind folds for itself until it catches up. So a slow client loses
//! nothing, holds nobody up, and costs a bounded amount of memory.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use futures_util::Stream;
use hub_core::{Context, Error, Result, blocking, lock, locked};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::{Notify, watch};
use utoipa::ToSchema;

use super::discovery::PROBE_EVERY;
use super::{Liveness, Session};
use crate::catalog::STEP_BYTES;
use crate::control::{Queues, TurnState};
use crate::journal::record::{ModelRoute, Usage};
use crate::journal::{Record, SessionId};
use crate::transcript::{Change, Follower};

const KEPT_BATCHES: usize = 1024;
const KEPT_BYTES: usize = 2 << 20;

/// The data of a `changes` event, to be applied as a whole.
#[derive(Serialize, ToSchema)]
#[schema(as = TranscriptChanges)]
pub struct Changes {
    /// Where to resume from once these are applied.
    cursor: u64,
    changes: Vec<Change>,
}

/// The data of a `status` event.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ToSchema)]
pub struct SessionStatus {
    live: Liveness,
    state: TurnState,
    model: Option<ModelRoute>,
    usage: Option<Usage>,
    #[serde(flatten)]
    queues: Queues,
}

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

impl FeedFrame {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Changes(_) => "changes",
            Self::Status(_) => "status",
            Self::Error { .. } => "error",
        }
    }
}

#[derive(Default)]
pub(super) struct Feeds(Mutex<HashMap<SessionId, Weak<Feed>>>);

/// Lives for as long as a client holds it.
struct Feed {
    poked: Arc<Notify>,
    published: watch::Receiver<Published>,
}

#[derive(Default)]
struct Published {
    end: u64,
    batches: VecDeque<Batch>,
    bytes: usize,
    status: Option<Arc<SessionStatus>>,
    /// What a host that died at `end` left open, closed.
    abandoned: Option<Arc<RawValue>>,
    failure: Option<Error>,
}

struct Batch {
    from: u64,
    to: u64,
    /// `None` if nothing that shows changed.
    json: Option<Arc<RawValue>>,
}

impl Feeds {
    /// The session's journal or status may have changed.
    pub fn poke(&self, id: &SessionId) {
        locked(&self.0).get(id).and_then(Weak::upgrade).inspect(|feed| feed.poked.notify_one());
    }

    pub fn has(&self, id: &SessionId) -> bool {
        locked(&self.0).get(id).is_some_and(|feed| feed.strong_count() > 0)
    }

    fn join(&self, session: &Session) -> Arc<Feed> {
        let mut feeds = locked(&self.0);
        feeds.retain(|_, feed| feed.strong_count() > 0);
        let working = feeds
            .get(&session.id)
            .and_then(Weak::upgrade)
            .filter(|feed| feed.published.borrow().failure.is_none());
        working.unwrap_or_else(|| {
            let ((publish, published), poked) = (watch::channel(Published::default()), Arc::<Notify>::default());
            let feed = Arc::new(Feed { poked: Arc::clone(&poked), published });
            feeds.insert(session.id.clone(), Arc::downgrade(&feed));
            let session = session.clone();
            tokio::spawn(async move {
                tokio::select! {
                    Err(failure) = pump(session, &poked, &publish) => publish.send_modify(|published| published.failure = Some(failure)),
                    () = publish.closed() => {}
                }
            });
            feed
        })
    }
}

async fn pump(
    session: Session,
    poked: &Notify,
    publish: &watch::Sender<Published>,
) -> Result<std::convert::Infallible> {
    session.sessions.hosting(&session.id).inspect(|live| live.ask_again());
    let at = session.clone();
    let mut source = blocking(move || {
        let follower = at.catalog().follower_at(&at.id, None)?;
        let usage = at.catalog().summary(&at.id)?.and_then(|summary| summary.usage);
        Ok(Source { session: at, follower, usage, abandoned: None })
    })
    .await?;
    loop {
        let live = session.sessions.hosting(&session.id);
        let (batch, is_hosted) = (source.follower.offset(), live.is_some());
        let (batch, read) = blocking(move || {
            source
                .read(is_hosted)
                .map(|json| (Batch { from: batch, to: source.follower.offset(), json }, source))
        })
        .await?;
        source = read;

        let has_more = batch.to - batch.from >= STEP_BYTES;
        let mut status = SessionStatus { usage: source.usage, ..SessionStatus::default() };
        if let Some((row, queues)) = live.map(|live| (live.row(), live.last_known_queues())) {
            let unblocked = if source.follower.is_turn_open() { TurnState::Working } else { TurnState::Idle };
            let state = if queues.requests.is_empty() { unblocked } else { TurnState::Blocked };
            status =
                SessionStatus { live: row.holder.into(), state, model: Some(row.model), queues, ..status };
        }
        publish.send_if_modified(|published| {
            published.update(batch, status, source.abandoned.clone().and_then(|(_, json)| json))
        });
        if !has_more {
            // A host with no control port tells nobody that it wrote.
            let _ = tokio::time::timeout(PROBE_EVERY, poked.notified()).await;
        }
    }
}

struct Source {
    session: Session,
    follower: Follower,
    usage: Option<Usage>,
    /// With the offset at which it was worked out.
    abandoned: Option<(u64, Option<Arc<RawValue>>)>,
}

impl Source {
    fn read(&mut self, is_hosted: bool) -> Result<Option<Arc<RawValue>>> {
        let is_dead = !is_hosted && !lock::is_held(&self.session.journal);
        let until = self.follower.offset() + STEP_BYTES;
        let mut note_usage = |line: &crate::journal::Line<'_>| {
            if let Record::UsageReported(reported) = &line.record {
                self.usage = Some(reported.usage);
            }
        };
        while self.follower.offset() < until && self.follower.read_line(&mut note_usage)? {}

        let end = self.follower.offset();
        self.abandoned = match self.abandoned.take() {
            _ if !is_dead || end >= until => None,
            Some(known) if known.0 == end => Some(known),
            // On a follower of its own, since the session may yet be resumed.
            _ => {
                let mut follower = self.session.catalog().follower_at(&self.session.id, Some(end))?;
                follower.abandon_open_work();
                Some((end, encode(&mut follower)?))
            }
        };
        encode(&mut self.follower)
    }
}

impl Published {
    /// Says whether clients have anything new.
    fn update(&mut self, batch: Batch, status: SessionStatus, abandoned: Option<Arc<RawValue>>) -> bool {
        let size = |batch: &Batch| batch.json.as_ref().map_or(0, |json| json.get().len());
        let mut is_news = batch.to != self.end || abandoned.is_some() != self.abandoned.is_some();
        (self.end, self.abandoned) = (batch.to, abandoned);
        if batch.to > batch.from {
            self.bytes += size(&batch);
            self.batches.push_back(batch);
        }
        while self.batches.len() > KEPT_BATCHES || self.bytes > KEPT_BYTES && self.batches.len() > 1 {
            self.bytes -= self.batches.pop_front().as_ref().map_or(0, size);
        }
        if self.status.as_deref() != Some(&status) {
            (self.status, is_news) = (Some(Arc::new(status)), true);
        }
        is_news
    }
}

impl Session {
    /// All that changed after `cursor`, which a page or an earlier stream gave, and all that will.
    /// The stream outlasts the session's hosts: it goes on when the session is resumed.
    pub async fn changes(self, cursor: u64) -> Result<impl Stream<Item = FeedFrame> + Send + 'static> {
        let session = self.clone();
        let own = blocking(move || session.catalog().follower_at(&session.id, Some(cursor))).await?;
        let feed = self.sessions.feeds.join(&self);
        feed.poked.notify_one();
        let mut published = feed.published.clone();
        published.mark_changed();
        let client = Client {
            session: self,
            _feed: feed,
            published,
            cursor,
            own: Some(own),
            status: None,
            abandoned_at: None,
            ready: VecDeque::new(),
        };
        Ok(futures_util::stream::unfold(Some(client), |client| async move {
            let mut client = client?;
            while client.ready.is_empty() {
                if let Err(error) = client.fill().await {
                    return Some((FeedFrame::Error { error: error.to_string() }, None));
                }
            }
            client.ready.pop_front().map(|frame| (frame, Some(client)))
        }))
    }
}

struct Client {
    session: Session,
    _feed: Arc<Feed>,
    published: watch::Receiver<Published>,
    cursor: u64,
    /// At the cursor, while this client folds for itself.
    own: Option<Follower>,
    status: Option<Arc<SessionStatus>>,
    abandoned_at: Option<u64>,
    ready: VecDeque<FeedFrame>,
}

impl Client {
    async fn fill(&mut self) -> Result<()> {
        let closed = self.published.changed().await.is_err();
        let Some(end) = self.take_published(closed)? else { return Ok(()) };
        let (session, cursor, own) = (self.session.clone(), self.cursor, self.own.take());
        let (own, json) = blocking(move || {
            let mut own = own.map_or_else(|| session.catalog().follower_at(&session.id, Some(cursor)), Ok)?;
            if !own.read_to(end.min(cursor + STEP_BYTES))? {
                hub_core::bail!(
                    Failed,
                    "the journal of session \"{}\" got shorter; read its transcript again",
                    session.id
                );
            }
            encode(&mut own).map(|json| (own, json))
        })
        .await?;
        self.ready.extend(json.map(FeedFrame::Changes));
        (self.cursor, self.own) = (own.offset(), Some(own));
        self.published.mark_changed();
        Ok(())
    }

    /// Takes what the feed has for this client. If its cursor is not among the batches, returns the offset to catch up to.
    fn take_published(&mut self, closed: bool) -> Result<Option<u64>> {
        let published = self.published.borrow_and_update();
        if published.failure.is_some() || closed {
            return Err(published
                .failure
                .clone()
                .unwrap_or_else(|| hub_core::err!(Failed, "the stream failed")));
        }
        if self.cursor < published.end {
            let Ok(next) = published.batches.binary_search_by_key(&self.cursor, |batch| batch.from) else {
                return Ok(Some(published.end));
            };
            self.ready.extend(
                published
                    .batches
                    .range(next..)
                    .filter_map(|batch| batch.json.clone())
                    .map(FeedFrame::Changes),
            );
            (self.cursor, self.own) = (published.end, None);
        }
        if let Some(abandoned) = published
            .abandoned
            .clone()
            .filter(|_| self.cursor == published.end && self.abandoned_at != Some(self.cursor))
        {
            self.abandoned_at = Some(self.cursor);
            self.ready.push_back(FeedFrame::Changes(abandoned));
        }
        if self.status.as_ref().map(Arc::as_ptr) != published.status.as_ref().map(Arc::as_ptr) {
            self.status.clone_from(&published.status);
            self.ready
                .extend(self.status.as_deref().cloned().map(|status| FeedFrame::Status(Box::new(status))));
        }
        Ok(None)
    }
}

fn encode(follower: &mut Follower) -> Result<Option<Arc<RawValue>>> {
    let changes = Changes { cursor: follower.offset(), changes: follower.take_changes() };
    let json = (!changes.changes.is_empty()).then(|| serde_json::value::to_raw_value(&changes));
    json.map(|json| json.map(Arc::from).context("cannot write JSON")).transpose()
}
