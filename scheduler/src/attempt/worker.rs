//! The worker: a detached process that runs one attempt and records how it ended.
//!
//! It never changes the task. Whoever next holds the task's slot reads the record and does.

use std::path::PathBuf;
use std::sync::Arc;

use hub_core::process::Stop;
use hub_core::time::{self, Time};
use hub_core::{ErrorKind, Result, err, files};
use sessions::agents::Agent;
use sessions::sandbox::Backend;
use sessions::unattended::{self, Assignment, Budget, CutShort, Resume, TurnEnd};

use super::agent_for;
use super::handouts::hand_out;
use super::prompt::Prompts;
use super::workspace::Workspace;
use crate::Project;
use crate::budget::{Metered, Role, Spender, metered};
use crate::config::{Config, Flow};
use crate::git::Repository;
use crate::model::{AttemptId, Claim, Task};
use crate::records::{CONVERSATION_FILE, Execution, Finished, Outcome, Record, Signal, Start, TurnOutcome};

pub(super) struct Worker<'a> {
    pub project: &'a Project,
    pub config: Arc<Config>,
    pub repository: Repository,
    pub task: Task,
    /// The attempt's folder.
    pub dir: PathBuf,
    pub stop: Stop,
}

/// The body of `radian arc work`, which is launched in the task's slot.
pub fn run_worker(project: &Project, attempt: &AttemptId) -> Result<()> {
    let (layout, stop) = (&project.layout, Stop::on_signals()?);
    let (dir, task) = (layout.attempt(attempt), project.store.task(&attempt.task)?);
    let start = Start::read(&layout.local_attempt(attempt))
        .filter(|start| task.claim().as_ref() == Some(&start.claim));
    let start = start.filter(|_| Execution::read(&dir).is_none());
    let start = start
        .ok_or_else(|| err!(Refused, "`{attempt}` is not waiting for a worker; use `radian arc start`"))?;
    layout.slot(&task.id).sign_as_occupant()?;

    let mut finished = unfinished(start.claim.clone());
    let mut execution = Execution {
        start,
        wrapper_pid: std::process::id(),
        worktree: layout.task_place(&task.id).clone,
        branch: task.id.branch(),
        ended_at: None,
        model: None,
    };
    execution.write(&dir)?;
    let worked = project.config().map_err(|error| error.with_kind(ErrorKind::Setup)).and_then(|config| {
        execution.model = config.flow(task.flow_name())?.model.clone();
        let repository = project.repository(&config)?;
        Worker { project, config, repository, task: Task::clone(&task), dir: dir.clone(), stop: stop.clone() }
            .work(&mut finished)
    });
    if let Err(error) = worked {
        finished.failure = Some(error.to_string());
        finished.outcome = match finished.outcome {
            _ if stop.is_requested() => Outcome::Turn(TurnOutcome::Cancelled),
            Outcome::Turn(TurnOutcome::Terminated) if error.kind() == ErrorKind::Setup => Outcome::Setup,
            Outcome::Turn(TurnOutcome::Completed) if error.kind() == ErrorKind::Refused => {
                Outcome::Turn(TurnOutcome::Completed)
            }
            _ => Outcome::Turn(TurnOutcome::Terminated),
        };
    }
    Execution { ended_at: Some(Time::now()), ..execution }.write(&dir)?;
    finished.write(&dir)
}

impl Worker<'_> {
    /// For what one attempt has to tell the next about the clone.
    pub fn local_dir(&self) -> PathBuf {
        self.project.layout.local(&self.task.id)
    }

    fn work(&self, finished: &mut Finished) -> Result<()> {
        let flow = &self.config.flow_of(&self.task)?;
        let (agent, backend) =
            (agent_for(self.project, flow)?, Backend::probe_unless_recent(&self.project.settings)?);
        let workspace = self.prepare(&backend, &mut finished.notes)?;
        let prompts = self.prompts(&workspace, &mut finished.notes);
        let run =
            |budget: &mut dyn Budget| self.take_turn(flow, &agent, &backend, &workspace, &prompts, budget);
        let Metered { turn, outage, warnings } =
            metered(self.project, &self.task, (Role::Worker, &Spender::of(&agent)), run)?;
        finished.outage = outage;
        finished.notes.extend(warnings);

        (finished.outcome, finished.cost_usd) = (outcome_of(&turn), turn.cost_usd);
        finished.failure = turn.failure.clone();
        let local_dir = self.project.layout.local_attempt(&self.task.current_attempt());
        match turn.cut_short {
            _ if Signal::read(&local_dir).is_some() => Ok(()),
            Some(CutShort::Stall) => Signal::Stall.write(&local_dir),
            Some(CutShort::WallTime) => Signal::WallTime.write(&local_dir),
            _ if finished.outcome == Outcome::Turn(TurnOutcome::Completed) => {
                self.deliver(&workspace, &turn.text, finished)
            }
            _ => Ok(()),
        }
    }

    fn take_turn(
        &self,
        flow: &Flow,
        agent: &Agent,
        backend: &Backend,
        workspace: &Workspace,
        prompts: &Prompts,
        budget: &mut dyn Budget,
    ) -> Result<TurnEnd> {
        let (layout, limits) = (&self.project.layout, &self.config.limits);
        let (place, log) = (layout.task_place(&self.task.id), self.dir.join(CONVERSATION_FILE));
        let (handouts, earlier) = (place.private.join("arc-verdicts"), self.take_session(agent)?);
        let policy = self.furnish(workspace.clone.policy.clone(), &place.private, earlier.is_some())?;
        let resume =
            |earlier| hand_out(layout, &prompts.resumed, &handouts).map(|prompt| Resume { earlier, prompt });
        let assignment = Assignment {
            settings: &self.project.settings,
            agent,
            backend,
            policy: policy.readable(&handouts),
            workspace: &place.clone,
            prompt: hand_out(layout, &prompts.fresh, &handouts)?,
            resume: earlier.clone().map(resume).transpose()?,
            model: flow.model.clone(),
            log: files::append(&log)?,
            stderr: files::append(&self.dir.join("stderr.log"))?,
            stall: time::limit(self.task.stall_timeout_secs.unwrap_or(limits.stall_timeout_secs)),
            wall: time::limit(self.task.max_wall_time_secs.unwrap_or(limits.max_wall_time_secs)),
            grace: limits.cancel_grace(),
            stop: self.stop.clone(),
        };
        let turn = match flow.command {
            Some(_) => unattended::run_command(assignment, &log, budget),
            None => unattended::run_within(assignment, budget),
        };
        self.keep_session(agent, turn.as_ref().ok().and_then(|turn| turn.memory.clone()).or(earlier))?;
        turn
    }
}

fn outcome_of(turn: &TurnEnd) -> Outcome {
    Outcome::Turn(match (turn.cut_short, turn.outcome) {
        (Some(CutShort::Budget), _) => TurnOutcome::BudgetExceeded,
        (Some(_), TurnOutcome::Completed) => TurnOutcome::Cancelled,
        // A command's budget is its own affair, and no reason to spare it a retry.
        (_, TurnOutcome::BudgetExceeded) => TurnOutcome::Failed,
        (_, outcome) => outcome,
    })
}

fn unfinished(claim: Claim) -> Finished {
    Finished {
        claim,
        outcome: Outcome::Turn(TurnOutcome::Terminated),
        base_sha: None,
        head_sha: None,
        dirty: Vec::new(),
        pushed: false,
        failure: None,
        notes: Vec::new(),
        cost_usd: None,
        outage: None,
    }
}
