//! Undoing a merged task. The revert is a task too, so it is checked and lands like any other.

use hub_core::git::CommitId;
use hub_core::{Result, bail, text};

use super::Owner;
use super::add::{MAX_TITLE_CHARS, NewTask, add_plan, add_task};
use crate::gate::head_of;
use crate::git::Repository;
use crate::model::{Auto, Phase, Slug, Task, TaskId, Trigger};
use crate::queue::{Reverts, is_approved_in_advance, is_queued, landed_change};
use crate::records::Record;
use crate::views;

impl Owner<'_> {
    /// Makes the task that reverts `id`, which is returned. [`Self::finish_revert`] waits for it, and
    /// otherwise a pass takes it to the target.
    pub fn begin_revert(&mut self, id: &TaskId) -> Result<TaskId> {
        let (project, merged) = (self.project, self.task(id)?);
        let repository = project.repository(&*project.config()?)?;
        let Some((from, to)) = landed_change(&project.layout, &repository, &merged)? else {
            return Err(merged.refusal("only a `done.merged` task is reverted"));
        };
        if repository.change(&from, &to).files()?.is_empty() {
            bail!(Refused, "task `{id}` changed nothing, so there is nothing to revert");
        }
        let title = format!("Revert \"{}\"", text::shorten(&merged.title, MAX_TITLE_CHARS - 10));
        let landed = format!("{id}, which landed as {}..{}", from.short(), to.short());
        let commit =
            repository.undoing(&from, &to, &text::printable(&format!("{title}\n\nThis undoes {landed}.")))?;
        let brief = format!(
            "Undo the task {landed}. Your branch has a commit that does so. Keep the work that has landed since."
        );
        let revert = self.add_delivered(&merged, &repository, &title, &brief, (to, commit))?;
        self.say(format!("{revert} reverts {id}"));
        Ok(revert)
    }

    /// Waits until a revert has landed, or needs an agent.
    pub fn finish_revert(&mut self, id: &TaskId) -> Result<()> {
        let layout = &self.project.layout;
        let task =
            self.quietly(|driver| driver.advance_while(id, |task| Ok(task.phase() == Phase::Verifying)))?;
        let may_land = task.phase() == Phase::AwaitingHuman || is_queued(&task);
        let merged =
            (may_land && is_approved_in_advance(layout, &task)).then(|| self.merge(std::slice::from_ref(id)));
        let task = self.task(id)?;
        match merged {
            Some(Ok(())) => {}
            // A pass may have been quicker than the merge.
            Some(Err(error)) if task.phase() != Phase::Merged => return Err(error),
            _ => self.say(self.end_line(&id.attempt(1), &task)?),
        }
        if task.phase() != Phase::Merged {
            self.say(format!(
                "nothing is reverted yet: an agent mends {id}, which then waits for `radian arc merge`"
            ));
        }
        Ok(())
    }

    /// Adds a plan of one task, as though a worker had just delivered `head` on top of `base`.
    fn add_delivered(
        &self,
        reverted: &Task,
        repository: &Repository,
        title: &str,
        brief: &str,
        (base, head): (CommitId, CommitId),
    ) -> Result<TaskId> {
        let (project, config, slug) =
            (self.project, self.project.config()?, Slug::from_words(title, "revert")?);
        let flow = reverted.flow.as_ref().map(Slug::to_string).filter(|flow| config.flow(flow).is_ok());
        project.write(|store| {
            if let Some(earlier) = views::revert_of(project, &reverted.id)? {
                return Err(earlier.refusal(&format!("it reverts `{}` already", reverted.id)));
            }
            let plan = add_plan(store, &config, &slug, title, brief)?;
            let new = NewTask {
                slug,
                title: title.into(),
                brief: brief.into(),
                after: Vec::new(),
                allow_noop: None,
                extra_stages: reverted.extra_stages.clone(),
                flow,
                agent: reverted.agent.clone(),
                review_fix_level: None,
            };
            let id = add_task(store, &config, &plan, new)?;
            store.plan(&plan)?.confirm()?;
            store.plan(&plan)?.set_auto(Auto::Run)?;

            let task = store.task(&id)?;
            [Trigger::Claim, Trigger::Deliver].into_iter().try_for_each(|trigger| task.apply(trigger))?;
            (task.supersedes, task.base_sha, task.head_sha) =
                (Some(reverted.id.clone()), Some(base), Some(head));
            // A write that failed may have left a branch of this name.
            let (head, left) = (head_of(task)?, repository.branch_tip(&id.branch())?);
            left.iter().try_for_each(|left| repository.pin(&id, left))?;
            repository.move_branch(&id.branch(), left.as_ref(), head)?;
            Reverts { task: reverted.id.clone(), commit: head.clone() }.write(&project.layout.runs(&id))?;
            Ok(id)
        })
    }
}
