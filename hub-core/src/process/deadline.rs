//! A time limit that holds even if the process that set it dies.

use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

use super::Launcher;

/// So that [`super::run`], while it lives, is the one to end the program and can say why.
const MARGIN: Duration = Duration::from_secs(5);

/// `run` makes the shell the leader of a process group, and the shell signals no other.
const WATCHDOG: &str = r#"
{ sleep "$1"; kill -s KILL -- -$$; } < /dev/null > /dev/null 2>&1 &
shift
trap : TERM
"$@"
code=$?
kill -s TERM -- -$$
exit $code
"#;

/// Launches programs that may outlive us, but not by more than `limit`.
pub struct Deadline<'a> {
    pub launcher: &'a dyn Launcher,
    pub limit: Option<Duration>,
}

impl Launcher for Deadline<'_> {
    fn command(&self, program: &OsStr) -> Command {
        let Some(limit) = self.limit else { return self.launcher.command(program) };
        let mut command = self.launcher.shell(WATCHDOG);
        command.arg("sh").arg(limit.saturating_add(MARGIN).as_secs().to_string()).arg(program);
        command
    }
}
