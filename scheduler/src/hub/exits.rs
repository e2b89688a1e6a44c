//! Waking a loop the moment a process that it waits for is gone, whoever started that process.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::thread;

use hub_core::bus::Bus;
use hub_core::locked;
use hub_core::process::Slot;
use hub_core::registry::RepoName;

use super::PassDue;

pub struct Exits {
    bus: Bus,
    repo: RepoName,
    watched: Arc<Mutex<HashSet<Slot>>>,
}

impl Exits {
    pub fn new(bus: Bus, repo: RepoName) -> Self {
        Self { bus, repo, watched: Arc::default() }
    }

    /// A thread blocks on the slot's lock. If none can be started, the next interval stands in.
    pub fn watch(&self, slot: Slot) {
        if !locked(&self.watched).insert(slot.clone()) {
            return;
        }
        let (bus, repo, watched) = (self.bus.clone(), self.repo.clone(), Arc::clone(&self.watched));
        let _ = thread::Builder::new().name("exit-watch".into()).spawn(move || {
            slot.wait();
            locked(&watched).remove(&slot);
            bus.publish(PassDue(repo));
        });
    }
}
