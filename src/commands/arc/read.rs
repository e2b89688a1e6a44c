//! `radian arc list`, `show`, `diff` and `receipt`.

use hub_core::Result;
use hub_core::terminal::{emit, say, warn};
use scheduler::Project;
use scheduler::views::{self, Filter, Listing};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the plans and their tasks
    List {
        #[arg(long, value_name = "ID")]
        plan: Option<String>,
        /// Include merged tasks, and finished and cancelled plans
        #[arg(long)]
        all: bool,
        #[arg(long)]
        json: bool,
    },
    /// Show one plan or task
    Show {
        id: String,
        #[arg(long)]
        json: bool,
    },
    /// Show what a task has changed, even while its agent works
    Diff { task: String },
    /// Show how a merged task landed: its checks, its batch and who approved it
    Receipt {
        task: String,
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub fn run(self, project: &Project) -> Result<()> {
        match self {
            Self::List { plan, all, json } => {
                let filter = Filter { plan: plan.map(|plan| plan.parse()).transpose()?, all };
                match json {
                    true => emit(&with_warnings(views::list_json(project, &filter)?)),
                    false => say(with_warnings(views::list_text(project, &filter)?).join("\n")),
                }
            }
            Self::Show { id, json: true } => emit(&views::show_json(project, &id.parse()?)?),
            Self::Show { id, json: false } => say(views::show_text(project, &id.parse()?)?),
            Self::Receipt { task, json } => match (views::receipt(project, &task.parse()?)?, json) {
                (receipt, true) => emit(&receipt.json()?),
                (receipt, false) => say(receipt.lines().join("\n")),
            },
            Self::Diff { task } => {
                say(views::patch(project, &task.parse()?)?.as_deref().unwrap_or("no changes"))
            }
        }
        Ok(())
    }
}

fn with_warnings<T>(listing: Listing<T>) -> T {
    listing.problems.iter().for_each(|problem| warn(format_args!("radian arc: warning: {problem}")));
    listing.output
}
