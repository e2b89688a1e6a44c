//! `review.verifying`: getting the verdict on a delivered commit, and acting on it.

use std::sync::Arc;

use hub_core::git::CommitId;
use hub_core::process::Vacancy;
use hub_core::time::Time;
use hub_core::{Result, bail, digest};

use super::{FailReason, Job, Progress, Verdict, VerdictFile};
use crate::budget::{self, LimitScope};
use crate::driver::{Driver, Step};
use crate::git::name_some;
use crate::layout::Layout;
use crate::model::{AttemptId, Phase, ReworkCause, Task, TaskId, Trigger};
use crate::records::{FailedAction, Failure, Record, Unreviewed};
use crate::review;

impl Driver<'_> {
    pub fn verify(&mut self, task: &Task, vacancy: Vacancy) -> Result<Step> {
        let (layout, attempt, head) = (&self.project.layout, task.current_attempt(), head_of(task)?);
        self.check_branch_is_at(task, head)?;
        match Progress::of(layout, &self.config, task)? {
            Progress::Passed => {}
            Progress::Failed(file) => return self.fail(task, &file, FailedAction::Verify),
            Progress::Pending(_) => {
                let config = Arc::clone(&self.config);
                let job = Job::plan(self.project, &config, task, self.target()?)?;
                return self.run_job(task, &job, vacancy);
            }
        }
        let digest = VerdictFile::set_digest(layout, &task.id, head)?;
        self.project.update(task, |task| {
            task.apply(Trigger::Pass)?;
            (task.verified_sha, task.verdict_set_digest) = (Some(head.clone()), Some(digest));
            Ok(())
        })?;
        self.say(verify_line(layout, &attempt));
        Ok(Step::Moved)
    }

    pub fn check_branch_is_at(&self, task: &Task, commit: &CommitId) -> Result<()> {
        let branch = task.id.branch();
        if self.repository()?.branch_tip(&branch)?.as_ref() != Some(commit) {
            bail!(
                Refused,
                "{branch} moved outside this task; put it back with `git branch -f {branch} {}`",
                commit.short()
            );
        }
        Ok(())
    }

    /// Acts on a failing verdict. A conflict or a review's findings go straight back, within their limits.
    pub fn fail(&mut self, task: &Task, file: &VerdictFile, action: FailedAction) -> Result<Step> {
        let (verdict, text, back) = (&file.verdict, file.reason_text(), self.way_back(task, &file.verdict)?);
        let failure = Failure {
            action,
            stage: Some(verdict.stage),
            reason: verdict.reason.clone(),
            verdict: Some(file.path.clone()),
            text: text.clone(),
            at: Time::now(),
        };
        let (layout, attempt) = (&self.project.layout, task.current_attempt());
        let is_spent = verdict.reason == Some(FailReason::ReviewBudget);
        let reached = is_spent.then(|| budget::reached(self.project, &self.config, task)).flatten();
        let now = self.project.write(|store| {
            if reached.is_some_and(|limit| limit.scope == LimitScope::Plan) {
                store.plan(&task.plan)?.pause();
            }
            let task = store.task_as_seen(task)?;
            failure.write(&layout.attempt(&attempt))?;
            match &back {
                Some((cause, brief)) => {
                    task.auto_rework += u32::from(*cause == ReworkCause::Review);
                    task.rework(brief, *cause)?;
                }
                None if is_spent => {
                    Unreviewed { brief: digest::sha256(&task.body) }.write(&layout.attempt(&attempt))?;
                    task.apply(Trigger::OverBudget)?;
                }
                None => {
                    task.apply(Trigger::Fail)?;
                    (task.verified_sha, task.verdict_set_digest) = (Some(verdict.sha.clone()), None);
                    task.retry_at = verdict.review.retry_at;
                }
            }
            Ok(task.clone())
        })?;
        self.say(match (back, action) {
            (Some((cause, _)), _) => rework_line(&task.id, cause),
            _ if let Some(at) = now.retry_at => {
                format!("{} review model unavailable -> retry at {at}", task.id)
            }
            _ if verdict.reason == Some(FailReason::Conflict) => {
                format!("{} conflict with main -> review.rework_pending: {text}", task.id)
            }
            (_, FailedAction::Verify) => verify_line(layout, &attempt),
            (_, FailedAction::Merge) => format!("{} review.rework_pending ({text})", task.id),
        });
        Ok(Step::Moved)
    }

    /// The brief with which the task returns to its agent at once, if it does.
    fn way_back(&self, task: &Task, verdict: &Verdict) -> Result<Option<(ReworkCause, String)>> {
        let limits = &self.config.limits;
        Ok(match verdict.reason {
            Some(FailReason::Conflict)
                if self.config.profile_of(task)?.1.merges_main()
                    && task.conflict_reworks_in_a_row() < limits.max_conflict_rework as usize =>
            {
                let (target, paths) = (self.config.target_branch(), name_some(&verdict.conflict_paths));
                let brief = format!(
                    "Your work conflicts with `{target}` in {paths}. Resolve the conflicts, keeping what both sides meant."
                );
                Some((ReworkCause::Conflict, brief))
            }
            Some(FailReason::ReviewFindings)
                if task.auto_rework < limits.max_auto_rework
                    && self.project.store.plan(&task.plan)?.is_running() =>
            {
                review::brief(verdict).map(|brief| (ReworkCause::Review, brief))
            }
            _ => None,
        })
    }
}

pub fn head_of(task: &Task) -> Result<&CommitId> {
    task.head_sha
        .as_ref()
        .ok_or_else(|| task.refusal("it has no commit to check; send it back with `radian arc rework`"))
}

/// How a finished verification ended. It comes from the records, as the task may have moved on since.
pub fn verify_line(layout: &Layout, attempt: &AttemptId) -> String {
    match Failure::read(&layout.attempt(attempt)).filter(|failure| failure.action == FailedAction::Verify) {
        Some(failure) => {
            let is_spent = failure.reason == Some(FailReason::ReviewBudget);
            let phase = if is_spent { Phase::PausedBudget } else { Phase::ReworkPending };
            format!("{attempt} verify -> {} ({})", phase.qualified(), failure.text)
        }
        None => format!("{attempt} verify -> {}", Phase::AwaitingHuman.qualified()),
    }
}

/// The line that says so, if `failure` sent `task` straight back to its agent.
pub fn went_back(task: &Task, failure: &Failure) -> Option<String> {
    let cause = match failure.reason {
        Some(FailReason::Conflict) => ReworkCause::Conflict,
        Some(FailReason::ReviewFindings) => ReworkCause::Review,
        _ => return None,
    };
    (task.has_routine_rework() && task.phase() != Phase::ReworkPending).then(|| rework_line(&task.id, cause))
}

fn rework_line(task: &TaskId, cause: ReworkCause) -> String {
    let what = if cause == ReworkCause::Conflict { "conflict with main" } else { "review blocking" };
    format!("{task} {what} -> todo.ready (automatic rework)")
}
