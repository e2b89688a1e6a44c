//! The lines of a conversation that are ready to be printed for good, spaced into paragraphs.

use std::mem;

use sessions::transcript::EntryKind;

use crate::screen::{Line, Markdown};

/// A line of an answer that grows beyond this is broken, rather than redrawn for ever.
const MAX_LINE_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Scrollback {
    ready: Vec<Line>,
    /// The answer's last line, which has no line feed yet.
    unfinished: String,
    markdown: Markdown,
    last_kind: Option<EntryKind>,
    is_gap_due: bool,
}

impl Scrollback {
    /// Lines of one kind stay together, and a blank line parts them from the rest.
    pub fn add(&mut self, kind: EntryKind, lines: impl IntoIterator<Item = Line>) {
        self.end_message();
        let mut lines = lines.into_iter().peekable();
        if lines.peek().is_some() {
            self.is_gap_due |= self.last_kind != Some(kind) || kind == EntryKind::User;
            lines.for_each(|line| self.push(kind, line));
        }
    }

    pub fn add_words(&mut self, words: &str, starts_message: bool) {
        if starts_message {
            self.end_message();
            (self.markdown, self.is_gap_due) = (Markdown::default(), true);
        }
        let text = mem::take(&mut self.unfinished) + words;
        let mut rest = text.as_str();
        loop {
            let head = &rest[..rest.floor_char_boundary(MAX_LINE_BYTES)];
            let (line, separator) = match head.split_once('\n') {
                Some((line, _)) => (line, 1),
                None if head.len() == rest.len() => break,
                None => head.rsplit_once(' ').map_or((head, 0), |(line, _)| (line, 1)),
            };
            self.add_answer_line(line);
            rest = &rest[line.len() + separator..];
        }
        self.unfinished = rest.to_owned();
    }

    pub fn end_message(&mut self) {
        if !self.unfinished.is_empty() {
            let line = mem::take(&mut self.unfinished);
            self.add_answer_line(&line);
        }
    }

    /// The line that is still being written, after the gap that it will have.
    pub fn unfinished(&self) -> Vec<Line> {
        let line = (!self.unfinished.is_empty()).then(|| self.markdown.clone().line(&self.unfinished));
        (self.is_gap_due && line.is_some()).then(Line::default).into_iter().chain(line).collect()
    }

    pub fn ends_with(&self, kind: EntryKind) -> bool {
        self.last_kind == Some(kind) && self.unfinished.is_empty()
    }

    pub fn take(&mut self) -> Vec<Line> {
        mem::take(&mut self.ready)
    }

    fn add_answer_line(&mut self, text: &str) {
        match self.markdown.line(text) {
            line if line.is_empty() => self.is_gap_due = true,
            line => self.push(EntryKind::Assistant, line),
        }
    }

    fn push(&mut self, kind: EntryKind, line: Line) {
        if mem::take(&mut self.is_gap_due) && self.last_kind.is_some() {
            self.ready.push(Line::default());
        }
        self.ready.push(line);
        self.last_kind = Some(kind);
    }
}
