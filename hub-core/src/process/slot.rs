//! A place for one detached process, which any other process can watch or stop.
//!
//! The slot is a lock. The launcher takes it and hands it to the child as its standard input, so
//! it is never free between the decision to launch and the child's death, however either dies.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use super::ProcessId;
use crate::lock::{self, Lock};
use crate::{Context, Result, err};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Slot(PathBuf);

/// Proof that nothing runs in a slot, and that nothing will start there while this is held.
#[derive(Debug)]
pub struct Vacancy(Lock);

impl Slot {
    pub fn at(lock_file: PathBuf) -> Self {
        Self(lock_file)
    }

    /// `None` if the slot stays occupied for all of `patience`.
    pub fn reserve(&self, patience: Duration) -> Result<Option<Vacancy>> {
        Ok(Lock::take(&self.0, patience)?.map(Vacancy))
    }

    pub fn is_occupied(&self) -> bool {
        lock::is_held(&self.0)
    }

    /// The process launched in the slot, while it runs.
    pub fn occupant(&self) -> Option<ProcessId> {
        self.last_launched().filter(|process| self.is_occupied() && process.exists())
    }

    /// Blocks until the slot is free.
    pub fn wait(&self) {
        lock::wait_until_free(&self.0);
        // After a self-exec the occupant is still our child, but the thread that would reap it is gone.
        self.last_launched().filter(|_| !self.is_occupied()).inspect(ProcessId::reap);
    }

    /// Ends the occupant, with SIGKILL if SIGTERM takes longer than `grace`. Says whether there was one.
    pub fn evict(&self, grace: Duration) -> bool {
        let Some(occupant) = self.occupant() else { return false };
        let (freed, on_freed) = mpsc::channel();
        let slot = self.clone();
        let _ = thread::Builder::new().spawn(move || {
            slot.wait();
            let _ = freed.send(());
        });
        occupant.signal(Signal::TERM);
        if on_freed.recv_timeout(grace).is_err() {
            occupant.signal(Signal::KILL);
            let _ = on_freed.recv_timeout(Duration::from_secs(1));
        }
        true
    }

    /// For the launched process itself, in case its launcher died before it could say who runs here.
    pub fn sign_as_occupant(&self) -> Result<()> {
        let file = File::options().write(true).open(&self.0).at(&self.0)?;
        sign(&file, std::process::id())
    }

    fn last_launched(&self) -> Option<ProcessId> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }
}

impl Vacancy {
    /// As a child's standard input, this keeps the slot occupied until that child ends, should we die first.
    pub fn share(&self) -> Result<File> {
        self.0.share()
    }

    /// Starts `command` in the slot, in a process group of its own, and returns its pid.
    pub fn launch(self, mut command: Command) -> Result<u32> {
        let program = command.get_program().display().to_string();
        let file = self.0.into_file().ok_or_else(|| err!(Failed, "the slot's lock was already given up"))?;
        let inherited = file.try_clone().context("cannot share a lock")?;
        let spawned = command.stdin(inherited).process_group(0).spawn();
        let mut child = spawned.context(format_args!("cannot start {program}"))?;
        let pid = child.id();
        // The child runs whatever happens here, and signs for itself.
        let _ = sign(&file, pid);
        let _ = thread::Builder::new().spawn(move || child.wait());
        Ok(pid)
    }
}

fn sign(file: &File, pid: u32) -> Result<()> {
    lock::write_note(file, &serde_json::to_string(&ProcessId::of(pid)).context("cannot describe a process")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_is_occupied_for_exactly_as_long_as_its_process_lives() {
        let dir = tempfile::tempdir().unwrap();
        let slot = Slot::at(dir.path().join("slot.lock"));
        let mut sleeper = Command::new("sleep");
        sleeper.arg("600");
        let pid = slot.reserve(Duration::ZERO).unwrap().unwrap().launch(sleeper).unwrap();

        assert!(slot.reserve(Duration::ZERO).unwrap().is_none());
        assert_eq!(slot.occupant().unwrap().pid, pid);
        assert!(slot.evict(Duration::from_secs(5)));
        assert_eq!(slot.occupant(), None);
        assert!(slot.reserve(Lock::BRIEFLY).unwrap().is_some());
    }
}
