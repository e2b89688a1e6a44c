//! What a task's attempts took, in time and money. A figure that nothing reported is null.

use hub_core::time::Time;
use serde::Serialize;
use sessions::unattended::{TokenKinds, Usage};
use utoipa::ToSchema;

use super::queue_wait::queue_waits;
use crate::Project;
use crate::budget::{Role, TurnRecord};
use crate::gate::{Verdict, VerdictFile};
use crate::layout::Layout;
use crate::model::{AttemptId, Stage, Task};
use crate::records::{AttemptResult, DiffStat, Execution, Increment, Record};
use crate::review;

#[derive(Serialize, ToSchema)]
pub struct Metrics {
    attempts: Vec<AttemptMetrics>,
    total: TotalMetrics,
}

#[derive(Serialize, ToSchema)]
struct AttemptMetrics {
    attempt: u32,
    attempt_id: AttemptId,
    commands: Vec<CommandMetrics>,
    cost_usd: Option<f64>,
    diff: Option<DiffStat>,
    increment: Option<DiffStat>,
    integration_wall_secs: Option<u64>,
    queue_wait_secs: Option<u64>,
    review_cost_usd: Option<f64>,
    review_wall_secs: Option<u64>,
    reviews: Vec<RunMetrics>,
    worker: Option<RunMetrics>,
}

#[derive(Serialize, ToSchema)]
struct CommandMetrics {
    duration_ms: u64,
    line: String,
}

#[derive(Serialize, ToSchema)]
struct RunMetrics {
    #[schema(value_type = Option<String>, format = DateTime)]
    ended_at: Option<Time>,
    metrics: Option<UsageMetrics>,
    model: Option<String>,
    provider: Option<String>,
    run: Option<u32>,
    session_id: String,
    #[schema(value_type = String, format = DateTime)]
    started_at: Time,
    wall_secs: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct UsageMetrics {
    cache_read: Option<u64>,
    cache_write: Option<u64>,
    fee_micros: Option<u64>,
    input_uncached: Option<u64>,
    output: Option<u64>,
    reasoning: Option<u64>,
    requests: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct TotalMetrics {
    #[serde(flatten)]
    usage: UsageMetrics,
    total_cost_usd: Option<f64>,
    /// Runs with no count of requests or tokens.
    unreported_runs: usize,
    wall_secs: Option<u64>,
}

impl Metrics {
    pub fn of(project: &Project, task: &Task, attempts: &[AttemptId]) -> Self {
        let layout = &project.layout;
        let waits = (!attempts.is_empty())
            .then(|| project.store.with_history(|history| queue_waits(history, task)).ok());
        let waits = waits.flatten().unwrap_or_default();
        let attempts = attempts.iter().filter(|attempt| attempt.number <= task.attempt);
        let turns = TurnRecord::all(layout, &task.id);
        let attempts: Vec<AttemptMetrics> = attempts
            .map(|attempt| AttemptMetrics::of(layout, attempt, &turns, waits.get(&attempt.number).copied()))
            .collect();
        let runs = || attempts.iter().flat_map(|attempt| attempt.worker.iter().chain(&attempt.reviews));
        let total = TotalMetrics {
            total_cost_usd: task.lifetime_cost_usd(),
            unreported_runs: turns.iter().filter(|turn| turn.usage.tokens.is_none()).count(),
            wall_secs: runs().filter_map(|run| run.wall_secs).reduce(u64::saturating_add),
            usage: UsageMetrics::of(&Vec::from_iter(turns.iter().map(|turn| turn.usage))),
        };
        Self { attempts, total }
    }
}

impl UsageMetrics {
    fn of(turns: &[Usage]) -> Self {
        let sum = |figure: &dyn Fn(&Usage) -> Option<u64>| {
            turns.iter().filter_map(figure).reduce(u64::saturating_add)
        };
        let tokens = |kind: fn(TokenKinds) -> u64| sum(&|usage| usage.token_kinds.map(kind));
        Self {
            cache_read: tokens(|kinds| kinds.cache_read),
            cache_write: tokens(|kinds| kinds.cache_write),
            fee_micros: sum(&|usage| usage.cost_usd.map(|cost| (cost * 1e6).round() as u64)),
            input_uncached: tokens(|kinds| kinds.input_uncached),
            output: tokens(|kinds| kinds.output),
            reasoning: tokens(|kinds| kinds.reasoning),
            requests: sum(&|usage| usage.requests),
        }
    }
}

impl AttemptMetrics {
    fn of(layout: &Layout, attempt: &AttemptId, turns: &[TurnRecord], queue_wait_secs: Option<u64>) -> Self {
        let work = turns.iter().rfind(|turn| turn.attempt == attempt.number && turn.role == Role::Worker);
        let dir = layout.attempt(attempt);
        let verdict = |stage| VerdictFile::of(layout, attempt, stage).map(|file| file.verdict);
        let wall_secs = |verdict: Verdict| verdict.ended_at.since(verdict.started_at).as_secs();
        let reviews = review::Run::all_in(&dir);
        let commands = verdict(Stage::Commands).into_iter().flat_map(|verdict| verdict.commands);
        Self {
            attempt: attempt.number,
            attempt_id: attempt.clone(),
            commands: commands
                .map(|run| CommandMetrics { duration_ms: run.duration_ms, line: run.line })
                .collect(),
            cost_usd: AttemptResult::read(&dir).and_then(|result| result.cost_usd),
            diff: DiffStat::read(&dir),
            increment: Increment::read(&dir).map(|Increment(size)| size),
            integration_wall_secs: verdict(Stage::Integration).map(wall_secs),
            queue_wait_secs,
            review_cost_usd: review::cost_usd(turns, attempt.number),
            review_wall_secs: verdict(Stage::Review).map(wall_secs),
            reviews: reviews.into_iter().map(RunMetrics::of_review).collect(),
            worker: Execution::read(&dir).map(|Execution { start, ended_at, model, .. }| RunMetrics {
                ended_at,
                metrics: work.map(|turn| UsageMetrics::of(&[turn.usage])),
                model,
                provider: start.worker.program,
                run: None,
                session_id: start.session_id,
                started_at: start.started_at,
                wall_secs: ended_at.map(|ended| ended.since(start.started_at).as_secs()),
            }),
        }
    }
}

impl RunMetrics {
    fn of_review(
        review::Run { run, session_id, provider, model, started_at, ended_at, usage, .. }: review::Run,
    ) -> Self {
        Self {
            ended_at,
            metrics: usage.map(|usage| UsageMetrics::of(&[usage])),
            model,
            provider: Some(provider),
            run: Some(run),
            session_id,
            started_at,
            wall_secs: ended_at.map(|ended| ended.since(started_at).as_secs()),
        }
    }
}
