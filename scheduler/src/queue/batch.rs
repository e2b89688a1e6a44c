//! Tasks that were stacked on the target and checked as one.

use hub_core::Result;
use hub_core::git::CommitId;
use serde::{Deserialize, Serialize};

use super::records::Postponed;
use crate::config::{Method, Style};
use crate::gate::{Verdict, VerdictFile};
use crate::git::Repository;
use crate::layout::Layout;
use crate::model::{AttemptId, Phase, Stage, Task};

/// Part of each member's integration verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    pub members: Vec<Member>,
    /// The target's name, where it was, and where it is to go.
    pub target: String,
    pub base: CommitId,
    pub tip: CommitId,
    pub method: Method,
    pub signed: bool,
    /// The digest of the configuration, which said what had to pass.
    pub config: String,
}

/// A task's part of a batch: what lies between two commits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub attempt: AttemptId,
    pub onto: CommitId,
    pub commit: CommitId,
}

/// A task's latest integration, if that passed.
pub struct Checked {
    pub verdict: Verdict,
    pub batch: Batch,
    pub own: Member,
}

impl Checked {
    pub fn of(layout: &Layout, task: &Task) -> Option<Self> {
        let verdict = Some(integration_of(layout, task)?.verdict).filter(Verdict::passed)?;
        let (batch, attempt) = (verdict.batch.clone()?, task.current_attempt());
        let own = batch.members.iter().find(|member| member.attempt == attempt)?.clone();
        Some(Self { verdict, batch, own })
    }

    /// Whether a landing has been tried, so that the target may hold the task though nothing says so.
    pub fn was_offered(&self, layout: &Layout, task: &Task) -> bool {
        match task.phase() {
            Phase::Integrating => {
                Postponed::of(&layout.attempt(&self.own.attempt), &self.batch.tip).is_some()
            }
            phase => phase == Phase::ReadyToMerge,
        }
    }

    /// The commit at which `tip` got the files that were checked, if it has.
    pub fn found_in(&self, repository: &Repository, tip: &CommitId) -> Result<Option<CommitId>> {
        if *tip == self.own.commit || repository.contains(tip, &self.batch.tip)? {
            return Ok(Some(self.own.commit.clone()));
        }
        match self.batch.method {
            Method::Push => Ok(None),
            Method::Command | Method::Pr => {
                repository.first_with_tree_of(&self.batch.tip, &self.batch.base, tip)
            }
        }
    }
}

pub(super) fn integration_of(layout: &Layout, task: &Task) -> Option<VerdictFile> {
    let latest = VerdictFile::of(layout, &task.current_attempt(), Stage::Integration);
    latest.filter(|file| Some(&file.verdict.sha) == task.verified_sha.as_ref())
}

/// The two commits between which lies all that a merged task did to the target, and nothing else.
pub fn landed_change(
    layout: &Layout,
    repository: &Repository,
    task: &Task,
) -> Result<Option<(CommitId, CommitId)>> {
    let Some(merged) = &task.merged_sha else { return Ok(None) };
    if let Some(checked) = Checked::of(layout, task) {
        match checked.found_in(repository, merged)? {
            Some(commit) => return Ok(Some((checked.own.onto, commit))),
            // A forge has replayed its commits on a later target, and says only where they end.
            None if checked.verdict.integration_style == Some(Style::Rebase) => {
                return Ok(Some((checked.own.onto, checked.own.commit)));
            }
            None => {}
        }
    }
    Ok(Some(match &task.base_sha {
        // After a fast-forward, the first parent is only the task's last commit but one.
        Some(base) if task.head_sha.as_ref() == Some(merged) => (base.clone(), merged.clone()),
        _ => (repository.first_parent(merged)?, merged.clone()),
    }))
}
