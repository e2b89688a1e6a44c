//! When the owner last looked at each repository, on whichever device.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hub_core::files::{self, Durability};
use hub_core::lock::Lock;
use hub_core::time::{self, Day, PreciseTime, Zone};
use hub_core::{Home, Result, err};
use serde::{Deserialize, Serialize};

use super::Source;

/// By the repository's path, which outlasts its name.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Marks(BTreeMap<String, PreciseTime>);

impl Marks {
    pub(super) fn read(home: &Home) -> Self {
        files::read_json(&path(home)).ok().flatten().unwrap_or_default()
    }

    pub(super) fn of(&self, source: &Source) -> Option<PreciseTime> {
        self.0.get(&key(source)).copied()
    }

    /// Records that all up to `until` has been seen. A mark never moves back, nor into the future.
    pub fn advance(home: &Home, sources: &[Source], until: PreciseTime) -> Result<()> {
        let _lock = Lock::wait(&path(home).with_extension("lock"))?;
        let (mut marks, until) = (Self::read(home), until.min(PreciseTime::now()));
        for source in sources {
            let mark = marks.0.entry(key(source)).or_insert(until);
            *mark = until.max(*mark);
        }
        files::write_json(&path(home), &marks, Durability::Synced)
    }
}

/// A time, a day of this machine's time zone, or a span that reaches back from now.
pub fn parse_since(text: &str) -> Result<PreciseTime> {
    let start_of_day = || text.parse::<Day>().ok().map(|day| Zone::system().start_of(day));
    let since =
        text.parse().ok().or_else(start_of_day).or_else(|| time::parse_span(text).map(PreciseTime::ago));
    since.ok_or_else(|| {
        err!(Usage, "`{text}` is not a time; give one such as 12h, 3d, 2027-01-02 or 2027-01-02T09:30:00Z")
    })
}

fn key(source: &Source) -> String {
    source.project.root().to_string_lossy().into_owned()
}

fn path(home: &Home) -> PathBuf {
    home.root().join("activity/seen.json")
}
