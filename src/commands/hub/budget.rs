//! `radian hub budget`, `reset-budget` and `resume`. They work on files, so no hub needs to run.

use hub_core::terminal::say;
use hub_core::{Result, Settings};
use scheduler::budget;
use sessions::agents::AgentName;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what all repositories have spent today, and which agents are paused
    Budget,
    /// Let the whole daily cap be spent again today
    ResetBudget,
    /// End the pause of an agent that met a usage limit or an outage
    Resume { agent: AgentName },
}

impl Command {
    pub fn run(self, settings: &Settings) -> Result<()> {
        match self {
            Self::Budget => {
                say(budget::today(settings)?);
                budget::paused_agents(settings.home())
                    .iter()
                    .for_each(|pause| say(format_args!("{pause} ({})", pause.message)));
            }
            Self::ResetBudget => say(budget::reset_today(settings)?),
            Self::Resume { agent } => {
                let was_held = budget::resume_agent(settings.home(), &agent)?;
                say(format_args!("{agent} {}", if was_held { "resumed" } else { "was not paused" }));
            }
        }
        Ok(())
    }
}
