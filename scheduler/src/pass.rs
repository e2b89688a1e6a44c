//! One pass over a repository: take every step that can be taken, and wait for nothing.

use std::collections::HashSet;
use std::time::Duration;

use hub_core::lock::Lock;
use hub_core::process::{Slot, Stop};
use hub_core::{Error, Result, err};

use crate::attempt::Occupancy;
use crate::budget::Holds;
use crate::driver::{Driver, Step};
use crate::gate::Approver;
use crate::model::{Auto, Phase, Plan, State, Task, TaskId, Trigger};
use crate::queue::{Stalled, is_approved_in_advance};
use crate::store::Snapshot;
use crate::{Project, Report, views};

/// A limit on running tasks that reaches beyond one repository.
pub trait Capacity {
    /// Runs `claim` if there is room for one more task, and keeps others out meanwhile.
    fn admit(&mut self, claim: &mut dyn FnMut() -> Result<Step>) -> Result<Option<Step>>;
}

/// What a pass does about the merge queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Turn,
    /// Another thread turns it.
    Leave,
}

/// What a pass leaves waiting.
#[derive(Default)]
pub struct PassOutcome {
    pub moved: bool,
    /// The next pass is due when any of these is free.
    pub busy: HashSet<Slot>,
    pub next_retry: Option<Duration>,
    /// One for each file that cannot be read.
    pub problems: Vec<Error>,
}

/// `radian arc run`
pub fn run_once(project: &Project, report: Report<'_>) -> Result<()> {
    struct Unlimited;

    impl Capacity for Unlimited {
        fn admit(&mut self, claim: &mut dyn FnMut() -> Result<Step>) -> Result<Option<Step>> {
            claim().map(Some)
        }
    }

    let runner = take_runner_lock(project, Lock::BRIEFLY)?.ok_or_else(|| {
        let holder = project.scheduler().map(|holder| format!(" ({holder})")).unwrap_or_default();
        err!(Busy, "runner.lock is locked by another process{holder}, which runs the passes")
    })?;
    crate::actions::check_worker_commands(project)?;
    let stop = Stop::on_signals()?;
    let outcome = run(&mut Driver::new(project, &stop, report)?, &runner, &mut Unlimited, Queue::Turn)?;
    outcome.problems.iter().for_each(|problem| report(format!("warning: {problem}")));
    crate::workspaces::clean_up_merged(project, &stop, report)?;
    if !outcome.moved {
        report("no transition".into());
    }
    views::summary(project)?.into_iter().for_each(report);
    Ok(())
}

pub fn take_runner_lock(project: &Project, patience: Duration) -> Result<Option<Lock>> {
    // Taking a lock makes its folder, which must not bring back a repository that was deleted.
    if !project.layout.store.is_dir() {
        return Err(crate::project::not_set_up());
    }
    Lock::take(&project.layout.runner_lock(), patience)?.map(Lock::signed).transpose()
}

pub fn run(
    driver: &mut Driver<'_>,
    runner: &Lock,
    capacity: &mut dyn Capacity,
    queue: Queue,
) -> Result<PassOutcome> {
    let mut pass = Pass {
        driver,
        outcome: PassOutcome::default(),
        held: HashSet::new(),
        stalled: (queue == Queue::Turn).then(Stalled::default),
        moved_this_round: true,
    };
    while pass.moved_this_round && !pass.driver.stop.is_requested() {
        pass.moved_this_round = false;
        let store = &pass.driver.project.store;
        let snapshot = store.snapshot()?;
        if snapshot.needs_repair() {
            store.repair()?;
        }
        pass.driver.run_hooks(runner)?;
        pass.round(&snapshot, capacity)?;
        pass.outcome.busy.extend(crate::planner::collect(pass.driver.project, &snapshot)?);
        pass.outcome.problems = snapshot.problems;
    }
    Ok(pass.outcome)
}

struct Pass<'p, 'a> {
    driver: &'p mut Driver<'a>,
    outcome: PassOutcome,
    /// Not tried again in this pass.
    held: HashSet<TaskId>,
    /// `None` if the queue is not this pass's to turn.
    stalled: Option<Stalled>,
    moved_this_round: bool,
}

impl Pass<'_, '_> {
    fn round(&mut self, snapshot: &Snapshot, capacity: &mut dyn Capacity) -> Result<()> {
        (self.outcome.busy, self.outcome.next_retry) = (HashSet::new(), None);
        for task in snapshot.tasks().filter(|task| task.state() == State::Doing && task.is_intact()) {
            self.take(task, |driver| driver.advance(&task.id))?;
        }
        let plans =
            snapshot.plans().into_iter().filter(|plan| plan.is_intact() && !snapshot.is_cancelled(plan));
        let in_claim_order: Vec<(&Plan, &Task)> = plans
            .flat_map(|plan| {
                snapshot.tasks_of(plan).filter(|task| task.is_intact()).map(move |task| (&**plan, &**task))
            })
            .collect();
        // Those nearest to the target go first, so that the others are checked against where it ends up.
        for (plan, task) in in_claim_order.iter().filter(|(_, task)| task.phase() == Phase::AwaitingHuman) {
            self.approve(plan, task)?;
        }
        if self.turn_queue()? {
            return Ok(());
        }
        let holds = Holds::new(self.driver.project, &self.driver.config);
        for (plan, task) in &in_claim_order {
            self.tend(plan, task, &holds)?;
        }
        for plan in
            snapshot.plans().into_iter().filter(|plan| plan.is_intact() && !snapshot.is_cancelled(plan))
        {
            // Only on a snapshot that is still true: a task may just have been sent back.
            if !self.moved_this_round && self.driver.propose_followup(plan, snapshot.tasks_of(plan))? {
                (self.moved_this_round, self.outcome.moved) = (true, true);
            }
        }
        // What moved may outrank what is ready now, so claims wait for a round in which nothing did.
        if self.moved_this_round {
            return Ok(());
        }
        let ready =
            in_claim_order.iter().filter(|(plan, task)| plan.is_running() && task.phase() == Phase::Ready);
        self.claim(ready.copied().filter(|(_, task)| snapshot.unmet(task).next().is_none()), &holds, capacity)
    }

    fn approve(&mut self, plan: &Plan, task: &Task) -> Result<()> {
        let approver = match plan.auto() {
            _ if is_approved_in_advance(&self.driver.project.layout, task) => None,
            Auto::Merge => Some(Approver::Auto),
            Auto::Off | Auto::Run => return Ok(()),
        };
        let approve = |driver: &mut Driver<'_>, now: &Task, _| match now.phase() {
            Phase::AwaitingHuman if now.attempt == task.attempt => driver.approve(now, approver),
            _ => Ok(Step::Moved),
        };
        self.take(task, |driver| driver.step(&task.id, approve)).map(drop)
    }

    /// Says whether anything moved.
    fn turn_queue(&mut self) -> Result<bool> {
        let Some(stalled) = &mut self.stalled else { return Ok(false) };
        let step = self.driver.turn_queue(stalled)?;
        if let Some(wait) = stalled.next_retry {
            self.look_again_in(wait);
        }
        Ok(self.note(&step))
    }

    fn tend(&mut self, plan: &Plan, task: &Task, holds: &Holds<'_>) -> Result<()> {
        let wait = task.retry_at.map(|at| at.remaining()).filter(|wait| !wait.is_zero());
        match task.phase() {
            Phase::Verifying => self.take(task, |driver| driver.advance(&task.id)).map(drop),
            Phase::ReworkPending if let Some(wait) = wait.filter(|_| !holds.has_reviewer_returned(task)) => {
                self.look_again_in(wait);
                Ok(())
            }
            Phase::ReworkPending if plan.is_running() => self
                .take(task, |driver| driver.step(&task.id, |driver, task, _| driver.recover(task)))
                .map(drop),
            Phase::RetryWait => match wait {
                Some(wait) if !holds.has_outage_ended(task) => {
                    self.look_again_in(wait);
                    Ok(())
                }
                _ => self
                    .take(task, |driver| driver.step(&task.id, |driver, _, _| driver.release(task)))
                    .map(drop),
            },
            _ => Ok(()),
        }
    }

    fn look_again_in(&mut self, wait: Duration) {
        self.outcome.next_retry = self.outcome.next_retry.into_iter().chain([wait]).min();
    }

    fn claim<'t>(
        &mut self,
        ready: impl Iterator<Item = (&'t Plan, &'t Task)>,
        holds: &Holds<'_>,
        capacity: &mut dyn Capacity,
    ) -> Result<()> {
        let mut occupancy = Occupancy::of(self.driver.project)?;
        // What keeps one task from starting, such as a missing agent, keeps all with the same worker.
        let mut held_workers = HashSet::new();
        for (plan, task) in ready {
            let worker = (task.flow_name(), &task.agent);
            if occupancy.queue_reason(&self.driver.config, task).is_some() || held_workers.contains(&worker) {
                continue;
            }
            if let Some(hold) = holds.on(plan, task) {
                hold.until().into_iter().for_each(|until| self.look_again_in(until.remaining()));
                continue;
            }
            let mut is_full = false;
            let started = self.take(task, |driver| {
                let mut claim =
                    || driver.step(&task.id, |driver, _, vacancy| driver.claim(task, vacancy, Auto::Run));
                let step = capacity.admit(&mut claim)?;
                is_full = step.is_none();
                Ok(step.unwrap_or(Step::Idle))
            })?;
            // A budget may have paused the plan, which the next round sees.
            if is_full || started && !self.driver.project.store.plan(&plan.id)?.is_running() {
                break;
            } else if started {
                occupancy = Occupancy::of(self.driver.project)?;
            } else if self.held.contains(&task.id) {
                held_workers.insert(worker);
            }
        }
        Ok(())
    }

    /// Takes one step for a task, and says whether it moved.
    fn take(&mut self, task: &Task, step: impl FnOnce(&mut Driver<'_>) -> Result<Step>) -> Result<bool> {
        if self.driver.stop.is_requested() || self.held.contains(&task.id) {
            return Ok(false);
        }
        let step = step(self.driver)?;
        if let Step::Held(_) = step {
            self.held.insert(task.id.clone());
        }
        Ok(self.note(&step))
    }

    /// Says whether the step moved anything.
    fn note(&mut self, step: &Step) -> bool {
        match step {
            Step::Moved => (self.moved_this_round, self.outcome.moved) = (true, true),
            Step::Busy(slot) => drop(self.outcome.busy.insert(slot.clone())),
            Step::Held(_) | Step::Idle => {}
        }
        matches!(step, Step::Moved)
    }
}

impl Driver<'_> {
    fn release(&mut self, task: &Task) -> Result<Step> {
        self.project.update(task, |task| task.apply(Trigger::RetryDue))?;
        self.say(format!("{} retry_at passed -> todo.ready", task.id));
        Ok(Step::Moved)
    }
}
