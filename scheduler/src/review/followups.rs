//! Gathering the findings that merged tasks left into one task, for the owner to confirm or cancel.

use std::collections::HashSet;

use hub_core::Result;

use super::{Finding, reports};
use crate::config::Config;
use crate::driver::Driver;
use crate::layout::Layout;
use crate::model::{Kind, Phase, Plan, PlanId, Slug, State, Task, TaskId};
use crate::store::Stored;

const SUFFIX: &str = "-followups";

/// Whether a task that is being merged leaves findings to follow up.
pub fn leaves_followups(layout: &Layout, config: &Config, task: &Task) -> bool {
    config.gate.review.propose_followups
        && !is_followup(&task.id)
        && open_findings(layout, &task.id).is_ok_and(|findings| !findings.is_empty())
}

impl Driver<'_> {
    /// Proposes a follow-up if one is due, and says whether the store changed.
    pub fn propose_followup<'t>(
        &mut self,
        plan: &Plan,
        tasks: impl Iterator<Item = &'t Stored<Task>>,
    ) -> Result<bool> {
        let all: Vec<_> = tasks.collect();
        let tasks = || all.iter();
        let pending: Vec<TaskId> = tasks()
            .filter(|task| task.followup_pending && task.is_intact())
            .map(|task| task.id.clone())
            .collect();
        let is_under_way = |task: &Task| {
            task.phase() == Phase::Ready || matches!(task.state(), State::Doing | State::Review)
        };
        if pending.is_empty() || tasks().any(|task| is_under_way(task)) {
            return Ok(false);
        }
        let slug = slug_for(&plan.id, 1 + tasks().filter(|task| is_followup(&task.id)).count())?;
        let (layout, prefix) = (&self.project.layout, &self.config.ids.task_prefix);
        let proposed = self.project.write(|store| {
            let (mut after, mut sections) = (Vec::new(), String::new());
            for id in pending {
                // Under the lock, since a pass and a merge may both have seen it pending.
                let is_pending = std::mem::take(&mut store.task(&id)?.followup_pending);
                let findings = open_findings(layout, &id)?;
                if is_pending && !findings.is_empty() {
                    sections += &format!("\n## {id}\n\n{}", super::list(&findings));
                    after.push(id);
                }
            }
            if after.is_empty() {
                return Ok(None);
            }
            let id = store.new_id(Kind::Task, prefix, &slug)?.to_task();
            let brief = format!(
                "The reviews of these merged tasks left findings that did not block. Fix those that are still \
                 true and worth fixing, and say why you left any other. Lines may have moved since.\n{sections}"
            );
            let title = format!("Follow-ups from {}'s reviews", plan.id);
            let mut task = Task::new(id.clone(), plan.id.clone(), title, &brief).proposed();
            (task.after, task.allow_noop) = (after, Some(true));
            store.add_task(task);
            store.open_plan(&plan.id)?.tasks.push(id.clone());
            Ok(Some(id))
        })?;
        if let Some(id) = proposed {
            self.say(format!("{id} proposed (follow-ups from {})", plan.id));
        }
        Ok(true)
    }
}

/// What no rework was asked to fix. A later round sees only an increment, so every round counts.
fn open_findings(layout: &Layout, task: &TaskId) -> Result<Vec<Finding>> {
    let mut seen = HashSet::new();
    let mut open = Vec::new();
    for (age, verdict) in reports(layout, task)?.iter().rev().enumerate() {
        // Where the newest review failed, it was not required.
        let left = verdict.review.findings().iter().filter(|it| age == 0 || !verdict.review.is_failing(it));
        open.extend(left.filter(|it| seen.insert((it.file.clone(), it.summary.clone()))).cloned());
    }
    Ok(open)
}

fn is_followup(task: &TaskId) -> bool {
    let unnumbered = task.as_str().trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('-');
    unnumbered.ends_with(SUFFIX)
}

fn slug_for(plan: &PlanId, number: usize) -> Result<Slug> {
    let suffix = if number > 1 { format!("{SUFFIX}-{number}") } else { SUFFIX.into() };
    let (_, stem) = plan.as_str().split_once('-').unwrap_or_default();
    let stem = &stem[..stem.len().min(Slug::MAX_LEN - suffix.len())];
    format!("{}{suffix}", stem.trim_end_matches('-')).parse()
}
