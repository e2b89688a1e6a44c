//! Adding what a task's reviews cost to its counters, exactly once.

use hub_core::Result;
use hub_core::files::Durability;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::layout::Layout;
use crate::model::Task;
use crate::records::Record;

/// Written before the task is, so `total_after` tells whether that write happened.
#[derive(Serialize, Deserialize)]
struct Charged {
    attempt: u32,
    /// Of all the task's reviews, before and after this charge.
    before_usd: f64,
    cost_usd: f64,
    total_after: Option<f64>,
}

impl Record for Charged {
    const FILE: &'static str = "review_cost.json";
    const DURABILITY: Durability = Durability::Synced;
}

/// Charges the runs that are not charged yet. For use inside a store write, with the task's slot held.
pub fn charge(layout: &Layout, task: &mut Task) -> Result<()> {
    let attempts = layout.attempts(&task.id)?;
    let runs: Vec<Run> = attempts.iter().flat_map(|attempt| Run::all_in(&layout.attempt(attempt))).collect();
    task.cost_unknown |= runs.iter().any(|run| run.cost_usd.is_none());
    let dir = layout.runs(&task.id);
    let before_usd =
        Charged::read(&dir).map_or(0.0, |last| match task.lifetime_cost_usd() >= last.total_after {
            true => last.cost_usd,
            false => last.before_usd,
        });
    let Some(cost_usd) = Run::total_cost_usd(&runs).filter(|&cost| cost > before_usd) else { return Ok(()) };
    task.charge(Some(cost_usd - before_usd));
    Charged { attempt: task.attempt, before_usd, cost_usd, total_after: task.lifetime_cost_usd() }.write(&dir)
}
