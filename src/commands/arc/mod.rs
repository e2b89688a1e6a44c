//! `radian arc`

mod act;
mod activity;
mod add;
mod import;
mod mcp;
mod plan;
mod read;

use std::path::Path;

use hub_core::terminal::{say, warn};
use hub_core::{Result, Settings};
use scheduler::model::{AttemptId, PlanId};
use scheduler::{Project, init};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set this repository up, finding its install and test commands
    Init {
        /// Leave the configuration, plans and tasks for git to track
        #[arg(long)]
        track: bool,
    },
    #[command(flatten)]
    Add(add::Command),
    /// Have an agent turn a request into a draft plan, and print its id
    Plan(plan::Command),
    /// Make a draft plan of GitHub issues or a Markdown checklist, and print its id
    Import(import::Command),
    /// Serve the tools with which your own agent writes plans and tasks
    Mcp(mcp::Command),
    #[command(flatten)]
    Read(read::Command),
    #[command(flatten)]
    Act(act::Command),
    #[command(flatten)]
    Activity(activity::Command),
    /// Run one scheduling pass, where no hub does
    Run,
    #[command(hide = true)]
    Work { attempt: AttemptId },
    #[command(hide = true)]
    Gate { attempt: AttemptId },
    #[command(hide = true)]
    Planner { plan: PlanId },
}

impl Command {
    pub fn run(self, settings: Settings) -> Result<()> {
        let here = Path::new(".");
        let project = || Project::discover(settings.clone(), here);
        let warned = |project: Project| {
            project
                .warnings()
                .into_iter()
                .flatten()
                .for_each(|warning| warn(format_args!("radian arc: warning: {warning}")));
            project
        };
        match self {
            Self::Init { track } => {
                init::check(&warned(init::init(settings.clone(), here, track, &mut say)?), &mut say)?;
                say("To write plans from Claude Code, run\nclaude mcp add arc -- radian arc mcp");
                Ok(())
            }
            Self::Add(command) => command.run(&warned(project()?)),
            Self::Plan(command) => command.run(&warned(project()?)),
            Self::Import(command) => command.run(&warned(project()?)),
            Self::Mcp(command) => command.run(warned(project()?)),
            Self::Read(command) => command.run(&warned(project()?)),
            Self::Act(command) => command.run(&warned(project()?)),
            Self::Activity(command) => command.run(&settings),
            Self::Run => scheduler::run_once(&warned(project()?), &mut say),
            Self::Work { attempt } => scheduler::run_worker(&project()?, &attempt),
            Self::Gate { attempt } => scheduler::run_gate(&project()?, &attempt),
            Self::Planner { plan } => scheduler::run_planner(&project()?, &plan),
        }
    }
}
