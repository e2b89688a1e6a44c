//! The loop that runs each repository's passes, for as long as it holds `runner.lock`.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use hub_core::bus::Event;
use hub_core::lock::Lock;
use hub_core::plugin::{Closing, LoopContext, Pass, Scope};
use hub_core::process::Slot;
use hub_core::registry::{Repo, RepoName};
use hub_core::{Loop, Plugin, Result};

use super::capacity::Turn;
use super::exits::Exits;
use super::hand_over::{self, QueueDue};
use super::loop_log::LoopLog;
use super::{PassDue, PassSpoke, SchedulingChanged, StoreChanged};
use crate::driver::Driver;
use crate::pass::Queue;
use crate::{Project, gate, pass, views};

struct Schedule;

inventory::submit! { Plugin::Loop(&Schedule) }

impl Loop for Schedule {
    fn name(&self) -> &'static str {
        "schedule"
    }

    fn scope(&self) -> Scope {
        Scope::PerRepo(Scheduler::open)
    }

    fn wakes_on(&self, event: &Event, repo: Option<&Repo>) -> bool {
        let about = event
            .get::<StoreChanged>()
            .map(|changed| &changed.repo)
            .or(event.get::<PassDue>().map(|due| &due.0));
        about.is_some() && about == repo.map(|repo| &repo.name)
    }
}

struct Scheduler {
    context: LoopContext,
    repo: RepoName,
    project: Arc<Project>,
    /// `None` while another process schedules the repository.
    runner: Option<Lock>,
    exits: Exits,
    log: LoopLog,
    /// Already in the log.
    warnings: HashSet<String>,
}

impl Scheduler {
    fn open(context: LoopContext, repo: &Repo) -> Box<dyn Pass> {
        let project = super::project(&context.hub, repo);
        Box::new(Self {
            runner: pass::take_runner_lock(&project, Duration::ZERO).ok().flatten(),
            exits: Exits::new(context.hub.bus().clone(), repo.name.clone()),
            log: LoopLog { repo: repo.name.clone(), store_dir: project.layout.store.clone() },
            warnings: HashSet::new(),
            repo: repo.name.clone(),
            project,
            context,
        })
    }
}

impl Pass for Scheduler {
    fn run(&mut self) -> Result<Option<Duration>> {
        let hub = &self.context.hub;
        // A lock whose file was deleted, as `git clean -x` does, keeps nobody out.
        self.runner.take_if(|_| !self.project.scheduler().is_some_and(super::is_us));
        if self.runner.is_none() {
            self.runner = pass::take_runner_lock(&self.project, Lock::BRIEFLY)?;
            hub.bus().publish(SchedulingChanged);
        }
        let Some(runner) = &self.runner else {
            self.exits.watch(Slot::at(self.project.layout.runner_lock()));
            return Ok(None);
        };

        let mut turn = Turn::new(hub, &self.repo);
        let mut report = |line: String| {
            self.log.write(&line);
            hub.bus().publish(PassSpoke(self.repo.clone()));
        };
        let mut driver = Driver::new(&self.project, &self.context.stop, &mut report)?;
        let queue = if hand_over::has_queue(&driver.config) { Queue::Leave } else { Queue::Turn };
        let outcome = pass::run(&mut driver, runner, &mut turn, queue)?;
        if queue == Queue::Leave {
            hub.bus().publish(QueueDue(self.repo.clone()));
        }
        outcome.busy.into_iter().for_each(|slot| self.exits.watch(slot));
        let warnings: HashSet<String> =
            outcome.problems.iter().map(ToString::to_string).chain(self.project.warnings()?).collect();
        warnings.difference(&self.warnings).for_each(|warning| report(format!("warning: {warning}")));
        self.warnings = warnings;
        Ok(outcome.next_retry)
    }

    fn log(&mut self, line: &str) {
        self.log.write(line);
    }

    fn close(&mut self, why: Closing) {
        let hub = &self.context.hub;
        drop(Turn::new(hub, &self.repo));
        if self.runner.is_some() && why == Closing::Stop {
            if let Err(error) = gate::stop_gates(&self.project) {
                self.log.write(&format!("cannot stop the gates: {error}"));
            }
            views::summary(&self.project).into_iter().flatten().for_each(|line| self.log.write(&line));
        }
        self.runner = None;
        hub.bus().publish(SchedulingChanged);
    }
}
