//! A line of styled text that is safe to print.

use std::fmt::{self, Write};

use crossterm::style::{ContentStyle, Stylize};
use hub_core::text::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Line {
    spans: Vec<(Tone, String)>,
    /// How far the rows after the first are indented.
    hang: usize,
    is_code: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Quiet,
    Strong,
    Accent,
    Good,
    Bad,
    Attention,
}

impl Line {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().then(tone, text)
    }

    /// Starts with a mark, under which no later row goes.
    pub fn marked(tone: Tone, mark: &str) -> Self {
        Self { hang: mark.width(), ..Self::new(tone, mark) }
    }

    /// Breaks at the edge rather than between words, so that every space shows.
    #[must_use]
    pub fn code(self) -> Self {
        Self { is_code: true, ..self }
    }

    #[must_use]
    pub fn then(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        for c in printable(text.as_ref()).chars() {
            match c {
                '\t' => "    ".chars().for_each(|c| self.push(tone, c)),
                // Direction overrides would make a command read as another.
                '\n' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                    c.escape_default().for_each(|c| self.push(tone, c));
                }
                c => self.push(tone, c),
            }
        }
        self
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// Whether the terminal may wrap it, which keeps it in one piece for copying.
    pub(super) fn wraps_by_itself(&self) -> bool {
        self.is_code && self.hang == 0
    }

    /// At least one row, none wider than `width`.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let hang = if self.hang * 2 <= width { self.hang } else { 0 };
        let cells: Vec<_> = self.cells().collect();
        let (mut rows, mut rest) = (Vec::new(), &cells[..]);
        loop {
            let indent = if rows.is_empty() { 0 } else { hang };
            let fits = fitting(rest.iter().map(|&(_, c)| c), width - indent).max(1);
            let space = rest.get(..=fits).and_then(|row| row.iter().rposition(|&(_, c)| c == ' '));
            let (end, next) = match space.filter(|&space| !self.is_code && space > hang - indent) {
                Some(space) => (space, space + 1),
                None => (fits.min(rest.len()), fits.min(rest.len())),
            };
            let mut row = Self::new(Tone::Plain, " ".repeat(indent));
            rest[..end].iter().for_each(|&(tone, c)| row.push(tone, c));
            rows.push(row);
            rest = &rest[next..];
            if rest.is_empty() {
                return rows;
            }
        }
    }

    /// One row, which ends in `…` if there was more.
    #[must_use]
    pub fn clip(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut row = Self::default();
        let fits = fitting(self.cells().map(|(_, c)| c), width.saturating_sub(1));
        self.cells().take(fits).for_each(|(tone, c)| row.push(tone, c));
        row.then(Tone::Quiet, "…")
    }

    /// With the codes for its styles.
    pub fn painted(&self) -> String {
        self.spans.iter().fold(String::new(), |mut painted, (tone, text)| {
            let _ = write!(painted, "{}", tone.style().apply(text));
            painted
        })
    }

    fn cells(&self) -> impl Iterator<Item = (Tone, char)> {
        self.spans.iter().flat_map(|(tone, text)| text.chars().map(|c| (*tone, c)))
    }

    fn push(&mut self, tone: Tone, c: char) {
        match self.spans.last_mut() {
            Some((last, text)) if *last == tone => text.push(c),
            _ => self.spans.push((tone, c.into())),
        }
    }
}

/// Without its styles.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spans.iter().try_for_each(|(_, text)| f.write_str(text))
    }
}

impl Tone {
    /// Only the terminal's own palette, so that light and dark themes both work.
    fn style(self) -> ContentStyle {
        let style = ContentStyle::new();
        match self {
            Self::Plain => style,
            Self::Quiet => style.dim(),
            Self::Strong => style.bold(),
            Self::Accent => style.dark_cyan(),
            Self::Good => style.dark_green(),
            Self::Bad => style.dark_red(),
            Self::Attention => style.dark_yellow().bold(),
        }
    }
}

/// How many of the characters fit in `width` columns.
fn fitting(text: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used = 0;
    text.take_while(|&c| {
        // This selector makes the character before it an emoji, two columns wide.
        used += if c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) };
        used <= width
    })
    .count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn prose_breaks_between_words_and_hangs_under_its_text() {
        let rows = Line::marked(Tone::Plain, "- ").then(Tone::Plain, "one two three 日本語日本語").wrap(10);
        let rows: Vec<_> = rows.iter().map(Line::to_string).collect();
        assert_eq!(rows, ["- one two", "  three", "  日本語日", "  本語"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn rows_fit_hold_no_control_and_lose_only_spaces(
            text in "[a-c 日é\u{1b}\u{9b}\u{202e}\r\n\t]{0,60}",
            width in 4..30_usize,
        ) {
            let line = Line::marked(Tone::Accent, "› ").then(Tone::Plain, text);
            let rows = line.wrap(width);
            prop_assert!(rows.iter().all(|row| row.width() <= width));
            prop_assert!(line.clone().clip(width).width() <= width);
            let shown: String = rows.iter().map(Line::to_string).collect();
            let is_unsafe = |c: char| c.is_control() || c == '\u{202e}';
            prop_assert!(!shown.contains(is_unsafe));
            prop_assert_eq!(shown.replace(' ', ""), line.to_string().replace(' ', ""));
        }
    }
}
