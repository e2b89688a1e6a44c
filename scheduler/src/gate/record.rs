//! `gate.json`: how far a task's latest gate got.

use hub_core::Result;
use hub_core::git::CommitId;
use hub_core::lock::Lock;
use hub_core::time::Time;
use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::model::TaskId;
use crate::records::Record;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateRecord {
    pub kind: GateKind,
    pub attempt: u32,
    pub status: GateStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Absent until the launch is known to have happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    pub inputs: Inputs,
    #[serde(default)]
    pub deaths: u32,
    pub at: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GateKind {
    Verify,
    Integration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    Started,
    Running,
    Done,
    /// A set-up fault.
    Refused,
    Error,
    NoRecord,
    Died,
    Interrupted,
}

/// A gate that could not do its work is tried again once one of these is different.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs {
    pub head_sha: CommitId,
    pub main_sha: CommitId,
    pub config: String,
}

impl Record for GateRecord {
    const FILE: &'static str = "gate.json";
}

impl GateRecord {
    /// Changes the record if there is one. Both a gate and its launcher write it, hence the lock.
    pub fn update(layout: &Layout, task: &TaskId, change: impl FnOnce(&mut Self)) -> Result<Option<Self>> {
        let dir = layout.runs(task);
        let _lock = Lock::wait(&dir.join("gate.json.lock"))?;
        let Some(mut record) = Self::read(&dir) else { return Ok(None) };
        change(&mut record);
        record.at = Time::now();
        record.write(&dir).map(|()| Some(record))
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(self.status, GateStatus::Started | GateStatus::Running)
    }
}
