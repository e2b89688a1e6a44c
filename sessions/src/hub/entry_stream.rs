//! A live session's `/v1` stream: whole entries by their index, the queue's head, and the turn's state.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::Stream;
use hub_core::{Result, blocking};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};
use tokio::time::Instant;
use utoipa::ToSchema;

use super::live::RING;
use super::{Live, Session};
use crate::catalog::STEP_BYTES;
use crate::control::TurnState;
use crate::journal::{Line, Record};
use crate::transcript::{Block, Change, Entry, Follower, Mark};

/// Each frame repeats a whole entry, so text that streams in is sent no more often than this.
const PACE: Duration = Duration::from_millis(25);

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum SessionFrame {
    Entry(EntryFrame),
    /// `head` and `length`.
    Pending(Value),
    /// `revision` and `change`.
    Config(Value),
    State {
        state: TurnState,
    },
}

#[derive(Serialize, ToSchema)]
pub struct EntryFrame {
    index: u64,
    reset: bool,
    entry: Entry,
}

impl SessionFrame {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Entry(_) => "entry",
            Self::Pending(_) => "pending",
            Self::Config(_) => "config",
            Self::State { .. } => "state",
        }
    }
}

impl Session {
    /// Starts from now. It ends with the host, or as soon as it could no longer be complete.
    pub async fn frames(self) -> Result<impl Stream<Item = SessionFrame> + Send + 'static> {
        let (live, session) = (self.live().await?, self.clone());
        if live.port.is_gone().await {
            self.sessions.detach(&live);
            return Err(self.not_live());
        }
        let tail = blocking(move || Tail::at_end(&session)).await?;
        let stream = FrameStream {
            session: self,
            heads: live.heads.subscribe(),
            grew: live.grew.subscribe(),
            live,
            tail: Some(tail),
            pending: None,
            state: None,
            ready: VecDeque::new(),
            read_at: Instant::now(),
        };
        Ok(futures_util::stream::unfold(stream, |mut stream| async move {
            while stream.ready.is_empty() {
                if stream.pending.is_none() { stream.open().await? } else { stream.fill().await? }
            }
            stream.ready.pop_front().map(|frame| (frame, stream))
        }))
    }
}

struct FrameStream {
    session: Session,
    live: Arc<Live>,
    heads: broadcast::Receiver<Value>,
    grew: watch::Receiver<()>,
    /// `None` once the stream is over.
    tail: Option<Tail>,
    /// The queue as the client last heard of it. `None` until the opening snapshot.
    pending: Option<Value>,
    state: Option<TurnState>,
    ready: VecDeque<SessionFrame>,
    read_at: Instant,
}

// Wherever these return `None`, the stream ends.
impl FrameStream {
    async fn open(&mut self) -> Option<()> {
        let snapshot: Value = self.session.ask("pending", json!({})).await.ok()?;
        self.note_pending(json!({ "head": snapshot["head"], "length": snapshot["length"] }));
        self.grew.mark_changed();
        Some(())
    }

    async fn fill(&mut self) -> Option<()> {
        if !self.tail.as_ref()?.has_more {
            tokio::select! {
                _ = self.grew.changed() => {}
                () = self.live.ended.requested() => {}
            }
            tokio::time::sleep_until(self.read_at + PACE).await;
        }

        // The heads are counted first and sent last, so that each follows the entries that led to it.
        let (has_ended, heads) = (self.live.ended.is_requested(), self.heads.len());
        let mut tail = self.tail.take().filter(|_| heads <= RING)?;
        let (frames, tail) = blocking(move || Ok((tail.read()?, tail))).await.ok()?;
        let is_caught_up = !tail.has_more;
        (self.tail, self.read_at) = (Some(tail), Instant::now());
        self.ready.extend(frames);
        self.note_state();
        if is_caught_up {
            for _ in 0..heads {
                let pending = self.heads.try_recv().ok()?;
                self.note_pending(pending);
            }
            self.tail.take_if(|_| has_ended);
        }
        Some(())
    }

    fn note_pending(&mut self, pending: Value) {
        if self.pending.as_ref() != Some(&pending) {
            self.pending = Some(pending.clone());
            self.ready.push_back(SessionFrame::Pending(pending));
            self.note_state();
        }
    }

    fn note_state(&mut self) {
        let length = self.pending.as_ref().and_then(|pending| pending["length"].as_u64()).unwrap_or(0);
        let is_turn_open = self.tail.as_ref().is_some_and(|tail| tail.follower.is_turn_open());
        let state = TurnState::of(length as usize, is_turn_open);
        if self.state.replace(state).is_some_and(|earlier| earlier != state) {
            self.ready.push_back(SessionFrame::State { state });
        }
    }
}

/// The end of a transcript that can still change, as the client has it.
struct Tail {
    follower: Follower,
    start: Mark,
    blocks: Vec<Block>,
    sent: Vec<Entry>,
    /// The transcript was replaced, and no frame has said so yet.
    was_reset: bool,
    has_more: bool,
}

impl Tail {
    fn at_end(session: &Session) -> Result<Self> {
        let follower = match session.journal == session.catalog().dir().journal(&session.id) {
            true => session.catalog().follower_at(&session.id, None)?,
            false => Follower::open(&session.journal, Mark::default())
                .and_then(|mut follower| follower.skip_to(u64::MAX).map(|()| follower))?,
        };
        let (start, blocks) = (follower.mark().clone(), follower.open_blocks().collect());
        let mut tail = Self { follower, start, blocks, sent: Vec::new(), was_reset: false, has_more: false };
        tail.sent = tail.entries();
        Ok(tail)
    }

    /// Every entry from the first that changed, then any change of configuration.
    /// It stops where a turn starts or ends, so that no state is skipped.
    fn read(&mut self) -> Result<Vec<SessionFrame>> {
        let (until, was_open) = (self.follower.offset() + STEP_BYTES, self.follower.is_turn_open());
        // From the journal, which misses none even if the subscription drops.
        let mut configs = Vec::new();
        let mut note_config = |line: &Line<'_>| {
            if let Record::ConfigChanged(changed) = &line.record {
                configs.push(SessionFrame::Config(json!(changed)));
            }
        };
        self.has_more = true;
        while self.has_more && self.follower.offset() < until && self.follower.is_turn_open() == was_open {
            self.has_more = self.follower.read_line(&mut note_config)?;
        }
        for change in self.follower.take_changes() {
            if let Change::Reset { start } = &change {
                (self.was_reset, self.start, self.sent) = (true, start.clone(), Vec::new());
            }
            change.apply_to(&mut self.blocks, self.start.blocks);
        }

        let mut entries = self.entries();
        let same = entries.iter().zip(&self.sent).take_while(|(now, sent)| now == sent).count();
        let changed = (self.start.entries..).zip(&entries).skip(same);
        let frames = changed
            .map(|(index, entry)| EntryFrame {
                index,
                reset: std::mem::take(&mut self.was_reset),
                entry: entry.clone(),
            })
            .map(SessionFrame::Entry)
            .chain(configs)
            .collect();

        let mark = self.follower.mark().clone();
        self.blocks.drain(..(mark.blocks - self.start.blocks) as usize);
        self.sent = entries.split_off((mark.entries - self.start.entries) as usize);
        self.start = mark;
        Ok(frames)
    }

    fn entries(&self) -> Vec<Entry> {
        self.blocks.iter().flat_map(|block| block.entries.clone()).chain(self.follower.progress()).collect()
    }
}
