//! The body of a plan or a task: its author's text, then the sections that radian adds below.

use hub_core::time::Time;

use super::task::{CHANGES_HEADING, REWORK_HEADING};
use super::{Plan, Task};

pub(crate) const RECORDS_HEADING: &str = "## Change records";

/// Indents by one space each line that would pass for a heading of radian's. Markdown shows it the same.
pub fn without_own_headings(text: &str) -> String {
    text.split_inclusive('\n').flat_map(|line| [if is_own_heading(line) { " " } else { "" }, line]).collect()
}

fn is_own_heading(line: &str) -> bool {
    line.starts_with(REWORK_HEADING) || [CHANGES_HEADING.trim(), RECORDS_HEADING].contains(&line.trim_end())
}

/// The author's text, and the sections.
fn split(body: &str) -> (&str, &str) {
    let authored = body.split_inclusive('\n').take_while(|line| !is_own_heading(line));
    let (text, sections) = body.split_at(authored.map(str::len).sum());
    (text.trim_end(), sections)
}

fn with_text(body: &str, text: &str) -> String {
    match split(body) {
        (_, "") => format!("{}\n", text.trim_end()),
        (_, sections) => format!("{}\n\n{sections}", text.trim_end()),
    }
}

impl Plan {
    pub fn request(&self) -> &str {
        split(&self.body).0
    }

    pub fn set_request(&mut self, request: &str) {
        self.body = with_text(&self.body, request);
    }

    pub(super) fn append_record(&mut self, text: &str) {
        let has_heading = self.body.lines().any(|line| line == RECORDS_HEADING);
        let heading = if has_heading { String::new() } else { format!("{RECORDS_HEADING}\n\n") };
        self.body =
            format!("{}\n\n{heading}### {}\n\n{}\n", self.body.trim_end(), Time::now(), text.trim_end());
    }
}

impl Task {
    pub fn brief(&self) -> &str {
        split(&self.body).0
    }

    pub fn set_brief(&mut self, brief: &str) {
        self.body = with_text(&self.body, brief);
    }

    /// Notes which fields an edit changed.
    pub fn record_edit(&mut self, fields: &[&str]) {
        let last_heading = self.body.lines().rfind(|line| is_own_heading(line));
        let is_listing = last_heading == Some(CHANGES_HEADING.trim());
        let heading = if is_listing { String::new() } else { format!("{CHANGES_HEADING}\n") };
        self.body = format!(
            "{}\n{heading}- {} update_task: {}\n",
            self.body.trim_end(),
            Time::now(),
            fields.join(", ")
        );
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{ReworkCause, Trigger};

    fn authored() -> impl Strategy<Value = String> {
        let line = "|[a-z #]{1,8}|## Changes|## Change records|## Rework 2|## Rework 3 \\(review\\)";
        prop::collection::vec(line, 0..6).prop_map(|lines| without_own_headings(&lines.join("\n")))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_new_brief_replaces_all_of_the_old_one_and_nothing_else(old in authored(), new in authored()) {
            let mut task = Task::new("TK0001-a".parse().unwrap(), "PL0001-a".parse().unwrap(), "A".into(), &old);
            prop_assert!(!task.has_routine_rework());
            task.record_edit(&["title"]);
            [Trigger::Claim, Trigger::Deliver].into_iter().try_for_each(|trigger| task.apply(trigger)).unwrap();
            task.rework("Again.", ReworkCause::Feedback).unwrap();
            prop_assert_eq!(task.brief(), old.trim_end());

            task.set_brief(&new);
            task.record_edit(&["brief"]);
            let (brief, sections) = split(&task.body);
            prop_assert_eq!(brief, new.trim_end());
            prop_assert!(sections.starts_with("## Rework 2\n\nAgain.\n\n## Changes\n\n- "), "{}", sections);
            prop_assert_eq!(sections.lines().count(), 8);
        }
    }
}
