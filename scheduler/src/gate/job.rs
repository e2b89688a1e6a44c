//! One run of a task's gate: build the candidate, take it through the stages, write a verdict for each.

use std::thread;

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::time::PreciseTime;
use hub_core::{ErrorKind, Result, bail, err};

use super::ci::remote_for_ci;
use super::record::{GateKind, GateRecord, GateStatus};
use super::verdict::{FailReason, Verdict};
use super::{Checks, Progress, head_of};
use crate::config::{Config, Profile, StageRule, Style};
use crate::git::{Candidate, Repository};
use crate::model::{AttemptId, Stage, Task};
use crate::records::Record;
use crate::review::Review;
use crate::{Project, queue};

pub struct Job<'a> {
    project: &'a Project,
    config: &'a Config,
    task: &'a Task,
    profile: (&'a str, &'a Profile),
    repository: Repository,
    pub target: CommitId,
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
    /// Fails with a set-up fault if a stage lacks something, before any other has taken its time.
    pub fn plan(project: &'a Project, config: &'a Config, task: &'a Task, target: CommitId) -> Result<Self> {
        let (profile @ (name, stages), repository) = (config.profile_of(task)?, project.repository(config)?);
        for StageRule { stage, required } in stages.stages_for(task) {
            let has_lines = !stages.lines_of(task, stage).is_empty();
            match stage {
                Stage::Mutation | Stage::Ci if required && !has_lines => bail!(
                    Setup,
                    "stage {stage} has nothing to run; set `gate.profiles.{name}.{stage}` in .radian/arc/config.toml"
                ),
                Stage::Ci if has_lines => drop(remote_for_ci(&repository)?),
                Stage::Review => drop(Review::prepare(project, config, &repository, task, &target)?),
                _ => {}
            }
        }
        Ok(Self { project, config, task, profile, repository, target })
    }

    /// Whether there is nothing to run, so that the job needs no process of its own.
    pub fn is_quick(&self) -> bool {
        let (_, profile) = self.profile;
        let is_idle = |stage| stage != Stage::Review && profile.lines_of(self.task, stage).is_empty();
        profile.stages_for(self.task).all(|rule| is_idle(rule.stage))
    }

    /// Runs the stages that have no verdict yet, until a required one fails or one cannot be run.
    pub fn run(&self, stop: &Stop) -> Result<()> {
        let Self { project, config, task, target, .. } = self;
        let candidate = match self.repository.candidate(task, head_of(task)?, target, Style::Merge)? {
            Candidate::Commit(candidate) => Ok(candidate),
            Candidate::OnTarget => Ok(target.clone()),
            Candidate::Conflict(paths) => Err(paths),
        };
        while let Progress::Pending(stages) = Progress::of(&project.layout, config, task)? {
            let candidate = match &candidate {
                Ok(candidate) => candidate,
                Err(paths) => {
                    return self.record(stages[0], |verdict| {
                        verdict.fail(FailReason::Conflict);
                        verdict.conflict_paths = paths.clone();
                        Ok(())
                    });
                }
            };
            thread::scope(|scope| {
                let start =
                    |&stage| scope.spawn(move || self.record(stage, |it| self.judge(candidate, it, stop)));
                let running: Vec<_> = stages.iter().map(start).collect();
                let mut ended = running.into_iter().map(|thread| thread.join());
                ended.try_for_each(|ended| ended.unwrap_or_else(|_| Err(err!(Failed, "a stage panicked"))))
            })?;
        }
        Ok(())
    }

    fn judge(&self, candidate: &CommitId, verdict: &mut Verdict, stop: &Stop) -> Result<()> {
        let Self { project, config, task, profile: (_, profile), repository, target } = self;
        let (dir, lines) =
            (project.layout.attempt(&task.current_attempt()), &profile.lines_of(task, verdict.stage));
        let checks = Checks { project, config, task, target, lines };
        match verdict.stage {
            Stage::Review => Review::prepare(project, config, repository, task, target)?.run(verdict, stop),
            Stage::Ci => checks.run_ci(repository, candidate.clone(), &dir, verdict, stop),
            stage => {
                checks.run(repository, candidate.clone(), &dir, verdict, stop)?;
                if stage != Stage::Commands || !profile.requires(task, stage) {
                    return Ok(());
                }
                checks
                    .blame_target(repository, verdict, false, stop)?
                    .map_or(Ok(()), |broken| broken.write(&dir))
            }
        }
    }

    /// Writes the verdict that `judge` fills in, unless that fails.
    fn record(&self, stage: Stage, judge: impl FnOnce(&mut Verdict) -> Result<()>) -> Result<()> {
        let mut verdict = Verdict::passing(stage, head_of(self.task)?.clone());
        (verdict.main_sha, verdict.profile) = (Some(self.target.clone()), Some(self.profile.0.to_owned()));
        judge(&mut verdict)?;
        verdict.ended_at = PreciseTime::now();
        verdict.write(&self.project.layout.attempt(&self.task.current_attempt()))
    }
}
