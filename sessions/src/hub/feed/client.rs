//! One client's place in a feed.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::Stream;
use hub_core::{Result, bail, blocking};
use tokio::sync::watch;

use super::publisher::Published;
use super::{Feed, FeedFrame, SessionStatus, encode};
use crate::catalog::STEP_BYTES;
use crate::hub::Session;
use crate::transcript::Follower;

impl Session {
    /// All that changed after `cursor`, which a page or an earlier stream gave, and all that will.
    /// The stream outlasts the session's hosts: it goes on when the session is resumed.
    pub async fn changes(self, cursor: u64) -> Result<impl Stream<Item = FeedFrame> + Send + 'static> {
        let client = Client::at(self, cursor).await?;
        Ok(futures_util::stream::unfold(Some(client), |client| async move {
            let mut client = client?;
            match client.next().await {
                Ok(frame) => Some((frame, Some(client))),
                Err(error) => Some((FeedFrame::Error { error: error.to_string() }, None)),
            }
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
    /// The last that it was sent.
    status: Option<Arc<SessionStatus>>,
    /// Where it was last sent what a dead host left open.
    abandoned_at: Option<u64>,
    ready: VecDeque<FeedFrame>,
}

impl Client {
    async fn at(session: Session, cursor: u64) -> Result<Self> {
        let known = session.clone();
        let own = blocking(move || known.catalog().follower_at(&known.id, Some(cursor))).await?;
        let feed = session.sessions.feeds.join(&session);
        let mut published = feed.published.clone();
        published.mark_changed();
        let (own, ready) = (Some(own), VecDeque::new());
        Ok(Self { session, _feed: feed, published, cursor, own, status: None, abandoned_at: None, ready })
    }

    async fn next(&mut self) -> Result<FeedFrame> {
        loop {
            if let Some(frame) = self.ready.pop_front() {
                return Ok(frame);
            }
            if self.published.changed().await.is_err() {
                bail!(Failed, "the stream failed; connect again");
            }
            if let Some(end) = self.take_published()? {
                self.fold_towards(end).await?;
                self.published.mark_changed();
            }
        }
    }

    /// Takes what the feed has for this client. If it is too far behind, returns the offset to catch up to.
    fn take_published(&mut self) -> Result<Option<u64>> {
        let published = self.published.borrow_and_update();
        if let Some(failure) = &published.failure {
            return Err(failure.clone());
        }
        if self.cursor < published.end {
            let Some(changes) = published.since(self.cursor) else { return Ok(Some(published.end)) };
            self.ready.extend(changes.flatten().map(FeedFrame::Changes));
            self.cursor = published.end;
        }
        self.own = None;
        if self.cursor > published.end {
            // Its page was newer than the feed, whose status is then old too.
            return Ok(None);
        }
        if let Some(abandoned) = &published.abandoned
            && self.abandoned_at.replace(self.cursor) != Some(self.cursor)
        {
            self.ready.push_back(FeedFrame::Changes(Arc::clone(abandoned)));
        }
        if let Some(status) = &published.status
            && self.status.replace(Arc::clone(status)).is_none_or(|sent| !Arc::ptr_eq(&sent, status))
        {
            self.ready.push_back(FeedFrame::Status(Box::new(SessionStatus::clone(status))));
        }
        Ok(None)
    }

    /// Reads one step of the journal without the feed.
    async fn fold_towards(&mut self, end: u64) -> Result<()> {
        let (session, cursor, own) = (self.session.clone(), self.cursor, self.own.take());
        let (changes, own) = blocking(move || {
            let id = &session.id;
            let mut own = own.map_or_else(|| session.catalog().follower_at(id, Some(cursor)), Ok)?;
            if !own.read_to(end.min(cursor + STEP_BYTES))? {
                bail!(Failed, "the journal of session \"{id}\" got shorter; read its transcript again");
            }
            Ok((encode(&mut own)?, own))
        })
        .await?;
        self.ready.extend(changes.map(FeedFrame::Changes));
        (self.cursor, self.own) = (own.offset(), Some(own));
        Ok(())
    }
}
