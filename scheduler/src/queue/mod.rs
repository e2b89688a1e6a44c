//! The integration: building the commit that would land, and checking it.

use hub_core::Result;
use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::time::PreciseTime;

use crate::Project;
use crate::config::Config;
use crate::gate::{Checks, FailReason, Verdict, VerdictFile, head_of};
use crate::git::Candidate;
use crate::model::{Stage, Task};

/// What has to pass before `task` lands on `target`.
pub fn lines_for(project: &Project, config: &Config, task: &Task, target: &CommitId) -> Result<Vec<String>> {
    let ((_, profile), key_commands) = (config.profile_of(task)?, &config.integration.key_commands);
    let verified = VerdictFile::of(&project.layout, &task.current_attempt(), Stage::Commands);
    let passed = verified.map(|file| file.verdict).filter(|verdict| {
        verdict.passed()
            && profile.commands.iter().all(|line| verdict.commands.iter().any(|run| run.line == *line))
    });
    Ok(profile.after_install(&match passed {
        _ if profile.checks_nothing(task) => key_commands.clone(),
        // A check was added since the gate ran.
        None => [&profile.commands[..], key_commands].concat(),
        Some(verdict) if key_commands.is_empty() && verdict.target() != Some(target) => {
            profile.commands.clone()
        }
        Some(_) => key_commands.clone(),
    }))
}

/// Writes a verdict, unless the checks could not be run.
pub fn run_gate(
    project: &Project,
    config: &Config,
    task: &Task,
    target: CommitId,
    stop: &Stop,
) -> Result<()> {
    let (layout, attempt, style) = (&project.layout, task.current_attempt(), config.integration.style);
    let (repository, head) = (project.repository(config)?, head_of(task)?);
    let dir = layout.integration(&attempt, 1 + VerdictFile::integrations(layout, &attempt));
    let mut verdict = Verdict::passing(Stage::Integration, head.clone());
    (verdict.base_sha, verdict.integration_style) = (Some(target.clone()), Some(style));
    verdict.profile = Some(config.profile_of(task)?.0.to_owned());

    match repository.candidate(task, head, &target, style)? {
        Candidate::Conflict(paths) => {
            verdict.fail(FailReason::Conflict);
            verdict.conflict_paths = paths;
        }
        Candidate::OnTarget => verdict.candidate_sha = Some(head.clone()),
        Candidate::Commit(candidate) => {
            let (target, lines) = (&target, &lines_for(project, config, task, &target)?);
            Checks { project, config, task, target, lines }.run(
                &repository,
                candidate,
                &dir,
                &mut verdict,
                stop,
            )?;
        }
    }
    verdict.ended_at = PreciseTime::now();
    verdict.write(&dir)
}
