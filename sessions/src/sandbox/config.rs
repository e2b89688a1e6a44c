//! The user's settings for the sandbox. No repository can change them.

use hub_core::config::{Section, SectionEntry, UserPath};
use hub_core::{Result, Settings};
use serde::Deserialize;

/// Whether agents are confined, as they are unless the user turns that off.
pub(crate) fn is_on(settings: &Settings) -> Result<bool> {
    Ok(settings.section::<PermissionsConfig>()?.profile != Profile::Full)
}

/// `[permissions]`
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct PermissionsConfig {
    profile: Profile,
    pub approval: crate::host::ApprovalPolicy,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Profile {
    #[default]
    Workspace,
    Full,
}

impl Section for PermissionsConfig {
    const NAME: &'static str = "permissions";
}

inventory::submit! { SectionEntry::of::<PermissionsConfig>() }

/// `[sandbox]`
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct SandboxConfig {
    pub backend: Option<BackendName>,
    pub allow_env: Vec<String>,
    pub readable: Vec<UserPath>,
    pub writable: Vec<UserPath>,
    pub hidden: Vec<UserPath>,
    pub allow_unix_sockets: bool,
}

impl Section for SandboxConfig {
    const NAME: &'static str = "sandbox";
}

inventory::submit! { SectionEntry::of::<SandboxConfig>() }

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum BackendName {
    Bubblewrap,
    Landlock,
    Seatbelt,
}
