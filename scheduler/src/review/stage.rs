//! Running one review: a slot, a read-only checkout, and a session or two.

use std::path::PathBuf;

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::time::{self, Time};
use hub_core::{ErrorKind, Result, files};
use sessions::acp::ModelError;
use sessions::agents::{Agent, PROJECT_SETTINGS};
use sessions::sandbox::{Backend, Policy};
use sessions::unattended::{self, Assignment, CutShort, Outcome, TurnEnd};

use super::round::Round;
use super::{Report, ReviewSettings, RoundKind, Run, cost_usd, slot};
use crate::Project;
use crate::budget::{AgentPause, Hold, Holds, Metered, Role, Spender, TurnRecord, metered};
use crate::checkout::{Checkout, Wanted};
use crate::config::{AgentChoice, Config};
use crate::gate::{FailReason, Verdict, VerdictFile, stopped};
use crate::git::Repository;
use crate::model::{Stage, Task};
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

/// Why the reviewer gave no report. Each text reads as a clause about its session.
enum Miss {
    Unusable(String),
    Late(String),
    /// It may be back at this time.
    Unavailable(Time, Option<ModelError>),
    OverBudget,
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
            agent: Some(agent.name.clone()),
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
        review.cost_micros =
            cost_usd(&TurnRecord::all(&self.project.layout, &self.task.id), self.task.attempt)
                .map(|dollars| (dollars * 1e6).round() as u64);
        (review.settings, review.runs) = (Some(self.settings.clone()), runs);
        match outcome {
            Err(Miss::Unusable(_)) => verdict.fail(FailReason::ReviewOutput),
            Err(Miss::Late(_)) => verdict.fail(FailReason::ReviewTimeout),
            Err(Miss::OverBudget) => verdict.fail(FailReason::ReviewBudget),
            Err(Miss::Unavailable(until, error)) => {
                (review.retry_at, review.model_error) = (Some(until), error);
                verdict.fail(FailReason::ReviewUnavailable);
            }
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
        if let Some(miss) = self.held() {
            return Ok(Err(miss));
        }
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

        let mut outcome = self.session(&backend, &policy, prompt.clone(), stop)?;
        if let Err(Miss::Unusable(why) | Miss::Late(why)) = &outcome {
            let again = format!("{prompt}\n\nAn earlier try at this review was of no use: {why}.");
            outcome = self.session(&backend, &policy, again, stop)?;
        }
        if let Ok(report) = &mut outcome {
            round.place(report, policy.workspace())?;
        }
        Ok(outcome)
    }

    fn session(
        &self,
        backend: &Backend,
        policy: &Policy,
        prompt: String,
        stop: &Stop,
    ) -> Result<Result<Report, Miss>> {
        let Self { project, task, agent, settings, config: Config { limits, .. }, .. } = self;
        let number = 1 + Run::all_in(&self.attempt_dir()).len() as u32;
        let dir = Run::dir(&self.attempt_dir(), number);
        let mut run = Run {
            run: number,
            session_id: format!("{}-review-{number}", task.current_attempt()),
            provider: agent.name.to_string(),
            model: settings.model.clone(),
            started_at: Time::now(),
            ended_at: None,
            usage: None,
            failure: None,
        };
        files::remove_dir(&dir)?;
        let earlier_turns = TurnRecord::uncharged(&project.layout, task).len();
        let ended = metered(project, task, (Role::Review, &Spender::of(agent)), |budget| {
            run.write(&dir)?;
            let assignment = Assignment {
                settings: &project.settings,
                agent,
                backend,
                policy: policy.clone(),
                workspace: policy.workspace(),
                prompt,
                resume: None,
                model: settings.model.clone(),
                log: files::append(&dir.join(CONVERSATION_FILE))?,
                stderr: files::append(&dir.join("stderr.log"))?,
                stall: time::limit(task.stall_timeout_secs.unwrap_or(limits.stall_timeout_secs)),
                wall: time::limit(settings.timeout_secs),
                grace: limits.cancel_grace(),
                stop: stop.clone(),
            };
            unattended::run_within(assignment, budget)
        });
        let Metered { turn, outage, .. } = match ended {
            // No session began. Unlike a refusal this is tried again, as nothing tells a gate of a login.
            Err(error) if error.kind() == ErrorKind::Setup => {
                return Run::remove(&dir).and(Err(error.with_kind(ErrorKind::Failed)));
            }
            ended => ended?,
        };
        let retries = self.config.max_retries(task) as usize;
        let outcome = match (outage, turn.cut_short) {
            (Some(outage), _) if outage.is_selective && self.outages_so_far()? >= retries => Err(
                Miss::Unusable(format!("its model keeps failing on this change ({})", outage.error.message)),
            ),
            (Some(outage), _) => Err(Miss::Unavailable(outage.retry_at, Some(outage.error))),
            (_, Some(CutShort::Budget)) => Err(self.held().unwrap_or(Miss::OverBudget)),
            _ => report_of(&turn),
        };
        // A budget that is used up already lets no session begin.
        if dir.exists() {
            run.ended_at = Some(Time::now());
            run.usage =
                TurnRecord::uncharged(&project.layout, task).get(earlier_turns).map(|turn| turn.usage);
            run.failure =
                if let Err(Miss::Unusable(why)) = &outcome { Some(why.clone()) } else { turn.failure };
            run.write(&dir)?;
        }
        if turn.cut_short == Some(CutShort::Stop) { Err(stopped()) } else { Ok(outcome) }
    }

    /// How often the reviewer's model has failed in a session on this very commit.
    fn outages_so_far(&self) -> Result<usize> {
        let layout = &self.project.layout;
        let met_outage = |Verdict { sha, review, .. }: &Verdict| {
            sha == self.round.head && review.model_error.is_some() && !review.runs.is_empty()
        };
        let attempts = layout.attempts(&self.task.id)?;
        let reviews = attempts.iter().filter_map(|attempt| VerdictFile::of(layout, attempt, Stage::Review));
        Ok(reviews.filter(|file| met_outage(&file.verdict)).count())
    }

    /// The reviewer is paused, or the day's budget is used up.
    fn held(&self) -> Option<Miss> {
        let hold = Holds::new(self.project, &self.project.config().ok()?).on_agent(&self.agent.name)?;
        let until = hold.until()?;
        let error = match hold {
            Hold::AgentPaused(AgentPause { cause, message, .. }) => {
                Some(ModelError { kind: cause, message, retry_after_secs: Some(until.remaining().as_secs()) })
            }
            _ => None,
        };
        Some(Miss::Unavailable(until, error))
    }

    fn attempt_dir(&self) -> PathBuf {
        self.project.layout.attempt(&self.task.current_attempt())
    }
}

/// Only a turn that completed counts: what a reviewer said before it failed is not its last word.
fn report_of(turn: &TurnEnd) -> Result<Report, Miss> {
    let why = turn.failure.clone().unwrap_or_default();
    match (turn.cut_short, turn.outcome) {
        (None, Outcome::Completed) => Report::parse(&turn.text)
            .map_err(|flaw| Miss::Unusable(format!("the last message is no report, as {flaw}"))),
        (None, _) => Err(Miss::Unusable(why)),
        (Some(_), _) => Err(Miss::Late(why)),
    }
}
