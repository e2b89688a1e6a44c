//! `radian sandbox`

use std::env;
use std::ffi::OsString;

use hub_core::process::{self, Launcher, Limits, Stop};
use hub_core::{Context, Result, Settings};
use sessions::agents::{Agent, AgentName};
use sessions::sandbox::{Backend, Policy};

use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Prove that the sandbox holds, and print which back end it uses
    Check,
    /// Run a command as a task would, with the current folder as its workspace
    Run {
        /// Add this agent's program, variables, settings and login
        #[arg(long, value_name = "NAME")]
        agent: Option<AgentName>,
        /// Protect the folder as a session does your checkout
        #[arg(long)]
        session: bool,
        program: OsString,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

impl Command {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let backend = Backend::probe(settings)?;
        let Self::Run { agent, session, program, arguments } = self else {
            terminal::say(backend);
            return Ok(());
        };
        let folder = env::current_dir().context("cannot find the current folder")?;
        let mut policy = match session {
            true => Policy::for_checkout(settings, &folder, &"trial".parse()?)?,
            false => Policy::for_trial(settings.home(), folder),
        };
        if let Some(name) = &agent {
            policy = Agent::find(settings, Some(name))?.policy(settings, policy)?;
        }
        let sandbox = backend.confine(policy)?;
        let limits = Limits { stop: Stop::on_signals()?, ..Limits::default() };
        let ending = process::run(sandbox.command(&program).args(arguments), &limits);
        std::process::exit(ending.context("cannot start the sandbox")?.code().unwrap_or(130))
    }
}
