//! The repository's `[hooks]`: the owner's own shell lines, run on the host after a task moves.

use std::ffi::OsString;

use hub_core::lock::Lock;
use hub_core::process::{Ending, Launcher, Limits, Stop};
use hub_core::{Result, time};

use crate::config::Config;
use crate::driver::Driver;
use crate::layout::Layout;
use crate::model::{PendingHook, Task};
use crate::shell;

impl Driver<'_> {
    /// Runs every pending hook point, and clears it afterwards: a crash may repeat one but loses none.
    /// Only the holder of `runner.lock` may, so that two processes never run the same one.
    pub fn run_hooks(&mut self, _runner: &Lock) -> Result<()> {
        let pending = self.project.store.committed_tasks(|task| !task.pending_hooks.is_empty())?;
        for task in
            pending.iter().filter(|task| self.project.store.task(&task.id).is_ok_and(|task| task.is_intact()))
        {
            for &hook in &task.pending_hooks {
                if !self.run_point(task, hook)? {
                    return Ok(());
                }
                self.project.write(|store| {
                    let pending = &mut store.task(&task.id)?.pending_hooks;
                    pending.iter().position(|&other| other == hook).map(|at| pending.remove(at));
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Returns false if it was stopped before every line had run.
    fn run_point(&mut self, task: &Task, hook: PendingHook) -> Result<bool> {
        let (layout, config) = (&self.project.layout, std::sync::Arc::clone(&self.config));
        let limits = limits(&config, self.stop);
        for (number, line) in (1..).zip(config.hooks(hook.point)) {
            let mut command = layout.root.shell(line);
            command.envs(variables(layout, &config, task));
            command.envs([("ARC_STATE", hook.fired_by.qualified()), ("ARC_HOOK", hook.point.to_string())]);
            let log = layout.runs(&task.id).join(format!("hooks/{}-{number:02}.log", hook.point));
            match shell::run_logged(command, &log, &limits)? {
                Ending::Stopped => return Ok(false),
                ending if ending.success() => {}
                ending => self.say(format!(
                    "warning: {} hook `{line}` of {} {ending}; see {}",
                    hook.point,
                    task.id,
                    log.display()
                )),
            }
        }
        Ok(true)
    }
}

pub fn limits(config: &Config, stop: &Stop) -> Limits {
    let timeout = time::limit(config.gate.command_timeout_secs);
    Limits { timeout, grace: config.limits.cancel_grace(), stop: stop.clone() }
}

/// What a line that runs on the host is told of a task.
pub fn variables(layout: &Layout, config: &Config, task: &Task) -> Vec<(&'static str, OsString)> {
    let mut variables = vec![
        ("ARC_TASK", task.id.to_string().into()),
        ("ARC_PLAN", task.plan.to_string().into()),
        ("ARC_ATTEMPT", task.attempt_id.as_ref().map(ToString::to_string).unwrap_or_default().into()),
        ("ARC_BRANCH", task.id.branch().into()),
        ("ARC_WORKTREE", layout.task_place(&task.id).clone.into()),
        ("ARC_TARGET_BRANCH", config.target_branch().into()),
        ("ARC_STATE", task.phase().qualified().into()),
    ];
    variables.extend(task.merged_sha.as_ref().map(|sha| ("ARC_MERGED_SHA", sha.as_str().into())));
    variables
}
