//! The little of Markdown that can be styled a line at a time, as an answer streams in.

use super::{Line, Tone};

#[derive(Debug, Clone, Default)]
pub struct Markdown {
    is_in_fence: bool,
}

impl Markdown {
    pub fn line(&mut self, text: &str) -> Line {
        let text = text.trim_end_matches('\r');
        let content = text.trim_start();
        if content.starts_with("```") {
            self.is_in_fence = !self.is_in_fence;
            return Line::new(Tone::Quiet, text);
        }
        if self.is_in_fence {
            return Line::new(Tone::Accent, text).code();
        }
        let (mark, rest) = content.split_once(' ').unwrap_or_default();
        let is_number = |mark: &str| mark.parse::<u16>().is_ok();
        if mark.starts_with('#') && mark.bytes().all(|byte| byte == b'#') {
            Line::new(Tone::Strong, rest)
        } else if ["-", "*", ">"].contains(&mark) || mark.strip_suffix('.').is_some_and(is_number) {
            emphasize(Line::marked(Tone::Plain, &text[..text.len() - rest.len()]), rest)
        } else {
            emphasize(Line::default(), text)
        }
    }
}

/// Styles `code` and **bold**. A mark with no partner stays as it is.
fn emphasize(mut line: Line, mut rest: &str) -> Line {
    while let Some(start) = rest.find(['`', '*']) {
        let (before, from_mark) = rest.split_at(start);
        line = line.then(Tone::Plain, before);
        let (mark, tone) =
            if from_mark.starts_with('`') { ("`", Tone::Accent) } else { ("**", Tone::Strong) };
        let is_emphasis =
            |inside: &str| !inside.is_empty() && (mark == "`" || !inside.starts_with([' ', '/']));
        let pair = from_mark.strip_prefix(mark).and_then(|after| after.split_once(mark));
        (line, rest) = match pair.filter(|(inside, _)| is_emphasis(inside)) {
            Some((inside, after)) => (line.then(tone, inside), after),
            None => (line.then(Tone::Plain, &from_mark[..1]), &from_mark[1..]),
        };
    }
    line.then(Tone::Plain, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_go_only_in_pairs_and_never_in_code() {
        let mut markdown = Markdown::default();
        let text = "## Title\n- **a** `b*` 2 ** 3 a/**/b/**\n```sh\n# `c`\n```\nhalf `d";
        let shown: Vec<_> = text.lines().map(|line| markdown.line(line).to_string()).collect();
        assert_eq!(shown, ["Title", "- a b* 2 ** 3 a/**/b/**", "```sh", "# `c`", "```", "half `d"]);
    }
}
