//! Changing a plan that is a draft, and a task that is yet to be worked on.

use hub_core::{Result, bail};

use super::add::{check_after, checked_flow, checked_stages, checked_title, distinct};
use super::{Author, Owner, checked_body};
use crate::Project;
use crate::model::{FixLevel, Plan, PlanId, Stage, State, Task, TaskId, Trigger};

/// What is `None` stays as it is.
#[derive(Default)]
pub struct PlanEdit {
    pub title: Option<String>,
    pub request: Option<String>,
    /// Why a confirmed plan has to change. It makes the plan a draft again.
    pub change_record: Option<String>,
}

/// What is `None` stays as it is.
#[derive(Default)]
pub struct TaskEdit {
    pub title: Option<String>,
    pub brief: Option<String>,
    pub after: Option<Vec<TaskId>>,
    pub allow_noop: Option<bool>,
    pub extra_stages: Option<Vec<Stage>>,
    pub flow: Option<String>,
    pub review_fix_level: Option<FixLevel>,
}

impl Owner<'_> {
    pub fn update_plan(&mut self, id: &PlanId, edit: PlanEdit) -> Result<()> {
        update_plan(self.project, id, edit)
    }

    /// Returns the task's plan.
    pub fn update_task(&mut self, id: &TaskId, edit: TaskEdit) -> Result<PlanId> {
        update_task(self.project, Author::Owner, id, edit)
    }

    /// Takes a task out of a draft. Its file stays, as a cancelled task's, and whatever came after
    /// it now comes after all that it came after. Returns the plan.
    pub fn drop_task(&mut self, id: &TaskId) -> Result<PlanId> {
        let plan = self.project.write(|store| {
            let task = store.task(id)?;
            let (plan_id, inherited) = (task.plan.clone(), task.after.clone());
            if task.attempt > 0 {
                return Err(task.refusal("it has been worked on, so cancel it"));
            }
            task.apply(Trigger::Cancel)?;
            let plan = store.open_plan(&plan_id)?;
            plan.require_draft("only a draft's tasks are dropped, so cancel the task")?;
            plan.tasks.retain(|listed| listed != id);
            for other in plan.tasks.clone() {
                if self.project.store.task(&other).is_ok_and(|other| other.after.contains(id)) {
                    let after = &mut store.task(&other)?.after;
                    *after = distinct(
                        after.iter().chain(&inherited).filter(|first| *first != id).cloned().collect(),
                    );
                }
            }
            Ok(plan_id)
        })?;
        self.say(format!("{id} dropped from {plan}"));
        Ok(plan)
    }
}

fn update_plan(project: &Project, id: &PlanId, edit: PlanEdit) -> Result<()> {
    let PlanEdit { title, request, change_record } = edit;
    let rewrites = title.is_some() || request.is_some();
    if rewrites == change_record.is_some() {
        bail!(
            Usage,
            "pass `title` or `request` for a draft plan, or `change_record` alone for a confirmed one"
        );
    }
    let rewrite = |plan: &mut Plan| {
        plan.require_draft("a change record makes it a draft again")?;
        if let Some(title) = &title {
            plan.title = checked_title(title)?;
        }
        request
            .iter()
            .try_for_each(|request| checked_body("request", request).map(|text| plan.set_request(&text)))
    };
    project.write(|store| match &change_record {
        Some(record) => store.open_plan(id)?.reopen(&required("change record", record)?),
        None => rewrite(store.open_plan(id)?),
    })
}

pub(super) fn update_task(project: &Project, author: Author, id: &TaskId, edit: TaskEdit) -> Result<PlanId> {
    let config = project.config()?;
    project.write(|store| {
        let plan = store.task(id)?.plan.clone();
        let needs_confirming = author.needs_confirming(store.open_plan(&plan)?);
        let task = store.task(id)?;
        if task.state() != State::Todo {
            return Err(task.refusal("only a task in `todo` is edited"));
        }
        let flow = edit.flow.map(|name| checked_flow(&config, &name)).transpose()?;
        let flow =
            flow.map(|flow| if flow.as_str() == task.flow_name() { task.flow.clone() } else { Some(flow) });
        if task.attempt > 0 && flow.as_ref().is_some_and(|flow| *flow != task.flow) {
            return Err(task.refusal("its flow is fixed once it has been worked on"));
        }
        edit.after.iter().try_for_each(|after| check_order(project, task, after))?;

        let mut brief = task.brief().to_owned();
        let new_brief = edit.brief.map(|brief| required("brief", &brief)).transpose()?;
        let outcomes = [
            ("title", set(&mut task.title, edit.title.map(|title| checked_title(&title)).transpose()?)),
            ("brief", set(&mut brief, new_brief)),
            ("after", set(&mut task.after, edit.after.map(distinct))),
            ("allow_noop", set(&mut task.allow_noop, edit.allow_noop.map(Some))),
            ("extra_stages", set(&mut task.extra_stages, edit.extra_stages.map(checked_stages).transpose()?)),
            ("flow", set(&mut task.flow, flow)),
            ("review_fix_level", set(&mut task.review_fix_level, edit.review_fix_level.map(Some))),
        ];
        if outcomes.iter().all(|(_, changed)| changed.is_none()) {
            let fields = outcomes.map(|(field, _)| field).join(", ");
            bail!(Usage, "nothing says what to change in `{id}`; pass one or more of {fields}");
        }
        let changed = outcomes.iter().filter(|(_, changed)| *changed == Some(true));
        let changed = Vec::from_iter(changed.map(|(field, _)| *field));
        if changed.is_empty() {
            return Ok(plan);
        }
        // The title stands in for the brief only while the body is empty.
        let brief = if brief.is_empty() { checked_body("brief", &task.title)? } else { brief };
        task.set_brief(&brief);
        task.record_edit(&changed);
        if needs_confirming {
            task.apply(Trigger::Propose)?;
        }
        Ok(plan)
    })
}

/// Says whether that changed the field, or `None` if there is no value.
fn set<T: PartialEq>(field: &mut T, value: Option<T>) -> Option<bool> {
    value.map(|value| std::mem::replace(field, value) != *field)
}

fn check_order(project: &Project, task: &Task, after: &[TaskId]) -> Result<()> {
    let (id, snapshot) = (&task.id, project.store.snapshot()?);
    for first in after.iter().filter(|first| !task.after.contains(first)) {
        check_after(project, &task.plan, first)?;
        if first == id || snapshot.waits_on(first).contains(&id) {
            bail!(
                Invalid,
                "`{id}` cannot come after `{first}`: that makes a cycle, in which no task could start"
            );
        }
    }
    Ok(())
}

pub(super) fn required(what: &str, text: &str) -> Result<String> {
    match checked_body(what, text)?.trim_end() {
        "" => bail!(Malformed, "the {what} is empty"),
        text => Ok(text.to_owned()),
    }
}
