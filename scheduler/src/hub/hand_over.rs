//! The loop that turns the merge queue where a merge command or a forge does the landing. Those can
//! take long, so it has a thread of its own, and tasks go on starting and being checked meanwhile.

use std::sync::Arc;
use std::time::Duration;

use hub_core::bus::Event;
use hub_core::plugin::{LoopContext, Pass, Scope};
use hub_core::registry::{Repo, RepoName};
use hub_core::{Loop, Plugin, Result};

use super::PassSpoke;
use super::exits::Exits;
use super::loop_log::LoopLog;
use crate::Project;
use crate::config::{Config, Method};
use crate::driver::{Driver, Step};
use crate::queue::Stalled;

/// Event: a pass has ended, and left the queue to this loop.
pub struct QueueDue(pub RepoName);

/// Whether this loop turns the queue, and the pass does not.
pub fn has_queue(config: &Config) -> bool {
    config.integration.method != Method::Push
}

struct HandOver;

inventory::submit! { Plugin::Loop(&HandOver) }

impl Loop for HandOver {
    fn name(&self) -> &'static str {
        "hand-over"
    }

    fn scope(&self) -> Scope {
        Scope::PerRepo(Lander::open)
    }

    fn wakes_on(&self, event: &Event, repo: Option<&Repo>) -> bool {
        event.get::<QueueDue>().is_some_and(|due| Some(&due.0) == repo.map(|repo| &repo.name))
    }
}

struct Lander {
    context: LoopContext,
    project: Arc<Project>,
    exits: Exits,
    log: LoopLog,
}

impl Lander {
    fn open(context: LoopContext, repo: &Repo) -> Box<dyn Pass> {
        let project = super::project(&context.hub, repo);
        let log = LoopLog { repo: repo.name.clone(), store_dir: project.layout.store.clone() };
        Box::new(Self {
            exits: Exits::new(context.hub.bus().clone(), repo.name.clone()),
            context,
            project,
            log,
        })
    }
}

impl Pass for Lander {
    fn run(&mut self) -> Result<Option<Duration>> {
        let mut report = |line: String| {
            self.log.write(&line);
            self.context.hub.bus().publish(PassSpoke(self.log.repo.clone()));
        };
        let mut stalled = Stalled::default();
        // The scheduler is the one to complain of a broken file. It is read anew after each landing.
        while let Ok(mut driver) = Driver::new(&self.project, &self.context.stop, &mut report)
            && has_queue(&driver.config)
            && self.project.scheduler().is_some_and(super::is_us)
        {
            match driver.turn_queue(&mut stalled)? {
                Step::Moved => continue,
                Step::Busy(slot) => self.exits.watch(slot),
                Step::Held(_) | Step::Idle => {}
            }
            break;
        }
        Ok(stalled.next_retry)
    }

    fn log(&mut self, line: &str) {
        self.log.write(line);
    }
}
