//! The hidden command through which every sandboxed program starts.

use std::env;
use std::process::ExitCode;

use sessions::sandbox;

use crate::terminal;

/// The sandbox's own failure, as `env` and `timeout` report theirs.
const NOT_ENTERED: u8 = 125;

/// Runs ahead of the parser and the configuration: it starts often, and needs neither.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    arguments.next().filter(|first| first == sandbox::ENTER_COMMAND)?;
    let code = sandbox::enter(&arguments.collect::<Vec<_>>()).unwrap_or_else(|error| {
        terminal::warn(format_args!("radian sandbox: {error}"));
        NOT_ENTERED
    });
    Some(code.into())
}
