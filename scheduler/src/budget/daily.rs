//! The cap on what all repositories spend in one day of this machine's time zone.
//!
//! Each turn keeps a file of its own in the day's folder, so no writer waits for another.

use std::fmt;
use std::path::PathBuf;

use hub_core::config::{Section, SectionEntry};
use hub_core::files::{self, Durability};
use hub_core::money::Dollars;
use hub_core::time::{Day, Time, Zone};
use hub_core::{Home, Result, Settings, digest};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::limits::{Limit, LimitScope, Maxima};
use crate::model::{Measure, Spend};

/// `[budget]`
#[derive(Default, Deserialize)]
#[serde(default)]
struct BudgetConfig {
    daily_cost_usd: Option<Dollars>,
    daily_tokens: u64,
}

impl Section for BudgetConfig {
    const NAME: &'static str = "budget";
}

inventory::submit! { SectionEntry::of::<BudgetConfig>() }

/// What all repositories have spent today, running turns included.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = TodaysSpend)]
pub struct Today {
    pub spent: Spend,
    /// Each has what was spent since the last reset. Empty if there is no cap.
    pub limits: Vec<Limit>,
    #[schema(value_type = String, format = DateTime)]
    pub resets_at: Time,
}

/// What had been spent on a day when its owner last reset the count.
#[derive(Serialize, Deserialize)]
struct Reset {
    day: Day,
    spent: Spend,
}

/// One turn's part in each day that it runs in.
pub(super) struct Share {
    home: Home,
    name: String,
    day: Day,
    before_today: Spend,
    written: Spend,
}

pub fn today(settings: &Settings) -> Result<Today> {
    let spent = spent_on(settings.home(), Zone::system().today());
    Ok(Today { spent, limits: limits(settings)?, resets_at: resets_at() })
}

/// Lets the whole of the cap be spent again today.
pub fn reset_today(settings: &Settings) -> Result<Today> {
    let (home, day) = (settings.home(), Zone::system().today());
    files::write_json(&reset_path(home), &Reset { day, spent: spent_on(home, day) }, Durability::Synced)?;
    today(settings)
}

/// By the configuration as its file is now.
fn maxima(settings: &Settings) -> Result<Maxima> {
    let config: BudgetConfig = settings.reload()?.section()?;
    Ok(Maxima::new(config.daily_cost_usd.map(Into::into), Some(config.daily_tokens), None))
}

pub(super) fn limits(settings: &Settings) -> Result<Vec<Limit>> {
    Ok(maxima(settings)?.against(LimitScope::Day, || {
        let (home, day) = (settings.home(), Zone::system().today());
        let reset =
            files::read_json::<Reset>(&reset_path(home)).ok().flatten().filter(|reset| reset.day == day);
        spent_on(home, day).since(reset.map(|reset| reset.spent).unwrap_or_default())
    }))
}

pub(super) fn resets_at() -> Time {
    let zone = Zone::system();
    zone.start_of(zone.today().plus(1))
}

pub(super) fn reset_path(home: &Home) -> PathBuf {
    super::dir(home).join("reset.json")
}

impl fmt::Display for Today {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [cost, tokens] =
            [Measure::Cost, Measure::Tokens].map(|measure| measure.show(self.spent.of(measure)));
        write!(f, "today, in all repositories: {cost} and {tokens} tokens")?;
        for limit in &self.limits {
            write!(f, "\ndaily cap on {}: {}, until {}", limit.measure, limit.progress(), self.resets_at)?;
        }
        Ok(())
    }
}

impl Share {
    pub fn new(home: &Home) -> Self {
        let (day, days) = (Zone::system().today(), days_dir(home));
        let is_old = |name: &String| name.parse().is_ok_and(|old: Day| old < day.plus(-1));
        for old in files::list(&days).unwrap_or_default().into_iter().filter(is_old) {
            let _ = files::remove_dir(&days.join(old));
        }
        let (name, nothing) = (format!("{}.json", digest::random_hex::<8>()), Spend::default());
        Self { home: home.clone(), name, day, before_today: nothing, written: nothing }
    }

    /// `spent` is of the whole turn.
    pub fn record(&mut self, spent: Spend) -> Result<()> {
        let day = Zone::system().today();
        if day != self.day {
            (self.day, self.before_today) = (day, self.written);
        }
        if spent != self.written {
            let path = days_dir(&self.home).join(day.to_string()).join(&self.name);
            files::write_json(&path, &spent.since(self.before_today), Durability::Unsynced)?;
            self.written = spent;
        }
        Ok(())
    }
}

fn spent_on(home: &Home, day: Day) -> Spend {
    let dir = days_dir(home).join(day.to_string());
    // Any other file is one that is being written.
    let names = files::list(&dir).unwrap_or_default().into_iter().filter(|name| name.ends_with(".json"));
    names.filter_map(|name| files::read_json::<Spend>(&dir.join(name)).ok().flatten()).sum()
}

fn days_dir(home: &Home) -> PathBuf {
    super::dir(home).join("days")
}
