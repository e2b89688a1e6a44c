//! Starting an attempt.

use std::collections::HashMap;
use std::fs;

use hub_core::process::Vacancy;
use hub_core::time::Time;
use hub_core::{Context, Result, bail, digest, err, files};
use sessions::agents::Agent;

use super::session::session_id;
use crate::Project;
use crate::budget::{self, Limit, LimitScope};
use crate::config::{Config, Flow};
use crate::driver::{Driver, Step};
use crate::model::{Auto, PlanStatus, State, Task, Trigger};
use crate::records::{Record, Start, Unreviewed, WorkerKind};

/// The agent or the command that works for a flow, or why there is none.
pub fn agent_for(project: &Project, flow: &Flow) -> Result<Agent> {
    match &flow.command {
        Some(argv) => Agent::from_command(argv, project.root()),
        None => project.agent(flow.choice()),
    }
}

/// How many tasks are in `doing`, by flow.
pub struct Occupancy(HashMap<String, u32>);

impl Occupancy {
    pub fn of(project: &Project) -> Result<Self> {
        let mut by_flow = HashMap::new();
        for task in project.store.committed_tasks(|task| task.state() == State::Doing)? {
            // Nothing collects a hand-edited task, so it counts only while its worker lives.
            if task.is_intact() || project.layout.slot(&task.id).is_occupied() {
                *by_flow.entry(task.flow_name().to_owned()).or_default() += 1;
            }
        }
        Ok(Self(by_flow))
    }

    pub fn total(&self) -> u32 {
        self.0.values().sum()
    }

    /// Why `task` has to wait for others to finish, if it does.
    pub fn queue_reason(&self, config: &Config, task: &Task) -> Option<String> {
        let flow = task.flow_name();
        let flow_limit = config.flow_concurrency(config.flow(flow).ok()?);
        if flow_limit.is_some_and(|limit| self.0.get(flow).is_some_and(|&doing| doing >= limit)) {
            return Some(format!("waiting for a free {flow} slot"));
        }
        (self.total() >= config.limits.concurrency.get())
            .then(|| "waiting for a free concurrency slot".into())
    }
}

impl Driver<'_> {
    /// Claims `task` and launches its worker. The plan must allow at least `needs`.
    pub fn claim(&mut self, task: &Task, vacancy: Vacancy, needs: Auto) -> Result<Step> {
        let (project, config) = (self.project, &self.config);
        let flow = config.flow_of(task)?;
        let agent = agent_for(project, &flow)?;
        if let Some(limit) = budget::reached(project, config, task) {
            return self.stop_at(task, limit, needs);
        }
        let unreviewed = Unreviewed::read(&project.layout.attempt(&task.current_attempt()));
        if unreviewed.is_some_and(|it| it.brief == digest::sha256(&task.body)) {
            let task = self.claim_gate(task, &[Trigger::Claim, Trigger::Deliver])?;
            self.say(format!("{} reverify -> review.verifying", task.current_attempt()));
            return Ok(Step::Moved);
        }
        let task = project.write(|store| {
            let plan = store.open_plan(&task.plan)?;
            if plan.status() != PlanStatus::Confirmed || plan.auto() < needs {
                bail!(
                    Refused,
                    "plan `{0}` is `{1}` with auto `{2}`; run `radian arc confirm {0}`",
                    plan.id,
                    plan.status(),
                    plan.auto()
                );
            }
            // Under the store's lock, so that two claimers cannot take the last slot.
            let queue_reason = Occupancy::of(project)?.queue_reason(config, task);
            let task = store.task_as_seen(task)?;
            task.apply(Trigger::Claim)?;
            queue_reason.map_or_else(
                || Ok(task.clone()),
                |reason| Err(err!(Refused, "task `{}` is {reason}", task.id)),
            )
        })?;

        let attempt = task.current_attempt();
        let (dir, local_dir) = (project.layout.attempt(&attempt), project.layout.local_attempt(&attempt));
        if dir.exists() {
            // The number is used again after a set-up fault. What that left is kept until the next one.
            let aside = dir.with_extension("setup");
            files::remove_dir(&aside)?;
            fs::rename(&dir, aside).at(&dir)?;
        }
        files::remove_dir(&local_dir)?;
        let worker = WorkerKind {
            kind: if flow.command.is_some() { "command" } else { "acp" }.into(),
            flow: task.flow_name().into(),
            program: Some(agent.name.to_string()),
        };
        let claim = task.claim().ok_or_else(|| task.refusal("it has no claim"))?;
        Start { claim, started_at: Time::now(), session_id: session_id(config, &task), worker }
            .write(&local_dir)?;
        vacancy.launch(project.child("work", &attempt, &dir.join("stderr.log"))?)?;

        // A worker that was quicker than this write has been collected already, which is as good.
        let _ = project.update(&task, |task| task.apply(Trigger::Launch));
        self.say(format!("{attempt} started -> doing.running"));
        Ok(Step::Moved)
    }

    /// A pass parks a task that has nothing left to spend. An owner who starts it is told.
    fn stop_at(&mut self, task: &Task, limit: Limit, needs: Auto) -> Result<Step> {
        if needs == Auto::Off {
            return Err(task.refusal(&format!("{limit}; {}", limit.advice(task))));
        }
        self.project.write(|store| {
            if limit.scope == LimitScope::Plan {
                store.plan(&task.plan)?.pause();
            }
            store.task_as_seen(task)?.apply(Trigger::OverBudget)
        })?;
        self.say(format!("{} -> todo.paused_budget ({limit})", task.id));
        Ok(Step::Moved)
    }
}
