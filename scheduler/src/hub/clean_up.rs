//! The loop that cleans up after merged tasks. It has a thread of its own, so no task waits for it.

use std::sync::Arc;
use std::time::Duration;

use hub_core::bus::Event;
use hub_core::plugin::{LoopContext, Pass, Scope};
use hub_core::process::Stop;
use hub_core::registry::Repo;
use hub_core::{Hub, Loop, Plugin, Result};

use super::StoreChanged;
use super::loop_log::LoopLog;
use crate::model::Phase;
use crate::{Project, workspaces};

struct CleanUp;

inventory::submit! { Plugin::Loop(&CleanUp) }

impl Loop for CleanUp {
    fn name(&self) -> &'static str {
        "clean-up"
    }

    fn scope(&self) -> Scope {
        Scope::PerRepo(Cleaner::open)
    }

    fn interval(&self, _: &Hub) -> Duration {
        Duration::from_secs(3600)
    }

    fn wakes_on(&self, event: &Event, repo: Option<&Repo>) -> bool {
        let changed = event.get::<StoreChanged>().filter(|it| Some(&it.repo) == repo.map(|repo| &repo.name));
        changed.is_some_and(|it| it.transitions.iter().any(|moved| moved.value == Phase::Merged.qualified()))
    }
}

struct Cleaner {
    project: Arc<Project>,
    stop: Stop,
    log: LoopLog,
}

impl Cleaner {
    fn open(context: LoopContext, repo: &Repo) -> Box<dyn Pass> {
        let project = super::project(&context.hub, repo);
        let log = LoopLog { repo: repo.name.clone(), store_dir: project.layout.store.clone() };
        Box::new(Self { project, stop: context.stop, log })
    }
}

impl Pass for Cleaner {
    fn run(&mut self) -> Result<Option<Duration>> {
        workspaces::clean_up_merged(&self.project, &self.stop, &mut |line| self.log.write(&line))
    }

    fn log(&mut self, line: &str) {
        self.log.write(line);
    }
}
