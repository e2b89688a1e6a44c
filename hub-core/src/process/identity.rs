//! Naming a process so that a later one with the same pid is not mistaken for it.

use rustix::process::{Pid, Signal};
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

    pub(super) fn raw(&self) -> Option<Pid> {
        Pid::from_raw(self.pid.try_into().ok()?)
    }
}

#[cfg(target_os = "linux")]
fn started_at(pid: u32) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The name, in parentheses, may hold spaces. The start time is the 20th field after it.
    stat.rsplit_once(')')?.1.split_whitespace().nth(19).map(str::to_owned)
}

#[cfg(not(target_os = "linux"))]
fn started_at(pid: u32) -> Option<String> {
    let mut ps = std::process::Command::new("/bin/ps");
    let output = ps.env_clear().args(["-o", "lstart=", "-p", &pid.to_string()]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
