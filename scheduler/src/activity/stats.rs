//! Throughput and spend, day by day.

use hub_core::time::{Day, PreciseTime, Zone};
use hub_core::{Result, Settings, bail};
use serde::Serialize;
use utoipa::ToSchema;

use super::Source;
use crate::budget::{self, AgentPause, Today};
use crate::model::{Phase, Spend};

const MAX_DAYS: u32 = 366;

#[derive(Serialize, ToSchema)]
pub struct Stats {
    /// Oldest first, ending today. Days on which nothing happened are there too.
    pub days: Vec<DayStats>,
    /// The one that `days` are in, if it has a name.
    pub time_zone: Option<String>,
    /// Of all repositories, in the hub's own time zone.
    pub today: Today,
    pub paused_agents: Vec<AgentPause>,
    /// One for each repository that could not be read.
    pub problems: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct DayStats {
    #[schema(value_type = String, format = Date)]
    pub day: Day,
    pub merged: u32,
    /// Ran out of retries, or could not be recovered.
    pub failed: u32,
    /// By the turns that ended on this day.
    #[serde(flatten)]
    pub spent: Spend,
}

impl Stats {
    pub const USUAL_DAYS: u32 = 14;
}

pub fn stats(settings: &Settings, sources: &[Source], days: u32, zone: &Zone) -> Result<Stats> {
    if !(1..=MAX_DAYS).contains(&days) {
        bail!(Usage, "the number of days is 1 to {MAX_DAYS}");
    }
    let today = zone.today();
    let empty = |back: u32| DayStats {
        day: today.plus(-(back as i16)),
        merged: 0,
        failed: 0,
        spent: Spend::default(),
    };
    let mut days = Vec::from_iter((0..days).rev().map(empty));
    let starts: Vec<PreciseTime> = days.iter().map(|day| zone.start_of(day.day)).collect();

    let mut problems = Vec::new();
    for source in sources {
        let counted = source.project.store.with_history(|digests| {
            for digest in digests {
                let Some(place) = starts.partition_point(|start| *start <= digest.at).checked_sub(1) else {
                    continue;
                };
                let day = &mut days[place];
                day.spent = day.spent + digest.spent();
                for step in &digest.moves {
                    day.merged += u32::from(step.enters(Phase::Merged));
                    day.failed +=
                        u32::from(step.enters(Phase::Exhausted) || step.enters(Phase::Irrecoverable));
                }
            }
        });
        problems.extend(counted.err().map(|error| format!("{}: {error}", source.name)));
    }
    Ok(Stats {
        days,
        time_zone: zone.name().map(str::to_owned),
        today: budget::today(settings)?,
        paused_agents: budget::paused_agents(settings.home()),
        problems,
    })
}
