use std::fmt;
use std::str::FromStr;

use hub_core::{Error, Result, bail, err, string_type};
use serde::{Deserialize, Serialize};

string_type! {
    /// `<PREFIX><NNNN>-<slug>`, such as `PL0003-export`.
    PlanId, check_id
}

string_type! {
    /// `<PREFIX><NNNN>-<slug>`, such as `TK0007-csv`.
    TaskId, check_id
}

string_type! {
    /// A well-formed id that may be a plan's or a task's: the prefix does not say which.
    ItemId, check_id
}

string_type! {
    /// 1 to 48 characters from `a-z`, `0-9` and `-`, with no `-` at either end.
    Slug, check_slug
}

impl ItemId {
    pub const MAX_NUMBER: u32 = 9999;

    pub fn number(&self) -> u32 {
        split(self.as_str()).map_or(0, |(number, _)| number)
    }

    pub fn to_plan(&self) -> PlanId {
        PlanId(self.0.clone())
    }

    pub fn to_task(&self) -> TaskId {
        TaskId(self.0.clone())
    }
}

impl TaskId {
    pub fn branch(&self) -> String {
        format!("work/{self}")
    }

    pub fn attempt(&self, number: u32) -> AttemptId {
        AttemptId { task: self.clone(), number }
    }
}

impl Slug {
    pub const MAX_LEN: usize = 48;

    /// The first few words of `text`, or `fallback` if it has none that a slug can hold.
    pub fn from_words(text: &str, fallback: &str) -> Result<Self> {
        const MAX_WORDS: usize = 5;
        let text = deunicode::deunicode_with_tofu(text, " ");
        let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut slug = words.take(MAX_WORDS).collect::<Vec<_>>().join("-").to_ascii_lowercase();
        slug.truncate(Slug::MAX_LEN);
        slug.trim_end_matches('-').parse().or_else(|_| fallback.parse())
    }
}

/// `<task>-<n>`, with `n` from 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AttemptId {
    pub task: TaskId,
    pub number: u32,
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.task, self.number)
    }
}

impl FromStr for AttemptId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts =
            text.rsplit_once('-').and_then(|(task, number)| Some((task.parse().ok()?, number.parse().ok()?)));
        let (task, number) =
            parts.ok_or_else(|| err!(Usage, "`{text}` is not an attempt id such as TK0007-csv-1"))?;
        Ok(Self { task, number })
    }
}

impl utoipa::PartialSchema for AttemptId {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        String::schema()
    }
}

impl utoipa::ToSchema for AttemptId {}

impl From<AttemptId> for String {
    fn from(id: AttemptId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for AttemptId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// `TK0007`, for `TK0007-csv`. It holds nothing that anyone wrote.
pub fn without_slug(id: &str) -> &str {
    id.split_once('-').map_or(id, |(number, _)| number)
}

fn split(id: &str) -> Option<(u32, &str)> {
    let (head, slug) = id.split_once('-')?;
    let digits = head.trim_start_matches(|c: char| c.is_ascii_uppercase());
    let well_formed =
        digits.len() == 4 && (5..=8).contains(&head.len()) && digits.bytes().all(|b| b.is_ascii_digit());
    Some((digits.parse().ok().filter(|_| well_formed)?, slug))
}

fn check_id(text: &str) -> Result<()> {
    if !split(text).is_some_and(|(_, slug)| is_slug(slug)) {
        bail!(Usage, "`{text}` is not an id: ids look like TK0007-csv, and `radian arc list` shows them");
    }
    Ok(())
}

fn check_slug(text: &str) -> Result<()> {
    if !is_slug(text) {
        bail!(
            Usage,
            "`{text}` is not a slug: use 1 to 48 characters from a-z, 0-9 and -, with no - at either end"
        );
    }
    Ok(())
}

fn is_slug(text: &str) -> bool {
    (1..=Slug::MAX_LEN).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && !text.starts_with('-')
        && !text.ends_with('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_capitals_four_digits_and_a_slug() {
        for good in ["T0001-a", "TASK9999-a-1"] {
            assert!(good.parse::<ItemId>().is_ok(), "{good}");
        }
        for bad in [
            "0001-a",
            "TASKS0001-a",
            "TK001-a",
            "TK+001-a",
            "TK0001-",
            "TK0001-a-",
            "TK0001-A",
            "TK0001-../a",
        ] {
            assert!(bad.parse::<ItemId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn any_brief_gives_a_slug() {
        let slug = |text| Slug::from_words(text, "task").unwrap().to_string();
        assert_eq!(slug("Fix the `--json` flag, then add tests"), "fix-the-json-flag-then");
        assert_eq!(slug("Größe ändern"), "grosse-andern");
        assert_eq!(slug("?!"), "task");
    }
}
