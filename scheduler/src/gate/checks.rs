//! Running shell lines on one commit, in a fresh checkout.

use std::path::Path;
use std::time::Instant;

use hub_core::files::{self, Durability};
use hub_core::git::CommitId;
use hub_core::process::{Ending, Stop};
use hub_core::time::PreciseTime;
use hub_core::{Result, err, time};
use sessions::sandbox::Backend;

use super::Underway;
use super::verdict::{CommandRun, FailReason, Verdict};
use crate::checkout::{Checkout, Wanted};
use crate::config::Config;
use crate::git::Repository;
use crate::model::Task;
use crate::records::Record;
use crate::{Project, shell};

pub struct Checks<'a> {
    pub project: &'a Project,
    pub config: &'a Config,
    pub task: &'a Task,
    pub target: &'a CommitId,
    pub lines: &'a [String],
}

impl Checks<'_> {
    /// Adds each line that ran to `verdict`, and fails it at the first that fails. The logs go under `dir`.
    pub fn run(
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
        let (id, backend) = (&self.task.id, Backend::probe_unless_recent(&self.project.settings)?);
        let wanted = Wanted {
            repository,
            commit: &candidate,
            target: self.target,
            branch: &id.branch(),
            variables: &self.task.variables(),
            lines: self.lines,
        };
        let checkout = Checkout::of(self.project, self.config, &backend, &wanted, stop)?;

        let (timeout, grace) =
            (time::limit(self.config.gate.command_timeout_secs), self.config.limits.cancel_grace());
        self.run_lines(dir, verdict, |line, log| checkout.clone.run_line(line, log, timeout, grace))
    }

    /// `run` takes a line, and the log for its output.
    pub(super) fn run_lines(
        &self,
        dir: &Path,
        verdict: &mut Verdict,
        run: impl Fn(&str, &Path) -> Result<Ending>,
    ) -> Result<()> {
        for (index, line) in self.lines.iter().enumerate() {
            let log = dir.join(format!("logs/{}-{:02}.log", verdict.stage, 1 + verdict.commands.len()));
            self.announce(verdict, line, &log, &self.lines[index + 1..])?;
            let started = Instant::now();
            let ending = run(line, &log)?;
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

    fn announce(&self, so_far: &Verdict, line: &str, log: &Path, to_come: &[String]) -> Result<()> {
        // So that whoever hears of the line finds its log.
        files::write(log, "", Durability::Unsynced)?;
        let underway = Underway {
            so_far: so_far.clone(),
            line: line.into(),
            log: log.into(),
            since: PreciseTime::now(),
            to_come: to_come.into(),
        };
        let attempts = match &so_far.batch {
            Some(batch) => batch.members.iter().map(|member| member.attempt.clone()).collect(),
            None => vec![self.task.current_attempt()],
        };
        attempts.iter().try_for_each(|attempt| underway.write(&self.project.layout.attempt(attempt)))
    }
}

pub fn stopped() -> hub_core::Error {
    err!(Refused, "the gate was stopped")
}
