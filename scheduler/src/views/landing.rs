//! The merge queue, and the receipt of a task that has left it.

use std::sync::Arc;

use hub_core::git::CommitId;
use hub_core::text::one_line;
use hub_core::time::{PreciseTime, Time};
use hub_core::{Result, bail, err};
use serde::Serialize;
use utoipa::ToSchema;

use crate::Project;
use crate::config::{Method, Style};
use crate::gate::{Verdict, VerdictFile, VerdictResult};
use crate::git::Repository;
use crate::model::{AttemptId, Phase, Stage, Task, TaskId};
use crate::queue::{Checked, Landed, Line, PullRequest, Reverts, was_approved_automatically};
use crate::records::{Held, Record};
use crate::store::Stored;

#[derive(Serialize, ToSchema)]
pub struct QueueEntry {
    task: TaskId,
    /// From 1.
    place: usize,
    /// Whether it is in the batch that is being checked.
    checking: bool,
    /// Why it cannot move, if it cannot.
    held: Option<String>,
}

/// How a task came to be on the target. It is read from the verdicts on which the landing was decided.
#[derive(Serialize, ToSchema)]
pub struct Receipt {
    task: TaskId,
    attempt: AttemptId,
    /// The task's commit on the target.
    commit: CommitId,
    target: String,
    #[schema(value_type = Option<String>, format = DateTime)]
    landed_at: Option<Time>,
    style: Style,
    method: Method,
    pull_request: Option<String>,
    signed: bool,
    approval: Approval,
    /// Where the target was.
    base: CommitId,
    /// The commit that held the whole batch, and its tree.
    tip: CommitId,
    tree: Option<String>,
    /// False only if a pull request was merged by someone else, on a target that had moved.
    landed_as_checked: bool,
    /// The other tasks of the batch, in order.
    with: Vec<TaskId>,
    stages: Vec<ReceiptStage>,
    reverts: Option<TaskId>,
    /// The task that reverts this one, which may not have landed yet.
    revert: Option<TaskId>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ReceiptApproval)]
struct Approval {
    by: ApprovedBy,
    #[schema(value_type = String, format = DateTime)]
    at: PreciseTime,
    /// The commit of the task's branch that was approved.
    commit: CommitId,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ApprovedBy {
    Owner,
    /// The plan's auto level.
    Auto,
}

#[derive(Serialize, ToSchema)]
struct ReceiptStage {
    stage: Stage,
    result: VerdictResult,
    /// What it ran on. The tree is null once git has pruned the commit.
    commit: CommitId,
    tree: Option<String>,
    checks: Vec<ReceiptCheck>,
}

#[derive(Serialize, ToSchema)]
struct ReceiptCheck {
    line: String,
    exit_code: Option<i32>,
    duration_ms: u64,
    log: String,
}

pub fn merge_queue(project: &Project) -> Result<Vec<QueueEntry>> {
    let line = Line::read(project)?;
    let entries = (1..).zip(&line.tasks).map(|(place, queued)| QueueEntry {
        task: queued.task.id.clone(),
        place,
        checking: line.is_running(&queued.task.id),
        held: Held::reason(&project.layout, &queued.task),
    });
    Ok(entries.collect())
}

pub fn receipt(project: &Project, id: &TaskId) -> Result<Receipt> {
    let (layout, task) = (&project.layout, project.store.task(id)?);
    let (attempt, repository) = (task.current_attempt(), project.repository(&*project.config()?)?);
    let Some(commit) = task.merged_sha.clone() else {
        bail!(NotFound, "task `{id}` is `{}`; it gets its receipt when it lands", task.phase().qualified());
    };
    let gone = || {
        err!(NotFound, "`{id}` has no receipt here: its verdicts are not in {}", layout.runs(id).display())
    };
    let checked = Checked::of(layout, &task).ok_or_else(gone)?;
    let (approvals, stages): (Vec<Verdict>, Vec<Verdict>) = (VerdictFile::all_of(layout, &attempt)
        .into_iter())
    .map(|file| file.verdict)
    .partition(|verdict| verdict.stage == Stage::Human);
    let approval = approvals.into_iter().next().ok_or_else(gone)?;
    let by = if was_approved_automatically(layout, &task) { ApprovedBy::Auto } else { ApprovedBy::Owner };

    let (dir, landed_as_checked) =
        (layout.attempt(&attempt), checked.found_in(&repository, &commit)?.is_some());
    let Checked { verdict, batch, .. } = checked;
    Ok(Receipt {
        task: id.clone(),
        attempt,
        commit,
        target: batch.target,
        landed_at: Landed::read(&dir).map(|landed| landed.at),
        style: verdict.integration_style.ok_or_else(gone)?,
        method: batch.method,
        pull_request: PullRequest::read(&dir).map(|opened| opened.url),
        signed: batch.signed,
        approval: Approval { by, at: approval.ended_at, commit: approval.sha },
        base: batch.base,
        tree: repository.tree_of(&batch.tip).ok(),
        tip: batch.tip,
        landed_as_checked,
        with: batch
            .members
            .into_iter()
            .map(|member| member.attempt.task)
            .filter(|other| other != id)
            .collect(),
        stages: stages.into_iter().map(|verdict| ReceiptStage::of(verdict, &repository)).collect(),
        reverts: Reverts::of(layout, &task).map(|reverts| reverts.task),
        revert: revert_of(project, id)?.map(|revert| revert.id.clone()),
    })
}

/// The task that reverts `id`, unless it has failed for good.
pub(crate) fn revert_of(project: &Project, id: &TaskId) -> Result<Option<Arc<Stored<Task>>>> {
    let has_failed =
        |task: &Task| matches!(task.phase(), Phase::Cancelled | Phase::Exhausted | Phase::Irrecoverable);
    let superseding =
        project.store.committed_tasks(|task| task.supersedes.as_ref() == Some(id) && !has_failed(task))?;
    Ok(superseding.into_iter().find(|task| Reverts::of(&project.layout, task).is_some()))
}

impl ReceiptStage {
    fn of(verdict: Verdict, repository: &Repository) -> Self {
        let commit = verdict.candidate_sha.unwrap_or(verdict.sha);
        let checks = verdict.commands.into_iter().map(|run| ReceiptCheck {
            line: run.line,
            exit_code: run.exit_code,
            duration_ms: run.duration_ms,
            log: run.log.display().to_string(),
        });
        let tree = repository.tree_of(&commit).ok();
        Self { stage: verdict.stage, result: verdict.result, commit, tree, checks: checks.collect() }
    }
}

impl Receipt {
    pub fn json(&self) -> Result<Vec<u8>> {
        super::pretty(self, 0)
    }

    /// For a terminal.
    pub fn lines(&self) -> Vec<String> {
        let Self { task, commit, target, style, method, approval, .. } = self;
        let tree = |tree: &Option<String>| tree.clone().unwrap_or("pruned".into());
        let by = match approval.by {
            ApprovedBy::Owner => "the owner",
            ApprovedBy::Auto => "its plan's auto level",
        };
        let at = self.landed_at.map(|at| format!(" at {at}")).unwrap_or_default();
        let with = Vec::from_iter(self.with.iter().map(TaskId::as_str)).join(", ");
        let has_checks = self.stages.iter().any(|stage| !stage.checks.is_empty());
        let facts = [
            Some(format!("receipt {task}")),
            Some(format!("landed: {commit} on {target}{at}")),
            Some(format!("how: {style}, by {method}{}", if self.signed { ", signed" } else { "" })),
            self.pull_request.as_ref().map(|url| format!("pull request: {url}")),
            Some(format!("approved: {} by {by} at {}", approval.commit.short(), approval.at)),
            Some(format!("batch: {}..{}, tree {}", self.base.short(), self.tip.short(), tree(&self.tree))),
            Some(format!("with: {}", if with.is_empty() { "no other task" } else { &with })),
            self.reverts.as_ref().map(|other| format!("reverts: {other}")),
            self.revert.as_ref().map(|other| format!("its revert: {other}")),
            (!self.landed_as_checked)
                .then(|| "warning: it was merged on a later target, which nothing checked".into()),
            (!has_checks).then(|| "warning: no checks ran".into()),
        ];
        let stages = self.stages.iter().flat_map(|stage| {
            let result = if stage.result == VerdictResult::Pass { "passed" } else { "failed" };
            let heading =
                format!("{}: {result} on {}, tree {}", stage.stage, stage.commit.short(), tree(&stage.tree));
            let checks = stage.checks.iter().map(|check| {
                let end = check.exit_code.map_or("killed".into(), |code| format!("exit {code}"));
                format!("  {}  ({end}, {:.1} s)", one_line(&check.line), check.duration_ms as f64 / 1e3)
            });
            [heading].into_iter().chain(checks)
        });
        facts.into_iter().flatten().chain(stages).collect()
    }
}
