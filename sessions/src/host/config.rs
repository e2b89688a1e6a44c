//! The user's settings for live sessions.

use hub_core::config::{Section, SectionEntry};
use hub_core::{Result, Settings};
use serde::Deserialize;

use crate::agents::AgentName;
use crate::journal::record::Thinking;
use crate::sandbox::PermissionsConfig;

/// What becomes of an agent's request for permission.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ApprovalPolicy {
    /// The owner is asked, unless they have allowed the same thing for the session.
    #[default]
    OnAsk,
    /// The owner is asked every time.
    Always,
    Never,
    Auto,
}

impl ApprovalPolicy {
    /// `permissions.approval`
    pub fn configured(settings: &Settings) -> Result<Self> {
        Ok(settings.section::<PermissionsConfig>()?.approval)
    }
}

/// `[control]`
#[derive(Debug, Deserialize)]
#[serde(default)]
pub(super) struct ControlConfig {
    pub enabled: bool,
    /// How long an agent may be silent in a turn. 0 is for ever.
    pub stall_secs: u64,
}

impl Default for ControlConfig {
    fn default() -> Self {
        Self { enabled: true, stall_secs: 1800 }
    }
}

impl Section for ControlConfig {
    const NAME: &'static str = "control";
}

inventory::submit! { SectionEntry::of::<ControlConfig>() }

/// `[model]`: what a new session starts with.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ModelConfig {
    pub provider: Option<AgentName>,
    pub model: Option<String>,
    pub thinking: Option<Thinking>,
}

impl Section for ModelConfig {
    const NAME: &'static str = "model";
}

inventory::submit! { SectionEntry::of::<ModelConfig>() }
