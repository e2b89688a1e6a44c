//! One run of the checks: build the candidate, check it out afresh, run the lines, write the verdict.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use hub_core::git::CommitId;
use hub_core::lock::Lock;
use hub_core::process::{self, Ending, Limits, Stop};
use hub_core::time::{self, PreciseTime};
use hub_core::{ErrorKind, Result, bail, digest, err, files};
use sessions::sandbox::Backend;

use super::head_of;
use super::record::{GateKind, GateRecord, GateStatus};
use super::verdict::{CommandRun, FailReason, Verdict, VerdictFile};
use crate::config::{Config, Style};
use crate::git::{Candidate, PrivateClone, Repository};
use crate::model::{AttemptId, Stage, Task};
use crate::{Project, shell};

pub struct Job<'a> {
    project: &'a Project,
    config: &'a Config,
    task: &'a Task,
    pub kind: GateKind,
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
        Job::plan(project, &config, &task, record.kind, record.inputs.main_sha)?.run(&stop)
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
    pub fn plan(
        project: &'a Project,
        config: &'a Config,
        task: &'a Task,
        kind: GateKind,
        target: CommitId,
    ) -> Result<Self> {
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
        let after_install =
            |lines: &[String]| if lines.is_empty() { Vec::new() } else { [&profile.install, lines].concat() };
        let key_commands = &config.integration.key_commands;
        let checks = match kind {
            GateKind::Verify if profile.stages_for(task).any(|rule| rule.stage == Stage::Commands) => {
                profile.commands.clone()
            }
            GateKind::Verify => Vec::new(),
            GateKind::Integration if profile.checks_nothing(task) => key_commands.clone(),
            GateKind::Integration => {
                let verified = VerdictFile::of(&project.layout, &task.current_attempt(), Stage::Commands);
                let passed = verified.map(|file| file.verdict).filter(|verdict| {
                    verdict.passed()
                        && profile
                            .commands
                            .iter()
                            .all(|line| verdict.commands.iter().any(|run| run.line == *line))
                });
                match passed {
                    // A check was added since the gate ran.
                    None => [&profile.commands[..], key_commands].concat(),
                    Some(verdict) if key_commands.is_empty() && verdict.target() != Some(&target) => {
                        profile.commands.clone()
                    }
                    Some(_) => key_commands.clone(),
                }
            }
        };
        Ok(Self { project, config, task, kind, target, lines: after_install(&checks) })
    }

    /// Writes a verdict, unless the checks could not be run.
    pub fn run(&self, stop: &Stop) -> Result<()> {
        let (layout, attempt) = (&self.project.layout, self.task.current_attempt());
        let (repository, head) = (self.project.repository(self.config)?, head_of(self.task)?);
        let (dir, style, mut verdict) = match self.kind {
            GateKind::Verify => {
                let mut verdict = Verdict::passing(Stage::Commands, head.clone());
                verdict.main_sha = Some(self.target.clone());
                (layout.attempt(&attempt), Style::Merge, verdict)
            }
            GateKind::Integration => {
                let (style, mut verdict) =
                    (self.config.integration.style, Verdict::passing(Stage::Integration, head.clone()));
                (verdict.base_sha, verdict.integration_style) = (Some(self.target.clone()), Some(style));
                (
                    layout.integration(&attempt, 1 + VerdictFile::integrations(layout, &attempt)),
                    style,
                    verdict,
                )
            }
        };
        verdict.profile = Some(self.config.profile_of(self.task)?.0.to_owned());

        match repository.candidate(self.task, head, &self.target, style)? {
            Candidate::Conflict(paths) => {
                verdict.fail(FailReason::Conflict);
                verdict.conflict_paths = paths;
            }
            Candidate::OnTarget if self.kind == GateKind::Integration => {
                verdict.candidate_sha = Some(head.clone())
            }
            Candidate::OnTarget => self.check(&repository, self.target.clone(), &dir, &mut verdict, stop)?,
            Candidate::Commit(candidate) => self.check(&repository, candidate, &dir, &mut verdict, stop)?,
        }
        verdict.ended_at = PreciseTime::now();
        verdict.write(&dir)
    }

    fn check(
        &self,
        repository: &Repository,
        candidate: CommitId,
        dir: &Path,
        verdict: &mut Verdict,
        stop: &Stop,
    ) -> Result<()> {
        let candidate = verdict.candidate_sha.insert(candidate).clone();
        if self.lines.is_empty() {
            return Ok(());
        }
        let (layout, id) = (&self.project.layout, &self.task.id);
        let (backend, lock_file) = (Backend::probe(&self.project.settings)?, layout.commands_lock());
        let _turn = stop.unless_requested(move || Lock::wait(&lock_file)).ok_or_else(stopped)??;
        let checkouts = Checkouts(layout.gate_places());
        let place = layout.place(&checkouts.0.join(digest::random_hex::<4>()));
        PrivateClone::create(repository, &place, &id.branch(), &self.target)?;
        let variables =
            [("ARC_TASK", id.to_string()), ("ARC_ATTEMPT", self.task.current_attempt().to_string())];
        let clone = PrivateClone::open(&backend, repository, place, &variables, stop)?;
        clone.check_out(&candidate)?;

        let (timeout, grace) =
            (time::limit(self.config.gate.command_timeout_secs), self.config.limits.cancel_grace());
        for (number, line) in (1..).zip(&self.lines) {
            let (log, started) =
                (dir.join(format!("logs/{}-{number:02}.log", verdict.stage)), Instant::now());
            let ending = clone.run_line(line, &log, timeout, grace)?;
            shell::refuse_unstarted(line, ending, &log)?;
            let duration_ms = started.elapsed().as_millis() as u64;
            verdict.commands.push(CommandRun {
                line: line.clone(),
                exit_code: ending.code(),
                duration_ms,
                log,
            });
            match ending {
                _ if ending.success() => continue,
                Ending::Stopped => return Err(stopped()),
                Ending::TimedOut => verdict.fail(FailReason::Timeout),
                Ending::Exited(_) => verdict.fail(FailReason::CommandFailed),
            }
            break;
        }
        Ok(())
    }
}

fn stopped() -> hub_core::Error {
    err!(Refused, "the gate was stopped")
}

/// The gates' checkouts hold nothing that git cannot make again, so they go when the checks end.
struct Checkouts(PathBuf);

impl Drop for Checkouts {
    fn drop(&mut self) {
        if files::remove_dir(&self.0).is_err() {
            // Some tools leave read-only folders.
            let _ =
                process::run(Command::new("chmod").args(["-R", "u+rwX"]).arg(&self.0), &Limits::default());
            let _ = files::remove_dir(&self.0).inspect_err(|error| tracing::warn!("{error}"));
        }
    }
}
