//! `review.verifying`: getting the verdict on a delivered commit, and acting on it.

use std::sync::Arc;

use hub_core::git::CommitId;
use hub_core::process::Vacancy;
use hub_core::time::Time;
use hub_core::{Result, bail};

use super::{FailReason, Job, VerdictFile};
use crate::driver::{Driver, Step};
use crate::git::name_some;
use crate::layout::Layout;
use crate::model::{AttemptId, Phase, ReworkCause, Stage, Task, TaskId, Trigger};
use crate::records::{FailedAction, Failure, Record};

impl Driver<'_> {
    pub fn verify(&mut self, task: &Task, vacancy: Vacancy) -> Result<Step> {
        let (layout, attempt, head) = (&self.project.layout, task.current_attempt(), head_of(task)?);
        self.check_branch_is_at(task, head)?;
        let Some(file) =
            VerdictFile::of(layout, &attempt, Stage::Commands).filter(|file| file.verdict.sha == *head)
        else {
            let config = Arc::clone(&self.config);
            let job = Job::plan(self.project, &config, task, self.target()?)?;
            return self.run_job(task, &job, vacancy);
        };

        let is_advisory = self.config.profile_of(task)?.1.checks_nothing(task)
            && file.verdict.reason != Some(FailReason::Conflict);
        if !file.verdict.passed() && !is_advisory {
            return self.fail(task, &file, FailedAction::Verify);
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

    /// Acts on a failing verdict. A conflict goes straight back to the agent, a few times in a row.
    pub fn fail(&mut self, task: &Task, file: &VerdictFile, action: FailedAction) -> Result<Step> {
        let (verdict, text) = (&file.verdict, file.reason_text());
        let is_conflict = verdict.reason == Some(FailReason::Conflict);
        let goes_back = is_conflict
            && self.config.profile_of(task)?.1.merges_main()
            && task.conflict_reworks_in_a_row() < self.config.limits.max_conflict_rework as usize;
        let failure = Failure {
            action,
            stage: Some(verdict.stage),
            reason: verdict.reason.clone(),
            verdict: Some(file.path.clone()),
            text: text.clone(),
            at: Time::now(),
        };
        let (layout, attempt) = (&self.project.layout, task.current_attempt());
        self.project.update(task, |task| {
            failure.write(&layout.attempt(&attempt))?;
            if goes_back {
                let (target, paths) = (self.config.target_branch(), name_some(&verdict.conflict_paths));
                let brief = format!("Your work conflicts with `{target}` in {paths}. Resolve the conflicts, keeping what both sides meant.");
                return task.rework(&brief, ReworkCause::Conflict);
            }
            task.apply(Trigger::Fail)?;
            (task.verified_sha, task.verdict_set_digest) = (Some(verdict.sha.clone()), None);
            Ok(())
        })?;
        self.say(match action {
            _ if goes_back => conflict_line(&task.id),
            _ if is_conflict => format!("{} conflict with main -> review.rework_pending: {text}", task.id),
            FailedAction::Verify => verify_line(layout, &attempt),
            FailedAction::Merge => format!("{} review.rework_pending ({text})", task.id),
        });
        Ok(Step::Moved)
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
            format!("{attempt} verify -> {} ({})", Phase::ReworkPending.qualified(), failure.text)
        }
        None => format!("{attempt} verify -> {}", Phase::AwaitingHuman.qualified()),
    }
}

/// Whether `failure` was a conflict that sent `task` straight back to its agent.
pub fn went_back(task: &Task, failure: &Failure) -> bool {
    failure.reason == Some(FailReason::Conflict)
        && task.has_routine_rework()
        && task.phase() != Phase::ReworkPending
}

pub fn conflict_line(task: &TaskId) -> String {
    format!("{task} conflict with main -> todo.ready (automatic rework)")
}
