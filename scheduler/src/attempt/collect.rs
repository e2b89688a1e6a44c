//! Deciding what becomes of a task once its worker is gone.

use std::time::Duration;

use hub_core::Result;
use hub_core::time::Time;

use crate::budget::{self, LimitScope, Outage, TurnRecord};
use crate::config::Config;
use crate::driver::{Driver, Step};
use crate::model::{Phase, Task, Trigger};
use crate::records::{
    AttemptResult, Execution, FailureClass, Finished, Held, LastOutage, Outcome, Record, Signal, TurnOutcome,
};

const FIRST_RETRY: Duration = Duration::from_secs(10);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// Time for the owner to log in or install something.
const SETUP_RETRY: Duration = Duration::from_secs(60);

/// How an attempt ended, whether or not its worker lived to say so.
struct End {
    outcome: Outcome,
    signal: Option<Signal>,
    reason: Option<String>,
    finished: Option<Finished>,
    /// False if the worker died before it did anything.
    began: bool,
    /// The attempt before it ended in an outage.
    follows_outage: bool,
    cost_usd: Option<f64>,
}

impl Driver<'_> {
    /// The task's slot must be held, which proves that the worker is gone.
    pub fn collect(&mut self, seen: &Task) -> Result<Step> {
        let (project, config) = (self.project, &self.config);
        let attempt = seen.current_attempt();
        let (dir, end) = (project.layout.attempt(&attempt), self.read_end(seen));
        let reached = budget::reached(project, config, seen);
        let plan_is_spent = reached.is_some_and(|limit| limit.scope == LimitScope::Plan);

        let result = project.write(|store| {
            let task = store.task_as_seen(seen)?;
            end.apply(task, config, reached.is_some())?;
            let result = end.result(task, attempt);
            result.write(&dir)?;
            match end.finished.as_ref().filter(|finished| finished.outage.is_some()) {
                Some(finished) => LastOutage(finished.claim.clone()).write(&project.layout.runs(&seen.id))?,
                None => LastOutage::remove(&project.layout.runs(&seen.id))?,
            }
            if end.outcome == Outcome::Setup {
                Held::record(&project.layout, task, end.reason.clone().unwrap_or_default())?;
            }
            if plan_is_spent && task.phase() == Phase::PausedBudget {
                store.plan(&seen.plan)?.pause();
            }
            Ok(result)
        })?;
        self.say(result_line(&result));
        Ok(Step::Moved)
    }

    fn read_end(&self, task: &Task) -> End {
        let (layout, attempt) = (&self.project.layout, task.current_attempt());
        let (dir, claim) = (layout.attempt(&attempt), task.claim());
        let finished = Finished::read(&dir).filter(|finished| Some(&finished.claim) == claim.as_ref());
        let unexplained =
            || Some(format!("the worker died without a record; see {}", dir.join("stderr.log").display()));
        End {
            outcome: finished
                .as_ref()
                .map_or(Outcome::Turn(TurnOutcome::Terminated), |finished| finished.outcome),
            signal: Signal::read(&layout.local_attempt(&attempt))
                .or((task.phase() == Phase::Reconciling).then_some(Signal::Cancel)),
            reason: finished.as_ref().map_or_else(unexplained, |finished| finished.failure.clone()),
            follows_outage: LastOutage::read(&layout.runs(&task.id))
                .is_some_and(|last| Some(last.0) != claim),
            began: task.phase() != Phase::Starting
                || Execution::read(&dir).is_some_and(|run| Some(run.start.claim) == claim),
            cost_usd: TurnRecord::uncharged(layout, task).last().and_then(|turn| turn.usage.cost_usd),
            finished,
        }
    }
}

impl End {
    fn apply(&self, task: &mut Task, config: &Config, is_spent: bool) -> Result<()> {
        let spent_nothing = self.outcome == Outcome::Setup || !self.began;

        if let Some(finished) = self.finished.as_ref().filter(|finished| finished.head_sha.is_some()) {
            (task.base_sha, task.head_sha) = (finished.base_sha.clone(), finished.head_sha.clone());
        }

        let has_retries = task.retry_count < config.max_retries(task);
        let delivered = self.finished.as_ref().is_some_and(|finished| finished.pushed);
        match self.outcome {
            _ if self.signal == Some(Signal::Cancel) => task.apply(Trigger::Cancel),
            _ if spent_nothing => {
                task.refund_attempt();
                retry(task, if self.began { SETUP_RETRY } else { FIRST_RETRY })
            }
            Outcome::Turn(TurnOutcome::Completed) => {
                task.apply(if delivered { Trigger::Deliver } else { Trigger::FailDelivery })
            }
            Outcome::Turn(TurnOutcome::Poisoned) => task.apply(Trigger::Poison),
            _ if is_spent => task.apply(Trigger::OverBudget),
            // It was the day's budget, or one that has grown since.
            Outcome::Turn(TurnOutcome::BudgetExceeded) => retry(task, Duration::ZERO),
            _ if let Some(outage) = self.outage() => {
                if outage.is_selective && self.follows_outage {
                    if !has_retries {
                        return task.apply(Trigger::Exhaust);
                    }
                    task.retry_count += 1;
                } else if !outage.used_tools {
                    task.refund_attempt();
                }
                task.apply(Trigger::Retry).map(|()| task.retry_at = Some(outage.retry_at))
            }
            _ if has_retries => {
                let wait =
                    FIRST_RETRY.saturating_mul(2_u32.saturating_pow(task.retry_count)).min(LONGEST_RETRY);
                task.retry_count += 1;
                retry(task, wait)
            }
            _ => task.apply(Trigger::Exhaust),
        }
    }

    fn outage(&self) -> Option<&Outage> {
        self.finished.as_ref()?.outage.as_ref()
    }

    fn result(&self, task: &Task, attempt_id: crate::model::AttemptId) -> AttemptResult {
        let class = match (self.signal, self.outcome) {
            _ if task.phase() == Phase::Verifying => None,
            (Some(Signal::Cancel), _) => Some(FailureClass::Cancel),
            (Some(Signal::Stall), _) => Some(FailureClass::Stall),
            (Some(Signal::WallTime), _) => Some(FailureClass::WallTime),
            (None, Outcome::Turn(TurnOutcome::Completed)) => Some(FailureClass::Verification),
            (None, Outcome::Turn(TurnOutcome::Terminated) | Outcome::Setup) => {
                Some(FailureClass::Infrastructure)
            }
            (None, _) => Some(FailureClass::Model),
        };
        AttemptResult {
            class,
            reason: self.reason.clone(),
            cost_usd: self.cost_usd,
            cost_known: self.cost_usd.is_some() && self.finished.is_some(),
            model_error: self.outage().map(|outage| outage.error.clone()),
            ..AttemptResult::leaving(task, attempt_id, self.outcome)
        }
    }
}

fn retry(task: &mut Task, wait: Duration) -> Result<()> {
    task.apply(Trigger::Retry)?;
    task.retry_at = Some(Time::from_now(wait));
    Ok(())
}

/// `<attempt> <outcome> -> <state>.<phase>`, with when it is retried and why.
pub fn result_line(result: &AttemptResult) -> String {
    let retry = result.retry_at.map(|at| format!(" (retry at {at})")).unwrap_or_default();
    let reason = result
        .reason
        .as_ref()
        .map(|reason| format!(" ({})", hub_core::text::one_line(reason)))
        .unwrap_or_default();
    format!("{} {} -> {}{retry}{reason}", result.attempt_id, result.outcome, result.phase.qualified())
}
