//! A live session's `/v1` stream: whole entries by their index, the queue's head, and the turn's state.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::Stream;
use hub_core::{Result, blocking};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::TryRecvError;
use tokio::sync::{broadcast, watch};
use tokio::time::Instant;
use utoipa::ToSchema;

use super::live::Notice;
use super::{Live, Session};
use crate::catalog::STEP_BYTES;
use crate::control::TurnState;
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
        let live = self.live().await?;
        let (notices, grew, session) = (live.notices.subscribe(), live.grew.subscribe(), self.clone());
        let tail = blocking(move || Tail::at_end(&session)).await?;
        let stream = FrameStream {
            session: self,
            live,
            notices,
            grew,
            tail: Some(tail),
            pending: None,
            state: None,
            ready: VecDeque::new(),
            read_at: Instant::now(),
        };
        Ok(futures_util::stream::unfold(stream, |mut stream| async move {
            while stream.ready.is_empty() {
                stream.fill().await?;
            }
            stream.ready.pop_front().map(|frame| (frame, stream))
        }))
    }
}

struct FrameStream {
    session: Session,
    live: Arc<Live>,
    notices: broadcast::Receiver<Notice>,
    grew: watch::Receiver<()>,
    /// `None` once the stream is over.
    tail: Option<Tail>,
    /// The queue as the client last heard of it. `None` until the opening snapshot.
    pending: Option<Value>,
    state: Option<TurnState>,
    ready: VecDeque<SessionFrame>,
    read_at: Instant,
}

impl FrameStream {
    async fn fill(&mut self) -> Option<()> {
        let tail = self.tail.as_ref()?;
        if self.pending.is_none() {
            let snapshot: Value = self.session.ask("pending", json!({})).await.ok()?;
            self.notice(Notice::Pending(json!({ "head": snapshot["head"], "length": snapshot["length"] })));
            self.grew.mark_changed();
            return Some(());
        }
        if !tail.has_more {
            tokio::select! {
                _ = self.grew.changed() => {}
                () = self.live.ended.requested() => {}
            }
            tokio::time::sleep_until(self.read_at + PACE).await;
        }

        // The notices are taken first and sent last, so that each follows the entries that led to it.
        let (has_ended, waiting) = (self.live.ended.is_requested(), self.notices.len());
        let mut tail = self.tail.take()?;
        let (tail, entries) = blocking(move || tail.read().map(|entries| (tail, entries))).await.ok()?;
        self.read_at = Instant::now();
        self.ready.extend(entries.into_iter().map(SessionFrame::Entry));
        let has_more = tail.has_more;
        self.tail = Some(tail);
        self.note_state();
        for _ in 0..if has_more { 0 } else { waiting } {
            match self.notices.try_recv() {
                Ok(notice) => self.notice(notice),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Lagged(_) | TryRecvError::Closed) => return None,
            }
        }
        self.tail = self.tail.take().filter(|_| has_more || !has_ended);
        Some(())
    }

    fn notice(&mut self, notice: Notice) {
        match notice {
            Notice::Config(data) => self.ready.push_back(SessionFrame::Config(data)),
            Notice::Pending(data) if self.pending.as_ref() == Some(&data) => {}
            Notice::Pending(data) => {
                self.pending = Some(data.clone());
                self.ready.push_back(SessionFrame::Pending(data));
                self.note_state();
            }
        }
    }

    fn note_state(&mut self) {
        let is_blocked = self.pending.as_ref().is_some_and(|pending| pending["length"].as_u64() > Some(0));
        let state = match self.tail.as_ref().is_some_and(|tail| tail.follower.is_turn_open()) {
            _ if is_blocked => TurnState::Blocked,
            true => TurnState::Working,
            false => TurnState::Idle,
        };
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
        let mut tail = Self { follower, start, blocks, sent: Vec::new(), has_more: false };
        tail.sent = tail.entries();
        Ok(tail)
    }

    /// Every entry from the first that changed. It stops where a turn starts or ends, so that no state is skipped.
    fn read(&mut self) -> Result<Vec<EntryFrame>> {
        let (until, was_open) = (self.follower.offset() + STEP_BYTES, self.follower.is_turn_open());
        self.has_more = true;
        while self.has_more && self.follower.offset() < until && self.follower.is_turn_open() == was_open {
            self.has_more = self.follower.read_line(|_| {})?;
        }
        let mut reset = false;
        for change in self.follower.take_changes() {
            if let Change::Reset { start } = &change {
                (reset, self.start, self.sent) = (true, start.clone(), Vec::new());
            }
            change.apply_to(&mut self.blocks, self.start.blocks);
        }

        let mut entries = self.entries();
        let same = entries.iter().zip(&self.sent).take_while(|(now, sent)| now == sent).count();
        let changed = (self.start.entries..).zip(&entries).skip(same);
        let frames = changed
            .map(|(index, entry)| EntryFrame {
                index,
                reset: std::mem::take(&mut reset),
                entry: entry.clone(),
            })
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
