//! What turns have found out about each agent, for every repository to go by.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use hub_core::files::{self, Durability};
use hub_core::lock::Lock;
use hub_core::time::{PreciseTime, Time};
use hub_core::{Home, Result, text};
use serde::{Deserialize, Serialize};
use sessions::acp::{ModelError, ModelErrorKind};
use sessions::agents::AgentName;
use utoipa::ToSchema;

use crate::model::Measure;

const FIRST_WAIT: Duration = Duration::from_secs(5 * 60);
const LONGEST_GUESS: Duration = Duration::from_secs(60 * 60);
/// For a provider that names a reset, and then refuses again.
const SHORTEST_REPEAT: Duration = Duration::from_secs(60);
/// A little over a weekly limit.
const LONGEST_WAIT: Duration = Duration::from_secs(8 * 24 * 60 * 60);

/// No task of this agent starts by itself until the pause is over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AgentPause {
    pub agent: AgentName,
    pub cause: ModelErrorKind,
    /// In the agent's words.
    pub message: String,
    #[schema(value_type = String, format = DateTime)]
    pub until: Time,
}

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Findings(BTreeMap<AgentName, Finding>);

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Finding {
    /// It stays, though over, until a turn shows that the agent works again.
    pause: Option<AgentPause>,
    paused_at: Option<PreciseTime>,
    pauses_in_a_row: u32,
    /// A turn that was running when the pause began has completed.
    has_served_since: bool,
    /// What a budget needed, and a whole turn did not report.
    unreported: BTreeSet<Measure>,
}

pub fn paused_agents(home: &Home) -> Vec<AgentPause> {
    let findings = Findings::read(home);
    findings.0.keys().filter_map(|agent| findings.pause_of(agent).cloned()).collect()
}

/// Forgets what holds an agent's tasks back, and says whether anything did.
pub fn resume_agent(home: &Home, agent: &AgentName) -> Result<bool> {
    Findings::update(home, |all| {
        let was_held =
            all.pause_of(agent).is_some() || all.0.get(agent).is_some_and(|it| !it.unreported.is_empty());
        all.0.remove(agent);
        was_held
    })
}

/// Pauses an agent whose model has failed, and returns until when.
pub(super) fn pause(home: &Home, agent: &AgentName, error: &ModelError) -> Result<Time> {
    Findings::update(home, |all| {
        let standing = all.pause_of(agent).map(|pause| pause.until);
        let finding = all.0.entry(agent.clone()).or_default();
        let wait = match (error.retry_after_secs.map(Duration::from_secs), standing) {
            // Turns that ran side by side meet the same trouble.
            (None, Some(until)) => return until,
            (None, None) => {
                FIRST_WAIT.saturating_mul(2_u32.saturating_pow(finding.pauses_in_a_row)).min(LONGEST_GUESS)
            }
            (Some(stated), None) if finding.pauses_in_a_row > 0 => {
                stated.clamp(SHORTEST_REPEAT, LONGEST_WAIT)
            }
            (Some(stated), _) => stated.min(LONGEST_WAIT),
        };
        // A time is cut to the second, and must not come before the reset.
        let until = Time::from_now(wait + Duration::from_secs(1));
        let until = standing.map_or(until, |standing| standing.max(until));
        let message = text::one_line(&error.message);
        finding.pause = Some(AgentPause { agent: agent.clone(), cause: error.kind, message, until });
        (finding.paused_at, finding.has_served_since) = (Some(PreciseTime::now()), false);
        finding.pauses_in_a_row += u32::from(standing.is_none());
        until
    })
}

/// Records a turn that began at `started_at` and completed.
pub(super) fn saw_working(
    home: &Home,
    agent: &AgentName,
    started_at: PreciseTime,
    unreported: &BTreeSet<Measure>,
) -> Result<()> {
    if unreported.is_empty() && !Findings::read(home).0.contains_key(agent) {
        return Ok(());
    }
    Findings::update(home, |all| {
        // A turn that began before a pause proves nothing about it.
        let mut finding = all.0.remove(agent).unwrap_or_default();
        if finding.paused_at < Some(started_at) {
            finding = Finding { unreported: finding.unreported, ..Finding::default() };
        }
        finding.has_served_since = finding.pause.is_some();
        finding.unreported.extend(unreported);
        if finding != Finding::default() {
            all.0.insert(agent.clone(), finding);
        }
    })
}

pub(super) fn path(home: &Home) -> PathBuf {
    super::dir(home).join("agents.json")
}

impl Findings {
    pub fn read(home: &Home) -> Self {
        files::read_json(&path(home)).ok().flatten().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn pause_of(&self, agent: &AgentName) -> Option<&AgentPause> {
        self.0.get(agent)?.pause.as_ref().filter(|pause| !pause.until.remaining().is_zero())
    }

    /// Whether it was paused, and has neither been resumed nor seen to work since.
    pub fn is_in_doubt(&self, agent: &AgentName) -> bool {
        self.0.get(agent).is_some_and(|finding| finding.pause.is_some())
    }

    /// Whether its model has answered anyone to the end since it last failed.
    pub fn has_served(&self, agent: &AgentName) -> bool {
        self.0.get(agent).is_none_or(|finding| finding.pause.is_none() || finding.has_served_since)
    }

    pub fn omits(&self, agent: &AgentName, measure: Measure) -> bool {
        self.0.get(agent).is_some_and(|finding| finding.unreported.contains(&measure))
    }

    fn update<T>(home: &Home, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let _lock = Lock::wait(&super::dir(home).join("agents.lock"))?;
        let before = Self::read(home);
        let mut after = before.clone();
        let result = change(&mut after);
        if after != before {
            files::write_json(&path(home), &after, Durability::Synced)?;
        }
        Ok(result)
    }
}

impl AgentPause {
    pub(super) fn reason(&self) -> &'static str {
        match self.cause {
            ModelErrorKind::UsageLimit => "it has reached a usage limit",
            ModelErrorKind::Unavailable => "its model is unavailable",
        }
    }
}

impl fmt::Display for AgentPause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is paused until {}: {}", self.agent, self.until, self.reason())
    }
}
