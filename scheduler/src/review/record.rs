//! What is kept of a review: its runs, and its fields of the verdict.

use std::path::{Path, PathBuf};

use hub_core::files::Durability;
use hub_core::time::Time;
use serde::{Deserialize, Serialize};
use sessions::acp::ModelError;
use sessions::agents::AgentName;
use sessions::unattended::Usage;
use utoipa::ToSchema;

use super::{Finding, Report};
use crate::model::FixLevel;
use crate::records::Record;

/// Empty in the verdict of any other stage.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reviewed {
    #[serde(rename = "review", skip_serializing_if = "Option::is_none")]
    pub report: Option<Report>,
    #[serde(rename = "review_session_ids", skip_serializing_if = "Vec::is_empty")]
    pub session_ids: Vec<String>,
    #[serde(rename = "review_cost_micros", skip_serializing_if = "Option::is_none")]
    pub cost_micros: Option<u64>,
    #[serde(rename = "review_model_error", skip_serializing_if = "Option::is_none")]
    pub model_error: Option<ModelError>,
    /// When a reviewer that is unavailable is worth asking again.
    #[serde(rename = "review_retry_at", skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Time>,
    /// How many findings were marked as pre-existing.
    #[serde(rename = "review_pre_existing", skip_serializing_if = "Option::is_none")]
    pub pre_existing: Option<usize>,
    #[serde(rename = "review_settings", skip_serializing_if = "Option::is_none")]
    pub settings: Option<ReviewSettings>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Run>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReviewSettings {
    pub round: RoundKind,
    pub reviewer: String,
    pub fix_level: FixLevel,
    pub agent: Option<AgentName>,
    pub model: Option<String>,
    pub timeout_secs: u64,
    /// The key that sets `timeout_secs`.
    pub timeout: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = ReviewRound)]
pub enum RoundKind {
    First,
    Rework,
}

/// One session of a reviewer. It is written when that starts, and again when it ends.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub run: u32,
    pub session_id: String,
    pub provider: String,
    pub model: Option<String>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub usage: Option<Usage>,
    /// Why it gave no report.
    pub failure: Option<String>,
}

impl Reviewed {
    /// The findings that failed the review.
    pub fn failing(&self) -> impl Iterator<Item = &Finding> {
        self.findings().iter().filter(|finding| self.is_failing(finding))
    }

    pub fn findings(&self) -> &[Finding] {
        self.report.as_ref().map_or(&[], |report| &report.findings)
    }

    pub fn is_failing(&self, finding: &Finding) -> bool {
        finding.fails(self.settings.as_ref().map_or(FixLevel::Major, |settings| settings.fix_level))
    }
}

impl Record for Run {
    const FILE: &'static str = "run.json";
    const DURABILITY: Durability = Durability::Synced;
}

impl Run {
    pub fn dir(attempt_dir: &Path, run: u32) -> PathBuf {
        attempt_dir.join(format!("reviews/{run}"))
    }

    /// An attempt's runs, oldest first. That includes any whose gate died.
    pub fn all_in(attempt_dir: &Path) -> Vec<Self> {
        (1..).map_while(|run| Self::read(&Self::dir(attempt_dir, run))).collect()
    }
}
