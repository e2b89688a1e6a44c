//! Lines that scroll away as any command's do, above a few rows that are redrawn in place.

use std::io::{self, Write};

use crossterm::cursor::{Hide, MoveToColumn, MoveUp, Show};
use crossterm::queue;
use crossterm::terminal::{BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};

use super::{Line, Size};

#[derive(Default)]
pub struct Inline {
    /// The redrawn rows as they stand.
    rows: Vec<Line>,
    /// The row and column in them.
    cursor: (usize, usize),
}

impl Inline {
    /// Adds `finished` for good, and replaces the rows beneath. Those that do not fit on the screen
    /// are left out from the top, since a row that has scrolled away cannot be erased.
    pub fn draw(
        &mut self,
        size: Size,
        finished: &[Line],
        mut rows: Vec<Line>,
        (cursor_row, column): (usize, usize),
    ) -> io::Result<()> {
        let top = rows.len().saturating_sub(size.rows).min(cursor_row);
        rows = rows.into_iter().skip(top).take(size.rows).map(|row| row.clip(size.columns)).collect();
        let cursor = (cursor_row - top, column);
        if finished.is_empty() && (&rows, cursor) == (&self.rows, self.cursor) {
            return Ok(());
        }

        let mut out = Vec::new();
        queue!(out, BeginSynchronizedUpdate, Hide)?;
        // If the window has narrowed, the terminal has wrapped the rows anew.
        let height = |row: &Line| row.width().div_ceil(size.columns).max(1);
        let above: usize = self.rows.iter().take(self.cursor.0).map(height).sum();
        move_up(&mut out, above + self.cursor.1 / size.columns)?;
        // Not from the very corner, where tmux would first save the screen to its history.
        queue!(out, Clear(ClearType::CurrentLine), MoveToColumn(1), Clear(ClearType::FromCursorDown))?;
        out.push(b'\r');
        for line in finished {
            let width = if line.wraps_by_itself() { usize::MAX } else { size.columns };
            line.wrap(width).iter().try_for_each(|row| write!(out, "{}\r\n", row.painted()))?;
        }
        out.write_all(rows.iter().map(Line::painted).collect::<Vec<_>>().join("\r\n").as_bytes())?;
        move_up(&mut out, rows.len().saturating_sub(cursor.0 + 1))?;
        queue!(out, MoveToColumn(column as u16), Show, EndSynchronizedUpdate)?;
        (self.rows, self.cursor) = (rows, cursor);

        let mut stdout = io::stdout().lock();
        stdout.write_all(&out).and_then(|()| stdout.flush())
    }
}

/// To a terminal, a move of 0 means 1.
fn move_up(out: &mut Vec<u8>, rows: usize) -> io::Result<()> {
    if rows == 0 { Ok(()) } else { queue!(out, MoveUp(rows as u16)) }
}
