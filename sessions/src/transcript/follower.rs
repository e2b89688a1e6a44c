//! Folding a journal in bounded memory, and telling what each stretch of it changed.
//!
//! Whenever nothing is left open, the blocks so far are final and are let go. Such a point is a
//! [`Mark`]: another follower can start there without reading what came before.

use std::path::Path;

use hub_core::{Result, lock};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::touched::Touched;
use super::{Entry, Fold, journal_events};
use crate::journal::{Line, Position, Reader, Record};

pub struct Follower {
    reader: Reader,
    /// Where `fold` began.
    mark: Mark,
    fold: Fold,
    /// Messages that will replace the whole transcript if they are committed, and where they began.
    staged: Option<(Position, Fold)>,
    touched: Touched,
    changes: Vec<Change>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub position: Position,
    /// How many blocks, and how many entries, come before it.
    pub blocks: u64,
    pub entries: u64,
    is_turn_open: bool,
}

/// A message, a notice, or a tool call with its result. Its index never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = TranscriptBlock)]
pub struct Block {
    pub index: u64,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
#[serde(tag = "op", rename_all = "lowercase")]
#[schema(as = TranscriptChange)]
pub enum Change {
    /// Drop every block. The new ones are read from this mark.
    Reset {
        #[serde(skip)]
        start: Mark,
    },
    /// A new block, or one to put in place of the one with its index.
    Put(Block),
    /// More text for the one entry of the block at `index`.
    Append { index: u64, text: String },
}

impl Follower {
    pub fn open(journal: &Path, mark: Mark) -> Result<Self> {
        let (reader, fold) =
            (Reader::open_at(journal, mark.position.clone())?, Fold::within_turn(mark.is_turn_open));
        Ok(Self { reader, mark, fold, staged: None, touched: Touched::default(), changes: Vec::new() })
    }

    /// How far it has read.
    pub fn offset(&self) -> u64 {
        self.reader.position().offset
    }

    /// The last point at which nothing was open.
    pub fn mark(&self) -> &Mark {
        &self.mark
    }

    pub fn is_turn_open(&self) -> bool {
        self.fold.is_turn_open()
    }

    pub fn block_count(&self) -> u64 {
        self.mark.blocks + self.fold.block_count() as u64
    }

    /// Reads the lines that start before `offset`, as far as there are any. Says whether it got there.
    pub fn read_to(&mut self, offset: u64) -> Result<bool> {
        while self.offset() < offset {
            if !self.read_line(|_| {})? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Like [`Self::read_to`], but forgets the changes on the way.
    pub fn skip_to(&mut self, offset: u64) -> Result<()> {
        while self.offset() < offset && self.read_line(|_| {})? {
            self.changes.clear();
        }
        self.touched = Touched::default();
        Ok(())
    }

    /// Reads one line if there is one, showing it to `inspect`.
    pub fn read_line(&mut self, inspect: impl FnOnce(&Line<'_>)) -> Result<bool> {
        let Position { offset, seq, messages, .. } = *self.reader.position();
        let Some(line) = self.reader.next_line()? else { return Ok(false) };
        inspect(&line);
        match line.record {
            Record::TranscriptReplaced(_) => {
                let start = self.reader.position().rewound_to(offset, seq, messages);
                self.staged = Some((start, Fold::within_turn(self.is_turn_open())));
            }
            Record::TranscriptReplacementAborted(_) => self.staged = None,
            Record::TranscriptReplacementCommitted(_) => self.commit_replacement(),
            record => self.fold_in(record),
        }
        if self.staged.is_none() && self.fold.is_settled() {
            self.seal();
        }
        Ok(true)
    }

    /// What changed since the last call, in order.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.collect_touched();
        std::mem::take(&mut self.changes)
    }

    /// The blocks since the mark, which may still change.
    pub fn open_blocks(&self) -> impl Iterator<Item = Block> {
        (0..self.fold.block_count()).map(|index| self.block(index))
    }

    /// The notices with which the `/v1` form ends.
    pub fn progress(&self) -> impl Iterator<Item = Entry> {
        self.fold.progress()
    }

    /// For a journal that has no host: shows what a dead one left open as cut short.
    pub fn abandon_open_work(&mut self) {
        self.touched.add_whole(self.fold.abandon_open_work().iter().copied());
    }

    fn fold_in(&mut self, record: Record) {
        let Some(event) = journal_events::event(record) else { return };
        if let Some((_, staged)) = &mut self.staged {
            staged.apply(event);
            return;
        }
        self.touched.apply(&mut self.fold, event);
    }

    fn commit_replacement(&mut self) {
        let Some((position, fold)) = self.staged.take() else { return };
        self.mark = Mark { position, blocks: 0, entries: 0, is_turn_open: fold.is_turn_open() };
        self.touched = Touched::default();
        self.touched.add_whole(0..fold.block_count());
        (self.changes, self.fold) = (vec![Change::Reset { start: self.mark.clone() }], fold);
    }

    fn seal(&mut self) {
        self.collect_touched();
        let is_turn_open = self.is_turn_open();
        let mark = &mut self.mark;
        mark.blocks += self.fold.block_count() as u64;
        mark.entries += self.fold.entry_count() as u64;
        mark.position.clone_from(self.reader.position());
        (mark.is_turn_open, self.fold) = (is_turn_open, Fold::within_turn(is_turn_open));
    }

    fn collect_touched(&mut self) {
        self.changes.extend(self.touched.take(&self.fold, self.mark.blocks));
    }

    fn block(&self, index: usize) -> Block {
        Block { index: self.mark.blocks + index as u64, entries: self.fold.block(index) }
    }
}

impl Change {
    /// Applies this to a copy of the blocks from index `first` on.
    pub fn apply_to(self, blocks: &mut Vec<Block>, first: u64) {
        let place = |index: u64| index.checked_sub(first).map(|place| place as usize);
        match self {
            Self::Reset { .. } => blocks.clear(),
            Self::Put(block) => match place(block.index) {
                Some(place) if place < blocks.len() => blocks[place] = block,
                Some(_) => blocks.push(block),
                None => {}
            },
            Self::Append { index, text } => {
                let entry = place(index).and_then(|place| blocks.get_mut(place)?.entries.first_mut());
                entry.into_iter().for_each(|entry| entry.text.push_str(&text));
            }
        }
    }
}

/// A session's whole transcript in the `/v1` form.
pub fn session_entries(journal: &Path) -> Result<Vec<Entry>> {
    // Asked first: a host that ends meanwhile has closed its work, and one that dies looks live a moment longer.
    let is_live = lock::is_held(journal);
    let (mut follower, mut blocks) = (Follower::open(journal, Mark::default())?, Vec::new());
    follower.read_to(u64::MAX)?;
    if !is_live {
        follower.abandon_open_work();
    }
    follower.take_changes().into_iter().for_each(|change| change.apply_to(&mut blocks, 0));
    Ok(blocks.into_iter().flat_map(|block| block.entries).chain(follower.progress()).collect())
}
