//! What has to pass for a task at the merge, given what its gate has shown already.

use hub_core::Result;
use hub_core::git::CommitId;

use crate::Project;
use crate::config::Config;
use crate::gate::{Verdict, VerdictFile};
use crate::model::{Stage, Task};

/// Shell lines, which run as those of `stage` do.
#[derive(PartialEq)]
pub struct Need {
    pub stage: Stage,
    pub lines: Vec<String>,
}

/// What has to pass, for the sake of `task`, before it lands on `target` by itself or with others.
pub fn needs_of(
    project: &Project,
    config: &Config,
    task: &Task,
    target: &CommitId,
    is_alone: bool,
) -> Result<Vec<Need>> {
    let ((_, profile), key_commands) = (config.profile_of(task)?, &config.integration.key_commands);
    let is_needed = |stage| {
        let lines = profile.own_lines(stage);
        let is_same_tree = |verdict: &Verdict| is_alone && verdict.target() == Some(target);
        // No verdict counts if a line was added since the gate ran.
        let passed = gate_pass(project, task, stage, lines);
        profile.checks_with(task, stage)
            && passed.is_none_or(|verdict| key_commands.is_empty() && !is_same_tree(&verdict))
    };
    let commands = if is_needed(Stage::Commands) { &profile.commands[..] } else { &[] };
    let mut needs = vec![Need {
        stage: Stage::Commands,
        lines: profile.after_install(&[commands, key_commands].concat()),
    }];
    // Mutation judges the task's own tests, so it runs again only in want of anything else.
    let has_other = [Stage::Commands, Stage::Ci].into_iter().any(|stage| profile.checks_with(task, stage));
    for stage in [Stage::Mutation, Stage::Ci] {
        if is_needed(stage) && !(stage == Stage::Mutation && has_other) {
            needs.push(Need { stage, lines: profile.lines_of(task, stage) });
        }
    }
    needs.retain(|need| !need.lines.is_empty());
    Ok(needs)
}

/// The verdict of the task's own gate, if that passed with all of `lines`.
pub fn gate_pass(project: &Project, task: &Task, stage: Stage, lines: &[String]) -> Option<Verdict> {
    let verdict = VerdictFile::of(&project.layout, &task.current_attempt(), stage)?.verdict;
    let has_run = |line: &String| verdict.commands.iter().any(|run| run.line == *line);
    (verdict.passed() && lines.iter().all(has_run)).then_some(verdict)
}
