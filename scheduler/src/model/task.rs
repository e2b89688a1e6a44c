use std::fmt;
use std::str::FromStr;

use hub_core::git::CommitId;
use hub_core::money::Dollars;
use hub_core::time::Time;
use hub_core::{Error, ErrorKind, Result, digest, err};
use sessions::agents::AgentName;

use super::front_matter::{self, Reader, SyntaxError, Writer};
use super::{AttemptId, HookPoint, Item, Kind, Phase, PlanId, Slug, Spend, State, TaskId, Trigger, words};

words!(
    /// A check that a task can be made to pass, in the order in which verdicts are listed.
    Stage, "snake_case", (ErrorKind::Usage, "a stage", "stages"), { Commands, Mutation, Review, Ci, Human, Integration }
);

words!(FixLevel, "snake_case", (ErrorKind::Invalid, "a fix level", "levels"), { Critical, Major, Minor });

/// One piece of work for one agent. The body is its brief, then any rework sections.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub id: TaskId,
    pub plan: PlanId,
    pub title: String,
    phase: Phase,
    pub after: Vec<TaskId>,
    pub flow: Option<Slug>,
    /// Works in place of the flow's worker.
    pub agent: Option<AgentName>,
    pub supersedes: Option<TaskId>,
    /// What it was imported from.
    pub source: Option<String>,
    pub attempt: u32,
    pub attempt_id: Option<AttemptId>,
    pub token: Option<String>,
    /// Counts against the budget, and can be reset.
    pub cost_usd: Option<f64>,
    pub total_cost_usd: Option<f64>,
    pub cost_unknown: bool,
    /// These two count against the budgets too, and are reset with the cost.
    pub tokens: u64,
    pub agent_time_secs: u64,
    pub turns_charged: u32,
    pub auto_rework: u32,
    pub retry_count: u32,
    pub allow_noop: Option<bool>,
    pub review_fix_level: Option<FixLevel>,
    pub followup_pending: bool,
    pub pending_hooks: Vec<PendingHook>,
    pub merged_sha: Option<CommitId>,
    pub extra_stages: Vec<Stage>,
    pub max_attempts: Option<u32>,
    pub max_cost_usd: Option<f64>,
    pub max_tokens: Option<u64>,
    /// Over all attempts, where `max_wall_time_secs` is for each.
    pub max_agent_time_secs: Option<u64>,
    pub max_wall_time_secs: Option<u64>,
    pub stall_timeout_secs: Option<u64>,
    pub base_sha: Option<CommitId>,
    pub head_sha: Option<CommitId>,
    pub verified_sha: Option<CommitId>,
    pub verdict_set_digest: Option<String>,
    pub retry_at: Option<Time>,
    pub body: String,
}

/// What an attempt's results must carry to count.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Claim {
    pub attempt_id: AttemptId,
    pub token: String,
}

/// A hook point that has yet to run, and the phase that fired it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PendingHook {
    pub point: HookPoint,
    pub fired_by: Phase,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReworkCause {
    /// A note, or the output of a failed check.
    Feedback,
    Conflict,
    /// A review's findings.
    Review,
}

pub(super) const REWORK_HEADING: &str = "## Rework ";
pub(super) const CHANGES_HEADING: &str = "\n## Changes\n";
const CONFLICT_SUFFIX: &str = " (conflict with main)";
const REVIEW_SUFFIX: &str = " (review)";

impl Task {
    pub fn new(id: TaskId, plan: PlanId, title: String, brief: &str) -> Self {
        Self {
            id,
            plan,
            title,
            phase: Phase::Ready,
            after: Vec::new(),
            flow: None,
            agent: None,
            supersedes: None,
            source: None,
            attempt: 0,
            attempt_id: None,
            token: None,
            cost_usd: None,
            total_cost_usd: None,
            cost_unknown: false,
            tokens: 0,
            agent_time_secs: 0,
            turns_charged: 0,
            auto_rework: 0,
            retry_count: 0,
            allow_noop: None,
            review_fix_level: None,
            followup_pending: false,
            pending_hooks: Vec::new(),
            merged_sha: None,
            extra_stages: Vec::new(),
            max_attempts: None,
            max_cost_usd: None,
            max_tokens: None,
            max_agent_time_secs: None,
            max_wall_time_secs: None,
            stall_timeout_secs: None,
            base_sha: None,
            head_sha: None,
            verified_sha: None,
            verdict_set_digest: None,
            retry_at: None,
            body: format!("{}\n", brief.trim_end()),
        }
    }

    /// A new task that waits to be confirmed.
    #[must_use]
    pub fn proposed(self) -> Self {
        Self { phase: Phase::Proposed, ..self }
    }

    /// What every line and agent that runs for the task is told.
    pub fn variables(&self) -> [(&'static str, String); 2] {
        [("ARC_TASK", self.id.to_string()), ("ARC_ATTEMPT", self.current_attempt().to_string())]
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn state(&self) -> State {
        self.phase.state()
    }

    pub fn flow_name(&self) -> &str {
        self.flow.as_ref().map_or("default", Slug::as_str)
    }

    pub fn current_attempt(&self) -> AttemptId {
        self.id.attempt(self.attempt)
    }

    pub fn claim(&self) -> Option<Claim> {
        Some(Claim { attempt_id: self.attempt_id.clone()?, token: self.token.clone()? })
    }

    /// The only way a task's phase changes.
    pub fn apply(&mut self, trigger: Trigger) -> Result<()> {
        self.phase = self.phase.after(trigger).ok_or_else(|| self.refusal(rule_for(trigger)))?;
        self.retry_at = None;
        if let Trigger::Claim | Trigger::Reverify = trigger {
            self.attempt = self.attempt.saturating_add(1);
            self.attempt_id = Some(self.current_attempt());
            self.token = Some(digest::random_hex::<16>());
        }
        if let Phase::Ready | Phase::Verifying = self.phase {
            (self.verified_sha, self.verdict_set_digest) = (None, None);
        }
        Ok(())
    }

    pub fn refusal(&self, rule: &str) -> Error {
        err!(Refused, "task `{}` is `{}`; {rule}", self.id, self.phase.qualified())
    }

    /// Takes back a claim under which no agent got to work.
    pub fn refund_attempt(&mut self) {
        self.attempt = self.attempt.saturating_sub(1);
        self.attempt_id = (self.attempt > 0).then(|| self.current_attempt());
        self.token = None;
    }

    pub fn charge(&mut self, cost_usd: Option<f64>) {
        let Some(cost) = cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0) else {
            self.cost_unknown = true;
            return;
        };
        let plus = |sum: Option<f64>| Some(Dollars::rounded(sum.unwrap_or(0.0) + cost).into());
        self.total_cost_usd = plus(self.lifetime_cost_usd());
        self.cost_usd = plus(self.cost_usd);
    }

    /// What counts against its budgets.
    pub fn spent(&self) -> Spend {
        Spend { cost_usd: self.cost_usd.unwrap_or(0.0), tokens: self.tokens, secs: self.agent_time_secs }
    }

    pub fn forget_spend(&mut self) {
        (self.total_cost_usd, self.cost_usd) = (self.lifetime_cost_usd(), self.cost_usd.map(|_| 0.0));
        (self.tokens, self.agent_time_secs) = (0, 0);
    }

    pub fn lifetime_cost_usd(&self) -> Option<f64> {
        self.total_cost_usd.or(self.cost_usd)
    }

    /// Sends the task back to its agent, with `brief` as a new section of the body.
    pub fn rework(&mut self, brief: &str, cause: ReworkCause) -> Result<()> {
        self.apply(Trigger::Rework)?;
        let suffix = match cause {
            ReworkCause::Conflict => CONFLICT_SUFFIX,
            ReworkCause::Review => REVIEW_SUFFIX,
            ReworkCause::Feedback => "",
        };
        if cause != ReworkCause::Conflict {
            self.retry_count = 0;
        }
        let edits_start =
            self.body.rfind(CHANGES_HEADING).filter(|&at| !self.body[at..].contains(REWORK_HEADING));
        let (before, edits) = self.body.split_at(edits_start.unwrap_or(self.body.len()));
        let number = self.attempt.saturating_add(1);
        self.body =
            format!("{}\n\n{REWORK_HEADING}{number}{suffix}\n\n{}\n{edits}", before.trim_end(), brief.trim());
        Ok(())
    }

    /// Whether the newest rework section is one that the scheduler wrote for its own reasons.
    pub fn has_routine_rework(&self) -> bool {
        let heading = self.rework_headings().next();
        heading.is_some_and(|heading| heading.ends_with(CONFLICT_SUFFIX) || heading.ends_with(REVIEW_SUFFIX))
    }

    pub fn conflict_reworks_in_a_row(&self) -> usize {
        self.rework_headings().take_while(|heading| heading.ends_with(CONFLICT_SUFFIX)).count()
    }

    /// Newest first.
    fn rework_headings(&self) -> impl Iterator<Item = &str> {
        self.body.lines().rev().filter(|line| line.starts_with(REWORK_HEADING))
    }
}

fn rule_for(trigger: Trigger) -> &'static str {
    match trigger {
        Trigger::Confirm => "only a `todo.proposed` task is confirmed",
        Trigger::Claim => "only a `todo.ready` or `todo.retry_wait` task starts",
        Trigger::Approve => "only a `review.awaiting_human` task merges",
        Trigger::Reject => "only a `review.awaiting_human` task is rejected",
        Trigger::Rework => "only a task in `review` is reworked",
        Trigger::Reverify => {
            "only a `review.awaiting_human` task, or one whose checks failed or cannot run, is reverified"
        }
        Trigger::TryAgain => "only a `todo.retry_wait` or `failed.exhausted` task is retried",
        Trigger::Cancel => "that is final",
        _ => "that cannot happen to it now",
    }
}

impl Item for Task {
    type Id = TaskId;
    const KIND: Kind = Kind::Task;
    #[rustfmt::skip]
    const GUARDED: &[&str] = &[
        "state", "phase", "attempt", "attempt_id", "token", "cost_usd", "total_cost_usd", "cost_unknown",
        "auto_rework", "retry_count", "followup_pending", "pending_hooks", "pending_hook_states", "merged_sha",
        "base_sha", "head_sha", "verified_sha", "verdict_set_digest", "retry_at",
        "tokens", "agent_time_secs", "turns_charged",
    ];

    fn id(&self) -> &TaskId {
        &self.id
    }

    fn parse(text: &str) -> Result<Self, SyntaxError> {
        let mut fields = Reader::parse(text)?;
        fields.schema_version()?;
        let phase_line = fields.line_of("phase");
        let (state, phase): (State, Phase) = (fields.required("state")?, fields.required("phase")?);
        if phase.state() != state {
            return Err(front_matter::error(phase_line, format!("`{phase}` is not a phase of `{state}`")));
        }
        let (points, fired) =
            (fields.list("pending_hooks")?, fields.list::<PendingHook>("pending_hook_states")?);
        let mut fired = fired.into_iter().peekable();
        let pending = |point| {
            fired.next_if(|hook| hook.point == point).unwrap_or(PendingHook { point, fired_by: phase })
        };
        Ok(Self {
            id: fields.required("id")?,
            plan: fields.required("plan")?,
            title: fields.required("title")?,
            phase,
            after: fields.list("after")?,
            flow: fields.optional("flow")?,
            agent: fields.optional("agent")?,
            supersedes: fields.optional("supersedes")?,
            source: fields.optional("source")?,
            attempt: fields.or_default("attempt")?,
            attempt_id: fields.optional("attempt_id")?,
            token: fields.optional("token")?,
            cost_usd: fields.dollars("cost_usd")?,
            total_cost_usd: fields.dollars("total_cost_usd")?,
            cost_unknown: fields.or_default("cost_unknown")?,
            tokens: fields.or_default("tokens")?,
            agent_time_secs: fields.or_default("agent_time_secs")?,
            turns_charged: fields.or_default("turns_charged")?,
            auto_rework: fields.or_default("auto_rework")?,
            retry_count: fields.or_default("retry_count")?,
            allow_noop: fields.optional("allow_noop")?,
            review_fix_level: fields.optional("review_fix_level")?,
            followup_pending: fields.or_default("followup_pending")?,
            pending_hooks: points.into_iter().map(pending).collect(),
            merged_sha: fields.optional("merged_sha")?,
            extra_stages: fields.list("extra_stages")?,
            max_attempts: fields.optional("max_attempts")?,
            max_cost_usd: fields.dollars("max_cost_usd")?,
            max_tokens: fields.optional("max_tokens")?,
            max_agent_time_secs: fields.optional("max_agent_time_secs")?,
            max_wall_time_secs: fields.optional("max_wall_time_secs")?,
            stall_timeout_secs: fields.optional("stall_timeout_secs")?,
            base_sha: fields.optional("base_sha")?,
            head_sha: fields.optional("head_sha")?,
            verified_sha: fields.optional("verified_sha")?,
            verdict_set_digest: fields.optional("verdict_set_digest")?,
            retry_at: fields.optional("retry_at")?,
            body: fields.finish()?,
        })
    }

    fn render(&self) -> String {
        let points: Vec<HookPoint> = self.pending_hooks.iter().map(|hook| hook.point).collect();
        Writer::new()
            .field("id", &self.id)
            .field("plan", &self.plan)
            .field("title", &self.title)
            .field("state", self.state())
            .field("phase", self.phase)
            .list("after", &self.after)
            .optional("flow", self.flow.as_ref())
            .optional("agent", self.agent.as_ref())
            .optional("supersedes", self.supersedes.as_ref())
            .optional("source", self.source.as_ref())
            .field("attempt", self.attempt)
            .optional("attempt_id", self.attempt_id.as_ref())
            .optional("token", self.token.as_ref())
            .optional("cost_usd", self.cost_usd)
            .optional("total_cost_usd", self.total_cost_usd)
            .unless_default("cost_unknown", self.cost_unknown)
            .unless_default("tokens", self.tokens)
            .unless_default("agent_time_secs", self.agent_time_secs)
            .unless_default("turns_charged", self.turns_charged)
            .unless_default("auto_rework", self.auto_rework)
            .unless_default("retry_count", self.retry_count)
            .optional("allow_noop", self.allow_noop)
            .optional("review_fix_level", self.review_fix_level)
            .unless_default("followup_pending", self.followup_pending)
            .list_unless_empty("pending_hooks", &points)
            .list_unless_empty("pending_hook_states", &self.pending_hooks)
            .optional("merged_sha", self.merged_sha.as_ref())
            .list("extra_stages", &self.extra_stages)
            .optional("max_attempts", self.max_attempts)
            .optional("max_cost_usd", self.max_cost_usd)
            .optional("max_tokens", self.max_tokens)
            .optional("max_agent_time_secs", self.max_agent_time_secs)
            .optional("max_wall_time_secs", self.max_wall_time_secs)
            .optional("stall_timeout_secs", self.stall_timeout_secs)
            .optional("base_sha", self.base_sha.as_ref())
            .optional("head_sha", self.head_sha.as_ref())
            .optional("verified_sha", self.verified_sha.as_ref())
            .optional("verdict_set_digest", self.verdict_set_digest.as_ref())
            .optional("retry_at", self.retry_at)
            .finish(&self.body)
    }
}

impl fmt::Display for PendingHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.point, self.fired_by.qualified())
    }
}

impl FromStr for PendingHook {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('=').and_then(|(point, state)| Some((point, state.split_once('.')?.1)));
        let (point, phase) =
            parts.ok_or_else(|| err!(Invalid, "`{text}` is not `<point>=<state>.<phase>`"))?;
        Ok(Self { point: point.parse()?, fired_by: phase.parse()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_review(body: &str) -> Task {
        let mut task =
            Task::new("TK0001-a".parse().unwrap(), "PL0001-a".parse().unwrap(), "A: b".into(), body);
        [Trigger::Claim, Trigger::Deliver].into_iter().try_for_each(|trigger| task.apply(trigger)).unwrap();
        task
    }

    #[test]
    fn a_task_is_read_back_as_it_was_written() {
        let mut task = in_review("Do it.");
        task.charge(Some(0.1));
        task.charge(Some(0.2));
        task.pending_hooks.push(PendingHook { point: HookPoint::AfterFail, fired_by: Phase::Exhausted });
        task.retry_at = Some(Time::now());
        assert_eq!(task.cost_usd, Some(0.3));
        assert_eq!(Task::parse(&task.render()), Ok(task));
    }

    #[test]
    fn a_rework_section_goes_before_the_list_of_edits() {
        let mut task = in_review("Do it.\n\n## Changes\n- edited");
        task.rework("Again.", ReworkCause::Conflict).unwrap();
        assert_eq!(
            task.body,
            "Do it.\n\n## Rework 2 (conflict with main)\n\nAgain.\n\n## Changes\n- edited\n"
        );
        assert!(task.has_routine_rework());
    }
}
