//! All that radian prints. A closed pipe is not an error: the command finishes, unheard.

use std::fmt::Display;
use std::io::{self, Write};

use crate::text::printable;

/// Prints a line to standard output.
pub fn say(line: impl Display) {
    write_line(io::stdout().lock(), line);
}

/// Prints a line to standard error.
pub fn warn(line: impl Display) {
    write_line(io::stderr().lock(), line);
}

/// Prints bytes exactly as they are: for JSON, which does its own escaping.
pub fn emit(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

fn write_line(mut stream: impl Write, line: impl Display) {
    let _ = stream.write_all(printable(&format!("{line}\n")).as_bytes());
}
