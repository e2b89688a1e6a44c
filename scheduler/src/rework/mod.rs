//! `review.rework_pending`: checking again if the target has moved, or else sending the task back.

mod setback;

use hub_core::Result;
use hub_core::time::Time;

pub use self::setback::Setback;
use crate::driver::{Driver, Step};
use crate::model::{Phase, ReworkCause, Stage, Task, Trigger};
use crate::records::{
    AttemptResult, AutoReverify, Failure, FailureClass, Outcome, Paused, Record, Reverified, ReverifyLimit,
};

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
                    && setback.findings().is_none() =>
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
