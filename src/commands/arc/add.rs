//! `radian arc add` and `do`: writing plans and tasks.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use hub_core::process::Stop;
use hub_core::terminal::{say, warn};
use hub_core::{Context, Result, files};
use scheduler::actions::{MAX_TEXT_BYTES, NewTask, Owner, QuickTask};
use scheduler::model::{Auto, PlanId, TaskId};
use scheduler::{Project, views};
use sessions::agents::AgentName;

// Values are parsed here and not by clap, so that each mistake has the exit code and the words that the API gives it.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Create, confirm and queue a plan of one task, and print the task's id
    Do {
        /// What the agent should do; `-` reads it from standard input
        brief: String,
        /// [default: the brief's first line]
        #[arg(long)]
        title: Option<String>,
        #[arg(long)]
        flow: Option<String>,
        /// Works in place of the flow's agent
        #[arg(long)]
        agent: Option<AgentName>,
        /// `run` stops for your review; `merge` lands it once its checks pass
        #[arg(long, value_name = "LEVEL", default_value = "run")]
        auto: String,
        /// P0 (highest) to P5
        #[arg(long)]
        priority: Option<String>,
        #[command(flatten)]
        limits: super::act::LimitArgs,
    },
    /// Add a draft plan, or a task to one, and print its id
    #[command(subcommand)]
    Add(Add),
}

#[derive(clap::Subcommand)]
pub enum Add {
    /// The request is read from standard input
    Plan {
        #[arg(long)]
        slug: String,
        #[arg(long, allow_hyphen_values = true)]
        title: String,
    },
    /// The brief is read from standard input
    Task(TaskArgs),
}

#[derive(clap::Args)]
pub struct TaskArgs {
    #[arg(long, value_name = "ID")]
    plan: String,
    #[arg(long)]
    slug: String,
    #[arg(long, allow_hyphen_values = true)]
    title: String,
    /// A task that must be merged first
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// Accept an attempt that changes nothing
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    allow_noop: Option<bool>,
    /// A stage to require besides the gate profile's
    #[arg(long)]
    stage: Vec<String>,
    #[arg(long)]
    flow: Option<String>,
    /// Works in place of the flow's agent
    #[arg(long)]
    agent: Option<AgentName>,
    #[arg(long, value_name = "LEVEL")]
    review_fix_level: Option<String>,
}

impl Command {
    pub fn run(self, project: &Project) -> Result<()> {
        let mut owner = Owner { project, stop: &Stop::default(), report: &mut say };
        match self {
            Self::Add(Add::Plan { slug, title }) => {
                say(owner.add_plan(&slug.parse()?, &title, &read_stdin("request")?)?)
            }
            Self::Add(Add::Task(args)) => say(owner.add_task(&args.plan.parse()?, args.into_task()?)?),
            Self::Do { brief, title, flow, agent, auto, priority, limits } => {
                let (auto, priority) =
                    (auto.parse()?, priority.map(|priority| priority.parse()).transpose()?);
                let brief = if brief == "-" { read_stdin("brief")? } else { brief };
                let quick = QuickTask { brief, title, flow, agent, auto, priority, limits: limits.parse()? };
                let task = owner.add_and_queue(quick)?;
                say(&task);
                if let Some(problem) = owner.missing_agent(&task) {
                    warn(format_args!("radian arc: warning: the task is queued, but {problem}"));
                } else if auto != Auto::Off && project.scheduler().is_none() {
                    warn(format_args!(
                        "No hub schedules this repository. Run `radian up`, or `radian arc start {task}`."
                    ));
                }
            }
        }
        Ok(())
    }
}

impl TaskArgs {
    fn into_task(self) -> Result<NewTask> {
        Ok(NewTask {
            slug: self.slug.parse()?,
            title: self.title,
            after: self.after.iter().map(|id| id.parse()).collect::<Result<_>>()?,
            allow_noop: self.allow_noop,
            extra_stages: self.stage.iter().map(|stage| stage.parse()).collect::<Result<_>>()?,
            flow: self.flow,
            agent: self.agent,
            review_fix_level: self.review_fix_level.map(|level| level.parse()).transpose()?,
            brief: read_stdin("brief")?,
        })
    }
}

/// A new draft's tasks, and the next step. Standard output is left to its id.
pub fn say_draft(project: &Project, plan: &PlanId) -> Result<()> {
    for task in views::draft(project, plan)?.tasks {
        let after = Vec::from_iter(task.after.iter().map(TaskId::as_str)).join(", ");
        let after = if after.is_empty() { after } else { format!("  (after {after})") };
        warn(format_args!("  {}  {}{after}", task.id, task.title));
    }
    warn(format_args!("Read each with `radian arc show`, then `radian arc confirm {plan}`."));
    Ok(())
}

pub fn read_stdin(what: &str) -> Result<String> {
    if io::stdin().is_terminal() {
        warn(format_args!("Type the {what}, then Ctrl-D on a line of its own."));
    }
    read_text(Path::new("standard input"), io::stdin())
}

pub fn read_text(name: &Path, source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    let read = source.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.context(format_args!("cannot read {}", name.display()))?;
    if bytes.len() > MAX_TEXT_BYTES {
        // The cut may have split a character. It is refused for its length in any case.
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    files::decode(name, bytes)
}
