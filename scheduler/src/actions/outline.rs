//! Adding many tasks at once, which refer to each other before they have ids.

use hub_core::Result;

use super::add::{checked_title, distinct};
use super::{Author, checked_body};
use crate::config::Config;
use crate::model::{Kind, PlanId, Slug, Task, TaskId, Trigger};
use crate::store::Transaction;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Outlined {
    pub title: String,
    pub brief: String,
    /// Places in the same outline.
    pub after: Vec<usize>,
    pub allow_noop: Option<bool>,
    pub source: Option<String>,
}

/// No owner wrote these, so in a plan that is confirmed they are only proposed.
pub(crate) fn add_outline(
    store: &mut Transaction<'_>,
    config: &Config,
    plan: &PlanId,
    outline: &[Outlined],
) -> Result<Vec<TaskId>> {
    let needs_confirming = Author::Agent.needs_confirming(store.open_plan(plan)?);
    let slugs: Vec<Slug> =
        outline.iter().map(|task| Slug::from_words(&task.title, "task")).collect::<Result<_>>()?;
    let ids = store.new_ids(Kind::Task, &config.ids.task_prefix, &slugs)?;
    let ids = Vec::from_iter(ids.iter().map(|id| id.to_task()));
    for (id, new) in ids.iter().zip(outline) {
        let brief = checked_body("brief", &new.brief)?;
        let mut task = Task::new(id.clone(), plan.clone(), checked_title(&new.title)?, &brief);
        task.after = distinct(new.after.iter().filter_map(|&place| ids.get(place)).cloned().collect());
        (task.allow_noop, task.source) = (new.allow_noop, new.source.clone());
        if needs_confirming {
            task.apply(Trigger::Propose)?;
        }
        store.add_task(task);
    }
    store.plan(plan)?.tasks.extend(ids.iter().cloned());
    Ok(ids)
}
