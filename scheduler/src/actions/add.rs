//! Writing plans and tasks.

use hub_core::{Result, bail, text};
use sessions::agents::AgentName;

use super::budget::{NewLimit, limit_task};
use super::{Author, Owner, checked_body, checked_text};
use crate::Project;
use crate::attempt::agent_for;
use crate::config::Config;
use crate::model::{Auto, FixLevel, Kind, Phase, Plan, PlanId, Priority, Slug, Stage, Task, TaskId, Trigger};
use crate::store::Transaction;

pub(super) const MAX_TITLE_CHARS: usize = 500;
const DERIVED_TITLE_CHARS: usize = 72;

pub struct NewTask {
    pub slug: Slug,
    pub title: String,
    pub brief: String,
    pub after: Vec<TaskId>,
    pub allow_noop: Option<bool>,
    pub extra_stages: Vec<Stage>,
    pub flow: Option<String>,
    pub agent: Option<AgentName>,
    pub review_fix_level: Option<FixLevel>,
}

/// A task that is a plan of its own.
pub struct QuickTask {
    pub brief: String,
    /// By default, the brief's first line.
    pub title: Option<String>,
    pub flow: Option<String>,
    pub agent: Option<AgentName>,
    pub auto: Auto,
    pub priority: Option<Priority>,
    pub limits: Vec<NewLimit>,
}

impl Owner<'_> {
    pub fn add_plan(&mut self, slug: &Slug, title: &str, request: &str) -> Result<PlanId> {
        let config = self.project.config()?;
        self.project.write(|store| add_plan(store, &config, slug, title, request))
    }

    pub fn add_task(&mut self, plan: &PlanId, new: NewTask) -> Result<TaskId> {
        self.add_task_by(Author::Owner, plan, new)
    }

    pub(super) fn add_task_by(&self, author: Author, plan: &PlanId, new: NewTask) -> Result<TaskId> {
        let config = self.project.config()?;
        self.project.write(|store| {
            new.after.iter().try_for_each(|first| check_after(self.project, plan, first))?;
            let open = store.open_plan(plan)?;
            if !author.needs_confirming(open) {
                open.require_draft("tasks are added to a draft plan, so add a new plan")?;
                return add_task(store, &config, plan, new);
            }
            let id = add_task(store, &config, plan, new)?;
            store.task(&id)?.apply(Trigger::Propose).map(|()| id)
        })
    }

    /// Creates, confirms and queues a one-task plan, in one write.
    pub fn add_and_queue(&mut self, quick: QuickTask) -> Result<TaskId> {
        let config = self.project.config()?;
        let brief = checked_text("brief", &quick.brief)?;
        let title = quick.title.unwrap_or(title_from(&brief)?);
        let slug = Slug::from_words(&title, "task")?;
        self.project.write(|store| {
            let id = add_plan(store, &config, &slug, &title, &brief)?;
            let (after, extra_stages) = (Vec::new(), Vec::new());
            let new = NewTask {
                slug,
                title,
                brief,
                after,
                allow_noop: None,
                extra_stages,
                flow: quick.flow,
                agent: quick.agent,
                review_fix_level: None,
            };
            let task = add_task(store, &config, &id, new)?;
            limit_task(store.task(&task)?, &quick.limits);
            let plan = store.plan(&id)?;
            plan.priority = quick.priority;
            plan.confirm()?;
            plan.set_auto(quick.auto).map(|()| task)
        })
    }

    /// Why no agent could start on this task now, if that is so.
    pub fn missing_agent(&self, task: &TaskId) -> Option<hub_core::Error> {
        let (config, task) = (self.project.config().ok()?, self.project.store.task(task).ok()?);
        config.flow_of(&task).and_then(|flow| agent_for(self.project, &flow)).err()
    }
}

/// The first line of a brief or a request.
pub fn title_from(brief: &str) -> Result<String> {
    let mut lines = brief.lines().map(|line| line.trim_start_matches('#').trim());
    let Some(first_line) = lines.find(|line| !line.is_empty()) else {
        bail!(Usage, "the brief is empty; say what the agent should do");
    };
    Ok(text::shorten(first_line, DERIVED_TITLE_CHARS).into_owned())
}

pub(super) fn add_plan(
    store: &mut Transaction<'_>,
    config: &Config,
    slug: &Slug,
    title: &str,
    request: &str,
) -> Result<PlanId> {
    let id = store.new_id(Kind::Plan, &config.ids.plan_prefix, slug)?.to_plan();
    store.add_plan(Plan::draft(id.clone(), checked_title(title)?, &checked_body("request", request)?));
    Ok(id)
}

pub(super) fn add_task(
    store: &mut Transaction<'_>,
    config: &Config,
    plan: &PlanId,
    new: NewTask,
) -> Result<TaskId> {
    let id = store.new_id(Kind::Task, &config.ids.task_prefix, &new.slug)?.to_task();
    let mut task =
        Task::new(id.clone(), plan.clone(), checked_title(&new.title)?, &checked_body("brief", &new.brief)?);
    task.flow = new.flow.map(|name| checked_flow(config, &name)).transpose()?;
    (task.after, task.extra_stages) = (distinct(new.after), checked_stages(new.extra_stages)?);
    (task.agent, task.allow_noop, task.review_fix_level) = (new.agent, new.allow_noop, new.review_fix_level);
    store.add_task(task);
    store.plan(plan)?.tasks.push(id.clone());
    Ok(id)
}

pub(super) fn check_after(project: &Project, plan: &PlanId, first: &TaskId) -> Result<()> {
    let first = project.store.task(first)?;
    if first.plan != *plan && first.phase() != Phase::Merged {
        return Err(first.refusal("a task can come after one of another plan only once that is merged"));
    }
    Ok(())
}

pub(super) fn checked_flow(config: &Config, name: &str) -> Result<Slug> {
    config.flow(name).and_then(|_| name.parse())
}

pub(super) fn checked_stages(stages: Vec<Stage>) -> Result<Vec<Stage>> {
    if stages.contains(&Stage::Integration) {
        bail!(Usage, "`integration` always runs at the merge; leave it out");
    }
    Ok(distinct(stages))
}

pub(super) fn checked_title(title: &str) -> Result<String> {
    let title = text::one_line(title);
    if !(1..=MAX_TITLE_CHARS).contains(&title.chars().count()) {
        bail!(Usage, "a title is 1 to {MAX_TITLE_CHARS} characters long");
    }
    Ok(title)
}

pub(super) fn distinct<T: Ord + Clone>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}
