//! A transcript as rows, read from its journal only as far as they are asked for.

use std::collections::HashMap;
use std::path::PathBuf;

use hub_core::Result;
use sessions::catalog::Catalog;
use sessions::journal::SessionId;
use sessions::transcript::{Block, EntryKind};

use crate::screen::{Detail, Line, block_lines};

const PAGE_BLOCKS: u64 = 64;

/// More than this many blocks in memory, and all are let go.
const MAX_BLOCKS: usize = 1024;

pub(super) struct Pages<'a> {
    catalog: &'a Catalog,
    id: &'a SessionId,
    workspace: PathBuf,
    /// How many blocks there were at the last [`Self::refresh`].
    total: u64,
    layout: (usize, Detail),
    blocks: HashMap<u64, Block>,
    rows: HashMap<u64, Vec<Line>>,
}

/// A row, by its block and its place in that. The end is the first row of the block after the last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub block: u64,
    row: usize,
}

impl<'a> Pages<'a> {
    pub fn open(catalog: &'a Catalog, id: &'a SessionId) -> Result<Self> {
        let workspace = catalog.summary(id)?.map(|summary| summary.workspace.clone()).unwrap_or_default();
        let (blocks, rows) = (HashMap::new(), HashMap::new());
        let mut pages = Self { catalog, id, workspace, total: 0, layout: (0, Detail::Full), blocks, rows };
        pages.refresh().map(|()| pages)
    }

    /// Takes in what the journal has gained.
    pub fn refresh(&mut self) -> Result<()> {
        let page = self.catalog.page(self.id, None, PAGE_BLOCKS)?;
        self.total = page.total;
        let blocks: HashMap<_, _> = page.blocks.into_iter().map(|block| (block.index, block)).collect();
        self.rows
            .retain(|index, _| blocks.get(index).is_some_and(|block| self.blocks.get(index) == Some(block)));
        self.blocks = blocks;
        Ok(())
    }

    pub fn lay_out(&mut self, width: usize, detail: Detail) {
        if std::mem::replace(&mut self.layout, (width, detail)) != self.layout {
            self.rows.clear();
        }
    }

    pub fn end(&self) -> Place {
        Place { block: self.total, row: 0 }
    }

    /// The place that many rows further down, or up if negative, as far as there are any.
    pub fn moved(&mut self, from: Place, rows: isize) -> Result<Place> {
        let mut block = from.block.min(self.total);
        let mut row = from.row.min(self.rows_of(block)?.len()) as isize + rows;
        while row < 0 && block > 0 {
            block -= 1;
            row += self.rows_of(block)?.len() as isize;
        }
        let mut row = row.max(0) as usize;
        while block < self.total && row >= self.rows_of(block)?.len() {
            row -= self.rows_of(block)?.len();
            block += 1;
        }
        Ok(Place { block, row })
    }

    pub fn rows_from(&mut self, top: Place, count: usize) -> Result<Vec<Line>> {
        let mut rows = Vec::new();
        for block in top.block..self.total {
            let (skipped, wanted) = (if block == top.block { top.row } else { 0 }, count - rows.len());
            if wanted == 0 {
                break;
            }
            rows.extend(self.rows_of(block)?.iter().skip(skipped).take(wanted).cloned());
        }
        Ok(rows)
    }

    fn rows_of(&mut self, index: u64) -> Result<&[Line]> {
        if !self.rows.contains_key(&index) && index < self.total {
            let (width, detail) = self.layout;
            let mut lines = self.lines_of(index)?;
            // Brief tool calls stay together, though an empty reply may stand between two.
            let is_call = |pages: &Self, index| {
                let entry = pages.blocks.get(&index).and_then(|block: &Block| block.entries.first());
                entry.is_some_and(|entry| entry.kind == EntryKind::ToolCall)
            };
            let mut is_joined = false;
            if detail != Detail::Full && is_call(self, index) {
                for earlier in (0..index).rev() {
                    if !self.lines_of(earlier)?.is_empty() {
                        is_joined = is_call(self, earlier);
                        break;
                    }
                }
            }
            if !lines.is_empty() && index > 0 && !is_joined {
                lines.insert(0, Line::default());
            }
            self.rows.insert(index, lines.iter().flat_map(|line| line.wrap(width)).collect());
        }
        Ok(self.rows.get(&index).map_or(&[], Vec::as_slice))
    }

    fn lines_of(&mut self, index: u64) -> Result<Vec<Line>> {
        if !self.blocks.contains_key(&index) {
            if self.blocks.len() > MAX_BLOCKS {
                self.blocks.clear();
                self.rows.clear();
            }
            let page =
                self.catalog.page(self.id, Some((index / PAGE_BLOCKS + 1) * PAGE_BLOCKS), PAGE_BLOCKS)?;
            self.blocks.extend(page.blocks.into_iter().map(|block| (block.index, block)));
        }
        let entries = self.blocks.get(&index).map_or(&[][..], |block| &block.entries);
        Ok(block_lines(entries, self.layout.1, &self.workspace))
    }
}
