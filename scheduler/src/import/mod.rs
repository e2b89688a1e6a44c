//! Reading work that was written down elsewhere. Nothing here touches the store.

pub(crate) mod checklist;
mod gh;
pub(crate) mod github;

use hub_core::{Result, bail, text};

use crate::actions::Outlined;
pub use github::{GitHubRepo, IssueRef};

const MAX_TASKS: usize = 500;

/// What a source holds. Each task has a `source`, by which a later import knows it.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Found {
    pub title: String,
    pub request: String,
    pub tasks: Vec<Outlined>,
    /// A line for each thing that was passed over, with the reason.
    pub skipped: Vec<String>,
}

fn check_count(tasks: usize, advice: &str) -> Result<()> {
    if tasks > MAX_TASKS {
        bail!(Usage, "one import takes at most {MAX_TASKS} tasks; {advice}");
    }
    Ok(())
}

/// The brief has the whole text.
fn title_of(words: &str) -> String {
    const MAX_CHARS: usize = 120;
    text::shorten(&text::printable(&text::one_line(words)), MAX_CHARS).into_owned()
}
