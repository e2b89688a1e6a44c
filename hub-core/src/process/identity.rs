//! Naming a process so that a later one with the same pid is not mistaken for it.

use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// Opaque: only ever compared.
    pub process_started_at: String,
}

impl ProcessId {
    pub fn of(pid: u32) -> Option<Self> {
        Some(Self { pid, process_started_at: started_at(pid)? })
    }

    pub fn current() -> Option<Self> {
        Self::of(std::process::id())
    }

    pub fn exists(&self) -> bool {
        started_at(self.pid).as_ref() == Some(&self.process_started_at)
    }

    /// Signals this process, unless its pid now belongs to another.
    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = self.raw().filter(|_| self.exists()) {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    /// False also for one that has ended and only waits to be reaped.
    pub fn is_running(&self) -> bool {
        self.exists() && !is_zombie(self.pid)
    }

    /// Waits for it to end if it is our child, as it may be from before a restart in place.
    pub fn reap(&self) {
        if let Some(pid) = self.raw().filter(|_| self.exists()) {
            let _ = rustix::process::waitpid(Some(pid), WaitOptions::empty());
        }
    }

    fn raw(&self) -> Option<Pid> {
        Pid::from_raw(self.pid.try_into().ok()?)
    }
}

fn started_at(pid: u32) -> Option<String> {
    field(pid, Field::StartTime)
}

fn is_zombie(pid: u32) -> bool {
    field(pid, Field::State).is_some_and(|state| state.starts_with('Z'))
}

enum Field {
    State,
    StartTime,
}

#[cfg(target_os = "linux")]
fn field(pid: u32, field: Field) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The name, in parentheses, may hold spaces, so fields are counted from its end.
    let position = match field {
        Field::State => 0,
        Field::StartTime => 19,
    };
    stat.rsplit_once(')')?.1.split_whitespace().nth(position).map(str::to_owned)
}

#[cfg(not(target_os = "linux"))]
fn field(pid: u32, field: Field) -> Option<String> {
    let column = match field {
        Field::State => "state=",
        Field::StartTime => "lstart=",
    };
    let mut ps = std::process::Command::new("/bin/ps");
    let output = ps.env_clear().args(["-o", column, "-p", &pid.to_string()]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
