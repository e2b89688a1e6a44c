//! A plan as its owner reads and edits it before confirming.

use hub_core::Result;
use serde::Serialize;
use utoipa::ToSchema;

use crate::model::{PlanId, Planning, TaskId};
use crate::{Project, planner};

#[derive(Serialize, ToSchema)]
pub struct Draft {
    pub id: PlanId,
    pub title: String,
    pub request: String,
    /// Null if no agent was ever asked to plan it.
    pub planning: Option<Planning>,
    pub tasks: Vec<DraftTask>,
}

#[derive(Serialize, ToSchema)]
pub struct DraftTask {
    pub id: TaskId,
    pub title: String,
    /// Without the sections that radian adds.
    pub brief: String,
    pub after: Vec<TaskId>,
}

pub fn draft(project: &Project, id: &PlanId) -> Result<Draft> {
    let plan = project.store.plan(id)?;
    let planning = planner::planning_of(project, &plan);
    // Read again, so that a planning that is done never comes without its tasks.
    let plan = project.store.plan(id)?;
    let tasks = plan.tasks.iter().filter_map(|task| project.store.task(task).ok()).map(|task| DraftTask {
        id: task.id.clone(),
        title: task.title.clone(),
        brief: task.brief().to_owned(),
        after: task.after.clone(),
    });
    Ok(Draft {
        id: id.clone(),
        title: plan.title.clone(),
        request: plan.request().to_owned(),
        planning,
        tasks: tasks.collect(),
    })
}
