//! One run of the queue's gate: stack the tasks on the target, check the stack, write the verdicts.

use std::path::PathBuf;
use std::time::Duration;

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::time::PreciseTime;
use hub_core::{Error, ErrorKind, Result};

use super::batch::{Batch, Member};
use super::needs::{Need, gate_pass, needs_of};
use super::records::Launched;
use super::search::{self, Boundary};
use crate::Project;
use crate::config::Config;
use crate::gate::{Checks, FailReason, Verdict, VerdictFile, head_of};
use crate::git::{Candidate, Repository, Signing};
use crate::model::{AttemptId, Phase, Stage, Task};
use crate::records::Record;

pub struct Trial<'a> {
    project: &'a Project,
    config: &'a Config,
    repository: Repository,
    target: CommitId,
    signs: bool,
    stop: &'a Stop,
}

/// A task in the stack.
struct Layer<'t> {
    task: &'t Task,
    member: Member,
}

/// Why a stack did not pass.
enum Stumble {
    /// With what the run that failed was for.
    Failed(Box<Verdict>, Need),
    /// A check could not start, which one of the tasks may have caused.
    Fault(Error),
}

/// The body of a gate that was launched in the slot of `lead`.
pub fn run_gate(
    project: &Project,
    config: &Config,
    lead: &Task,
    target: CommitId,
    stop: &Stop,
) -> Result<()> {
    let launched =
        Launched::read(&project.layout.queue_dir()).map(|launched| launched.attempts).unwrap_or_default();
    let still_there = |attempt: &AttemptId| {
        let task = project.store.task(&attempt.task).ok()?;
        (task.phase() == Phase::Integrating && task.attempt == attempt.number).then_some(task)
    };
    let others = launched.strip_prefix(&[lead.current_attempt()]).unwrap_or_default();
    let others = Vec::from_iter(others.iter().filter_map(still_there));
    let signs = project.repository(config)?.requires_signing()?;
    Trial::new(project, config, target, signs, stop)?
        .run(lead, &Vec::from_iter(others.iter().map(|task| &***task)))
}

impl<'a> Trial<'a> {
    pub fn new(
        project: &'a Project,
        config: &'a Config,
        target: CommitId,
        signs: bool,
        stop: &'a Stop,
    ) -> Result<Self> {
        Ok(Self { project, config, repository: project.repository(config)?, target, signs, stop })
    }

    /// Gets `lead` a verdict, unless that cannot be done, and as many of the `others` as it can.
    pub fn run(&self, lead: &Task, others: &[&Task]) -> Result<()> {
        let timeout = Duration::from_secs(self.config.integration.signing_timeout_secs.get().into());
        let committer =
            self.repository.committer(self.signs.then(|| Signing { timeout, stop: self.stop.clone() }));
        let candidate = |task: &Task, onto: &CommitId| {
            committer.candidate(task, head_of(task)?, onto, self.config.integration.style)
        };

        let mut stack = match candidate(lead, &self.target)? {
            Candidate::Commit(commit) => vec![Layer::new(lead, self.target.clone(), commit)],
            Candidate::OnTarget => return self.pass_what_is_on_target(lead),
            Candidate::Conflict(paths) => {
                let mut verdict = self.verdict(lead)?;
                verdict.fail(FailReason::Conflict);
                verdict.conflict_paths = paths;
                return self.write(lead, verdict);
            }
        };
        // One that does not fit is left for the batch that it leads, when what it conflicts with is on
        // the target for its agent to see, or has gone.
        for task in others {
            let onto = stack[stack.len() - 1].member.commit.clone();
            match candidate(task, &onto) {
                Ok(Candidate::Commit(commit)) => stack.push(Layer::new(task, onto, commit)),
                Ok(Candidate::OnTarget | Candidate::Conflict(_)) => {}
                Err(_) => break,
            }
        }

        let Boundary { passed, failed } = search::boundary(stack.len(), |len| self.check(&stack[..len]))?;
        let landing = passed.as_ref().map_or(0, |(len, _)| *len);
        match failed {
            Some(Stumble::Fault(error)) if landing == 0 => return Err(error),
            Some(Stumble::Failed(verdict, need))
                if landing == 0 && self.excuse(&stack, &verdict, &need)? => {}
            Some(Stumble::Failed(mut verdict, _)) => {
                let culprit = &stack[landing];
                verdict.base_sha = Some(culprit.member.onto.clone());
                self.write(culprit.task, *verdict)?;
            }
            Some(Stumble::Fault(_)) | None => {}
        }
        let Some((_, verdict)) = passed else { return Ok(()) };
        stack[..landing].iter().try_for_each(|layer| self.write(layer.task, verdict.clone()))
    }

    /// Runs what each task of a stack needs on its top. Tasks that need the same share one run.
    fn check(&self, stack: &[Layer<'_>]) -> Result<Result<Verdict, Stumble>> {
        let Self { project, config, target, .. } = self;
        let top = &stack[stack.len() - 1];
        let (dir, tip, mut verdict) = (self.next_dir(top.task), &top.member.commit, self.verdict(top.task)?);
        verdict.batch = Some(self.batch(stack.iter().map(|layer| layer.member.clone()).collect(), tip));

        verdict.candidate_sha = Some(tip.clone());

        let mut done = Vec::new();
        for &Layer { task, .. } in stack {
            for need in needs_of(project, config, task, target, stack.len() == 1)? {
                if done.contains(&need) {
                    continue;
                }
                let checks = Checks { project, config, task, target, lines: &need.lines };
                let run = if need.stage == Stage::Ci { Checks::run_ci } else { Checks::run };
                match run(&checks, &self.repository, tip.clone(), &dir, &mut verdict, self.stop) {
                    Err(error) if self.is_fault(&error) => return Ok(Err(Stumble::Fault(error))),
                    ran => ran?,
                }
                verdict.ended_at = PreciseTime::now();
                if !verdict.passed() {
                    return Ok(Err(Stumble::Failed(verdict.into(), need)));
                }
                done.push(need);
            }
        }
        Ok(Ok(verdict))
    }

    fn is_fault(&self, error: &Error) -> bool {
        matches!(error.kind(), ErrorKind::Setup | ErrorKind::Refused) && !self.stop.is_requested()
    }

    /// If the target by itself fails as the first of `stack` did, has the tasks wait for it, and says so.
    fn excuse(&self, stack: &[Layer<'_>], failed: &Verdict, need: &Need) -> Result<bool> {
        let Self { project, config, target, .. } = self;
        let Some(run) = failed.commands.last().filter(|_| need.stage == Stage::Commands) else {
            return Ok(false);
        };
        let had_passed = |task| gate_pass(project, task, Stage::Commands, std::slice::from_ref(&run.line));
        let checks = Checks { project, config, task: stack[0].task, target, lines: &need.lines };
        let is_unlikely = stack.len() > 1 || had_passed(checks.task).is_some();
        let Some(broken) = checks.blame_target(&self.repository, failed, is_unlikely, self.stop)? else {
            return Ok(false);
        };
        for &Layer { task, .. } in stack {
            // One that passed on this very target mends it, and one of another profile may not care.
            let mends = had_passed(task).is_some_and(|verdict| verdict.target() == Some(target));
            let waits = !mends && needs_of(project, config, task, target, true)?.contains(need);
            if waits || task.id == checks.task.id {
                broken.write(&project.layout.attempt(&task.current_attempt()))?;
            }
        }
        Ok(true)
    }

    /// The target has no need to move, so there is nothing to check.
    fn pass_what_is_on_target(&self, task: &Task) -> Result<()> {
        let (head, mut verdict) = (head_of(task)?, self.verdict(task)?);
        let layer = Layer::new(task, task.base_sha.as_ref().unwrap_or(head).clone(), head.clone());
        verdict.candidate_sha = Some(head.clone());
        verdict.batch = Some(self.batch(vec![layer.member], &self.target));
        self.write(task, verdict)
    }

    fn batch(&self, members: Vec<Member>, tip: &CommitId) -> Batch {
        Batch {
            members,
            target: self.repository.target_name(),
            base: self.target.clone(),
            tip: tip.clone(),
            method: self.config.integration.method,
            signed: self.signs,
            config: self.config.digest.clone(),
        }
    }

    fn verdict(&self, task: &Task) -> Result<Verdict> {
        let mut verdict = Verdict::passing(Stage::Integration, head_of(task)?.clone());
        verdict.base_sha = Some(self.target.clone());
        verdict.integration_style = Some(self.config.integration.style);
        Ok(verdict)
    }

    /// Makes `verdict` the task's own latest.
    fn write(&self, task: &Task, mut verdict: Verdict) -> Result<()> {
        verdict.sha = head_of(task)?.clone();
        verdict.profile = Some(self.config.profile_of(task)?.0.to_owned());
        verdict.write(&self.next_dir(task))
    }

    fn next_dir(&self, task: &Task) -> PathBuf {
        let (layout, attempt) = (&self.project.layout, task.current_attempt());
        layout.integration(&attempt, 1 + VerdictFile::integrations(layout, &attempt))
    }
}

impl<'t> Layer<'t> {
    fn new(task: &'t Task, onto: CommitId, commit: CommitId) -> Self {
        Self { task, member: Member { attempt: task.current_attempt(), onto, commit } }
    }
}
