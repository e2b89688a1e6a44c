//! The message being typed: readline's usual keys, several lines, and the earlier messages.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tui_input::{Input, InputRequest};

use crate::screen::{Line, Tone};

#[derive(Default)]
pub(super) struct Editor {
    input: Input,
    history: Vec<String>,
    /// The place in `history` that is showing, and the draft that it hides.
    recalled: Option<(usize, String)>,
}

impl Editor {
    pub fn text(&self) -> &str {
        self.input.value()
    }

    pub fn is_empty(&self) -> bool {
        self.text().is_empty()
    }

    /// Empties it. The Up key brings the text back.
    pub fn take(&mut self) -> String {
        let text = self.input.value_and_reset();
        self.remember(&text);
        text
    }

    pub fn remember(&mut self, text: &str) {
        self.recalled = None;
        if !text.trim().is_empty() && self.history.last().is_none_or(|last| last != text) {
            self.history.push(text.to_owned());
        }
    }

    pub fn paste(&mut self, pasted: &str) {
        let pasted = pasted.replace("\r\n", "\n").replace('\r', "\n");
        let ((before, after), cursor) = (self.around_cursor(), self.input.cursor() + pasted.chars().count());
        self.input = Input::new(format!("{before}{pasted}{after}")).with_cursor(cursor);
    }

    pub fn press(&mut self, key: KeyEvent) {
        use InputRequest::*;
        use KeyCode::{Backspace, Char, Delete, Down, End, Enter, Home, Left, Right, Tab, Up};
        const NONE: KeyModifiers = KeyModifiers::NONE;
        const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
        const ALT: KeyModifiers = KeyModifiers::ALT;

        let (before, after) = self.around_cursor();
        let (cursor, length) = (self.input.cursor(), |line: Option<&str>| line.map(|it| it.chars().count()));
        let (mut above, mut below) = (before.rsplit('\n'), after.split('\n'));
        let (column, to_end) = (length(above.next()).unwrap_or(0), length(below.next()).unwrap_or(0));
        let request = match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (Char(c), NONE) => InsertChar(c),
            (Tab, NONE) => InsertChar('\t'),
            (Enter, _) | (Char('j'), CONTROL) => InsertChar('\n'),
            (Left, NONE) | (Char('b'), CONTROL) => GoToPrevChar,
            (Right, NONE) | (Char('f'), CONTROL) => GoToNextChar,
            (Left, _) | (Char('b'), ALT) => GoToPrevWord,
            (Right, _) | (Char('f'), ALT) => GoToNextWord,
            (Home, _) | (Char('a'), CONTROL) => SetCursor(cursor - column),
            (End, _) | (Char('e'), CONTROL) => SetCursor(cursor + to_end),
            (Backspace, NONE) | (Char('h'), CONTROL) => DeletePrevChar,
            (Delete, NONE) | (Char('d'), CONTROL) => DeleteNextChar,
            (Backspace, _) | (Char('w'), CONTROL) => DeletePrevWord,
            (Delete, _) | (Char('d'), ALT) => DeleteNextWord,
            (Char('u'), CONTROL) => DeleteFromStart,
            (Char('k'), CONTROL) => DeleteTillEnd,
            (Char('y'), CONTROL) => Yank,
            (Up, _) | (Char('p'), CONTROL) => match length(above.next()) {
                Some(line) => SetCursor(cursor - column - 1 - line.saturating_sub(column)),
                None => return self.recall(-1),
            },
            (Down, _) | (Char('n'), CONTROL) => match length(below.next()) {
                Some(line) => SetCursor(cursor + to_end + 1 + line.min(column)),
                None => return self.recall(1),
            },
            _ => return,
        };
        self.input.handle(request);
    }

    /// Its rows, and the cursor's row and column in them.
    pub fn rows(&self, width: usize) -> (Vec<Line>, (usize, usize)) {
        let rows = |text: &str| -> Vec<Line> {
            let marks = std::iter::once("› ").chain(std::iter::repeat("  "));
            let line = |(mark, text)| Line::marked(Tone::Accent, mark).then(Tone::Plain, text).code();
            marks.zip(text.split('\n')).flat_map(|marked| line(marked).wrap(width)).collect()
        };
        // The cursor takes a column of its own, which may be the first of a new row.
        let to_cursor = rows(&format!("{} ", self.around_cursor().0));
        let cursor = (to_cursor.len() - 1, to_cursor.last().map_or(0, |row| row.width().saturating_sub(1)));
        let mut all = rows(self.text());
        all.resize(all.len().max(to_cursor.len()), Line::default());
        (all, cursor)
    }

    fn recall(&mut self, step: isize) {
        let (place, draft) = self.recalled.take().unwrap_or_else(|| (self.history.len(), self.text().into()));
        let place = place.saturating_add_signed(step);
        self.input = Input::new(self.history.get(place).unwrap_or(&draft).clone());
        self.recalled = (place < self.history.len()).then_some((place, draft));
    }

    fn around_cursor(&self) -> (&str, &str) {
        let text = self.text();
        text.split_at(text.char_indices().nth(self.input.cursor()).map_or(text.len(), |(offset, _)| offset))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn key() -> impl Strategy<Value = KeyEvent> {
        use KeyCode::*;
        let named = vec![Up, Down, Left, Right, Home, End, Enter, Tab, Backspace, Delete];
        let code =
            prop_oneof![select(named), select("aekuwy 日é".chars().collect::<Vec<_>>()).prop_map(Char)];
        let modifiers = select(vec![KeyModifiers::NONE, KeyModifiers::NONE, KeyModifiers::CONTROL]);
        (code, modifiers).prop_map(|(code, modifiers)| KeyEvent::new(code, modifiers))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn the_cursor_stays_within_the_rows(keys in prop::collection::vec(key(), 0..60)) {
            let mut editor = Editor::default();
            editor.remember("earlier\n日本語");
            editor.paste("one\r\n\ntwo three four");
            for key in keys {
                editor.press(key);
                let (rows, (row, column)) = editor.rows(8);
                prop_assert!(row < rows.len() && column < 8);
            }
        }
    }
}
