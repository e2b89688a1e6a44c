//! The small JSON files in which workers, gates and passes tell each other what happened.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hub_core::Result;
use hub_core::files::{self, Durability};
use hub_core::git::CommitId;
use hub_core::time::Time;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use sessions::changes::FileChange;
pub use sessions::unattended::Outcome as TurnOutcome;

use crate::gate::FailReason;

use crate::layout::Layout;
use crate::model::{AttemptId, Claim, Phase, PlanId, Stage, State, Task, TaskId};

/// A file with a fixed name, in the folder of a task or an attempt.
pub trait Record: Serialize + DeserializeOwned {
    const FILE: &'static str;
    const DURABILITY: Durability = Durability::Unsynced;

    /// A record that cannot be read counts as never written.
    fn read(dir: &Path) -> Option<Self> {
        files::read_json(&dir.join(Self::FILE)).ok().flatten()
    }

    fn write(&self, dir: &Path) -> Result<()> {
        files::write_json(&dir.join(Self::FILE), self, Self::DURABILITY)
    }

    fn remove(dir: &Path) -> Result<()> {
        files::remove(&dir.join(Self::FILE))
    }
}

/// Written by whoever claims a task, for its worker.
#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    #[serde(flatten)]
    pub claim: Claim,
    pub started_at: Time,
    pub session_id: String,
    pub worker: WorkerKind,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkerKind {
    pub kind: String,
    pub flow: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
}

/// Written by a worker when it starts, and again when it ends.
#[derive(Debug, Serialize, Deserialize)]
pub struct Execution {
    #[serde(flatten)]
    pub start: Start,
    pub wrapper_pid: u32,
    pub worktree: PathBuf,
    pub branch: String,
    pub ended_at: Option<Time>,
    #[serde(default)]
    pub model: Option<String>,
}

/// An install has begun in the task's clone, and no agent has worked there since.
#[derive(Debug, Serialize, Deserialize)]
pub struct Installing {
    pub untracked_before: BTreeSet<String>,
}

/// The files in which a merge left conflicts that are not known to be resolved. Git forgets them
/// once they are committed, markers and all.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Conflicted {
    pub paths: BTreeSet<String>,
}

impl Conflicted {
    /// Records more of them, and returns them all.
    pub fn add(dir: &Path, paths: &[String]) -> Result<Vec<String>> {
        let mut all = Self::read(dir).unwrap_or_default();
        if !paths.is_empty() {
            all.paths.extend(paths.iter().cloned());
            all.write(dir)?;
        }
        Ok(Vec::from_iter(all.paths))
    }
}

/// A worker's last word.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "AttemptFinished")]
pub struct Finished {
    #[serde(flatten)]
    pub claim: Claim,
    pub outcome: Outcome,
    pub base_sha: Option<CommitId>,
    pub head_sha: Option<CommitId>,
    #[serde(default)]
    pub dirty: Vec<String>,
    /// Whether `head_sha` passed the delivery check and is on the task's branch.
    pub pushed: bool,
    pub failure: Option<String>,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outage: Option<crate::budget::Outage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// The machine lacks something, so no agent got to work.
    Setup,
    /// The attempt had no worker.
    Reverify,
    /// `BudgetExceeded` is for radian's own budgets only.
    #[serde(untagged)]
    #[strum(transparent)]
    Turn(TurnOutcome),
}

/// The claim of a task's latest attempt, if that ended in an outage.
#[derive(Debug, Serialize, Deserialize)]
pub struct LastOutage(pub Claim);

/// A budget stopped the attempt's review. While the brief has this digest, the worker has nothing to add.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unreviewed {
    pub brief: String,
}

/// Why a worker was told to stop. The first reason stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Signal {
    Cancel,
    Stall,
    WallTime,
}

/// What was made of an attempt's end.
#[derive(Debug, Serialize, Deserialize)]
pub struct AttemptResult {
    pub attempt_id: AttemptId,
    pub outcome: Outcome,
    pub class: Option<FailureClass>,
    pub reason: Option<String>,
    pub cost_usd: Option<f64>,
    pub cost_known: bool,
    pub state: State,
    pub phase: Phase,
    pub retry_at: Option<Time>,
    #[serde(default)]
    pub model_error: Option<sessions::acp::ModelError>,
    pub applied_at: Time,
}

impl AttemptResult {
    /// An end that leaves `task` as it now is.
    pub fn leaving(task: &Task, attempt_id: AttemptId, outcome: Outcome) -> Self {
        Self {
            attempt_id,
            outcome,
            class: None,
            reason: None,
            cost_usd: None,
            cost_known: false,
            state: task.state(),
            phase: task.phase(),
            retry_at: task.retry_at,
            model_error: None,
            applied_at: Time::now(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureClass {
    Model,
    Infrastructure,
    Stall,
    WallTime,
    Verification,
    Cancel,
    Reverify,
}

/// The check that sent an attempt to `review.rework_pending`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    pub action: FailedAction,
    pub stage: Option<Stage>,
    pub reason: Option<FailReason>,
    pub verdict: Option<PathBuf>,
    pub text: String,
    pub at: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailedAction {
    Verify,
    Merge,
}

/// The task used up its automatic reworks, so its plan was paused.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "auto_rework")]
pub struct Paused {
    pub task: TaskId,
    pub plan: PlanId,
    pub count: u32,
    pub max_auto_rework: u32,
    pub text: String,
    pub at: Time,
}

/// The pairs of commits on which a task's checks were run again because the target had moved.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct AutoReverify {
    pub reverified: Vec<Reverified>,
    pub limit: Option<ReverifyLimit>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reverified {
    pub head_sha: CommitId,
    pub main_sha: CommitId,
    pub at: Time,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReverifyLimit {
    #[serde(flatten)]
    pub of: Reverified,
    pub text: String,
}

/// The size of an attempt's change.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DiffStat {
    pub added: u64,
    pub files: u64,
    pub removed: u64,
}

impl DiffStat {
    pub fn of(files: &[FileChange]) -> Self {
        let sum = |count: fn(&FileChange) -> u64| files.iter().map(count).sum();
        Self { files: files.len() as u64, added: sum(|file| file.added), removed: sum(|file| file.removed) }
    }
}

/// The size of what an attempt changed since the one before it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Increment(pub DiffStat);

/// Why a task that should move cannot. It holds only while the task stays where it was.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    phase: Phase,
    attempt: u32,
    text: String,
}

impl Held {
    pub fn reason(layout: &Layout, task: &Task) -> Option<String> {
        let held = Self::read(&layout.runs(&task.id))?;
        (held.phase == task.phase() && held.attempt == task.attempt).then_some(held.text)
    }

    /// Returns whether this is news.
    pub fn record(layout: &Layout, task: &Task, text: String) -> Result<bool> {
        let (held, dir) = (Self { phase: task.phase(), attempt: task.attempt, text }, layout.runs(&task.id));
        if Self::read(&dir).as_ref() == Some(&held) { Ok(false) } else { held.write(&dir).map(|()| true) }
    }

    /// Withdraws the reason, if any, for which `task` was held as it stands here.
    pub fn clear(layout: &Layout, task: &Task) -> Result<()> {
        Self::reason(layout, task).map_or(Ok(()), |_| Self::remove(&layout.runs(&task.id)))
    }
}

macro_rules! files {
    ($($record:ty => $file:literal $(, $durability:ident)?;)+) => {
        $(impl Record for $record {
            const FILE: &'static str = $file;
            $(const DURABILITY: Durability = Durability::$durability;)?
        })+
    };
}

files! {
    Start => "start.json";
    Signal => "signal.json", Synced;
    Execution => "execution.json";
    Installing => "installing.json", Synced;
    Conflicted => "conflicted.json", Synced;
    Finished => "attempt_finished.json", Synced;
    AttemptResult => "attempt_result.json";
    Failure => "review.json", Synced;
    Paused => "paused.json", Synced;
    DiffStat => "diffstat.json";
    Increment => "increment.json";
    AutoReverify => "auto_reverify.json", Synced;
    Held => "held.json";
    LastOutage => "last_outage.json";
    Unreviewed => "unreviewed.json";
}

/// The agent's side of an attempt, in the attempt's folder.
pub const CONVERSATION_FILE: &str = "result.jsonl";
/// The owner's reject note, in the attempt's folder.
pub const REJECT_FILE: &str = "reject.md";
