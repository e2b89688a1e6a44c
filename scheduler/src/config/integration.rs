//! `[integration]`: how approved tasks get onto the target.

use hub_core::toml_file::Bounded;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Integration {
    pub(super) target_branch: Option<String>,
    pub style: Style,
    pub method: Method,
    pub command: Option<String>,
    pub key_commands: Vec<String>,
    max_batch: Bounded<1, 100>,
    pub signing_timeout_secs: Bounded<1>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = MergeStyle)]
pub enum Style {
    Merge,
    Squash,
    Rebase,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = MergeMethod)]
pub enum Method {
    Push,
    Command,
    Pr,
}

impl Integration {
    /// How many tasks may land together. A command and a pull request are each about one task.
    pub fn batch_size(&self) -> usize {
        if self.method == Method::Push { self.max_batch.get() as usize } else { 1 }
    }
}

impl Default for Integration {
    fn default() -> Self {
        Self {
            target_branch: None,
            style: Style::Merge,
            method: Method::Push,
            command: None,
            key_commands: Vec::new(),
            max_batch: Bounded::of::<32>(),
            signing_timeout_secs: Bounded::of::<60>(),
        }
    }
}
