//! What an owner can do. The command line and the API both call these, and print the same lines.

mod add;
mod adopt;
mod approve;
mod budget;
mod cancel;
mod edit;
mod import;
mod lead;
mod merge;
mod outline;
mod plan;
mod planning;
mod revert;
mod review;
mod start;

use std::time::Duration;

use hub_core::process::Stop;
use hub_core::{Result, bail, text};

pub use self::add::{NewTask, QuickTask, title_from};
pub use self::budget::NewLimit;
pub use self::edit::{PlanEdit, TaskEdit};
pub use self::import::{ImportSource, Imported};
pub use self::lead::Lead;
pub(crate) use self::outline::{Outlined, add_outline};
use crate::attempt::agent_for;
use crate::driver::Driver;
use crate::model::{Plan, PlanStatus, Task, TaskId, without_own_headings};
use crate::{Project, Report, pass};

/// The most that a request, a brief or a note may hold.
pub const MAX_TEXT_BYTES: usize = 1 << 20;

/// One owner's command on one project.
pub struct Owner<'a> {
    pub project: &'a Project,
    /// Ends the wait of a command that blocks. What it started goes on.
    pub stop: &'a Stop,
    pub report: Report<'a>,
}

/// Whose words an action writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Author {
    Owner,
    Agent,
}

impl Author {
    /// The owner confirmed what a plan said then, and not what an agent writes into it later.
    fn needs_confirming(self, plan: &Plan) -> bool {
        self == Self::Agent && plan.status() == PlanStatus::Confirmed
    }
}

impl Owner<'_> {
    /// Runs pending hooks, unless a scheduler holds the repository and will.
    pub fn run_hooks(&mut self) -> Result<()> {
        // Finding the pending ones means reading every task, so the quick reasons not to come first.
        if self.project.config().is_ok_and(|config| !config.has_hooks())
            || self.project.scheduler().is_some()
            || self.project.store.committed_tasks(|task| !task.pending_hooks.is_empty())?.is_empty()
        {
            return Ok(());
        }
        let Some(runner) = pass::take_runner_lock(self.project, Duration::ZERO)? else { return Ok(()) };
        Driver::new(self.project, self.stop, self.report)?.run_hooks(&runner)
    }

    fn say(&mut self, line: String) {
        (self.report)(line);
    }

    /// Says where a task now stands.
    fn say_phase(&mut self, task: &Task) {
        self.say(format!("{} {}", task.id, task.phase().qualified()));
    }

    /// Reads a task under the store's lock, so that a held lock refuses an action before it does anything.
    fn task(&self, id: &TaskId) -> Result<Task> {
        self.project.write(|store| store.task(id).cloned())
    }

    /// Drives tasks without the running commentary of a pass.
    fn quietly<T>(&self, drive: impl FnOnce(&mut Driver<'_>) -> Result<T>) -> Result<T> {
        drive(&mut Driver::new(self.project, self.stop, &mut drop)?)
    }
}

/// Refuses if a flow names a program of its own that cannot be run.
pub(crate) fn check_worker_commands(project: &Project) -> Result<()> {
    let config = project.config()?;
    config
        .flows()
        .filter(|flow| flow.acp.is_some() || flow.command.is_some())
        .try_for_each(|flow| agent_for(project, flow).map(drop))
}

/// Text as the owner typed it, whatever editor that was in.
fn checked_text(what: &str, text: &str) -> Result<String> {
    if text.len() > MAX_TEXT_BYTES {
        bail!(
            Usage,
            "the {what} is over {} MiB; put the detail in a file of the repository",
            MAX_TEXT_BYTES >> 20
        );
    }
    Ok(text::normalize(text).into_owned())
}

/// The same, for the body of a plan or a task.
fn checked_body(what: &str, text: &str) -> Result<String> {
    checked_text(what, text).map(|text| without_own_headings(&text))
}
