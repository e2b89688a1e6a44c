//! Turns events into entries, one event at a time, each in time that does not grow with the transcript.

mod recorded;

use std::collections::HashMap;

use super::recorded_call::RecordedCall;
use super::tool_call::ToolCall;
use super::{Entry, EntryKind, Event, Outcome, PlanStep, Speaker, ToolUpdate};
use crate::acp::{Decision, RequestId};

/// A transcript is a list of blocks, each of which gives up to three entries. Blocks are only ever
/// added at the end or changed in place, so the index of one is a stable name for it.
#[derive(Debug, Default)]
pub struct Fold {
    blocks: Vec<Block>,
    /// Who wrote the last block, while more of that message may follow.
    speaking: Option<Speaker>,
    calls: HashMap<String, usize>,
    newest_call: Option<usize>,
    open_requests: HashMap<RequestId, String>,
    turn_start: usize,
    plan: Option<usize>,
    status: Status,
    changed: Vec<usize>,
    /// The blocks of a journal's reply that is still being streamed.
    draft: Option<std::ops::Range<usize>>,
    is_turn_open: bool,
}

#[derive(Debug)]
enum Block {
    Text(EntryKind, String),
    Call(Box<ToolCall>),
    Outcome { text: String, ok: bool },
    Recorded(Box<RecordedCall>),
    Whole(Box<Entry>),
}

/// The one notice that shows the context's use and the session's title.
#[derive(Debug, Default)]
struct Status {
    block: Option<usize>,
    context: Option<(u64, u64)>,
    title: Option<String>,
}

impl Fold {
    /// Returns the blocks that the event added or changed.
    pub fn apply(&mut self, event: Event) -> &[usize] {
        self.changed.clear();
        let was_speaking = self.speaking.take();
        match event {
            Event::Text { text, .. } if text.is_empty() => self.speaking = was_speaking,
            Event::Text { speaker, text } => self.say(speaker, text, was_speaking == Some(speaker)),
            Event::Tool(update) => self.update_call(*update),
            Event::Plan(steps) => self.plan = Some(self.put_notice(self.plan, plan_text(&steps))),
            Event::Usage { context, .. } => self.update_status(context, None),
            Event::Title(title) => self.update_status(None, Some(title)),
            Event::Notice(text) => drop(self.put_notice(None, text)),
            Event::PermissionAsked { request, call_id } => {
                self.speaking = was_speaking;
                self.open_requests.insert(request, call_id);
            }
            Event::PermissionAnswered { request, decision } => self.answer(&request, decision),
            Event::TurnEnded { outcome, text } => self.end_turn(outcome, &text),
            Event::Recorded(recorded) => self.record(*recorded, was_speaking),
            Event::Other => {}
        }
        &self.changed
    }

    /// The entries of one block, as it now stands.
    pub fn block(&self, index: usize) -> Vec<Entry> {
        match self.blocks.get(index) {
            None => Vec::new(),
            Some(Block::Text(kind, text)) => vec![Entry::new(*kind, text.clone())],
            Some(Block::Call(call)) => call.entries().collect(),
            Some(Block::Recorded(call)) => call.entries(),
            Some(Block::Whole(entry)) => vec![Entry::clone(entry)],
            Some(Block::Outcome { text, ok }) => {
                vec![Entry { ok: Some(*ok), ..Entry::new(EntryKind::Outcome, text.clone()) }]
            }
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        (0..self.blocks.len()).flat_map(|index| self.block(index))
    }

    fn say(&mut self, speaker: Speaker, words: String, continues: bool) {
        self.speaking = Some(speaker);
        if let (true, Some(Block::Text(_, text))) = (continues, self.blocks.last_mut()) {
            text.push_str(&words);
            self.changed.push(self.blocks.len() - 1);
            return;
        }
        let kind = match speaker {
            Speaker::User => EntryKind::User,
            Speaker::Assistant => EntryKind::Assistant,
            Speaker::Reasoning => EntryKind::Reasoning,
        };
        self.push(Block::Text(kind, words));
    }

    fn update_call(&mut self, update: ToolUpdate) {
        let index = self.calls.get(&update.call_id).copied().unwrap_or_else(|| {
            self.calls.insert(update.call_id.clone(), self.blocks.len());
            self.blocks.push(Block::Call(Box::default()));
            *self.newest_call.insert(self.blocks.len() - 1)
        });
        if let Some(Block::Call(call)) = self.blocks.get_mut(index) {
            call.merge(update);
            self.changed.push(index);
        }
    }

    fn answer(&mut self, request: &RequestId, decision: Decision) {
        let asked_about =
            self.open_requests.remove(request).and_then(|call_id| self.calls.get(&call_id).copied());
        let Some(index) = asked_about.or(self.newest_call) else {
            self.put_notice(None, format!("permission {decision}"));
            return;
        };
        if let Some(Block::Call(call)) = self.blocks.get_mut(index) {
            call.permission = Some(decision);
            self.changed.push(index);
        }
    }

    fn update_status(&mut self, context: Option<(u64, u64)>, title: Option<String>) {
        let status = &mut self.status;
        status.context = context.or(status.context);
        status.title = title.or(status.title.take());
        let context = status.context.map(|(used, size)| format!("context {used}/{size}"));
        let parts: Vec<_> = context.into_iter().chain(status.title.clone()).collect();
        if !parts.is_empty() {
            self.status.block = Some(self.put_notice(self.status.block, parts.join(" · ")));
        }
    }

    fn end_turn(&mut self, outcome: Outcome, text: &str) {
        let ok = outcome == Outcome::Completed;
        // An agent that is stopped does not always say what became of its tool calls.
        for (index, block) in self.blocks.iter_mut().enumerate().skip(self.turn_start) {
            if let Block::Call(call) = block
                && !ok
                && call.abandon()
            {
                self.changed.push(index);
            }
        }
        let text = format!("Result {outcome} {}", text.lines().collect::<Vec<_>>().join(" "));
        self.turn_start = self.push(Block::Outcome { text: text.trim_end().to_owned(), ok });
    }

    /// Rewrites the notice at `index`, or adds one.
    fn put_notice(&mut self, index: Option<usize>, text: String) -> usize {
        let notice = Block::Text(EntryKind::Notice, text);
        let Some(index) = index else { return self.push(notice) };
        self.blocks[index] = notice;
        self.changed.push(index);
        index
    }

    fn push(&mut self, block: Block) -> usize {
        self.changed.push(self.blocks.len());
        self.blocks.push(block);
        self.blocks.len() - 1
    }
}

pub(super) fn plan_text(steps: &[PlanStep]) -> String {
    steps.iter().fold("plan".to_owned(), |text, step| text + "\n" + &step.status + "  " + &step.content)
}
