//! One module per command. Each parses its arguments, makes one call and prints the result.

mod agent;
mod arc;
mod attach;
mod exec;
mod hub;
mod sandbox;
pub mod sandbox_enter;
mod search;
mod up;

use std::process::ExitCode;

use hub_core::{Result, Settings};

#[derive(clap::Subcommand, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Command {
    /// Set a repository up, register it and start the hub
    Up(up::Command),
    /// Run the hub, or manage its repositories and its token
    Hub(hub::Command),
    /// Write, run, review and merge this repository's tasks
    #[command(subcommand)]
    Arc(arc::Command),
    /// Talk to an agent in a session
    Exec(exec::Command),
    /// Watch a session in a full-screen view
    Attach(attach::Command),
    /// Search the text of sessions and tasks
    Search(search::Command),
    /// List and install coding agents
    #[command(subcommand)]
    Agent(agent::Command),
    /// Check the sandbox, or try a command in it
    #[command(subcommand)]
    Sandbox(sandbox::Command),
}

impl Command {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn run(self, settings: Result<Settings>) -> Result<ExitCode> {
        let done = match self {
            // These have exit codes of their own.
            Self::Exec(command) => return Ok(command.run(settings).into()),
            Self::Attach(command) => return Ok(command.run(settings).into()),
            Self::Up(command) => command.run(settings?),
            Self::Hub(command) => command.run(settings?),
            Self::Arc(command) => command.run(settings?),
            Self::Search(command) => command.run(&settings?),
            Self::Agent(command) => command.run(&settings?),
            Self::Sandbox(command) => command.run(&settings?),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}
