//! What an open task is waiting for.

use std::fmt;

use hub_core::time::Time;

use super::board::{Board, PlanState, no_checks_warning};
use crate::budget::{self, Hold, Limit};
use crate::model::{Auto, Phase, PlanStatus, Task, TaskId, without_slug};
use crate::queue::was_approved_automatically;
use crate::rework::Setback;
use crate::store::Stored;

/// `Display` words it for the command line, and [`Self::caption`] for the app.
pub struct Wait<'a> {
    task: &'a Task,
    pub cause: Cause<'a>,
}

pub enum Cause<'a> {
    /// The task's file or its plan's was edited by hand, or does not parse.
    Untrusted(String),
    /// A step could not be taken, and will not be until something is put right.
    Held(String),
    /// Its turn will come by itself.
    Queued(String),
    DraftPlan,
    PausedPlan,
    Dependency(&'a TaskId),
    Blocked,
    Retry(Option<Time>),
    /// With the limit that it has reached, unless that has been raised.
    Budget(Option<Limit>),
    Hold(Hold),
    Confirmation,
    Worker,
    Checks,
    Rework,
    /// Its reviewer gave no report, so there is nothing to rework.
    Reverify,
    Approval {
        is_unchecked: bool,
    },
    /// It was approved by a plan that no longer merges by itself.
    Reapproval,
}

impl Board<'_> {
    /// `None` for a task that is finished.
    pub fn waits_for<'a>(&'a self, plan: PlanState<'_>, task: &'a Stored<Task>) -> Option<Wait<'a>> {
        if let Err(error) = task.trusted().and(plan.plan.trusted()) {
            return Some(Wait { task, cause: Cause::Untrusted(error.to_string()) });
        }
        let cause = match task.phase() {
            _ if let Some(hold) = self.hold(plan, task) => match hold {
                Hold::Unmeasured { .. } => Cause::Held(hold.to_string()),
                passing => Cause::Hold(passing),
            },
            Phase::Merged | Phase::Exhausted | Phase::Cancelled | Phase::Irrecoverable => return None,
            Phase::Ready if plan.plan.status() == PlanStatus::Draft => Cause::DraftPlan,
            Phase::Ready => match self.snapshot.unmet(task).next() {
                Some(first) => Cause::Dependency(first),
                None if !plan.plan.is_running() => Cause::PausedPlan,
                None => Cause::Queued(
                    self.queue_reason(Some(plan), task).unwrap_or("waiting for a pass to start it".into()),
                ),
            },
            Phase::Blocked => Cause::Blocked,
            Phase::RetryWait => Cause::Retry(task.retry_at),
            Phase::PausedBudget => Cause::Budget(budget::reached(self.project, &self.config, task)),
            Phase::Proposed => Cause::Confirmation,
            Phase::Starting | Phase::Running | Phase::Reconciling => Cause::Worker,
            Phase::Integrating | Phase::ReadyToMerge
                if plan.plan.auto() != Auto::Merge
                    && was_approved_automatically(&self.project.layout, task) =>
            {
                Cause::Reapproval
            }
            Phase::Integrating | Phase::ReadyToMerge => {
                Cause::Queued(self.place_in_queue(task).unwrap_or("waiting to land".into()))
            }
            Phase::Verifying => Cause::Checks,
            Phase::ReworkPending if task.retry_at.is_some() && plan.plan.is_running() => {
                Cause::Retry(task.retry_at)
            }
            Phase::ReworkPending => match Setback::of(&self.project.layout, task) {
                Some(setback) if setback.is_reviewers_fault() => Cause::Reverify,
                _ => Cause::Rework,
            },
            Phase::AwaitingHuman => {
                Cause::Approval { is_unchecked: no_checks_warning(&self.config, task).is_some() }
            }
        };
        Some(Wait { task, cause: self.held(task).map_or(cause, Cause::Held) })
    }
}

impl Wait<'_> {
    /// Names no command, and leaves the time of [`Self::until`] to the reader's clock.
    pub fn caption(&self) -> String {
        match &self.cause {
            Cause::Untrusted(text) | Cause::Held(text) => without_advice(text),
            Cause::Queued(text) => text,
            Cause::Dependency(first) => {
                return format!("waiting for {} to be merged", without_slug(first.as_str()));
            }
            Cause::DraftPlan => "its plan is a draft",
            Cause::PausedPlan => "its plan is paused",
            Cause::Blocked => "blocked",
            Cause::Retry(_) => "waiting to try again",
            Cause::Budget(Some(limit)) => return limit.to_string(),
            Cause::Budget(None) => "over its budget",
            Cause::Hold(hold) => return hold.caption(),
            Cause::Confirmation => "proposed, and waiting for you to accept it",
            Cause::Worker if self.task.phase() == Phase::Reconciling => "its agent is being stopped",
            Cause::Worker => "the agent is working",
            Cause::Checks => "its checks are running",
            Cause::Rework => "waiting to go back to its agent",
            Cause::Reverify => "its reviewer gave no report; check it again",
            Cause::Approval { is_unchecked: true } => "ready for your review, but no check has tested it",
            Cause::Approval { is_unchecked: false } => "ready for your review",
            Cause::Reapproval => "waiting for you to merge it, as its plan no longer does",
        }
        .to_owned()
    }

    pub fn until(&self) -> Option<Time> {
        match &self.cause {
            Cause::Retry(at) => *at,
            Cause::Hold(hold) => hold.until(),
            _ => None,
        }
    }
}

impl fmt::Display for Wait<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Task { id, plan, .. } = self.task;
        match &self.cause {
            Cause::Untrusted(text) | Cause::Held(text) => f.write_str(text),
            Cause::DraftPlan => write!(f, "waiting for `radian arc confirm {plan}`"),
            Cause::PausedPlan => write!(f, "waiting for `radian arc auto {plan} run`"),
            Cause::Dependency(first) => write!(f, "waiting for {first} to be merged"),
            Cause::Retry(Some(at)) => write!(f, "waiting to retry at {at}"),
            Cause::Hold(hold) => hold.fmt(f),
            Cause::Budget(Some(limit)) => write!(f, "{limit}; {}", limit.advice(self.task)),
            Cause::Budget(None) => write!(f, "over its budget; waiting for `radian arc reset-budget {id}`"),
            Cause::Confirmation => write!(f, "waiting for `radian arc confirm {id}`"),
            Cause::Worker => f.write_str("waiting for its worker"),
            Cause::Checks => f.write_str("waiting for its checks"),
            Cause::Rework => write!(f, "waiting for `radian arc rework {id}`"),
            Cause::Reverify => {
                write!(f, "its reviewer gave no report; waiting for `radian arc reverify {id}`")
            }
            Cause::Approval { is_unchecked } => {
                let warning = if *is_unchecked { " (it has no checks)" } else { "" };
                write!(f, "waiting for `radian arc merge {id}`{warning}")
            }
            Cause::Reapproval => {
                write!(f, "waiting for `radian arc merge {id}`, as its plan no longer merges by itself")
            }
            _ => f.write_str(&self.caption()),
        }
    }
}

/// Drops a last clause that names a command for which the app has a button.
fn without_advice(text: &str) -> &str {
    let commands = ["adopt", "merge", "reverify", "rework"].map(|name| format!("`radian arc {name}"));
    let Some(command) = commands.iter().find_map(|command| text.rfind(command)) else { return text };
    text[..command].rfind([';', ',']).map_or(text, |clause| &text[..clause])
}

#[cfg(test)]
mod tests {
    use super::without_advice;

    #[test]
    fn a_caption_keeps_only_the_commands_that_have_no_button() {
        for (text, caption) in [
            ("its gate died; `radian arc reverify TK0001-a` tries again", "its gate died"),
            (
                "refused; the next try is at noon, or on `radian arc merge`",
                "refused; the next try is at noon",
            ),
            ("no login; run `radian agent login claude`", "no login; run `radian agent login claude`"),
        ] {
            assert_eq!(without_advice(text), caption);
        }
    }
}
