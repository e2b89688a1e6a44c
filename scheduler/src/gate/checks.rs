//! Running shell lines on one commit, in a fresh checkout.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use hub_core::git::CommitId;
use hub_core::lock::Lock;
use hub_core::process::{self, Ending, Limits, Stop};
use hub_core::{Result, digest, err, files, time};
use sessions::sandbox::Backend;

use super::verdict::{CommandRun, FailReason, Verdict};
use crate::config::Config;
use crate::git::{PrivateClone, Repository};
use crate::model::Task;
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
        let (layout, id) = (&self.project.layout, &self.task.id);
        let (backend, lock_file) = (Backend::probe(&self.project.settings)?, layout.commands_lock());
        let _turn = stop.unless_requested(move || Lock::wait(&lock_file)).ok_or_else(stopped)??;
        let checkouts = Checkouts(layout.gate_places());
        let place = layout.place(&checkouts.0.join(digest::random_hex::<4>()));
        PrivateClone::create(repository, &place, &id.branch(), self.target)?;
        let variables =
            [("ARC_TASK", id.to_string()), ("ARC_ATTEMPT", self.task.current_attempt().to_string())];
        let clone = PrivateClone::open(&backend, repository, place, &variables, stop)?;
        clone.check_out(&candidate)?;

        let (timeout, grace) =
            (time::limit(self.config.gate.command_timeout_secs), self.config.limits.cancel_grace());
        for (number, line) in (1 + verdict.commands.len()..).zip(self.lines) {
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
