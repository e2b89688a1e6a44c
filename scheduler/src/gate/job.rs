//! One run of a task's gate: build the candidate, run the checks on it, write the verdict.

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::time::PreciseTime;
use hub_core::{ErrorKind, Result, bail, err};

use super::record::{GateKind, GateRecord, GateStatus};
use super::verdict::{FailReason, Verdict};
use super::{Checks, head_of};
use crate::config::{Config, Style};
use crate::git::Candidate;
use crate::model::{AttemptId, Stage, Task};
use crate::{Project, queue};

pub struct Job<'a> {
    project: &'a Project,
    config: &'a Config,
    task: &'a Task,
    pub target: CommitId,
    /// With none, the job is quick and runs no agent's code, so it needs no process of its own.
    pub lines: Vec<String>,
}

/// The body of `radian arc gate`, which is launched in the task's slot.
pub fn run_gate(project: &Project, attempt: &AttemptId) -> Result<()> {
    let (layout, id, stop) = (&project.layout, &attempt.task, Stop::on_signals()?);
    let mut is_expected = false;
    let record = GateRecord::update(layout, id, |record| {
        is_expected = record.attempt == attempt.number && record.status == GateStatus::Started;
        if is_expected {
            (record.status, record.pid) = (GateStatus::Running, Some(std::process::id()));
        }
    })?;
    let record = record.filter(|_| is_expected);
    let record = record
        .ok_or_else(|| err!(Refused, "`{attempt}` is not waiting for a gate; use `radian arc reverify`"))?;
    layout.slot(id).sign_as_occupant()?;

    let ran = project.config().and_then(|config| {
        let task = project.store.task(id)?;
        match record.kind {
            GateKind::Verify => Job::plan(project, &config, &task, record.inputs.main_sha)?.run(&stop),
            GateKind::Integration => queue::run_gate(project, &config, &task, record.inputs.main_sha, &stop),
        }
    });
    let status = match ran.as_ref().map_err(hub_core::Error::kind) {
        Ok(()) => GateStatus::Done,
        // The record stays `running`. Whoever sent the signal knows whether that counts as a death.
        Err(_) if stop.is_requested() => return Ok(()),
        Err(ErrorKind::Setup | ErrorKind::Refused) => GateStatus::Refused,
        Err(_) => GateStatus::Error,
    };
    let text = ran.err().map(|error| error.to_string());
    GateRecord::update(layout, id, |record| (record.status, record.text) = (status, text)).map(drop)
}

impl<'a> Job<'a> {
    /// Works out which lines have to pass before `task` can go on.
    pub fn plan(project: &'a Project, config: &'a Config, task: &'a Task, target: CommitId) -> Result<Self> {
        let (_, profile) = config.profile_of(task)?;
        let mut stages = profile.stages_for(task);
        if let Some(rule) = stages
            .find(|rule| rule.required && matches!(rule.stage, Stage::Mutation | Stage::Review | Stage::Ci))
        {
            bail!(
                Refused,
                "stage {} is not built yet; take it out of the task or its gate profile",
                rule.stage
            );
        }
        let has_commands = profile.stages_for(task).any(|rule| rule.stage == Stage::Commands);
        let lines = profile.after_install(if has_commands { &profile.commands } else { &[] });
        Ok(Self { project, config, task, target, lines })
    }

    /// Writes a verdict, unless the checks could not be run.
    pub fn run(&self, stop: &Stop) -> Result<()> {
        let Self { project, config, task, target, lines } = self;
        let (repository, head) = (project.repository(config)?, head_of(task)?);
        let (dir, checks) = (
            project.layout.attempt(&task.current_attempt()),
            Checks { project, config, task, target, lines },
        );
        let mut verdict = Verdict::passing(Stage::Commands, head.clone());
        verdict.main_sha = Some(target.clone());
        verdict.profile = Some(config.profile_of(task)?.0.to_owned());

        match repository.candidate(task, head, target, Style::Merge)? {
            Candidate::Conflict(paths) => {
                verdict.fail(FailReason::Conflict);
                verdict.conflict_paths = paths;
            }
            Candidate::OnTarget => checks.run(&repository, target.clone(), &dir, &mut verdict, stop)?,
            Candidate::Commit(candidate) => checks.run(&repository, candidate, &dir, &mut verdict, stop)?,
        }
        verdict.ended_at = PreciseTime::now();
        verdict.write(&dir)
    }
}
