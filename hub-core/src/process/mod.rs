//! Running other programs: each in a process group of its own, within limits, leaving nothing behind.

mod deadline;
mod identity;
mod own_binary;
mod slot;
mod stop;

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, WaitId, WaitIdOptions};

pub use deadline::Deadline;
pub use identity::ProcessId;
pub use own_binary::OwnBinary;
pub use rustix::process::Signal;
pub use slot::{Slot, Vacancy};
pub use stop::Stop;

/// Where a program runs: on the host, or in a sandbox.
pub trait Launcher: Sync {
    /// A command to which the caller may add arguments, variables and standard streams.
    fn command(&self, program: &OsStr) -> Command;

    fn shell(&self, line: &str) -> Command {
        let mut command = self.command("sh".as_ref());
        command.args(["-c", line]);
        command
    }
}

/// Runs programs unconfined, in this directory.
impl Launcher for std::path::PathBuf {
    fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self);
        command
    }
}

#[derive(Debug, Clone)]
pub struct Limits {
    pub timeout: Option<Duration>,
    /// From SIGTERM to SIGKILL.
    pub grace: Duration,
    pub stop: Stop,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: None, grace: Duration::from_secs(2), stop: Stop::default() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Stopped,
}

impl Ending {
    pub fn success(self) -> bool {
        self.code() == Some(0)
    }

    /// The exit code, or `None` if the program was killed.
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Exited(status) => status.code(),
            Self::TimedOut | Self::Stopped => None,
        }
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self, self.code()) {
            (_, Some(code)) => write!(f, "exited {code}"),
            (Self::Exited(status), None) => write!(f, "was killed ({status})"),
            (Self::TimedOut, None) => f.write_str("timed out"),
            (Self::Stopped, None) => f.write_str("was stopped"),
        }
    }
}

/// Runs `command` to its end, then kills whatever is left of its process group.
pub fn run(command: &mut Command, limits: &Limits) -> io::Result<Ending> {
    enum Wake {
        Exited,
        Stop,
    }

    if limits.stop.is_requested() {
        return Ok(Ending::Stopped);
    }
    let mut child = command.process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    let (on_exit, wakes) = mpsc::channel();
    let on_stop = on_exit.clone();
    let _listening = limits.stop.listen(move || drop(on_stop.send(Wake::Stop)));
    let waiter = thread::Builder::new().spawn(move || {
        // Not reaped yet, so that the group's id cannot be reused before the last kill below.
        let exited = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _ = rustix::io::retry_on_intr(|| rustix::process::waitid(WaitId::Pid(group), exited));
        let _ = on_exit.send(Wake::Exited);
    });

    let cut_short = match waiter.is_ok().then(|| wakes.recv_timeout(limits.timeout.unwrap_or(Duration::MAX)))
    {
        None | Some(Ok(Wake::Exited)) => None,
        Some(Err(RecvTimeoutError::Timeout)) => Some(Ending::TimedOut),
        Some(Ok(Wake::Stop) | Err(RecvTimeoutError::Disconnected)) => Some(Ending::Stopped),
    };
    if cut_short.is_some() {
        let _ = rustix::process::kill_process_group(group, Signal::TERM);
        while let Ok(Wake::Stop) = wakes.recv_timeout(limits.grace) {}
    }
    let _ = rustix::process::kill_process_group(group, Signal::KILL);
    let status = child.wait()?;
    waiter?;
    Ok(cut_short.unwrap_or(Ending::Exited(status)))
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    fn shell(line: &str) -> Command {
        std::env::temp_dir().shell(line)
    }

    #[test]
    fn a_program_that_ignores_sigterm_is_killed_after_the_grace() {
        let brief = Duration::from_millis(50);
        let limits = Limits { timeout: Some(brief), grace: brief, ..Limits::default() };
        assert_eq!(run(&mut shell("trap '' TERM; sleep 600"), &limits).unwrap(), Ending::TimedOut);
    }

    #[test]
    fn background_children_do_not_outlive_the_program() {
        let (mut reader, writer) = io::pipe().unwrap();
        let ending = run(shell("sleep 600 & exit 3").stdout(writer), &Limits::default()).unwrap();
        assert_eq!(ending.code(), Some(3));
        assert_eq!(reader.read(&mut [0]).unwrap(), 0, "the sleeper still holds the pipe");
    }

    #[test]
    fn a_stop_request_ends_a_running_program() {
        let limits = Limits::default();
        let (mut reader, writer) = io::pipe().unwrap();
        let stop = limits.stop.clone();
        thread::spawn(move || reader.read_exact(&mut [0]).map(|()| stop.request()));
        assert_eq!(run(shell("echo; sleep 600").stdout(writer), &limits).unwrap(), Ending::Stopped);
    }
}
