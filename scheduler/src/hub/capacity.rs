//! `hub.concurrency`: one exact cap on running tasks across every repository, shared out in turn.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hub_core::hub::Service;
use hub_core::registry::RepoName;
use hub_core::{Hub, Result, locked};

use super::PassDue;
use crate::Project;
use crate::attempt::Occupancy;
use crate::driver::Step;
use crate::pass::Capacity;

/// How long room is kept for a repository whose pass is busy with something slow, such as a hook.
const KEPT_FOR: Duration = Duration::from_secs(2);

/// The repositories that wait for room, longest first. Counting and claiming happen under its lock.
struct Line(Mutex<VecDeque<Waiter>>);

struct Waiter {
    repo: RepoName,
    /// When it was told that there is room.
    called: Option<Instant>,
}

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
        let place = line.iter().position(|waiter| waiter.repo == *self.repo).unwrap_or_else(|| {
            line.push_back(Waiter { repo: self.repo.clone(), called: None });
            line.len() - 1
        });
        self.is_waiting = place >= room(self.hub);
        if self.is_waiting {
            line[place].called = None;
            return Ok(None);
        }
        line.remove(place);
        claim().map(Some)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if !self.is_waiting {
            locked(&self.hub.service::<Line>().0).retain(|waiter| waiter.repo != *self.repo);
            call_next(self.hub);
        }
    }
}

/// Wakes the repositories for which there is room now, and says when to see whether they came.
pub fn call_next(hub: &Hub) -> Option<Duration> {
    let line = hub.service::<Line>();
    let mut line = locked(&line.0);
    line.retain(|waiter| waiter.called.is_none_or(|called| called.elapsed() < KEPT_FOR));
    let room = if line.is_empty() { 0 } else { room(hub) };
    for waiter in line.iter_mut().take(room) {
        waiter.called.get_or_insert_with(Instant::now);
        hub.bus().publish(PassDue(waiter.repo.clone()));
    }
    (room > 0).then_some(KEPT_FOR)
}

/// A repository that cannot be read is left out: nothing collects its tasks, so it would stop the others.
pub fn tasks_in_doing(hub: &Hub) -> u32 {
    let count = |project: &Project| project.config().and_then(|_| Occupancy::of(project)).ok();
    hub.repos().iter().filter_map(|repo| count(&super::project(hub, repo))).map(|doing| doing.total()).sum()
}

fn room(hub: &Hub) -> usize {
    hub.config().concurrency.get().saturating_sub(tasks_in_doing(hub)) as usize
}
