//! A stage's result on one commit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hub_core::files::{self, Durability};
use hub_core::git::CommitId;
use hub_core::time::PreciseTime;
use hub_core::{Result, digest};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantArray;

use crate::config::Style;
use crate::git::name_some;
use crate::layout::Layout;
use crate::model::{AttemptId, SCHEMA_VERSION, Stage, TaskId};
use crate::queue::Batch;
use crate::review::Reviewed;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Verdict {
    schema_version: u32,
    pub stage: Stage,
    pub sha: CommitId,
    /// The target that `sha` was combined with, before the merge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub main_sha: Option<CommitId>,
    pub result: VerdictResult,
    pub reason: Option<FailReason>,
    pub commands: Vec<CommandRun>,
    pub started_at: PreciseTime,
    pub ended_at: PreciseTime,
    /// The target that `sha` was combined with, at the merge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_sha: Option<CommitId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate_sha: Option<CommitId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflict_paths: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approver: Option<Approver>,
    #[serde(flatten)]
    pub review: Reviewed,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub integration_style: Option<Style>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<Batch>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum VerdictResult {
    Pass,
    Fail,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FailReason {
    CommandFailed,
    Timeout,
    Conflict,
    #[serde(alias = "review_blocking")]
    ReviewFindings,
    ReviewOutput,
    ReviewTimeout,
    ReviewUnavailable,
    /// The task or its plan had nothing left to pay for the review.
    ReviewBudget,
    /// The merge command or the forge did not land what had passed.
    NotLanded,
    /// One that this build does not give.
    #[serde(untagged)]
    #[strum(transparent)]
    Other(String),
}

/// Written only when it was not the owner who approved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Approver {
    Auto,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommandRun {
    pub line: String,
    /// `None` if it was killed.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    pub log: PathBuf,
}

/// A verdict as it is on disk.
#[derive(Debug, Clone)]
pub struct VerdictFile {
    pub path: PathBuf,
    pub verdict: Verdict,
    /// With any fields that this build does not know.
    pub json: Value,
}

impl Verdict {
    pub fn passing(stage: Stage, sha: CommitId) -> Self {
        let now = PreciseTime::now();
        Self {
            schema_version: SCHEMA_VERSION,
            stage,
            sha,
            main_sha: None,
            result: VerdictResult::Pass,
            reason: None,
            commands: Vec::new(),
            started_at: now,
            ended_at: now,
            base_sha: None,
            candidate_sha: None,
            conflict_paths: Vec::new(),
            approver: None,
            review: Reviewed::default(),
            profile: None,
            integration_style: None,
            batch: None,
        }
    }

    pub fn fail(&mut self, reason: FailReason) {
        (self.result, self.reason) = (VerdictResult::Fail, Some(reason));
    }

    pub fn passed(&self) -> bool {
        self.result == VerdictResult::Pass
    }

    pub fn target(&self) -> Option<&CommitId> {
        self.base_sha.as_ref().or(self.main_sha.as_ref())
    }

    pub fn path(attempt_dir: &Path, stage: Stage) -> PathBuf {
        attempt_dir.join(format!("verdicts/{stage}.json"))
    }

    pub fn write(&self, attempt_dir: &Path) -> Result<()> {
        files::write_json(&Self::path(attempt_dir, self.stage), self, Durability::Synced)
    }
}

impl VerdictFile {
    pub fn at(path: PathBuf) -> Option<Self> {
        let json: Value = files::read_json(&path).ok()??;
        Some(Self { verdict: Verdict::deserialize(&json).ok()?, json, path })
    }

    /// A stage's verdict in an attempt. Of the integrations, that is the latest.
    pub fn of(layout: &Layout, attempt: &AttemptId, stage: Stage) -> Option<Self> {
        let run = if stage == Stage::Integration { Self::integrations(layout, attempt) } else { 1 };
        Self::at(Verdict::path(&layout.integration(attempt, run), stage))
    }

    pub fn all_of(layout: &Layout, attempt: &AttemptId) -> Vec<Self> {
        Stage::VARIANTS.iter().filter_map(|&stage| Self::of(layout, attempt, stage)).collect()
    }

    /// How many of an attempt's integrations have a verdict.
    pub fn integrations(layout: &Layout, attempt: &AttemptId) -> u32 {
        let has_verdict =
            |&run: &u32| Verdict::path(&layout.integration(attempt, run), Stage::Integration).exists();
        (1..).take_while(has_verdict).last().unwrap_or(0)
    }

    /// Ties an approval to the verdicts that the owner saw: the newest for `sha` of each earlier stage.
    pub fn set_digest(layout: &Layout, task: &TaskId, sha: &CommitId) -> Result<String> {
        let mut files: Vec<Self> =
            layout.attempts(task)?.iter().flat_map(|attempt| Self::all_of(layout, attempt)).collect();
        files.retain(|file| file.verdict.sha == *sha && file.verdict.stage < Stage::Human);
        files.sort_by_key(|file| (file.verdict.ended_at, file.verdict.started_at));
        let newest: BTreeMap<&str, Value> =
            files.into_iter().map(|file| (file.verdict.stage.into(), file.json)).collect();
        Ok(digest::sha256(Value::from_iter(newest.into_values()).to_string()))
    }

    /// `<stage>: <why> (verdict <path>)`
    pub fn reason_text(&self) -> String {
        let why = match &self.verdict.reason {
            Some(FailReason::Conflict) => format!("conflict: {}", name_some(&self.verdict.conflict_paths)),
            reason => reason.as_ref().map_or("failed".into(), FailReason::to_string),
        };
        format!("{}: {why} (verdict {})", self.verdict.stage, self.path.display())
    }
}
