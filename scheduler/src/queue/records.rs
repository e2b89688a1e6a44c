//! What the queue remembers besides verdicts.

use std::path::Path;
use std::time::Duration;

use hub_core::Result;
use hub_core::files::Durability;
use hub_core::git::CommitId;
use hub_core::time::Time;
use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::model::{AttemptId, Task, TaskId};
use crate::records::Record;

/// The tasks of the gate that was launched last, which runs in the slot of the first.
#[derive(Serialize, Deserialize)]
pub struct Launched {
    pub attempts: Vec<AttemptId>,
}

/// The attempt may be what kept a batch from landing, so it joins no other.
#[derive(Serialize, Deserialize)]
pub struct Apart {}

/// A landing was tried, and is not tried again before `until`.
#[derive(Serialize, Deserialize)]
pub struct Postponed {
    pub tip: CommitId,
    pub text: String,
    pub tries: u32,
    pub until: Time,
}

/// The waits between tries: from the first, doubling up to the longest.
#[derive(Clone, Copy)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct PullRequest {
    pub url: String,
}

#[derive(Serialize, Deserialize)]
pub struct Landed {
    pub at: Time,
}

/// The task began as `commit`, which radian made to undo another task.
#[derive(Serialize, Deserialize)]
pub struct Reverts {
    pub task: TaskId,
    pub commit: CommitId,
}

impl Postponed {
    pub fn of(dir: &Path, tip: &CommitId) -> Option<Self> {
        Self::read(dir).filter(|postponed| postponed.tip == *tip)
    }

    pub fn record(dir: &Path, tip: &CommitId, text: &str, backoff: Backoff) -> Result<()> {
        let earlier = Self::of(dir, tip).map_or(0, |earlier| earlier.tries);
        let wait = backoff.first.saturating_mul(2_u32.saturating_pow(earlier)).min(backoff.longest);
        Self {
            tip: tip.clone(),
            text: text.into(),
            tries: earlier.saturating_add(1),
            until: Time::from_now(wait),
        }
        .write(dir)
    }

    pub fn make_due(dir: &Path) -> Result<()> {
        Self::read(dir).map_or(Ok(()), |postponed| Self { until: Time::now(), ..postponed }.write(dir))
    }
}

impl Reverts {
    pub fn of(layout: &Layout, task: &Task) -> Option<Self> {
        let superseded = task.supersedes.as_ref()?;
        Self::read(&layout.runs(&task.id)).filter(|reverts| reverts.task == *superseded)
    }
}

impl Record for Launched {
    const FILE: &'static str = "batch.json";
}

impl Record for Apart {
    const FILE: &'static str = "apart.json";
}

impl Record for Postponed {
    const FILE: &'static str = "postponed.json";
}

impl Record for Landed {
    const FILE: &'static str = "landed.json";
}

impl Record for PullRequest {
    const FILE: &'static str = "pull_request.json";
    const DURABILITY: Durability = Durability::Synced;
}

impl Record for Reverts {
    const FILE: &'static str = "reverts.json";
    const DURABILITY: Durability = Durability::Synced;
}
