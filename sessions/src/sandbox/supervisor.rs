//! Ties a tree of processes to its owner: when the owner or the tree's root ends, all of it does.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use hub_core::{Context, Result};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

#[cfg(target_os = "linux")]
pub(super) use platform::children;

const KILLED: u8 = 128 + 9;

pub(super) struct Supervisor {
    parent: Pid,
    signals: Signals,
}

impl Supervisor {
    pub fn under(parent: Pid) -> Result<Self> {
        let signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM]).context("cannot handle signals")?;
        platform::wake_on_death_of(parent).context("cannot watch the parent process")?;
        Ok(Self { parent, signals })
    }

    /// Stands in for the keeper. If the parent dies this returns, and the keeper notices in its turn.
    pub fn relay_to(mut self, keeper: Pid) -> u8 {
        let code = self.watch(keeper, |signal| process::kill_process(keeper, signal));
        // There are some only if the keeper itself was killed.
        code.inspect(|_| platform::kill_descendants(keeper)).unwrap_or(KILLED)
    }

    /// Passes signals on until `child` or the parent ends, then kills every descendant.
    pub fn keep(mut self, child: Pid, forward: impl Fn(Signal) -> rustix::io::Result<()>) -> u8 {
        let code = self.watch(child, forward);
        platform::kill_descendants(child);
        code.unwrap_or(KILLED)
    }

    /// The child's exit code, or `None` if the parent died first.
    fn watch(&mut self, child: Pid, forward: impl Fn(Signal) -> rustix::io::Result<()>) -> Option<u8> {
        while process::getppid() == Some(self.parent) {
            if let Some(status) = reap_until(child) {
                return Some(exit_code(status));
            }
            let requests = self.signals.wait().filter(|&signal| signal != SIGCHLD);
            for signal in requests.filter_map(Signal::from_named_raw) {
                let _ = forward(signal);
            }
        }
        None
    }
}

/// Forks a child that leads a new session, and so has no terminal to type into. It gets `None`.
#[allow(unsafe_code)]
pub(super) fn fork_keeper() -> Result<Option<Pid>> {
    platform::adopt_orphans().context("cannot adopt orphans")?;
    // SAFETY: the process has one thread, so the child's copy of every lock is free.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()).context("cannot fork"),
        0 => {
            process::setsid().and_then(|_| platform::adopt_orphans()).context("cannot start a session")?;
            Ok(None)
        }
        child => Ok(Pid::from_raw(child)),
    }
}

/// Starts the leader of a new process group, for [`Supervisor::keep`] to reap.
pub(super) fn spawn(command: &mut Command) -> io::Result<Pid> {
    command.process_group(0).spawn().map(|child| Pid::from_child(&child))
}

/// Reaps the children that have ended, and returns the status of `wanted` if it is one of them.
fn reap_until(wanted: Pid) -> Option<WaitStatus> {
    let mut ended = std::iter::from_fn(|| process::wait(WaitOptions::NOHANG).ok().flatten());
    ended.find(|&(pid, _)| pid == wanted).map(|(_, status)| status)
}

fn exit_code(status: WaitStatus) -> u8 {
    let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
    code.map_or(KILLED, |code| code as u8)
}

#[cfg(target_os = "linux")]
mod platform {
    use std::fs;

    use super::*;

    pub fn adopt_orphans() -> rustix::io::Result<()> {
        process::set_child_subreaper(Some(process::getpid()))
    }

    /// The signal also comes when only the spawning thread ends, so it is a hint and not a kill.
    pub fn wake_on_death_of(_parent: Pid) -> io::Result<()> {
        Ok(process::set_parent_process_death_signal(Some(Signal::CHILD))?)
    }

    /// Kills children until there are none. The orphans of each become children in their turn.
    pub fn kill_descendants(_root: Pid) {
        while !matches!(process::wait(WaitOptions::NOHANG), Err(Errno::CHILD)) {
            let mut children = children(process::getpid());
            children.retain(|&child| process::kill_process(child, Signal::KILL).is_ok());
            if children.is_empty() {
                return; // What is left runs as another user, as after sudo with the sandbox off.
            }
            for child in children {
                let _ = process::waitpid(Some(child), WaitOptions::empty());
            }
        }
    }

    /// The children of a process's main thread, which is the one that adopts orphans.
    pub fn children(parent: Pid) -> Vec<Pid> {
        let pid = |text: &str| Pid::from_raw(text.parse().ok()?);
        if let Ok(list) = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children")) {
            return list.split_whitespace().filter_map(pid).collect();
        }
        // Not every kernel keeps that list.
        let parent_of = |process: Pid| {
            let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
            pid(String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?)
        };
        let names = hub_core::files::list("/proc".as_ref()).unwrap_or_default();
        names.iter().filter_map(|name| pid(name)).filter(|&pid| parent_of(pid) == Some(parent)).collect()
    }
}

/// With no way to adopt orphans, only the command's process group can be found and killed.
#[cfg(not(target_os = "linux"))]
mod platform {
    use std::thread;
    use std::time::Duration;

    use super::*;

    pub fn adopt_orphans() -> Result<(), Errno> {
        Ok(())
    }

    pub fn wake_on_death_of(parent: Pid) -> io::Result<()> {
        let watch = move || {
            while process::getppid() == Some(parent) {
                thread::sleep(Duration::from_millis(200));
            }
            process::kill_process(process::getpid(), Signal::CHILD)
        };
        thread::Builder::new().spawn(watch).map(drop)
    }

    pub fn kill_descendants(root: Pid) {
        let _ = process::kill_process_group(root, Signal::KILL);
    }
}
