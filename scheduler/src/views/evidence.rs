//! What an owner reads before merging: the agent's report and conversation, the verdicts, the diff.

use std::path::PathBuf;

use hub_core::process::Stop;
use hub_core::{Result, bail};
use serde::Serialize;
use serde_json::Value;
use sessions::changes::{Change, FileChange, FileDiff};
use sessions::sandbox::Backend;
use sessions::transcript::{Entry, worker_log};
use utoipa::ToSchema;

use crate::Project;
use crate::attempt::Anchor;
use crate::gate::{VerdictFile, VerdictResult};
use crate::git::PrivateClone;
use crate::model::{AttemptId, Phase, Stage, TaskId};
use crate::queue::landed_change;
use crate::records::CONVERSATION_FILE;

#[derive(Serialize, ToSchema)]
pub struct Report {
    attempt: AttemptId,
    text: String,
}

#[derive(Serialize, ToSchema)]
pub struct StageVerdict {
    stage: Stage,
    result: VerdictResult,
    reason: Option<String>,
    path: String,
    #[schema(value_type = Object)]
    verdict: Value,
}

#[derive(Serialize, ToSchema)]
pub struct Conversation {
    task: TaskId,
    attempt: Option<u32>,
    entries: Vec<Entry>,
}

/// The agent's last message in the newest attempt.
pub fn report(project: &Project, task: &TaskId) -> Result<Option<Report>> {
    let Some(attempt) = attempts(project, task)?.pop() else { return Ok(None) };
    let text = worker_log::report(&project.layout.attempt(&attempt).join(CONVERSATION_FILE))?;
    Ok(text.map(|text| Report { attempt, text }))
}

pub fn verdicts(project: &Project, task: &TaskId) -> Result<Vec<StageVerdict>> {
    let files = attempts(project, task)?.pop().map(|attempt| VerdictFile::all_of(&project.layout, &attempt));
    let view = |VerdictFile { path, verdict, json }| StageVerdict {
        stage: verdict.stage,
        result: verdict.result,
        reason: verdict.reason.map(|reason| reason.to_string()),
        path: path.display().to_string(),
        verdict: json,
    };
    Ok(files.into_iter().flatten().map(view).collect())
}

/// Of the attempt with that `number`, or else of the newest.
pub fn conversation(project: &Project, task: &TaskId, number: Option<u64>) -> Result<Conversation> {
    let is_wanted = |attempt: &AttemptId| number.is_none_or(|number| number == u64::from(attempt.number));
    let (attempt, entries) = match (attempts(project, task)?.into_iter().rfind(is_wanted), number) {
        (None, Some(number)) => bail!(NotFound, "task `{task}` has no attempt {number}"),
        (None, None) => (None, Vec::new()),
        (Some(attempt), _) => (
            Some(attempt.number),
            worker_log::conversation(&project.layout.attempt(&attempt).join(CONVERSATION_FILE))?,
        ),
    };
    Ok(Conversation { task: task.clone(), attempt, entries })
}

/// Where an attempt's worker writes its conversation. The attempt may not have begun yet.
pub fn conversation_log(project: &Project, task: &TaskId, number: u32) -> Result<PathBuf> {
    project.store.task(task)?;
    Ok(project.layout.attempt(&AttemptId { task: task.clone(), number }).join(CONVERSATION_FILE))
}

pub fn diff(project: &Project, task: &TaskId) -> Result<Vec<FileChange>> {
    with_change(project, task, |change| change.files()).map(Option::unwrap_or_default)
}

pub fn file_diff(project: &Project, task: &TaskId, path: &str) -> Result<FileDiff> {
    let Some(diff) = with_change(project, task, |change| change.file(path))? else {
        bail!(NotFound, "the task does not change `{path}`");
    };
    Ok(diff)
}

/// The whole change as one patch with the review's findings in it, or `None` if there is no change.
pub fn patch(project: &Project, task: &TaskId) -> Result<Option<String>> {
    let patch = with_change(project, task, |change| change.patch())?.filter(|patch| !patch.is_empty());
    Ok(match super::findings(project, task)? {
        Some(findings) => patch.map(|patch| findings.annotate(&patch)),
        None => patch,
    })
}

/// Looks at the task's own change, if it has one yet.
pub(super) fn with_change<T>(
    project: &Project,
    id: &TaskId,
    look: impl FnOnce(&Change<'_>) -> Result<T>,
) -> Result<Option<T>> {
    let (layout, task) = (&project.layout, project.store.task(id)?);
    let repository = || project.repository(&*project.config()?);
    if let Some(base) = Anchor::Base.read(layout, id).filter(|_| task.phase() == Phase::Running) {
        let backend = Backend::probe_unless_recent(&project.settings)?;
        let clone =
            PrivateClone::open(&backend, &repository()?, layout.task_place(id), &[], &Stop::default())?;
        return look(&clone.live_change(&base)?).map(Some);
    }
    let Some((base, head)) = task.base_sha.as_ref().zip(task.head_sha.as_ref()) else { return Ok(None) };
    let repository = repository()?;
    let (from, to) =
        landed_change(layout, &repository, &task)?.unwrap_or_else(|| (base.clone(), head.clone()));
    look(&repository.change(from, &to)).map(Some)
}

fn attempts(project: &Project, task: &TaskId) -> Result<Vec<AttemptId>> {
    project.store.task(task)?;
    project.layout.attempts(task)
}
