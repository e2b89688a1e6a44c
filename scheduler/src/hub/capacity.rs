//! `hub.concurrency`: one exact cap on running tasks across every repository, shared out in turn.

use std::collections::VecDeque;
use std::sync::Mutex;

use hub_core::hub::Service;
use hub_core::registry::RepoName;
use hub_core::{Hub, Result, locked};

use super::PassDue;
use crate::attempt::Occupancy;
use crate::driver::Step;
use crate::pass::Capacity;

/// The repositories that wait for room, longest first. Counting and claiming happen under its lock.
struct Line(Mutex<VecDeque<RepoName>>);

impl Service for Line {
    fn new(_: &Hub) -> Self {
        Self(Mutex::default())
    }
}

/// One pass's use of the cap. A repository keeps its place in line only while its passes ask for room.
pub struct Turn<'a> {
    hub: &'a Hub,
    repo: &'a RepoName,
    is_waiting: bool,
}

impl<'a> Turn<'a> {
    pub fn new(hub: &'a Hub, repo: &'a RepoName) -> Self {
        Self { hub, repo, is_waiting: false }
    }
}

impl Capacity for Turn<'_> {
    fn admit(&mut self, claim: &mut dyn FnMut() -> Result<Step>) -> Result<Option<Step>> {
        let line = self.hub.service::<Line>();
        let mut line = locked(&line.0);
        if !line.contains(self.repo) {
            line.push_back(self.repo.clone());
        }
        self.is_waiting = !line.iter().take(room(self.hub)).any(|repo| repo == self.repo);
        if self.is_waiting {
            return Ok(None);
        }
        line.retain(|repo| repo != self.repo);
        claim().map(Some)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if !self.is_waiting {
            locked(&self.hub.service::<Line>().0).retain(|repo| repo != self.repo);
            call_next(self.hub);
        }
    }
}

/// Wakes the repositories for which there is room now.
pub fn call_next(hub: &Hub) {
    let line = hub.service::<Line>();
    let line = locked(&line.0);
    if !line.is_empty() {
        line.iter().take(room(hub)).for_each(|repo| hub.bus().publish(PassDue(repo.clone())));
    }
}

/// A store that cannot be read is left out, so that it cannot stop the others.
pub fn tasks_in_doing(hub: &Hub) -> u32 {
    let repos = hub.repos();
    repos
        .iter()
        .filter_map(|repo| Occupancy::of(&super::project(hub, repo)).ok())
        .map(|doing| doing.total())
        .sum()
}

fn room(hub: &Hub) -> usize {
    hub.config().concurrency.get().saturating_sub(tasks_in_doing(hub)) as usize
}
