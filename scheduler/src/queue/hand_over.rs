//! Leaving the landing to another program, and taking only the target's word for what it did.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::process::Command;

use hub_core::git::CommitId;
use hub_core::process::{self, Ending, Limits, Vacancy};
use hub_core::{Context, Result, files};

use super::batch::Checked;
use super::pull_request::Forge;
use crate::config::Method;
use crate::driver::Driver;
use crate::git::Landing;
use crate::model::Task;

const MAX_OUTPUT: u64 = 64 << 10;

/// How a program ended, and the ends of its outputs.
pub(super) struct Ran {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

impl Driver<'_> {
    /// For a batch of one. Nothing is handed over unless the target is where the candidate was built.
    pub(super) fn hand_over(&mut self, task: &Task, checked: &Checked, queue: &Vacancy) -> Result<Landing> {
        let (is_pr, repository) = (checked.batch.method == Method::Pr, self.repository()?);
        let ended = if is_pr { Forge::new(self, task, checked, queue)?.ended() } else { None };
        let answer = match ended {
            Some(answer) => answer,
            None => match self.target()? {
                target if target != checked.batch.base => {
                    return Ok(checked
                        .found_in(&repository, &target)?
                        .map_or(Landing::TargetMoved, Landing::LandedAs));
                }
                _ if is_pr => Forge::new(self, task, checked, queue)?.offer(),
                _ => self.run_merge_command(task, checked, queue)?,
            },
        };

        let Landing::LandedAs(commit) = answer else { return Ok(answer) };
        let target = &checked.batch.target;
        Ok(match (self.is_on_target(&commit)?, is_pr) {
            (false, true) => Landing::Pending(format!(
                "its pull request was merged as {commit}, which {target} does not show yet"
            )),
            (false, false) => {
                Landing::Failed(format!("the merge command answered {commit}, which is not on {target}"))
            }
            (true, false) if checked.found_in(&repository, &commit)?.is_none() => Landing::Failed(format!(
                "the merge command put {commit} on {target}, but never the files that were checked ({})",
                checked.batch.tip
            )),
            // Whoever merges a pull request decides what it is merged with. The receipt says if that was checked.
            (true, _) => Landing::LandedAs(commit),
        })
    }

    /// The commit of the task's pull request, if that is known to be merged.
    pub(super) fn merged_by_forge(
        &mut self,
        task: &Task,
        checked: &Checked,
        queue: &Vacancy,
    ) -> Option<CommitId> {
        match Forge::new(self, task, checked, queue).ok()?.ended()? {
            Landing::LandedAs(commit) => self.is_on_target(&commit).ok()?.then_some(commit),
            _ => None,
        }
    }

    fn is_on_target(&mut self, commit: &CommitId) -> Result<bool> {
        self.forget_target();
        let (repository, target) = (self.repository()?, self.target()?);
        Ok(repository.has_commit(commit)? && repository.contains(&target, commit)?)
    }
}

/// Runs a program that may move the target, and adds what it printed to `log`. It holds the queue
/// for as long as it lives, even if we do not.
pub(super) fn run(mut command: Command, queue: &Vacancy, limits: &Limits, log: &Path) -> Result<Ran> {
    let program = command.get_program().display().to_string();
    let (mut stdout, mut stderr, mut log) = (files::scratch("")?, files::scratch("")?, files::append(log)?);
    command.stdin(queue.share()?);
    let mut keep = |output: &mut File| {
        output.rewind()?;
        io::copy(output, &mut log)?;
        files::tail(output, MAX_OUTPUT)
    };
    let mut run = || {
        let ending = process::run(command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?), limits)?;
        io::Result::Ok(Ran { ending, stderr: keep(&mut stderr)?, stdout: keep(&mut stdout)? })
    };
    run().context(format_args!("cannot run {program}"))
}

impl Ran {
    /// The last line of its standard output that is not empty.
    pub fn answer(&self) -> &str {
        self.stdout.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default()
    }
}
