//! `radian sandbox`

use std::env;
use std::ffi::OsString;

use hub_core::process::{self, Launcher, Limits, Stop};
use hub_core::{Context, Result, Settings};
use sessions::sandbox::{Backend, Policy};

use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Prove that the sandbox holds, and print which back end it uses
    Check,
    /// Run a command as a task would, with the current folder as its workspace
    Run {
        program: OsString,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

impl Command {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let backend = Backend::probe(settings)?;
        let Self::Run { program, arguments } = self else {
            terminal::say(backend);
            return Ok(());
        };
        let folder = env::current_dir().context("cannot find the current folder")?;
        let sandbox = backend.confine(Policy::for_trial(settings.home(), folder))?;
        let limits = Limits { stop: Stop::on_signals()?, ..Limits::default() };
        let ending = process::run(sandbox.command(&program).args(arguments), &limits);
        std::process::exit(ending.context("cannot start the sandbox")?.code().unwrap_or(130))
    }
}
