//! The fold's handling of a journal's events.

use super::{Block, Fold};
use crate::transcript::recorded_call::RecordedCall;
use crate::transcript::{Entry, EntryKind, Recorded, Speaker};

impl Fold {
    /// An empty fold, to go on from a point at which nothing but perhaps a turn was open.
    pub fn within_turn(is_turn_open: bool) -> Self {
        Self { is_turn_open, ..Self::default() }
    }

    pub fn is_turn_open(&self) -> bool {
        self.is_turn_open
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn entry_count(&self) -> usize {
        let count = |(index, block): (usize, &Block)| {
            if let Block::Text(..) | Block::Whole(_) = block { 1 } else { self.block(index).len() }
        };
        self.blocks.iter().enumerate().map(count).sum()
    }

    /// Whether no later record of a journal can change any block that there is now.
    pub fn is_settled(&self) -> bool {
        self.draft.is_none() && self.calls.is_empty()
    }

    /// The text of a block that is one plain message, which can grow but is never rewritten.
    pub fn text_of(&self, index: usize) -> Option<&str> {
        match self.blocks.get(index)? {
            Block::Text(kind, text) if *kind != EntryKind::Notice => Some(text),
            _ => None,
        }
    }

    /// The notices that say what is under way.
    pub fn progress(&self) -> impl Iterator<Item = Entry> {
        let calls = self.blocks.iter().filter_map(|block| {
            if let Block::Recorded(call) = block { call.progress_notice() } else { None }
        });
        calls
            .chain(self.is_turn_open.then(|| "working…".to_owned()))
            .map(|text| Entry::new(EntryKind::Notice, text))
    }

    /// Closes the reply and the calls that a dead host left open. Returns the blocks that changed.
    pub fn abandon_open_work(&mut self) -> &[usize] {
        self.changed.clear();
        self.close_open_work();
        &self.changed
    }

    pub(super) fn record(&mut self, recorded: Recorded, was_speaking: Option<Speaker>) {
        match recorded {
            Recorded::TurnStarted => (self.is_turn_open, self.speaking) = (true, was_speaking),
            Recorded::Streamed { speaker, text } => {
                let start = self.draft.as_ref().map_or(self.blocks.len(), |draft| draft.start);
                self.say(speaker, text, was_speaking == Some(speaker));
                self.draft = Some(start..self.blocks.len());
            }
            Recorded::Reply { reasoning, text, interrupted, calls } => {
                if self.draft.is_none() && !reasoning.is_empty() {
                    self.push(Block::Text(EntryKind::Reasoning, reasoning));
                }
                self.finish_reply(text, interrupted);
                for call in calls {
                    let id = call.id.clone();
                    let index = self.push(Block::Recorded(Box::new(RecordedCall {
                        call: Some(call),
                        ..RecordedCall::default()
                    })));
                    self.calls.insert(id, index);
                }
            }
            Recorded::Whole(entry) => drop(self.push(Block::Whole(entry))),
            Recorded::CallStarted(id) => self.change_call(&id, was_speaking, |call| call.started = true),
            Recorded::CallSettled(id, result) => {
                self.change_call(&id, was_speaking, |call| call.settled = Some(result))
            }
            Recorded::CallUpdated(update) => self.change_call(&update.call_id, was_speaking, |call| {
                call.call = update.call.or(call.call.take());
                call.output.push_str(&update.output);
            }),
            Recorded::Result(result) if self.calls.contains_key(&result.call_id) => {
                let id = result.call_id.clone();
                self.change_call(&id, was_speaking, |call| {
                    (call.result, call.settled, call.output) = (Some(result), None, String::new())
                });
                self.calls.remove(&id);
            }
            Recorded::Result(result) => drop(self.push(Block::Recorded(Box::new(RecordedCall {
                result: Some(result),
                ..RecordedCall::default()
            })))),
            Recorded::TurnOver { failure } => {
                self.close_open_work();
                // A failure is recorded twice, as its reason and then as the turn's end, and shown once.
                if let Some(text) = failure.filter(|_| self.is_turn_open) {
                    self.push(Block::Outcome { text, ok: false });
                }
                self.is_turn_open = false;
            }
        }
    }

    /// Every reply has an `assistant` entry, even one that only calls tools.
    fn finish_reply(&mut self, text: String, interrupted: bool) {
        let is_said = |&index: &usize| matches!(self.blocks[index], Block::Text(EntryKind::Assistant, _));
        let streamed = self.draft.take().and_then(|mut draft| draft.rfind(is_said));
        let index = streamed.unwrap_or_else(|| self.push(Block::Text(EntryKind::Assistant, text)));
        if let (true, Block::Text(kind, text)) = (interrupted, &mut self.blocks[index]) {
            self.blocks[index] =
                Block::Whole(Box::new(Entry { interrupted, ..Entry::new(*kind, std::mem::take(text)) }));
            self.changed.push(index);
        }
    }

    fn change_call(
        &mut self,
        id: &str,
        was_speaking: Option<Speaker>,
        change: impl FnOnce(&mut RecordedCall),
    ) {
        self.speaking = was_speaking;
        if let Some(&index) = self.calls.get(id)
            && let Block::Recorded(call) = &mut self.blocks[index]
        {
            change(call);
            self.changed.push(index);
        }
    }

    fn close_open_work(&mut self) {
        if self.draft.is_some() {
            self.finish_reply(String::new(), true);
        }
        for index in std::mem::take(&mut self.calls).into_values() {
            if let Block::Recorded(call) = &mut self.blocks[index] {
                call.abandon();
                self.changed.push(index);
            }
        }
    }
}
