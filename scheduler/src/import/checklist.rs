//! A Markdown checklist. Each open box is a task, which comes after the open boxes nested in it.

use std::collections::HashMap;
use std::ops::Range;

use hub_core::{Result, bail, digest, text};
use pulldown_cmark::{Event, Tag, TagEnd};

use super::{Found, check_count, title_of};
use crate::actions::Outlined;
use crate::markdown;

const MAX_DEPTH: usize = 20;

/// A list item, with or without a box.
struct Item {
    /// All of it, nested items included.
    whole: Range<usize>,
    /// Where its text starts.
    text_start: usize,
    is_checked: Option<bool>,
    /// The words of its first paragraph, without markup.
    label: String,
    is_label_over: bool,
    /// The labels of the heading and the items above it, outermost first.
    context: Vec<String>,
    /// Those with a box that are nested in it, with no other box between.
    boxes: Vec<usize>,
}

/// `name` is the file's, and tells its items from the same words in another file.
pub fn read(name: &str, markdown: &str) -> Result<Found> {
    // Text that was pasted from a page has no-break spaces, around which Markdown sees no box.
    let markdown = markdown::as_shown(&markdown.replace('\u{a0}', " "));
    let Document { title, items, ended, code, .. } = Document::parse(name, &markdown)?;
    let mut found = Found {
        title: title_of(&title.unwrap_or_else(|| format!("Checklist in {name}"))),
        request: format!("Imported from the checklist in {name}."),
        skipped: near_misses(&markdown, &items, &code),
        tasks: Vec::new(),
    };
    // For each box, the tasks that stand for it: its own, or if it has none, those nested in it.
    let (mut tasks_of, mut repeats) = (vec![Vec::new(); items.len()], HashMap::new());
    for index in ended {
        let item = &items[index];
        let Some(is_checked) = item.is_checked else { continue };
        let after: Vec<usize> = item.boxes.iter().flat_map(|&nested| tasks_of[nested].clone()).collect();
        // Counted whether checked or not, so that ticking one of two twins does not rename the other.
        let repeat = *repeats.entry(&item.label).and_modify(|count| *count += 1).or_insert(1);
        if is_checked || item.label.is_empty() {
            if !is_checked {
                let line = text::line_at(markdown.as_bytes(), item.text_start);
                found.skipped.push(format!("the box on line {line}: it has no text"));
            }
            tasks_of[index] = after;
            continue;
        }
        tasks_of[index] = vec![found.tasks.len()];
        found.tasks.push(Outlined {
            title: title_of(&item.label),
            brief: brief(name, &markdown, item, &items),
            // What is nested in it may turn out to be all that there was to do.
            allow_noop: (!item.boxes.is_empty()).then_some(true),
            after,
            source: Some(format!("{name}#{}", &digest::sha256(format!("{repeat} {}", item.label))[..16])),
        });
        check_count(found.tasks.len(), "split the checklist")?;
    }
    if items.iter().all(|item| item.is_checked.is_none()) {
        bail!(Usage, "{name} has no checklist; write each task on a line of its own, as `- [ ] what to do`");
    }
    Ok(found)
}

/// Lines such as `-[ ] a` and `- [] a`, which were surely meant as boxes.
fn near_misses(markdown: &str, items: &[Item], code: &[Range<usize>]) -> Vec<String> {
    let boxes =
        Vec::from_iter(items.iter().filter(|item| item.is_checked.is_some()).map(|item| item.text_start));
    let (mut misses, mut end) = (Vec::new(), 0);
    for (number, line) in (1..).zip(markdown.split_inclusive('\n')) {
        let start = end;
        end += line.len();
        let bracketed = line.split_once(']').and_then(|(before, _)| before.split_once('['));
        let looks_open = bracketed.is_some_and(|(marker, inside)| {
            !marker.contains(char::is_alphabetic) && inside.trim().is_empty()
        });
        let is_box = boxes.get(boxes.partition_point(|&at| at <= start)).is_some_and(|&at| at <= end);
        let is_code =
            code.get(code.partition_point(|block| block.end <= start)).is_some_and(|block| block.start < end);
        if looks_open && !is_box && !is_code {
            misses
                .push(format!("line {number}: Markdown shows no box there; write it as `- [ ] what to do`"));
        }
    }
    misses
}

/// The item's own Markdown without the boxes nested in it, then where it stands in the list.
fn brief(name: &str, markdown: &str, item: &Item, items: &[Item]) -> String {
    let (mut own, mut done) = (String::new(), item.text_start);
    for nested in item.boxes.iter().map(|&nested| &items[nested].whole) {
        own += markdown[done.min(nested.start)..nested.start].trim_end_matches([' ', '\t']);
        done = done.max(nested.end);
    }
    own += &markdown[done.min(item.whole.end)..item.whole.end];
    let mut lines = own.trim().lines();
    let first = lines.next().unwrap_or_default().trim_end();
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.clone().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let mut brief =
        lines.fold(first.to_owned(), |brief, line| brief + "\n" + &line[margin.min(indent(line))..]);

    brief += &format!("\n\nThis is one item of the checklist in {name}");
    if !item.context.is_empty() {
        brief += &format!(", under: {}", item.context.join(" > "));
    }
    if !item.boxes.is_empty() {
        brief += "\n\nThese parts of it are done by the time you start, so do only what remains:\n";
        brief.extend(item.boxes.iter().map(|&nested| format!("\n- {}", items[nested].label)));
    }
    brief
}

#[derive(Default)]
struct Document {
    title: Option<String>,
    items: Vec<Item>,
    /// The items in the order in which they end, so each comes after those nested in it.
    ended: Vec<usize>,
    /// The fenced blocks.
    code: Vec<Range<usize>>,
    open: Vec<usize>,
    heading: String,
    is_in_heading: bool,
}

impl Document {
    fn parse(name: &str, markdown: &str) -> Result<Self> {
        let mut document = Self::default();
        for (event, range) in markdown::parser(markdown).into_offset_iter() {
            if event == Event::Start(Tag::Item) && document.open.len() == MAX_DEPTH {
                let line = text::line_at(markdown.as_bytes(), range.start);
                bail!(Usage, "{name}:{line}: lists nest at most {MAX_DEPTH} deep; flatten this one");
            }
            document.take(event, range);
        }
        Ok(document)
    }

    fn take(&mut self, event: Event<'_>, range: Range<usize>) {
        match event {
            Event::Start(Tag::Item) => self.begin_item(range),
            Event::End(TagEnd::Item) => {
                self.end_label();
                self.ended.extend(self.open.pop());
            }
            Event::TaskListMarker(is_checked) => {
                let Some((&index, above)) = self.open.split_last() else { return };
                (self.items[index].is_checked, self.items[index].text_start) = (Some(is_checked), range.end);
                if let Some(&parent) = above.iter().rfind(|&&item| self.items[item].is_checked.is_some()) {
                    self.items[parent].boxes.push(index);
                }
            }
            Event::Start(Tag::Heading { .. }) if self.open.is_empty() => {
                (self.heading, self.is_in_heading) = (String::new(), true);
            }
            Event::End(TagEnd::Heading(level)) if self.is_in_heading => {
                self.is_in_heading = false;
                if self.items.is_empty() && level as usize == 1 && !self.heading.trim().is_empty() {
                    self.title.get_or_insert_with(|| self.heading.clone());
                }
            }
            Event::Text(words) | Event::Code(words) | Event::InlineHtml(words) => self.say(&words),
            Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => {
                self.end_label();
                self.code.push(range);
            }
            Event::SoftBreak | Event::HardBreak => self.say(" "),
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_))
            | Event::Start(Tag::List(_) | Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::Table(_)) => {
                self.end_label()
            }
            _ => {}
        }
    }

    fn begin_item(&mut self, whole: Range<usize>) {
        let above = self.open.iter().map(|&item| &self.items[item].label);
        let context = [&self.heading].into_iter().chain(above).filter(|label| !label.is_empty());
        let context = context.map(|label| title_of(label)).collect();
        self.open.push(self.items.len());
        self.items.push(Item {
            text_start: whole.start,
            whole,
            is_checked: None,
            label: String::new(),
            is_label_over: false,
            context,
            boxes: Vec::new(),
        });
    }

    fn say(&mut self, words: &str) {
        match self.open.last().map(|&item| &mut self.items[item]) {
            Some(item) if !item.is_label_over => item.label += words,
            None if self.is_in_heading => self.heading += words,
            _ => {}
        }
    }

    fn end_label(&mut self) {
        if let Some(item) =
            self.open.last().map(|&item| &mut self.items[item]).filter(|item| !item.is_label_over)
        {
            (item.label, item.is_label_over) = (text::one_line(&item.label), true);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Depth, whether it is checked, and whether a fenced decoy follows it.
    type Line = (usize, bool, bool);

    fn checklist(lines: &[Line], bullet: &str, step: &str) -> (String, Vec<usize>) {
        let (mut markdown, mut depths) = (String::new(), Vec::<usize>::new());
        for (number, &(depth, is_checked, has_decoy)) in lines.iter().enumerate() {
            depths.push(depth.min(depths.last().map_or(0, |above| above + 1)));
            let (margin, mark) = (step.repeat(depths[number]), if is_checked { 'x' } else { ' ' });
            markdown += &format!("{margin}{bullet} [{mark}] Item {number}\n");
            if has_decoy {
                markdown.extend(["```", "- [ ] Decoy", "```"].map(|line| format!("{margin}{step}{line}\n")));
            }
        }
        (markdown, depths)
    }

    fn shape(found: Found) -> Vec<(String, Vec<usize>, Option<String>)> {
        found.tasks.into_iter().map(|task| (task.title, task.after, task.source)).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_open_box_is_a_task_after_those_in_it_however_the_file_is_saved(
            lines in prop::collection::vec((0..4usize, any::<bool>(), any::<bool>()), 1..15),
            bullet in "-|\\*|\\+|1\\.",
            step in "    |\t",
        ) {
            let (markdown, depths) = checklist(&lines, "-", "  ");
            let found = read("a.md", &markdown).unwrap();
            let place = |number| found.tasks.iter().position(|task| task.title == format!("Item {number}"));
            prop_assert_eq!(found.tasks.len(), lines.iter().filter(|line| !line.1).count());
            for (number, own) in (0..lines.len()).filter_map(|number| Some((number, place(number)?))) {
                let nested = (number + 1..lines.len()).take_while(|&next| depths[next] > depths[number]);
                let (mut waits_on, mut next) = (Vec::new(), found.tasks[own].after.clone());
                while let Some(first) = next.pop() {
                    waits_on.push(first);
                    next.extend(&found.tasks[first].after);
                }
                let mut nested = Vec::from_iter(nested.filter_map(place));
                [&mut nested, &mut waits_on].into_iter().for_each(|places| places.sort());
                prop_assert_eq!(waits_on, nested);
                prop_assert_eq!(found.tasks[own].brief.contains("\n```\n- [ ] Decoy\n```"), lines[number].2);
            }

            prop_assert!(found.skipped.is_empty());
            let resaved = format!("\u{feff}{}", markdown.replace('\n', "\r\n").replace(" [", "\u{a0}["));
            prop_assert_eq!(&read("a.md", &resaved).unwrap(), &found);
            prop_assert_eq!(shape(read("a.md", &checklist(&lines, &bullet, &step).0).unwrap()), shape(found));
        }

        #[test]
        fn any_text_gives_tasks_that_can_be_stored_or_an_error(
            markdown in "(- |- \\[ \\] |- \\[x\\] |1\\. |> |# |```|<!--|-->|  |\t|\n|\n\n|\u{a0}|é|\\*|\\||===){0,40}",
        ) {
            for (place, task) in read("a.md", &markdown).unwrap_or_default().tasks.iter().enumerate() {
                prop_assert!(!task.title.trim().is_empty() && task.after.iter().all(|&first| first < place));
            }
        }
    }
}
