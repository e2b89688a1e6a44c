//! The owner's commands on a plan or a task.

use hub_core::Result;
use hub_core::process::Stop;
use hub_core::terminal::{say, warn};
use scheduler::Project;
use scheduler::actions::{NewLimit, Owner};
use scheduler::model::Measure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Accept a hand edit of a plan or task file
    Adopt {
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        id: Option<String>,
        /// Adopt every changed file, as a fresh clone of a tracked store needs
        #[arg(long)]
        all: bool,
    },
    /// Confirm a draft plan or a proposed task
    Confirm {
        id: String,
        /// Say what would happen, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Set how much happens by itself: off, run (start and check) or merge (land too)
    Auto { plan: String, level: String },
    /// Set a plan's auto level to off. What is running goes on
    Pause { plan: String },
    /// Set a plan's priority, from P0 (highest) to P5
    Priority { plan: String, priority: String },
    /// Run one attempt at a task and its checks, and wait for them
    Start { task: String },
    /// Queue a failed task again, with a fresh count of retries
    Retry { task: String },
    /// Run a task's checks again, and wait for them
    Reverify { task: String },
    /// Approve tasks and land them, checked together
    Merge {
        #[arg(required = true, value_name = "TASK")]
        tasks: Vec<String>,
    },
    /// Undo a merged task, with a new one that is checked and then lands
    Revert { task: String },
    /// Turn a task down with a note, which becomes its rework brief
    Reject {
        task: String,
        #[arg(long, allow_hyphen_values = true)]
        note: String,
    },
    /// Send a task in review back to its agent
    Rework {
        task: String,
        /// Added to the reject note or the failed check's output, if there is one
        #[arg(long, allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Write a task's workspace to a new folder, in which it is safe to run git
    Restore {
        task: String,
        /// A new or empty folder. The default is one under $RADIAN_HOME
        #[arg(long, value_name = "DIR")]
        to: Option<std::path::PathBuf>,
    },
    /// Save and remove finished tasks' workspaces, free the caches, and show the sizes
    Gc {
        /// Only show what would be freed
        #[arg(long)]
        dry_run: bool,
    },
    /// Cancel a task, or a plan and its open tasks. Their work is kept
    Cancel { id: String },
    /// Take a task out of a draft plan
    Drop { task: String },
    /// Show a task's or a plan's budgets, or set them. `none` takes one away
    Budget {
        id: String,
        #[command(flatten)]
        limits: LimitArgs,
    },
    /// Zero what counts against a task's or a plan's budgets
    ResetBudget { id: String },
}

#[derive(clap::Args)]
pub struct LimitArgs {
    /// The most that may be spent, in US dollars
    #[arg(long, value_name = "DOLLARS")]
    cost: Option<String>,
    /// The most tokens, such as 500k or 20M, cached ones included
    #[arg(long, value_name = "COUNT")]
    tokens: Option<String>,
    /// For how long agents may run, such as 90m or 8h
    #[arg(long, value_name = "SPAN")]
    time: Option<String>,
}

impl LimitArgs {
    pub fn parse(self) -> Result<Vec<NewLimit>> {
        Measure::parse_limits(self.cost, self.tokens, self.time)
    }
}

impl Command {
    pub fn run(self, project: &Project) -> Result<()> {
        let mut owner = Owner { project, stop: &Stop::on_signals()?, report: &mut say };
        let is_several = matches!(&self, Self::Merge { tasks } if tasks.len() > 1);
        let acted = match self {
            Self::Adopt { id: Some(id), .. } => return owner.adopt(&id.parse()?),
            Self::Adopt { id: None, .. } => return owner.adopt_all(),
            Self::Confirm { id, dry_run } => return owner.confirm(&id.parse()?, dry_run),
            Self::Auto { plan, level } => return owner.set_auto(&plan.parse()?, level.parse()?),
            Self::Pause { plan } => return owner.pause(&plan.parse()?),
            Self::Priority { plan, priority } => {
                return owner.set_priority(&plan.parse()?, priority.parse()?);
            }
            Self::Budget { id, limits } => return owner.set_budget(&id.parse()?, &limits.parse()?),
            Self::ResetBudget { id } => return owner.reset_budget(&id.parse()?),
            Self::Retry { task } => return owner.retry(&task.parse()?),
            Self::Restore { task, to } => return owner.restore(&task.parse()?, to.as_deref()).map(drop),
            Self::Gc { dry_run } => return owner.gc(dry_run),
            Self::Start { task } => owner.start(&task.parse()?),
            Self::Reverify { task } => owner.reverify(&task.parse()?),
            Self::Merge { tasks } => {
                owner.merge(&tasks.iter().map(|task| task.parse()).collect::<Result<Vec<_>>>()?)
            }
            Self::Revert { task } => {
                owner.begin_revert(&task.parse()?).and_then(|revert| owner.finish_revert(&revert))
            }
            Self::Reject { task, note } => owner.reject(&task.parse()?, &note),
            Self::Rework { task, note } => owner.rework(&task.parse()?, note.as_deref()),
            Self::Drop { task } => owner.drop_task(&task.parse()?).map(drop),
            Self::Cancel { id } => owner.cancel(&id.parse()?),
        };
        // Hooks that could not run stay pending. Of several tasks, some may have landed though one did not.
        if acted.is_ok() || is_several {
            owner.run_hooks().unwrap_or_else(|error| warn(format_args!("radian arc: warning: {error}")));
        }
        acted
    }
}
