//! `review.rework_pending`: checking again if the target has moved, or else sending the task back.

use hub_core::git::CommitId;
use hub_core::time::Time;
use hub_core::{Result, files};

use crate::config::Config;
use crate::driver::{Driver, Step};
use crate::gate::{BrokenTarget, FailReason, Verdict, VerdictFile};
use crate::git::name_some;
use crate::layout::Layout;
use crate::model::{Phase, ReworkCause, Stage, Task, Trigger};
use crate::records::{
    AttemptResult, AutoReverify, FailedAction, Failure, FailureClass, Outcome, Paused, REJECT_FILE, Record,
    Reverified, ReverifyLimit,
};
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
        let findings = self.review().as_ref().and_then(review::brief);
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

    fn failed_on(&self) -> Option<(CommitId, CommitId)> {
        let verdict = self.verdict().filter(|verdict| {
            matches!(verdict.reason, Some(FailReason::CommandFailed | FailReason::Timeout))
        })?;
        Some((verdict.sha.clone(), verdict.target()?.clone()))
    }

    /// Set if the target fails the same check of the gate by itself.
    fn broken_target(&self) -> Option<BrokenTarget> {
        let Self::Failed(Failure { action: FailedAction::Verify, verdict: Some(path), .. }) = self else {
            return None;
        };
        BrokenTarget::read(path.parent()?.parent()?)
    }

    /// The review of the gate that failed.
    fn review(&self) -> Option<Verdict> {
        let Self::Failed(Failure { action: FailedAction::Verify, verdict: Some(path), .. }) = self else {
            return None;
        };
        Some(VerdictFile::at(path.with_file_name(format!("{}.json", Stage::Review)))?.verdict)
    }

    fn verdict(&self) -> Option<Verdict> {
        let Self::Failed(failure) = self else { return None };
        Some(VerdictFile::at(failure.verdict.clone()?)?.verdict)
    }
}

impl Driver<'_> {
    /// For a task of a plan that is not paused.
    pub fn recover(&mut self, task: &Task) -> Result<Step> {
        let setback =
            Setback::of(&self.project.layout, task).filter(|_| task.phase() == Phase::ReworkPending);
        match setback {
            None => Ok(Step::Idle),
            Some(_) if task.retry_at.is_some() => {
                self.claim_reverify(task)?;
                self.say(format!("{} review retry_at passed -> auto reverify", task.id));
                Ok(Step::Moved)
            }
            Some(setback) if setback.needs_the_owner() => Ok(Step::Idle),
            // Findings are worth an agent's turn whatever the target does.
            Some(setback)
                if let Some(broken) = setback.broken_target()
                    && setback.review().as_ref().and_then(review::brief).is_none() =>
            {
                if broken.stands(&self.target()?, &self.config) {
                    return Err(broken.refusal(&task.id, "reverify"));
                }
                self.claim_reverify(task)?;
                self.say(format!("{} main may be mended -> auto reverify", task.id));
                Ok(Step::Moved)
            }
            Some(setback) if self.reverify_on_new_target(task, &setback)? => Ok(Step::Moved),
            Some(setback) => self.send_back(task, &setback),
        }
    }

    /// Starts an attempt that has no worker, only a gate.
    pub fn claim_reverify(&self, task: &Task) -> Result<Task> {
        self.claim_gate(task, &[Trigger::Reverify])
    }

    /// `way` leads from the task's phase to `review.verifying`, in a new attempt.
    pub fn claim_gate(&self, task: &Task, way: &[Trigger]) -> Result<Task> {
        self.project.update(task, |task| {
            way.iter().try_for_each(|&trigger| task.apply(trigger))?;
            let (attempt, class) = (task.current_attempt(), Some(FailureClass::Reverify));
            let dir = self.project.layout.attempt(&attempt);
            AttemptResult { class, ..AttemptResult::leaving(task, attempt, Outcome::Reverify) }.write(&dir)
        })
    }

    fn reverify_on_new_target(&mut self, task: &Task, setback: &Setback) -> Result<bool> {
        let Some((head_sha, main_sha)) = setback.failed_on() else { return Ok(false) };
        let target = self.target()?;
        if target == main_sha {
            return Ok(false);
        }
        let (layout, max) = (&self.project.layout, self.config.limits.max_auto_reverify);
        let is_allowed = setback.worth_reverifying(layout, &self.config, task).is_some();
        let (mut record, pair) = (
            AutoReverify::read(&layout.runs(&task.id)).unwrap_or_default(),
            Reverified { head_sha, main_sha, at: Time::now() },
        );
        let used = record.reverified.len();
        if is_allowed {
            record.reverified.push(pair);
        } else if used >= max as usize {
            let text = format!(
                "the task used {used} automatic reverifies and `[limits] max_auto_reverify` is {max}"
            );
            record.limit = Some(ReverifyLimit { of: pair, text });
        }
        record.write(&layout.runs(&task.id))?;
        if is_allowed {
            self.claim_reverify(task)?;
            self.say(format!("{} main moved ({}) -> auto reverify", task.id, target.short()));
        }
        Ok(is_allowed)
    }

    fn send_back(&mut self, seen: &Task, setback: &Setback) -> Result<Step> {
        let (dir, max) =
            (self.project.layout.attempt(&seen.current_attempt()), self.config.limits.max_auto_rework);
        let brief = setback.brief();
        let is_review = matches!(setback, Setback::Failed(Failure { stage: Some(Stage::Review), .. }));
        let cause = if is_review { ReworkCause::Review } else { ReworkCause::Feedback };
        let line = self.project.write(|store| {
            let task = store.task_as_seen(seen)?;
            // If this attempt paused the plan and the plan runs again, the owner has granted another round.
            let granted = Paused::read(&dir).is_some_and(|paused| paused.count == task.auto_rework);
            task.auto_rework = task.auto_rework.saturating_add((!granted).into());
            if granted || task.auto_rework <= max {
                task.rework(&brief, cause)?;
                return Ok(format!("{} review.rework_pending -> todo.ready (automatic rework)", task.id));
            }
            let (id, count) = (task.id.clone(), task.auto_rework);
            let text = format!(
                "the plan paused: task {id} used {count} automatic reworks and the auto rework limit is {max}"
            );
            store.plan(&seen.plan)?.pause();
            Paused {
                task: id,
                plan: seen.plan.clone(),
                count,
                max_auto_rework: max,
                text: text.clone(),
                at: Time::now(),
            }
            .write(&dir)?;
            Ok(format!("{} {text}", seen.plan))
        })?;
        self.say(line);
        Ok(Step::Moved)
    }
}
