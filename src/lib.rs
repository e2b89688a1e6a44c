//! The `radian` command. A binary that adds plugins of its own calls [`main`].

mod commands;
mod screen;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use hub_core::{ErrorKind, Home, Result, Settings, files, terminal};
// A crate that no code names is not linked, and its plugins would silently be missing.
use {routes as _, scheduler as _, sessions as _};

/// Puts coding agents to work on your repositories, with you in charge.
#[derive(Parser)]
#[command(name = "radian", version)]
struct Cli {
    /// The user configuration file [default: $RADIAN_CONFIG, else $RADIAN_HOME/config/config.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(subcommand)]
    command: commands::Command,
}

pub fn main() -> ExitCode {
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(tracing::Level::WARN)
        .with_target(false)
        .without_time()
        .log_internal_errors(false)
        .init();
    if let Some(code) = commands::sandbox_enter::run_if_asked() {
        return code;
    }
    let cli = Cli::parse();
    let name = cli.command.name();
    match run(cli) {
        Ok(code) => code,
        Err(error) => {
            terminal::warn(format_args!("radian {name}: {error}"));
            ExitCode::from(exit_code(error.kind()))
        }
    }
}

fn run(cli: Cli) -> Result<ExitCode> {
    files::survive_size_limit()?;
    cli.command.run(Home::from_env().and_then(|home| Settings::load(home, cli.config.as_deref())))
}

fn exit_code(kind: ErrorKind) -> u8 {
    match kind {
        ErrorKind::Failed | ErrorKind::NotFound | ErrorKind::Unreachable => 1,
        ErrorKind::Malformed | ErrorKind::Usage => 2,
        ErrorKind::Invalid | ErrorKind::Refused | ErrorKind::Setup => 3,
        ErrorKind::Busy => 4,
    }
}
