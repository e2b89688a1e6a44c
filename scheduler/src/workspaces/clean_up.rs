//! Removing a finished task's workspace, branch and pins.
//!
//! The save comes first and the folder goes last, by one rename. So wherever a clean-up is killed,
//! either the whole workspace is still there, and the next one starts over, or it is all in git.

use std::fs;
use std::time::Duration;

use hub_core::files::{self, Stamp};
use hub_core::lock::Lock;
use hub_core::process::Stop;
use hub_core::{Context, Result, bail, digest, err};

use super::SaveNotes;
use super::save::Save;
use crate::attempt::Anchor;
use crate::layout::Layout;
use crate::model::{Phase, Task, TaskId};
use crate::records::Record;
use crate::{Project, Report, folders};

const FOR_HOOKS: Duration = Duration::from_secs(10);
/// After a clean-up that failed.
const RETRY: Duration = Duration::from_secs(600);

/// Cleans up after each task that was merged `workspace.keep_secs` ago. Returns when the next is due.
pub fn clean_up_merged(project: &Project, stop: &Stop, report: Report<'_>) -> Result<Option<Duration>> {
    let (layout, mut waits) = (&project.layout, Vec::new());
    for id in tasks_on_disk(layout)? {
        let task = project.store.task(&id).ok();
        let Some(task) = task.filter(|task| task.is_intact() && task.phase() == Phase::Merged) else {
            continue;
        };
        // The scheduler is the one to complain of a broken file.
        let Ok(config) = project.config() else { return Ok(Some(RETRY)) };
        // The merge is the last write to a task's file, but for its hooks.
        let age = Stamp::of(&layout.store.join(format!("tasks/{id}.md"))).map_or(Duration::ZERO, Stamp::age);
        let wait = Duration::from_secs(config.workspace.keep_secs).saturating_sub(age);
        let wait = if task.pending_hooks.is_empty() { wait } else { wait.max(FOR_HOOKS) };
        if stop.is_requested() {
            return Ok(None);
        } else if !wait.is_zero() {
            waits.push(wait);
        } else if let Err(error) = clean_up(project, &task, stop) {
            waits.push(RETRY);
            if note_problem(layout, &id, &error.to_string())? {
                report(format!("warning: the workspace of {id} stays: {error}"));
            }
        } else {
            report(format!("{id} workspace saved and removed"));
        }
    }
    empty_trash(layout).map(|()| waits.into_iter().min())
}

/// Leaves the files in the trash.
pub(super) fn clean_up(project: &Project, task: &Task, stop: &Stop) -> Result<()> {
    let (layout, id) = (&project.layout, &task.id);
    if !task.pending_hooks.is_empty() {
        bail!(Refused, "its hooks have yet to run");
    }
    let slot = layout.slot(id).reserve(Lock::BRIEFLY * 10)?.ok_or_else(|| err!(Refused, "it is in use"))?;
    let save = Save::of(project, task, &slot, stop)?;

    // A branch that the owner has moved or checked out is the owner's.
    let repository = project.repository(&*project.config()?)?;
    let ours = [task.head_sha.clone(), Anchor::LastHead.read(layout, id)];
    let is_idle = repository.branch(&id.branch())?.is_some_and(|branch| branch.checked_out_in.is_none());
    repository.let_go(id, save.branch_tip.as_ref().filter(|_| is_idle && ours.contains(&save.branch_tip)))?;
    save.check_still_whole()?;
    throw_away(layout, &layout.task_place(id).dir)
}

pub(super) fn tasks_on_disk(layout: &Layout) -> Result<Vec<TaskId>> {
    Ok(files::list(&layout.task_places())?.iter().filter_map(|name| name.parse().ok()).collect())
}

/// Returns whether this is news.
pub(super) fn note_problem(layout: &Layout, id: &TaskId, problem: &str) -> Result<bool> {
    let mut notes = SaveNotes::read(&layout.runs(id)).unwrap_or_default();
    let is_news = notes.problem.replace(problem.into()).as_deref() != Some(problem);
    notes.write(&layout.runs(id)).map(|()| is_news)
}

pub(super) fn throw_away(layout: &Layout, dir: &std::path::Path) -> Result<()> {
    let trash = layout.trash();
    let moved =
        fs::create_dir_all(&trash).and_then(|()| fs::rename(dir, trash.join(digest::random_hex::<8>())));
    files::unless_missing(moved).map(drop).at(dir)
}

pub(super) fn empty_trash(layout: &Layout) -> Result<()> {
    files::list(&layout.trash())?.iter().try_for_each(|name| folders::remove(&layout.trash().join(name)))
}
