//! Which blocks of a fold have changed since they were last told of.

use std::collections::BTreeMap;

use super::{Block, Change, Event, Fold};

/// Each with how much of its text is known, if it only grew.
#[derive(Default)]
pub(super) struct Touched(BTreeMap<usize, Option<usize>>);

impl Touched {
    pub fn apply(&mut self, fold: &mut Fold, event: Event) {
        // Only the last block's text can grow.
        let last = fold.block_count().checked_sub(1);
        let known = last.and_then(|last| fold.text_of(last)).map(str::len);
        for &index in fold.apply(event) {
            self.0.entry(index).or_insert(known.filter(|_| Some(index) == last));
        }
    }

    pub fn add_whole(&mut self, indexes: impl IntoIterator<Item = usize>) {
        self.0.extend(indexes.into_iter().map(|index| (index, None)));
    }

    /// The changes, for a fold whose first block has the index `first`.
    pub fn take(&mut self, fold: &Fold, first: u64) -> impl Iterator<Item = Change> {
        std::mem::take(&mut self.0).into_iter().map(move |(place, known)| {
            let index = first + place as u64;
            match known.and_then(|known| fold.text_of(place)?.get(known..)) {
                Some(text) => Change::Append { index, text: text.to_owned() },
                None => Change::Put(Block { index, entries: fold.block(place) }),
            }
        })
    }
}
