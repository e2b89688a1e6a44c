//! `runs/<task>/turns/<n>.json`: what each turn of an agent used, kept up to date while it runs.
//!
//! A task counts the turns that it has been charged for, so each is charged exactly once.

use std::path::PathBuf;

use hub_core::Result;
use hub_core::files::{self, Durability};
use serde::{Deserialize, Serialize};
use sessions::unattended::Usage;

use crate::layout::Layout;
use crate::model::{Spend, Task, TaskId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TurnRecord {
    pub attempt: u32,
    pub role: Role,
    pub usage: Usage,
    pub secs: u64,
    /// False while it runs, and for good if its process was killed.
    pub has_ended: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Worker,
    Review,
    Planner,
}

impl TurnRecord {
    /// Oldest first.
    pub fn all(layout: &Layout, task: &TaskId) -> Vec<Self> {
        let names = files::list(&layout.runs(task).join("turns")).unwrap_or_default();
        let mut numbers: Vec<u32> =
            names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers.into_iter().filter_map(|number| Self::read(layout, task, number)).collect()
    }

    pub fn uncharged(layout: &Layout, task: &Task) -> Vec<Self> {
        let numbers = task.turns_charged.saturating_add(1)..u32::MAX;
        numbers.map_while(|number| Self::read(layout, &task.id, number)).collect()
    }

    /// Adds to `task` what its turns have used since it was last charged. None may be running.
    pub fn charge(layout: &Layout, task: &mut Task) {
        for turn in Self::uncharged(layout, task) {
            task.charge(turn.usage.cost_usd);
            task.cost_unknown |= !turn.has_ended;
            task.tokens = task.tokens.saturating_add(turn.spend().tokens);
            task.agent_time_secs = task.agent_time_secs.saturating_add(turn.secs);
            task.turns_charged += 1;
        }
    }

    pub fn spend(&self) -> Spend {
        let Usage { cost_usd, tokens, .. } = self.usage;
        Spend { cost_usd: cost_usd.unwrap_or(0.0), tokens: tokens.unwrap_or(0), secs: self.secs }
    }

    /// Where the next turn is recorded. The task's slot must be held.
    pub(super) fn next_path(layout: &Layout, task: &Task) -> PathBuf {
        let earlier = task.turns_charged.saturating_add(Self::uncharged(layout, task).len() as u32);
        path(layout, &task.id, earlier.saturating_add(1))
    }

    pub(super) fn write(&self, path: &std::path::Path) -> Result<()> {
        files::write_json(path, self, if self.has_ended { Durability::Synced } else { Durability::Unsynced })
    }

    fn read(layout: &Layout, task: &TaskId, number: u32) -> Option<Self> {
        files::read_json(&path(layout, task, number)).ok().flatten()
    }
}

fn path(layout: &Layout, task: &TaskId, number: u32) -> PathBuf {
    layout.runs(task).join(format!("turns/{number}.json"))
}
