//! What has happened to each task, and when: a digest that leads every line of the change log.

use std::path::PathBuf;

use hub_core::Result;
use hub_core::files::Stamp;
use hub_core::time::PreciseTime;
use serde::{Deserialize, Serialize};

use super::log::Tail;
use crate::model::{Phase, Plan, PlanId, Planning, Spend, Task, TaskId};

/// What follows the digest in a line. The rest, which holds whole files, is never parsed here.
const END_OF_DIGEST: &[u8] = b",\"items\":[";

/// What one commit means for the history.
#[derive(Serialize, Deserialize)]
pub struct Digest {
    pub at: PreciseTime,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    /// The plans whose tasks may start from now on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_running: Vec<PlanId>,
    #[serde(default, skip_serializing_if = "Spend::is_nothing")]
    pub planning: Spend,
}

/// A task entered a phase, or was charged.
#[derive(Serialize, Deserialize)]
pub struct Move {
    pub task: TaskId,
    /// `None` for a task that is new.
    pub from: Option<Phase>,
    pub to: Phase,
    pub attempt: u32,
    #[serde(default, skip_serializing_if = "Spend::is_nothing")]
    pub spent: Spend,
    /// It was charged for a turn, and not all of its cost is known.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cost_incomplete: bool,
}

/// Every digest so far, kept in memory and read on from where the log last ended.
pub(super) struct History {
    tail: Tail,
    digests: Vec<Digest>,
}

impl Digest {
    pub(super) fn of<'a>(
        tasks: impl Iterator<Item = (Option<&'a Task>, &'a Task)>,
        plans: impl Iterator<Item = (Option<&'a Plan>, &'a Plan)> + Clone,
    ) -> Self {
        let cost = |plan: &Plan| Spend {
            cost_usd: plan.planning.as_ref().map_or(0.0, Planning::cost_usd),
            ..Spend::default()
        };
        let planning =
            plans.clone().filter_map(|(before, after)| Some(cost(after).since(cost(before?)))).sum();
        let set_running =
            plans.filter(|(before, after)| after.is_running() && !before.is_some_and(Plan::is_running));
        Self {
            at: PreciseTime::now(),
            moves: tasks.filter_map(|(before, after)| Move::of(before, after)).collect(),
            set_running: set_running.map(|(_, plan)| plan.id.clone()).collect(),
            planning,
        }
    }

    pub fn spent(&self) -> Spend {
        self.planning + self.moves.iter().map(|step| step.spent).sum()
    }

    fn is_empty(&self) -> bool {
        self.moves.is_empty() && self.set_running.is_empty() && self.planning.is_nothing()
    }
}

impl Move {
    fn of(before: Option<&Task>, after: &Task) -> Option<Self> {
        let spent = before.map(|before| after.spent().since(before.spent())).unwrap_or_default();
        let (from, to) = (before.map(Task::phase), after.phase());
        (from != Some(to) || !spent.is_nothing()).then(|| Self {
            task: after.id.clone(),
            from,
            to,
            attempt: after.attempt,
            cost_incomplete: after.cost_unknown
                && before.is_some_and(|before| before.turns_charged != after.turns_charged),
            spent,
        })
    }

    pub fn enters(&self, phase: Phase) -> bool {
        self.to == phase && self.from != Some(phase)
    }
}

impl History {
    pub fn new(log: PathBuf) -> Self {
        Self { tail: Tail::at_start(log), digests: Vec::new() }
    }

    /// Oldest first.
    pub fn read(&mut self) -> Result<&[Digest]> {
        let stamp = Stamp::of(self.tail.path());
        if !self.tail.continues_in(stamp) {
            *self = Self::new(self.tail.path().to_owned());
        }
        self.tail.read_lines(stamp, |line| {
            let digest = memchr::memmem::find(line, END_OF_DIGEST)
                .and_then(|end| serde_json::from_slice::<Digest>(&[&line[..end], b"}"].concat()).ok());
            self.digests.extend(digest.filter(|digest| !digest.is_empty()));
        })?;
        Ok(&self.digests)
    }
}
