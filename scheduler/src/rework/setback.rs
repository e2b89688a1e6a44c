//! Why a task waits for rework, in words for its owner and for its agent.

use std::path::Path;

use hub_core::files;
use hub_core::git::CommitId;

use crate::config::Config;
use crate::gate::{BrokenTarget, FailReason, Verdict, VerdictFile};
use crate::git::name_some;
use crate::layout::Layout;
use crate::model::{Stage, Task};
use crate::records::{AttemptResult, AutoReverify, FailedAction, Failure, REJECT_FILE, Record};
use crate::{review, shell};

/// Why a task is in `review.rework_pending`.
pub enum Setback {
    Rejected(String),
    Failed(Failure),
    /// The worker finished with nothing to check. It may have asked a question, so a person decides.
    Undelivered(String),
}

impl Setback {
    pub fn of(layout: &Layout, task: &Task) -> Option<Self> {
        let dir = layout.attempt(&task.current_attempt());
        let note = files::read_text(&dir.join(REJECT_FILE))
            .ok()
            .flatten()
            .map(|note| Self::Rejected(note.trim().into()));
        note.or_else(|| Failure::read(&dir).map(Self::Failed))
            .or_else(|| AttemptResult::read(&dir)?.reason.map(Self::Undelivered))
    }

    /// What to tell the owner.
    pub fn summary(&self) -> String {
        let failed_line = || self.verdict()?.commands.pop().filter(|run| run.exit_code != Some(0));
        match (self, failed_line()) {
            (Self::Rejected(note), _) => format!("you turned it down: {note}"),
            (Self::Undelivered(reason), _) => reason.clone(),
            (Self::Failed(Failure { reason: Some(FailReason::ReviewFindings), .. }), _) => {
                "its review found what must be fixed".into()
            }
            (Self::Failed(Failure { reason: Some(FailReason::ReviewUnavailable), .. }), _) => {
                "its reviewer cannot be used for now".into()
            }
            (Self::Failed(_), Some(run)) if self.broken_target().is_some() => {
                format!("the check `{}` failed, as it does without this task", run.line)
            }
            (Self::Failed(_), Some(run)) => format!("the check `{}` failed", run.line),
            (Self::Failed(failure), None) => failure.text.split(" (verdict ").take(1).collect(),
        }
    }

    /// Whether no change to the work is known to help, so that it does not go back by itself.
    pub fn needs_the_owner(&self) -> bool {
        self.is_reviewers_fault()
            || matches!(
                self,
                Self::Undelivered(_) | Self::Failed(Failure { reason: Some(FailReason::NotLanded), .. })
            )
    }

    /// What to tell the agent.
    pub fn brief(&self) -> String {
        let verdict = match self {
            Self::Rejected(note) => return note.clone(),
            Self::Undelivered(reason) => {
                return format!("Your last attempt could not be accepted: {reason}.");
            }
            Self::Failed(failure) => match self.verdict() {
                Some(verdict) => verdict,
                None => return format!("A check failed: {}", failure.text),
            },
        };
        // It ran beside the checks, so its findings come with their failure.
        let findings = self.findings();
        let failed = match (&verdict.reason, verdict.commands.last()) {
            (Some(FailReason::Conflict), _) => Some(format!(
                "Your work conflicts with the target branch in {}. Resolve that.",
                name_some(&verdict.conflict_paths)
            )),
            (_, Some(run)) => {
                let how =
                    run.exit_code.map_or("timed out or was killed".into(), |code| format!("exited {code}"));
                let failure = shell::describe_failure(&run.line, how, &run.log);
                Some(format!("A check failed on your work merged with the target branch: {failure}"))
            }
            (_, None) => None,
        };
        Vec::from_iter(failed.into_iter().chain(findings)).join("\n")
    }

    /// Whether the reviewer gave no report, which no rework can put right.
    pub fn is_reviewers_fault(&self) -> bool {
        use FailReason::{ReviewOutput, ReviewTimeout, ReviewUnavailable};
        matches!(
            self,
            Self::Failed(Failure { reason: Some(ReviewOutput | ReviewTimeout | ReviewUnavailable), .. })
        )
    }

    /// The commits of a failed check that a different target might let pass, while tries remain.
    pub fn worth_reverifying(
        &self,
        layout: &Layout,
        config: &Config,
        task: &Task,
    ) -> Option<(CommitId, CommitId)> {
        let (head, target) = self.failed_on()?;
        let done = AutoReverify::read(&layout.runs(&task.id)).unwrap_or_default().reverified;
        let is_new = !done.iter().any(|pair| pair.head_sha == head && pair.main_sha == target);
        (is_new && done.len() < config.limits.max_auto_reverify as usize).then_some((head, target))
    }

    pub(super) fn failed_on(&self) -> Option<(CommitId, CommitId)> {
        let verdict = self.verdict().filter(|verdict| {
            matches!(verdict.reason, Some(FailReason::CommandFailed | FailReason::Timeout))
        })?;
        Some((verdict.sha.clone(), verdict.target()?.clone()))
    }

    /// Set if the target fails the same check of the gate by itself.
    pub(super) fn broken_target(&self) -> Option<BrokenTarget> {
        BrokenTarget::read(self.gate_dir()?)
    }

    /// What the review of the gate that failed wants fixed.
    pub(super) fn findings(&self) -> Option<String> {
        review::brief(&VerdictFile::at(Verdict::path(self.gate_dir()?, Stage::Review))?.verdict)
    }

    /// The attempt's folder, if it was its gate that failed.
    fn gate_dir(&self) -> Option<&Path> {
        let Self::Failed(Failure { action: FailedAction::Verify, verdict: Some(path), .. }) = self else {
            return None;
        };
        path.parent()?.parent()
    }

    fn verdict(&self) -> Option<Verdict> {
        let Self::Failed(failure) = self else { return None };
        Some(VerdictFile::at(failure.verdict.clone()?)?.verdict)
    }
}
