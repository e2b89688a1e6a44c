//! One module per command. Each parses its arguments, makes one call and prints the result.

mod agent;
mod sandbox;
pub mod sandbox_enter;

use hub_core::{Result, Settings};

#[derive(clap::Subcommand, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Command {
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

    pub fn run(self, settings: Settings) -> Result<()> {
        match self {
            Self::Agent(command) => command.run(&settings),
            Self::Sandbox(command) => command.run(&settings),
        }
    }
}
