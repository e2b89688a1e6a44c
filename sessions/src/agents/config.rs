//! The agents' part of the user's configuration.

use std::collections::BTreeMap;

use hub_core::config::{Section, SectionEntry};
use hub_core::money::Dollars;
use serde::Deserialize;

use super::AgentName;

/// `[agent]`
#[derive(Debug, Default, Deserialize)]
pub(super) struct AgentSection {
    pub default: Option<AgentName>,
}

impl Section for AgentSection {
    const NAME: &'static str = "agent";
}

inventory::submit! { SectionEntry::of::<AgentSection>() }

/// Every `[agents.<name>]`.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct AgentsSection(pub BTreeMap<AgentName, AgentEntry>);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct AgentEntry {
    pub command: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    pub usd_per_million_tokens: Option<Dollars>,
}

impl Section for AgentsSection {
    const NAME: &'static str = "agents";
}

inventory::submit! { SectionEntry::of::<AgentsSection>() }
