//! Telling a check that a task broke from one that the target fails by itself.
//!
//! The first task to fail a check may be the one that is meant to mend it, so that goes back to its
//! agent as usual. The target is tried only when a second fails it, or one that had passed it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hub_core::git::CommitId;
use hub_core::lock::Lock;
use hub_core::process::Stop;
use hub_core::time::Time;
use hub_core::{Error, ErrorKind, Result, digest, err, text};
use serde::{Deserialize, Serialize};

use super::{Checks, Verdict, stopped};
use crate::config::Config;
use crate::git::Repository;
use crate::layout::Layout;
use crate::model::{Stage, Task, TaskId};
use crate::records::Record;

/// What breaks a check may be outside the repository, such as a server that is down, and may pass.
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(3600);
/// For how long one run on the target answers for every task.
const FRESH_FOR: Duration = Duration::from_secs(600);

/// The attempt failed a check that the target fails without it, so it waits for the target.
#[derive(Serialize, Deserialize)]
pub struct BrokenTarget {
    target: CommitId,
    config: String,

    text: String,
    pub until: Time,
}

/// What is known of one shell line on one target.
#[derive(Serialize, Deserialize)]
struct Suspicion {
    target: CommitId,
    first_to_fail: TaskId,
    run: Option<TargetRun>,
}

#[derive(Serialize, Deserialize)]
struct TargetRun {
    at: Time,
    /// Set if the line failed.
    log: Option<PathBuf>,
}

impl Record for BrokenTarget {
    const FILE: &'static str = "broken_target.json";
}

impl Record for Suspicion {
    const FILE: &'static str = "suspicion.json";
}

impl BrokenTarget {
    pub fn of(layout: &Layout, task: &Task) -> Option<Self> {
        Self::read(&layout.attempt(&task.current_attempt()))
    }

    /// Whether another run would only fail in the same way.
    pub fn stands(&self, target: &CommitId, config: &Config) -> bool {
        self.target == *target && self.config == config.digest && !self.until.remaining().is_zero()
    }

    /// `verb` is the command that tries again at once.
    pub fn refusal(&self, task: &TaskId, verb: &str) -> Error {
        err!(
            Refused,
            "{}; the task waits until that is mended. `radian arc {verb} {task}` tries now, and `radian arc rework {task} --note …` asks its agent to mend it",
            self.text
        )
    }
}

impl Checks<'_> {
    /// Finds out whether the target is to blame for the last line of `failed`. With `is_unlikely`,
    /// there is reason to doubt the task's fault even if it is the first to fail.
    pub fn blame_target(
        &self,
        repository: &Repository,
        failed: &Verdict,
        is_unlikely: bool,
        stop: &Stop,
    ) -> Result<Option<BrokenTarget>> {
        let last = failed.commands.last().filter(|_| !failed.passed());
        let Some(index) = last.and_then(|run| self.lines.iter().position(|line| *line == run.line)) else {
            return Ok(None);
        };
        let (lines, line) = (&self.lines[..=index], &self.lines[index]);
        let dir =
            self.project.layout.queue_dir().join("target").join(&digest::sha256(lines.join("\n"))[..16]);
        let lock_file = dir.join("lock");
        let _lock = stop.unless_requested(move || Lock::wait(&lock_file)).ok_or_else(stopped)??;

        let mut known =
            Suspicion::read(&dir).filter(|known| known.target == *self.target).unwrap_or(Suspicion {
                target: self.target.clone(),
                first_to_fail: self.task.id.clone(),
                run: None,
            });
        if !is_unlikely && known.first_to_fail == self.task.id {
            return known.write(&dir).map(|()| None);
        }
        if known.run.as_ref().is_none_or(|run| Time::now().since(run.at) > FRESH_FOR) {
            let log = Checks { lines, ..*self }.fail_on_target(repository, &dir, stop)?;
            known.run = Some(TargetRun { at: Time::now(), log });
            known.write(&dir)?;
        }
        Ok(known.run.and_then(|run| run.log).map(|log| BrokenTarget {
            target: self.target.clone(),
            config: self.config.digest.clone(),
            text: format!(
                "{} ({}) fails `{}` by itself (see {})",
                repository.target_name(),
                self.target.short(),
                text::one_line(line),
                log.display()
            ),

            until: Time::from_now(TRY_AGAIN_AFTER),
        }))
    }

    /// The log of the last line, if that is the first to fail on the target.
    fn fail_on_target(&self, repository: &Repository, dir: &Path, stop: &Stop) -> Result<Option<PathBuf>> {
        let mut verdict = Verdict::passing(Stage::Commands, self.target.clone());
        match self.run(repository, self.target.clone(), dir, &mut verdict, stop) {
            // A line may need a script that only the task has.
            Err(error) if error.kind() == ErrorKind::Setup => return Ok(None),
            ran => ran?,
        }
        let fails_last = !verdict.passed() && verdict.commands.len() == self.lines.len();
        Ok(verdict.commands.pop().filter(|_| fails_last).map(|run| run.log))
    }
}
