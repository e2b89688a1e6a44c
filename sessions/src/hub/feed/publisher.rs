//! The one task that folds a watched session's journal for all of its clients.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;

use hub_core::{Error, Result, blocking, lock};
use tokio::sync::{Notify, watch};

use super::{Encoded, SessionStatus, encode};
use crate::catalog::{STEP_BYTES, Summary, note};
use crate::control::TurnState;
use crate::hub::discovery::PROBE_EVERY;
use crate::hub::{Live, Session};
use crate::journal::Line;
use crate::transcript::Follower;

const KEPT_BATCHES: usize = 1024;
const KEPT_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Published {
    /// How far the journal has been read.
    pub end: u64,
    batches: VecDeque<Batch>,
    bytes: usize,
    pub status: Option<Arc<SessionStatus>>,
    /// What a host that died at `end` left open, closed.
    pub abandoned: Encoded,
    pub failure: Option<Error>,
}

/// What changed between two offsets.
struct Batch {
    from: u64,
    to: u64,
    changes: Encoded,
}

struct Source {
    session: Session,
    follower: Follower,
    summary: Option<Summary>,
    /// With the offset at which it was worked out.
    abandoned: Option<(u64, Encoded)>,
}

/// Returns when the last client has gone, or the journal cannot be read.
pub(super) async fn run(session: Session, poked: Arc<Notify>, publish: watch::Sender<Published>) {
    tokio::select! {
        Err(failure) = keep_publishing(&session, &poked, &publish) => {
            publish.send_modify(|published| published.failure = Some(failure));
        }
        () = publish.closed() => {}
    }
}

async fn keep_publishing(
    session: &Session,
    poked: &Notify,
    publish: &watch::Sender<Published>,
) -> Result<Infallible> {
    let watched = session.clone();
    let mut source = blocking(move || Source::at_end(watched)).await?;
    loop {
        let live = session.sessions.hosting(&session.id);
        // Taken before the journal is read, so that it never tells of more than the changes do.
        let (reported, is_hosted) = (live.as_deref().map(reported_status), live.is_some());
        let batch;
        (batch, source) = blocking(move || Ok((source.read(is_hosted)?, source))).await?;

        let has_more = batch.to - batch.from >= STEP_BYTES;
        let abandoned = source.abandoned.clone().and_then(|(_, changes)| changes);
        publish.send_if_modified(|published| published.update(batch, source.status(reported), abandoned));
        if !has_more {
            // A host with no control port tells nobody that it wrote.
            let _ = tokio::time::timeout(PROBE_EVERY, poked.notified()).await;
        }
    }
}

fn reported_status(live: &Live) -> SessionStatus {
    let (row, queues) = (live.row(), live.queues());
    SessionStatus { live: row.holder.into(), model: Some(row.model), queues, ..SessionStatus::default() }
}

impl Source {
    fn at_end(session: Session) -> Result<Self> {
        let follower = session.catalog().follower_at(&session.id, None)?;
        let summary = session.catalog().summary(&session.id)?.map(Arc::unwrap_or_clone);
        Ok(Self { session, follower, summary, abandoned: None })
    }

    /// Reads one step, or to the end.
    fn read(&mut self, is_hosted: bool) -> Result<Batch> {
        let is_dead = !is_hosted && !lock::is_held(&self.session.journal);
        let from = self.follower.offset();
        let mut summarize = |line: &Line<'_>| note(&mut self.summary, &self.session.id, line);
        while self.follower.offset() < from + STEP_BYTES && self.follower.read_line(&mut summarize)? {}

        let to = self.follower.offset();
        if !is_dead || to >= from + STEP_BYTES {
            self.abandoned = None;
        } else if self.abandoned.as_ref().is_none_or(|(at, _)| *at != to) {
            // On a follower of its own, since the session may yet be resumed.
            let mut follower = self.session.catalog().follower_at(&self.session.id, Some(to))?;
            follower.abandon_open_work();
            self.abandoned = Some((to, encode(&mut follower)?));
        }
        Ok(Batch { from, to, changes: encode(&mut self.follower)? })
    }

    /// Adds what the journal knows to what a host has `reported`, if there is one.
    fn status(&self, reported: Option<SessionStatus>) -> SessionStatus {
        let state = reported.as_ref().map_or(TurnState::Idle, |reported| {
            TurnState::of(reported.queues.requests.len(), self.follower.is_turn_open())
        });
        let mut status = SessionStatus { state, ..reported.unwrap_or_default() };
        if let Some(Summary { title, usage, config, .. }) = &self.summary {
            (status.title, status.usage, status.thinking) = (title.clone(), *usage, config.thinking);
            status.model = status.model.or_else(|| config.model.clone());
        }
        status
    }
}

impl Published {
    /// The changes from `cursor` to the end, if they are all still kept.
    pub fn since(&self, cursor: u64) -> Option<impl Iterator<Item = Encoded>> {
        let first = self.batches.binary_search_by_key(&cursor, |batch| batch.from).ok()?;
        Some(self.batches.range(first..).map(|batch| batch.changes.clone()))
    }

    /// Says whether clients have anything new.
    fn update(&mut self, batch: Batch, status: SessionStatus, abandoned: Encoded) -> bool {
        let is_new_status = self.status.as_deref() != Some(&status);
        let is_news =
            is_new_status || batch.to != self.end || abandoned.is_some() != self.abandoned.is_some();
        (self.end, self.abandoned) = (batch.to, abandoned);
        if is_new_status {
            self.status = Some(Arc::new(status));
        }
        if batch.to > batch.from {
            self.bytes += batch.bytes();
            self.batches.push_back(batch);
        }
        while self.batches.len() > KEPT_BATCHES || self.bytes > KEPT_BYTES && self.batches.len() > 1 {
            self.bytes -= self.batches.pop_front().as_ref().map_or(0, Batch::bytes);
        }
        is_news
    }
}

impl Batch {
    fn bytes(&self) -> usize {
        self.changes.as_ref().map_or(0, |json| json.get().len())
    }
}
