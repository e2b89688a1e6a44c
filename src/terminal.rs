//! All that radian prints. A closed pipe is not an error: the command finishes, unheard.

use std::fmt::Display;
use std::io::{self, Write};

use hub_core::text::printable;
use tracing_subscriber::fmt;

/// Prints a line to standard output.
pub fn say(line: impl Display) {
    write_line(io::stdout().lock(), line);
}

/// Prints a line to standard error.
pub fn warn(line: impl Display) {
    write_line(io::stderr().lock(), line);
}

/// Sends `tracing` warnings and errors to standard error.
pub fn init_logging() {
    fmt().with_writer(io::stderr).with_target(false).without_time().log_internal_errors(false).init();
}

fn write_line(mut stream: impl Write, line: impl Display) {
    let _ = stream.write_all(printable(&format!("{line}\n")).as_bytes());
}
