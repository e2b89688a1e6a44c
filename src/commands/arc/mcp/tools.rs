//! The tools. Each is its arguments, whose comments are what the agent reads, and one call on a [`Lead`].
//!
//! Values arrive as text and are parsed here, so that a mistake gets the command line's words.

use std::str::FromStr;

use hub_core::{Error, Result, err};
use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{self, JsonObject, ToolAnnotations};
use rmcp::schemars::{self, JsonSchema};
use scheduler::actions::{Lead, NewTask, PlanEdit, TaskEdit};
use scheduler::views::{self, Filter};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub const ALL: [Tool; 7] = [
    Tool::of::<AddPlan>(),
    Tool::of::<AddTask>(),
    Tool::of::<UpdatePlan>(),
    Tool::of::<UpdateTask>(),
    Tool::of::<AddRework>(),
    Tool::of::<List>(),
    Tool::of::<Show>(),
];

pub struct Tool {
    pub name: &'static str,
    pub describe: fn() -> model::Tool,
    /// Answers with JSON.
    pub call: fn(&Lead<'_>, JsonObject) -> Result<String>,
}

trait Arguments: DeserializeOwned + JsonSchema + 'static {
    const NAME: &str;
    const ONLY_READS: bool = false;

    fn call(self, lead: &Lead<'_>) -> Result<String>;
}

impl Tool {
    const fn of<A: Arguments>() -> Self {
        Self {
            name: A::NAME,
            describe: || {
                let mut schema = JsonObject::clone(&schema_for_type::<A>());
                schema.shift_remove("title");
                let description = schema.shift_remove("description").unwrap_or_default();
                model::Tool::new(
                    A::NAME,
                    hub_core::text::one_line(description.as_str().unwrap_or_default()),
                    schema,
                )
                .annotate(ToolAnnotations::new().read_only(A::ONLY_READS).open_world(false))
            },
            call: |lead, arguments| {
                let arguments = serde_path_to_error::deserialize::<_, A>(Value::Object(arguments));
                arguments.map_err(|error| err!(Malformed, "wrong arguments: {error}"))?.call(lead)
            },
        }
    }
}

/// Adds a draft plan: a request, to which you then add the tasks that deliver it. Returns its id.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AddPlan {
    /// Ends the id. 1 to 48 characters from a-z, 0-9 and -.
    slug: String,
    title: String,
    /// What the owner asked for, in Markdown.
    request: String,
}

impl Arguments for AddPlan {
    const NAME: &str = "add_plan";

    fn call(self, lead: &Lead<'_>) -> Result<String> {
        Ok(json!({ "id": lead.add_plan(&self.slug.parse()?, &self.title, &self.request)? }).to_string())
    }
}

/// Adds a task to a plan and returns its id. In a confirmed plan it is only proposed, until the owner
/// confirms it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AddTask {
    /// The plan's id.
    plan: String,
    /// Ends the id. 1 to 48 characters from a-z, 0-9 and -.
    slug: String,
    title: String,
    /// All that the task's agent is told, in Markdown: what to change, and how to tell that it is done.
    brief: String,
    /// The ids of tasks that must be merged first.
    after: Option<Vec<String>>,
    /// Accept an attempt that changes nothing.
    allow_noop: Option<bool>,
    /// Stages to require besides the usual ones: commands, mutation, review, ci or human.
    extra_stages: Option<Vec<String>>,
    /// A flow of .radian/arc/config.toml, which picks the agent and the checks.
    flow: Option<String>,
    /// The least severe review finding that must be fixed: critical, major or minor.
    review_fix_level: Option<String>,
}

impl Arguments for AddTask {
    const NAME: &str = "add_task";

    fn call(self, lead: &Lead<'_>) -> Result<String> {
        let new = NewTask {
            slug: self.slug.parse()?,
            title: self.title,
            brief: self.brief,
            after: parse_each(self.after)?.unwrap_or_default(),
            allow_noop: self.allow_noop,
            extra_stages: parse_each(self.extra_stages)?.unwrap_or_default(),
            flow: self.flow,
            agent: None,
            review_fix_level: parse(self.review_fix_level)?,
        };
        Ok(json!({ "id": lead.add_task(&self.plan.parse()?, new)? }).to_string())
    }
}

/// Rewrites a draft plan's title or request, or adds a change record to a confirmed plan. Returns the plan.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UpdatePlan {
    /// The plan's id.
    plan: String,
    title: Option<String>,
    request: Option<String>,
    /// What has to change, and why. The plan stops, and is a draft until the owner confirms it again.
    change_record: Option<String>,
}

impl Arguments for UpdatePlan {
    const NAME: &str = "update_plan";

    fn call(self, lead: &Lead<'_>) -> Result<String> {
        let Self { plan, title, request, change_record } = self;
        lead.update_plan(&plan.parse()?, PlanEdit { title, request, change_record })?;
        Show { id: plan }.call(lead)
    }
}

/// Changes a task in `todo` and returns it. What you leave out stays. In a confirmed plan the task is
/// then proposed, until the owner confirms it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UpdateTask {
    /// The task's id.
    task: String,
    title: Option<String>,
    /// Replaces the brief. Rework sections stay.
    brief: Option<String>,
    /// Replaces the ids of the tasks that must be merged first.
    after: Option<Vec<String>>,
    /// Accept an attempt that changes nothing.
    allow_noop: Option<bool>,
    /// Replaces the stages required besides the usual ones.
    extra_stages: Option<Vec<String>>,
    /// Only before the task's first attempt.
    flow: Option<String>,
    /// critical, major or minor.
    review_fix_level: Option<String>,
}

impl Arguments for UpdateTask {
    const NAME: &str = "update_task";

    fn call(self, lead: &Lead<'_>) -> Result<String> {
        let edit = TaskEdit {
            title: self.title,
            brief: self.brief,
            after: parse_each(self.after)?,
            allow_noop: self.allow_noop,
            extra_stages: parse_each(self.extra_stages)?,
            flow: self.flow,
            review_fix_level: parse(self.review_fix_level)?,
        };
        lead.update_task(&self.task.parse()?, edit)?;
        Show { id: self.task }.call(lead)
    }
}

/// Sends a task in `review` back for another attempt, and returns it. In a plan that is running the
/// task is then proposed, until the owner confirms it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AddRework {
    /// The task's id.
    task: String,
    /// What to change. The agent also gets its first brief, and any reject note or failed check's output.
    brief: String,
}

impl Arguments for AddRework {
    const NAME: &str = "add_rework";

    fn call(self, lead: &Lead<'_>) -> Result<String> {
        lead.add_rework(&self.task.parse()?, &self.brief)?;
        Show { id: self.task }.call(lead)
    }
}

/// Lists the plans that are not cancelled, each with its tasks and their states.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// Only the plan with this id.
    plan: Option<String>,
}

impl Arguments for List {
    const NAME: &str = "list";
    const ONLY_READS: bool = true;

    fn call(self, lead: &Lead<'_>) -> Result<String> {
        let listing = views::list_json(lead.project, &Filter { plan: parse(self.plan)?, all: false })?;
        Ok(String::from_utf8_lossy(&listing.output).into_owned())
    }
}

/// Shows one plan or task in full: its text, what it waits on, why it needs rework, what it has cost.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Show {
    id: String,
}

impl Arguments for Show {
    const NAME: &str = "show";
    const ONLY_READS: bool = true;

    fn call(self, lead: &Lead<'_>) -> Result<String> {
        Ok(String::from_utf8_lossy(&views::show_json(lead.project, &self.id.parse()?)?).into_owned())
    }
}

fn parse<T: FromStr<Err = Error>>(text: Option<String>) -> Result<Option<T>> {
    text.map(|text| text.parse()).transpose()
}

fn parse_each<T: FromStr<Err = Error>>(texts: Option<Vec<String>>) -> Result<Option<Vec<T>>> {
    texts.map(|texts| texts.iter().map(|text| text.parse()).collect()).transpose()
}
