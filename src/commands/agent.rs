use hub_core::{Result, Settings};

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _settings: &Settings) -> Result<()> {
        match self {}
    }
}
