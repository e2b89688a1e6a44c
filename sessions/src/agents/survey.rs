//! Every agent that radian knows or the user configured, and whether it can run.

use hub_core::{Result, Settings};
use serde::Serialize;
use strum::VariantArray;

use super::config::{AgentSection, AgentsSection};
use super::{Agent, AgentName, KnownAgent};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct AgentStatus {
    pub name: AgentName,
    #[serde(skip)]
    pub known: Option<KnownAgent>,
    pub status: Readiness,
    /// Whether it runs what names no agent.
    pub default: bool,
    /// How it is started, if it is ready.
    pub command: Option<Vec<String>>,
    /// What is wrong and how to fix it, if it is not.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Readiness {
    #[strum(to_string = "ready")]
    Ready,
    /// The agent's own command or login is on this machine, but not its ACP adapter.
    #[strum(to_string = "adapter not installed")]
    AdapterMissing,
    #[strum(to_string = "needs a newer Node")]
    NodeTooOld,
    #[strum(to_string = "not found")]
    NotFound,
    /// The configuration gives no command for it, or one that does not exist.
    #[strum(to_string = "bad command")]
    BadCommand,
}

/// The known agents, then the configured ones.
pub fn survey(settings: &Settings) -> Result<Vec<AgentStatus>> {
    let configured = settings.section::<AgentsSection>()?;
    let chosen = settings.section::<AgentSection>()?.default;
    let mut names: Vec<_> = KnownAgent::VARIANTS.iter().map(|known| known.name()).collect();
    for name in configured.0.keys().chain(&chosen) {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    let mut statuses: Vec<_> = names.into_iter().map(|name| status(settings, &configured, name)).collect();
    let is_default = |agent: &&mut AgentStatus| match &chosen {
        Some(name) => agent.name == *name,
        None => agent.known.is_some() && agent.status == Readiness::Ready,
    };
    if let Some(agent) = statuses.iter_mut().find(is_default) {
        agent.default = true;
    }
    Ok(statuses)
}

fn status(settings: &Settings, configured: &AgentsSection, name: AgentName) -> AgentStatus {
    let (status, command, problem) = match Agent::locate(settings, configured, &name) {
        Ok(agent) => {
            let command = agent.argv.iter().map(|word| word.to_string_lossy().into_owned()).collect();
            (Readiness::Ready, Some(command), None)
        }
        Err(unavailable) => (unavailable.readiness, None, Some(unavailable.advice)),
    };
    AgentStatus { known: name.as_str().parse().ok(), name, status, default: false, command, problem }
}
