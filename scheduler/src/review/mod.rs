//! The `review` stage: a read-only agent judges a task's change, and its findings go where they are needed.

mod followups;
mod prompt;
mod record;
mod report;
mod round;
mod slot;
mod stage;

use hub_core::Result;
use hub_core::money::Dollars;

pub use self::followups::leaves_followups;
pub use self::record::{ReviewSettings, Reviewed, RoundKind, Run};
pub use self::report::{Finding, Report};
pub use self::stage::Review;
use crate::budget::{Role, TurnRecord};
use crate::gate::{Verdict, VerdictFile};
use crate::layout::Layout;
use crate::model::{AttemptId, Stage, TaskId};

/// A task's review verdicts that hold a report, oldest first.
pub fn reports(layout: &Layout, task: &TaskId) -> Result<Vec<Verdict>> {
    Ok(layout.attempts(task)?.iter().filter_map(|attempt| report_in(layout, attempt)).collect())
}

pub fn report_in(layout: &Layout, attempt: &AttemptId) -> Option<Verdict> {
    Some(VerdictFile::of(layout, attempt, Stage::Review)?.verdict)
        .filter(|verdict| verdict.review.report.is_some())
}

/// What the reviews of one attempt cost, if any said.
pub fn cost_usd(turns: &[TurnRecord], attempt: u32) -> Option<f64> {
    let reviews = turns.iter().filter(|turn| turn.attempt == attempt && turn.role == Role::Review);
    let sum = reviews.filter_map(|turn| turn.usage.cost_usd).reduce(|sum, cost| sum + cost)?;
    Some(Dollars::rounded(sum).into())
}

/// What to tell the agent whose work got this verdict, if it has findings that fail.
pub fn brief(verdict: &Verdict) -> Option<String> {
    let failing = list(verdict.review.failing());
    (!failing.is_empty()).then(|| format!("A review of your work found what must be fixed:\n\n{failing}"))
}

fn list<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    findings.into_iter().map(|finding| format!("- {finding}\n")).collect()
}
