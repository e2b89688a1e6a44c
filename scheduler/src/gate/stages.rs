//! How far an attempt has come through the stages of its gate profile.

use hub_core::Result;

use super::{FailReason, VerdictFile, head_of};
use crate::config::{Config, StageRule};
use crate::layout::Layout;
use crate::model::{Stage, Task};

pub enum Progress {
    /// These run next, side by side.
    Pending(Vec<Stage>),
    Failed(Box<VerdictFile>),
    Passed,
}

impl Progress {
    /// From the verdicts on disk, so a gate that starts again repeats no stage.
    pub fn of(layout: &Layout, config: &Config, task: &Task) -> Result<Self> {
        let (attempt, head) = (task.current_attempt(), head_of(task)?);
        for step in config.profile_of(task)?.1.steps_for(task) {
            let (mut pending, mut failed) = (Vec::new(), None);
            for StageRule { stage, required } in step {
                match VerdictFile::of(layout, &attempt, stage).filter(|file| file.verdict.sha == *head) {
                    None => pending.push(stage),
                    // No stage can run on a conflict, so it counts even in one that is not required.
                    Some(file) if file.verdict.reason == Some(FailReason::Conflict) => {
                        return Ok(Self::Failed(file.into()));
                    }
                    Some(file) if required && !file.verdict.passed() => failed = failed.or(Some(file)),
                    Some(_) => {}
                }
            }
            if !pending.is_empty() {
                return Ok(Self::Pending(pending));
            }
            if let Some(file) = failed {
                return Ok(Self::Failed(file.into()));
            }
        }
        Ok(Self::Passed)
    }
}
