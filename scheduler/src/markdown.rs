//! Reading Markdown that people and agents wrote.

use hub_core::text;
use pulldown_cmark::{Event, Options, Parser, Tag};

/// Reads it as GitHub does.
pub fn parser(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TASKLISTS | Options::ENABLE_TABLES)
}

/// As Markdown reads fences: one inside a longer one is text, and the last need not be closed.
pub fn last_json_block(markdown: &str) -> Option<String> {
    let (mut lines, mut last) = (markdown.lines(), None);
    while let Some(line) = lines.next() {
        let Some((opening, language)) = fence(line) else { continue };
        let closes =
            |line: &str| fence(line).is_some_and(|(it, rest)| it.starts_with(opening) && rest.is_empty());
        let block: Vec<&str> = lines.by_ref().take_while(|line| !closes(line)).collect();
        if language.eq_ignore_ascii_case("json") {
            last = Some(block.join("\n"));
        }
    }
    last
}

/// The marks of a fence, and what follows them.
fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (marks, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marks.len() >= 3 && !rest.contains('`')).then(|| (marks, rest.trim()))
}

/// Drops HTML comments, which no reader of the page saw, and spells out control characters.
pub fn as_shown(markdown: &str) -> String {
    let markdown = text::normalize(markdown);
    let (mut shown, mut done) = (String::new(), 0);
    for (event, html) in parser(&markdown).into_offset_iter() {
        if !matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)) {
            continue;
        }
        let find = |from: usize, mark| Some(from + markdown.get(from..html.end)?.find(mark)?);
        while let Some(start) = find(done.max(html.start), "<!--") {
            shown += &markdown[done..start];
            let unclosed = start + markdown[start..html.end].trim_end().len();
            done = find(start + "<!".len(), "-->").map_or(unclosed, |end| end + "-->".len());
            if !matches!(event, Event::InlineHtml(_)) {
                // So that a message can name the line of what follows.
                shown.extend(markdown[start..done].matches('\n'));
            }
        }
    }
    shown += &markdown[done..];
    text::printable(&shown).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_comment_is_dropped_unless_it_is_code() {
        let shown = as_shown(
            "<!-- a\r\n\r\nb -->\r\nOne<!-- c --> `<!-- d -->`\n\n```\n<!-- e -->\n```\n\x1b\n<!-- f",
        );
        assert_eq!(shown, "\n\n\nOne `<!-- d -->`\n\n```\n<!-- e -->\n```\n\\u{1b}\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn text_is_only_ever_taken_out(markdown in "(<!--|-->|<p>|<!-->|```|`|> |- |\n|\n\n|é|a| ){0,30}") {
            let (shown, mut rest) = (as_shown(&markdown), markdown.chars());
            prop_assert!(shown.chars().all(|c| rest.any(|original| original == c)));
            prop_assert!(markdown.contains("<!--") || shown == markdown);
        }
    }
}
