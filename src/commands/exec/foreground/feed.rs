//! A journal as news that can be printed once and never taken back.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use hub_core::Result;
use serde_json::Value;
use sessions::catalog::Catalog;
use sessions::journal::record::{TurnOutcome, Usage};
use sessions::journal::{Record, SessionId};
use sessions::transcript::{Block, Change, Entry, EntryKind, Follower, Mark};

use crate::screen::{Line, Tone};

/// How many blocks of a resumed session are shown again.
const HISTORY_BLOCKS: u64 = 60;

/// How much is read between two looks at the keyboard.
const STEP_BYTES: u64 = 128 << 10;

pub(super) struct Feed {
    follower: Follower,
    /// The end of what was there before this process, and how many blocks that leaves out.
    pub history: (Vec<News>, u64),
    /// The tool calls that have no result yet, by block.
    pub open_calls: BTreeMap<u64, Vec<Entry>>,
    /// The kind of the newest block.
    pub newest: Option<EntryKind>,
    pub turn_started: Option<Instant>,
    pub usage: Usage,
    next_block: u64,
    is_behind: bool,
}

pub(super) enum News {
    /// A piece of the agent's answer.
    Words {
        text: String,
        starts_message: bool,
    },
    /// A block that is complete.
    Block(Vec<Entry>),
    /// An input, by its id, has joined the turn.
    Admitted(String),
    TurnEnded(TurnEnd),
}

#[derive(Clone)]
pub(super) struct TurnEnd {
    pub outcome: TurnOutcome,
    pub reason: Option<String>,
    pub stop_reason: Option<Value>,
    took: Duration,
    usage: Usage,
}

impl Feed {
    pub fn from_start(journal: &Path) -> Result<Self> {
        Follower::open(journal, Mark::default()).map(Self::new)
    }

    pub fn with_history(catalog: &Catalog, id: &SessionId) -> Result<Self> {
        let page = catalog.page(id, None, HISTORY_BLOCKS)?;
        let mut feed = Self::new(catalog.follower_at(id, Some(page.cursor))?);
        feed.turn_started = feed.follower.is_turn_open().then(Instant::now);
        let left_out = page.total - page.blocks.len() as u64;
        feed.history = (page.blocks.into_iter().filter_map(|block| feed.put(block)).collect(), left_out);
        Ok(feed)
    }

    fn new(follower: Follower) -> Self {
        Self {
            follower,
            history: (Vec::new(), 0),
            open_calls: BTreeMap::new(),
            newest: None,
            turn_started: None,
            usage: Usage::default(),
            next_block: 0,
            is_behind: false,
        }
    }

    /// How far into the journal it has read.
    pub fn offset(&self) -> u64 {
        self.follower.offset()
    }

    /// Whether the last [`Self::read`] stopped short of the end.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    pub fn read(&mut self) -> Result<Vec<News>> {
        let (mut news, limit) = (Vec::new(), self.offset() + STEP_BYTES);
        self.is_behind = true;
        while self.is_behind && self.offset() < limit {
            let mut record = Record::Unknown;
            self.is_behind = self.follower.read_line(|line| {
                use Record::{InputAdmitted, TurnFinished, TurnStarted, UsageReported};
                if matches!(
                    line.record,
                    InputAdmitted(_) | TurnStarted(_) | TurnFinished(_) | UsageReported(_)
                ) {
                    record = line.record.clone();
                }
            })?;
            let changes = self.follower.take_changes();
            news.extend(changes.into_iter().filter_map(|change| self.change(change)));
            news.extend(self.note(record));
        }
        Ok(news)
    }

    fn change(&mut self, change: Change) -> Option<News> {
        match change {
            Change::Put(block) => self.put(block),
            Change::Append { text, .. } => (self.newest == Some(EntryKind::Assistant) && !text.is_empty())
                .then_some(News::Words { text, starts_message: false }),
            // What was printed stays, so the blocks that replace it are not printed.
            Change::Reset { .. } => {
                self.next_block = self.follower.block_count();
                self.open_calls.clear();
                None
            }
        }
    }

    fn put(&mut self, Block { index, mut entries }: Block) -> Option<News> {
        let (first, is_new) = (entries.first_mut()?, index >= self.next_block);
        if is_new {
            (self.next_block, self.newest) = (index + 1, Some(first.kind));
        }
        let was_open = self.open_calls.remove(&index).is_some();
        match first.kind {
            _ if !is_new && !was_open => None,
            EntryKind::ToolCall if first.result.is_none() => {
                entries.truncate(1);
                self.open_calls.insert(index, entries);
                None
            }
            EntryKind::Assistant if first.text.is_empty() => None,
            EntryKind::Assistant => {
                Some(News::Words { text: std::mem::take(&mut first.text), starts_message: true })
            }
            _ => Some(News::Block(entries)),
        }
    }

    fn note(&mut self, record: Record) -> Option<News> {
        match record {
            Record::InputAdmitted(admitted) => return Some(News::Admitted(admitted.message_id)),
            Record::TurnStarted(_) => self.turn_started = Some(Instant::now()),
            Record::UsageReported(reported) => self.usage = reported.usage,
            Record::TurnFinished(finished) => {
                return Some(News::TurnEnded(TurnEnd {
                    outcome: finished.outcome,
                    reason: finished.reason,
                    stop_reason: finished.stop_reason,
                    took: self.turn_started.take().map(|start| start.elapsed()).unwrap_or_default(),
                    usage: self.usage,
                }));
            }
            _ => {}
        }
        None
    }
}

impl TurnEnd {
    pub fn exit_code(&self) -> u8 {
        match self.outcome {
            TurnOutcome::Completed => 0,
            TurnOutcome::Failed | TurnOutcome::Poisoned => 1,
            TurnOutcome::BudgetExceeded => 3,
            TurnOutcome::Cancelled if self.reason.as_deref() == Some("deadline_exceeded") => 3,
            TurnOutcome::Incomplete | TurnOutcome::Refused => 4,
            TurnOutcome::Cancelled => 130,
        }
    }

    /// How long the turn took, then the session's totals as far as the agent reports them.
    pub fn summary(&self) -> Line {
        let Usage { input_tokens, output_tokens, context_used, context_size, cost_usd } = self.usage;
        let verb = match self.outcome {
            TurnOutcome::Completed => "Done in",
            TurnOutcome::Cancelled => "Cancelled after",
            _ => "Ended after",
        };
        let is_brief = self.took < Duration::from_secs(10);
        let took = if is_brief { format!("{:.1}s", self.took.as_secs_f64()) } else { elapsed(self.took) };
        let share = |(used, size): (u64, u64)| (size > 0).then(|| used.saturating_mul(100).div_ceil(size));
        let parts = [
            Some(format!("{verb} {took}")),
            input_tokens
                .zip(output_tokens)
                .map(|(read, written)| format!("{} tokens in, {} out", count(read), count(written))),
            context_used.zip(context_size).and_then(share).map(|share| format!("context {share}% full")),
            cost_usd.map(|cost| format!("${cost:.*} so far", if cost < 0.1 { 3 } else { 2 })),
        ];
        Line::new(Tone::Quiet, parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
    }
}

pub(super) fn elapsed(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m {}s", seconds / 60, seconds % 60),
    }
}

fn count(tokens: u64) -> String {
    match tokens {
        ..1000 => tokens.to_string(),
        1000..1_000_000 => format!("{:.1}k", tokens as f64 / 1e3),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}
