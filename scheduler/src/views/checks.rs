//! An attempt's checks, stage by stage and line by line, also while they run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use hub_core::time::PreciseTime;
use hub_core::{Result, bail};
use serde::Serialize;
use strum::VariantArray;
use utoipa::ToSchema;

use super::log_tail::LogTail;
use crate::Project;
use crate::config::StageRule;
use crate::gate::{CommandRun, FailReason, Progress, Underway, Verdict, VerdictFile};
use crate::model::{AttemptId, Phase, Stage, Task};
use crate::records::{Held, Record};

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct StageChecks {
    stage: Stage,
    status: CheckStatus,
    /// Whether the task can be merged though it fails.
    is_advisory: bool,
    /// Why it failed, where its lines do not say.
    problem: Option<String>,
    duration_ms: Option<u64>,
    lines: Vec<CheckLine>,
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
struct CheckLine {
    line: String,
    status: CheckStatus,
    exit_code: Option<i32>,
    duration_ms: Option<u64>,
    /// Set while it runs.
    #[schema(value_type = Option<String>, format = DateTime)]
    since: Option<PreciseTime>,
    #[serde(skip)]
    log: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum CheckStatus {
    Waiting,
    Running,
    Passed,
    Failed,
    /// It was ended, or could not start, and says nothing about the work.
    Stopped,
}

/// The stages that have run, are running or are about to. The owner's approval is no check.
pub fn checks(project: &Project, attempt: &AttemptId) -> Result<Vec<StageChecks>> {
    let (layout, config, task) = (&project.layout, project.config()?, project.store.task(&attempt.task)?);
    let profile = config.profile_of(&task).ok().map(|(_, profile)| profile);
    let rules = profile.map(|profile| profile.steps_for(&task).concat()).unwrap_or_default();
    let is_in = |phase| {
        task.attempt == attempt.number && task.phase() == phase && Held::reason(layout, &task).is_none()
    };
    let next = match is_in(Phase::Verifying).then(|| Progress::of(layout, &config, &task)) {
        Some(Ok(Progress::Pending(stages))) => stages,
        _ => Vec::new(),
    };

    let mut stages = Vec::new();
    for &stage in Stage::VARIANTS.iter().filter(|&&stage| stage != Stage::Human) {
        let rule = rules.iter().find(|rule| rule.stage == stage);
        let is_on =
            if stage == Stage::Integration { is_in(Phase::Integrating) } else { next.contains(&stage) };
        let verdict = VerdictFile::of(layout, attempt, stage).map(|file| file.verdict);
        let underway = Underway::read(&layout.attempt(attempt)).filter(|it| it.so_far.stage == stage);
        let planned = |status| {
            let lines = profile.map(|profile| profile.lines_of(&task, stage)).unwrap_or_default();
            StageChecks::new(stage, status, lines.into_iter().map(CheckLine::waiting).collect())
        };
        let checks = match (verdict, underway) {
            // The merge queue may check a task more than once.
            (Some(verdict), Some(it)) if is_on && it.since > verdict.ended_at => {
                StageChecks::underway(it, true)
            }
            (Some(verdict), _) => StageChecks::judged(verdict),
            (None, Some(underway)) => StageChecks::underway(underway, is_on),
            (None, None) if next.contains(&stage) => planned(CheckStatus::Running),
            (None, None) if is_on || (rule.is_some() && !next.is_empty()) => planned(CheckStatus::Waiting),
            (None, None) => continue,
        };
        stages.push(StageChecks { is_advisory: is_advisory(rule, &task, attempt), ..checks });
    }
    Ok(stages)
}

/// Today's profile says nothing of what an earlier attempt had to pass.
fn is_advisory(rule: Option<&StageRule>, task: &Task, attempt: &AttemptId) -> bool {
    task.attempt == attempt.number && rule.is_some_and(|rule| !rule.required)
}

/// The files whose change, besides the task's own, changes what [`checks`] says.
pub fn check_records(project: &Project, attempt: &AttemptId) -> BTreeSet<PathBuf> {
    let dir = project.layout.attempt(attempt);
    let verdicts = Stage::VARIANTS.iter().map(|&stage| Verdict::path(&dir, stage));
    verdicts.chain([dir.join(Underway::FILE)]).collect()
}

/// The output of the line at `index`, from 0, of what [`checks`] gives for `stage`.
pub fn check_log(project: &Project, attempt: &AttemptId, stage: Stage, index: usize) -> Result<LogTail> {
    let of_stage = checks(project, attempt)?.into_iter().find(|checks| checks.stage == stage);
    let Some(CheckLine { log: Some(log), status, .. }) =
        of_stage.and_then(|checks| checks.lines.into_iter().nth(index))
    else {
        bail!(NotFound, "`{attempt}` has run no such check");
    };
    // A verdict may have come with the repository, and must not point at any file that it likes.
    let dir = log.parent().and_then(|dir| dir.canonicalize().ok());
    let store = project.layout.store.canonicalize().ok();
    let is_ours = dir.zip(store).is_some_and(|(dir, store)| dir.starts_with(store)) && !log.is_symlink();
    if !is_ours || !(log.is_file() || status == CheckStatus::Running) {
        bail!(NotFound, "the output of this check is no longer kept");
    }
    Ok(LogTail::of(log))
}

impl StageChecks {
    fn new(stage: Stage, status: CheckStatus, lines: Vec<CheckLine>) -> Self {
        Self { stage, status, is_advisory: false, problem: None, duration_ms: None, lines }
    }

    fn judged(verdict: Verdict) -> Self {
        let status = if verdict.passed() { CheckStatus::Passed } else { CheckStatus::Failed };
        Self {
            problem: problem(&verdict),
            duration_ms: Some(verdict.ended_at.since(verdict.started_at).as_millis() as u64),
            ..Self::new(verdict.stage, status, verdict.commands.into_iter().map(CheckLine::ended).collect())
        }
    }

    fn underway(Underway { so_far, line, log, since, to_come }: Underway, is_running: bool) -> Self {
        let status = if is_running { CheckStatus::Running } else { CheckStatus::Stopped };
        let current = CheckLine {
            status,
            since: is_running.then_some(since),
            log: Some(log),
            ..CheckLine::waiting(line)
        };
        let ended = so_far.commands.into_iter().map(CheckLine::ended);
        let to_come = to_come.into_iter().filter(|_| is_running).map(CheckLine::waiting);
        Self::new(so_far.stage, status, ended.chain([current]).chain(to_come).collect())
    }
}

fn problem(verdict: &Verdict) -> Option<String> {
    Some(match verdict.reason.as_ref()? {
        FailReason::CommandFailed | FailReason::ReviewFindings => return None,
        FailReason::Conflict => {
            format!(
                "the work conflicts with the target in {}",
                crate::git::name_some(&verdict.conflict_paths)
            )
        }
        FailReason::Timeout => "a check ran for longer than `gate.command_timeout_secs`".into(),
        FailReason::ReviewTimeout => "the reviewer ran out of time".into(),
        FailReason::ReviewOutput => "the reviewer gave no report that could be read".into(),
        FailReason::ReviewUnavailable => "the reviewer could not run".into(),
        other => other.to_string(),
    })
}

impl CheckLine {
    fn waiting(line: String) -> Self {
        Self {
            line,
            status: CheckStatus::Waiting,
            exit_code: None,
            duration_ms: None,
            since: None,
            log: None,
        }
    }

    fn ended(CommandRun { line, exit_code, duration_ms, log }: CommandRun) -> Self {
        let status = if exit_code == Some(0) { CheckStatus::Passed } else { CheckStatus::Failed };
        Self { status, exit_code, duration_ms: Some(duration_ms), log: Some(log), ..Self::waiting(line) }
    }
}
