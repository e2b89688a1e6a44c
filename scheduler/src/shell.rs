//! Shell lines from the configuration: installs, checks and hooks.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use hub_core::process::{self, Ending, Limits};
use hub_core::{Context, Result, bail, files, text};

/// The largest log or verdict that a worker gets a copy of.
pub const MAX_HANDOUT_BYTES: u64 = 1 << 20;

/// Runs `command` with both of its outputs in a new `log`.
pub fn run_logged(mut command: Command, log: &Path, limits: &Limits) -> Result<Ending> {
    files::remove(log)?;
    let output = files::append(log)?;
    command.stdin(Stdio::null()).stderr(output.try_clone().at(log)?).stdout(output);
    process::run(&mut command, limits).context("cannot start a shell")
}

/// A line that could not start says nothing about the work: it is the machine that needs mending.
pub fn refuse_unstarted(line: &str, ending: Ending, log: &Path) -> Result<()> {
    // 125 is the sandbox's own failure. A shell says 126 for "cannot run" and 127 for "not found".
    if let Some(125..=127) = ending.code() {
        let said = text::one_line(&log_tail(log, 400));
        bail!(
            Setup,
            "set-up fault: `{line}` could not start ({said}); install what it needs, or correct it in .radian/arc/config.toml"
        );
    }
    Ok(())
}

/// A failed line and the end of its output, in words for an agent.
pub fn describe_failure(line: &str, how: impl std::fmt::Display, log: &Path) -> String {
    const MAX_OUTPUT: u64 = 8 << 10;
    let is_handed_out =
        fs::metadata(log).is_ok_and(|log| (MAX_OUTPUT + 1..=MAX_HANDOUT_BYTES).contains(&log.len()));
    let whole = if is_handed_out { format!("is in {}, and ", log.display()) } else { String::new() };
    let end = indented(&text::printable(&log_tail(log, MAX_OUTPUT)));
    format!("`{line}` {how}. Its output {whole}ends:\n\n{end}")
}

/// As a Markdown code block, in which nothing reads as a heading.
pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

fn log_tail(log: &Path, max_bytes: u64) -> String {
    File::open(log).and_then(|mut file| files::tail(&mut file, max_bytes)).unwrap_or_default()
}
