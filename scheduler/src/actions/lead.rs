//! What an agent that writes plans can do. None of it makes a task start or land.

use hub_core::Result;
use hub_core::process::Stop;

use super::{Author, NewTask, Owner, PlanEdit, TaskEdit, edit};
use crate::Project;
use crate::model::{PlanId, Slug, TaskId};

/// One call of such an agent on one project. What it writes where the owner has already said yes
/// waits in `todo.proposed` for another.
pub struct Lead<'a> {
    pub project: &'a Project,
}

impl Lead<'_> {
    pub fn add_plan(&self, slug: &Slug, title: &str, request: &str) -> Result<PlanId> {
        self.act(|actions| actions.add_plan(slug, title, request))
    }

    pub fn add_task(&self, plan: &PlanId, new: NewTask) -> Result<TaskId> {
        self.act(|actions| actions.add_task_by(Author::Agent, plan, new))
    }

    pub fn update_plan(&self, id: &PlanId, edit: PlanEdit) -> Result<()> {
        self.act(|actions| actions.update_plan(id, edit))
    }

    pub fn update_task(&self, id: &TaskId, edit: TaskEdit) -> Result<()> {
        edit::update_task(self.project, Author::Agent, id, edit).map(drop)
    }

    pub fn add_rework(&self, id: &TaskId, brief: &str) -> Result<()> {
        self.act(|actions| actions.rework_by(Author::Agent, id, Some(&edit::required("brief", brief)?)))
    }

    fn act<T>(&self, action: impl FnOnce(&mut Owner<'_>) -> Result<T>) -> Result<T> {
        action(&mut Owner { project: self.project, stop: &Stop::default(), report: &mut drop })
    }
}
