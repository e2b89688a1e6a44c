//! Running one review: a slot, a read-only checkout, and a session or two.

use std::path::{Path, PathBuf};

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::time::{self, Time};
use hub_core::{ErrorKind, Result, files};
use sessions::agents::{Agent, PROJECT_SETTINGS};
use sessions::sandbox::{Backend, Policy};
use sessions::unattended::{self, Assignment, CutShort, Outcome, TurnEnd};

use super::round::Round;
use super::{Report, ReviewSettings, RoundKind, Run, slot};
use crate::Project;
use crate::checkout::{Checkout, Wanted};
use crate::config::{AgentChoice, Config};
use crate::gate::{FailReason, Verdict, stopped};
use crate::git::Repository;
use crate::model::Task;
use crate::records::{CONVERSATION_FILE, Record};

pub struct Review<'a> {
    project: &'a Project,
    config: &'a Config,
    task: &'a Task,
    target: &'a CommitId,
    round: Round<'a>,
    agent: Agent,
    settings: ReviewSettings,
    /// From the reviewer's `prompt_file`.
    standing_prompt: Option<String>,
}

/// Why a session gave no report.
struct Miss {
    reason: FailReason,
    /// Reads as a clause about the session.
    why: String,
}

impl<'a> Review<'a> {
    /// Fails with a set-up fault if the reviewer or its prompt file is missing.
    pub fn prepare(
        project: &'a Project,
        config: &'a Config,
        repository: &'a Repository,
        task: &'a Task,
        target: &'a CommitId,
    ) -> Result<Self> {
        let (round, (name, reviewer)) =
            (Round::of(&project.layout, repository, task)?, config.reviewer_of(task)?);
        let is_first = round.kind() == RoundKind::First;
        let (choice @ AgentChoice { model, .. }, (timeout_secs, key)) =
            (reviewer.choice(is_first), reviewer.timeout_secs(is_first));
        let agent = project.agent(choice)?;
        let settings = ReviewSettings {
            round: round.kind(),
            reviewer: name.to_owned(),
            fix_level: config.fix_level(task),
            agent: Some(agent.name.to_string()),
            model: model.map(str::to_owned),
            timeout_secs,
            timeout: format!("gate.reviewers.{name}.{key}"),
        };
        let file = reviewer.prompt_file.as_ref();
        let standing_prompt =
            file.map(|file| round.standing_prompt(file, target, project.root())).transpose()?;
        Ok(Self { project, config, task, target, round, agent, settings, standing_prompt })
    }

    /// Fills in `verdict`, unless the reviewer could not be run.
    pub fn run(&self, verdict: &mut Verdict, stop: &Stop) -> Result<()> {
        let outcome = match self.round.foregone(self.settings.fix_level)? {
            Some(report) => Ok(report),
            None => self.consult(stop)?,
        };
        let (review, runs) = (&mut verdict.review, Run::all_in(&self.attempt_dir()));
        review.session_ids = runs.iter().map(|run| run.session_id.clone()).collect();
        review.cost_micros = Run::total_cost_usd(&runs).map(|dollars| (dollars * 1e6).round() as u64);
        (review.settings, review.runs) = (Some(self.settings.clone()), runs);
        match outcome {
            Err(miss) => verdict.fail(miss.reason),
            Ok(report) => {
                let pre_existing = report.findings.iter().filter(|finding| finding.pre_existing).count();
                (review.report, review.pre_existing) =
                    (Some(report), (pre_existing > 0).then_some(pre_existing));
                if review.failing().next().is_some() {
                    verdict.fail(FailReason::ReviewFindings);
                }
            }
        }
        Ok(())
    }

    fn consult(&self, stop: &Stop) -> Result<Result<Report, Miss>> {
        let (project, round) = (self.project, &self.round);
        let prompt = round.prompt(self.task, self.settings.fix_level, self.standing_prompt.clone())?;
        let backend = Backend::probe_unless_recent(&project.settings)?;
        let _slot = slot::take(&project.layout, self.config.gate.review.concurrency.get(), stop)?;
        let wanted = Wanted {
            repository: round.repository,
            commit: round.head,
            target: self.target,
            branch: &self.task.id.branch(),
            variables: &self.task.variables(),
            lines: &[],
        };
        let checkout = Checkout::of(project, self.config, &backend, &wanted, stop)?;
        // Even those that the work left alone: they can name other files to load, or scripts to run.
        checkout.clone.remove_named(PROJECT_SETTINGS)?;
        let policy = checkout.clone.policy.clone().read_only();

        match self.session(&backend, &policy, prompt.clone(), stop)? {
            Err(Miss { reason: FailReason::ReviewOutput | FailReason::ReviewTimeout, why }) => {
                let again = format!("{prompt}\n\nAn earlier try at this review was of no use: {why}.");
                self.session(&backend, &policy, again, stop)
            }
            outcome => Ok(outcome),
        }
    }

    fn session(
        &self,
        backend: &Backend,
        policy: &Policy,
        prompt: String,
        stop: &Stop,
    ) -> Result<Result<Report, Miss>> {
        let (limits, number) = (&self.config.limits, 1 + Run::all_in(&self.attempt_dir()).len() as u32);
        let dir = Run::dir(&self.attempt_dir(), number);
        let mut run = Run {
            run: number,
            session_id: format!("{}-review-{number}", self.task.current_attempt()),
            provider: self.agent.name.to_string(),
            model: self.settings.model.clone(),
            started_at: Time::now(),
            ended_at: None,
            cost_usd: None,
            failure: None,
        };
        files::remove_dir(&dir)?;
        run.write(&dir)?;
        let turn = unattended::run(Assignment {
            settings: &self.project.settings,
            agent: &self.agent,
            backend,
            policy: policy.clone(),
            workspace: policy.workspace(),
            prompt,
            model: self.settings.model.clone(),
            log: files::append(&dir.join(CONVERSATION_FILE))?,
            stderr: files::append(&dir.join("stderr.log"))?,
            stall: time::limit(self.task.stall_timeout_secs.unwrap_or(limits.stall_timeout_secs)),
            wall: time::limit(self.settings.timeout_secs),
            grace: limits.cancel_grace(),
            stop: stop.clone(),
        });
        let turn = match turn {
            // No session began. Unlike a refusal this is tried again, as nothing tells a gate of a login.
            Err(error) if error.kind() == ErrorKind::Setup => {
                return Run::remove(&dir).and(Err(error.with_kind(ErrorKind::Failed)));
            }
            turn => turn?,
        };
        let report = report_of(&turn);
        (run.ended_at, run.cost_usd) = (Some(Time::now()), turn.cost_usd);
        run.failure = report.as_ref().err().map(|miss| miss.why.clone());
        run.write(&dir)?;
        if turn.cut_short == Some(CutShort::Stop) {
            return Err(stopped());
        }
        self.placed(report, policy.workspace())
    }

    fn placed(&self, mut report: Result<Report, Miss>, checkout: &Path) -> Result<Result<Report, Miss>> {
        if let Ok(report) = &mut report {
            self.round.place(report, checkout)?;
        }
        Ok(report)
    }

    fn attempt_dir(&self) -> PathBuf {
        self.project.layout.attempt(&self.task.current_attempt())
    }
}

/// Only a turn that completed counts: what a reviewer said before it failed is not its last word.
fn report_of(turn: &TurnEnd) -> Result<Report, Miss> {
    let why = turn.failure.clone().unwrap_or_default();
    match (turn.cut_short, turn.outcome) {
        (None, Outcome::Completed) => Report::parse(&turn.text).map_err(|flaw| Miss {
            reason: FailReason::ReviewOutput,
            why: format!("the last message is no report, as {flaw}"),
        }),
        (None, _) => Err(Miss { reason: FailReason::ReviewOutput, why }),
        (Some(_), _) => Err(Miss { reason: FailReason::ReviewTimeout, why }),
    }
}
