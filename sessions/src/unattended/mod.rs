//! One turn of an agent that nobody watches. It never asks: the sandbox is its boundary.

mod command;
mod driver;
mod gauge;
mod resume;
mod trial;
mod usage;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use hub_core::process::Stop;
use hub_core::{Context, Result, Settings, err};

use crate::acp::{Ask, Category, Client, ModelError, Session, SessionId, Setback, Verdict, brief};
use crate::agents::{Agent, Autonomy, KnownAgent};
use crate::sandbox::{self, Backend, Policy};
pub use crate::transcript::Outcome;
use crate::transcript::worker_log::{Ending, Writer};
pub use command::run_command;
use driver::{Driver, Interruption};
use gauge::{EventStream, Gauge, Trouble};
pub use resume::{Memory, Resume};
pub use trial::{Trial, Tried};
pub use usage::{Budget, TokenKinds, Usage};

const NO_EVENTS: &str =
    "does not serve its events, without which its usage is unknown; install the supported version";

pub struct Assignment<'a> {
    pub settings: &'a Settings,
    pub agent: &'a Agent,
    pub backend: &'a Backend,
    pub policy: Policy,
    pub workspace: &'a Path,
    pub prompt: String,
    pub resume: Option<Resume>,
    pub model: Option<String>,
    /// `result.jsonl`
    pub log: File,
    pub stderr: File,
    /// How long the agent may be silent.
    pub stall: Option<Duration>,
    pub wall: Option<Duration>,
    /// From the decision to stop the agent to SIGKILL.
    pub grace: Duration,
    pub stop: Stop,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TurnEnd {
    pub outcome: Outcome,
    /// The agent's last words.
    pub text: String,
    pub cost_usd: Option<f64>,
    pub cut_short: Option<CutShort>,
    /// Why the turn did not complete, for a person to read.
    pub failure: Option<String>,
    pub used_tools: bool,
    /// Set if the turn failed only because the model cannot be used for now.
    pub model_error: Option<ModelError>,
    /// Set once the session has had its prompt.
    pub memory: Option<Memory>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CutShort {
    Stop,
    Stall,
    WallTime,
    Budget,
}

/// Runs the turn, and returns once the agent and all its commands have ended.
///
/// Fails with [`hub_core::ErrorKind::Setup`] if the agent cannot start, is not logged in, or does not
/// offer the model.
pub fn run(assignment: Assignment<'_>) -> Result<TurnEnd> {
    run_within(assignment, &mut usage::Unlimited)
}

/// Like [`run`], for as long as `budget` allows. It is told the final usage too, however the turn ends.
pub fn run_within(assignment: Assignment<'_>, budget: &mut dyn Budget) -> Result<TurnEnd> {
    let Assignment { settings, agent, backend, policy, workspace, mut prompt, resume, model, .. } =
        assignment;
    let Assignment { log, stderr, stall, wall, grace, stop, .. } = assignment;
    // With no sandbox to keep it from writing, a read-only agent has to ask, and is refused.
    let must_ask = policy.is_read_only() && !sandbox::is_on(settings)?;
    let autonomy = if must_ask { Autonomy::Asking } else { Autonomy::Free };
    let mut launched = agent.clone();
    let is_opencode = agent.known == Some(KnownAgent::OpenCode);
    let events = is_opencode.then(|| EventStream::arrange(&mut launched)).transpose()?;
    let command = launched.command(settings, backend, policy, autonomy)?;
    let gauge = Gauge::new(agent.known, budget.dollars_left());

    // The runtime serves this turn alone, so a write to a log holds up nothing but the agent.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.context("cannot start the agent's runtime")?.block_on(async {
        let client = Client::spawn(command, stderr, grace)?;
        let limits = driver::Limits { budget, stall, wall, grace, stop };
        let mut driver = Driver::new(client, Writer::new(log), gauge, limits);
        driver.grant(autonomy);
        let earlier = resume.as_ref().map(|resume| SessionId(resume.earlier.session.clone()));
        let ended =
            match open(&mut driver, agent, autonomy, workspace, model.as_deref(), earlier.as_ref()).await {
                Ok(session) => {
                    if let Some(resume) = resume.filter(|_| !session.is_new) {
                        driver.count_on_from(resume.earlier);
                        prompt = resume.prompt;
                    }
                    let is_metered = match events {
                        Some(events) => driver.follow(events.follow(workspace)).await,
                        None => true,
                    };
                    match is_metered {
                        true => driver.prompt(session.id, &prompt).await.map_err(Setback::Interrupted),
                        false => Err(Setback::Unfit(NO_EVENTS.into())),
                    }
                }
                Err(setback) => Err(setback),
            };
        driver.shut_down().await;
        conclude(driver, ended, agent, settings)
    })
}

async fn open(
    driver: &mut Driver<'_>,
    agent: &Agent,
    autonomy: Autonomy,
    workspace: &Path,
    model: Option<&str>,
    earlier: Option<&SessionId>,
) -> Result<Session, Setback<Interruption>> {
    let (mut session, _) = driver.open(serde_json::Map::new(), workspace, earlier).await?;
    if let Some(model) = model
        && !driver.select(&mut session, Category::Model, model).await?
    {
        return Err(Setback::Unfit(session.explain_missing_model(model)));
    }
    for mode in agent.modes(autonomy) {
        // In a lesser mode the agent asks more often, and is allowed each time.
        match driver.select(&mut session, Category::Mode, mode).await {
            Ok(false) | Err(Setback::Refused(_)) => {}
            settled => return settled.map(|_| session),
        }
    }
    Ok(session)
}

fn conclude(
    driver: Driver<'_>,
    ended: Result<Verdict, Setback<Interruption>>,
    agent: &Agent,
    settings: &Settings,
) -> Result<TurnEnd> {
    let cannot_open = |setback| Err(agent.cannot_open(settings, setback));
    let trouble = match &ended {
        Ok(Verdict::Failed(reason)) => driver.gauge().trouble(reason),
        Err(Setback::Interrupted(Interruption::Stuck | Interruption::CutShort(CutShort::Stall))) => {
            driver.gauge().trouble("")
        }
        _ => None,
    };
    let (ended, model_error) = match trouble {
        Some(Trouble::Model(error)) => (Ok(Verdict::Failed(error.message.clone())), Some(error)),
        Some(Trouble::KeyRefused(said)) => (Ok(Verdict::LoginNeeded(said)), None),
        None => (ended, None),
    };
    let conclusion = match ended {
        Ok(Verdict::Failed(reason)) if driver.gauge().is_own_budget_stop(&reason) => {
            Ok((Outcome::Cancelled, Some(CutShort::Budget), Some("the agent reached a budget".into())))
        }
        Ok(Verdict::Ended(Outcome::Completed)) => Ok((Outcome::Completed, None, None)),
        Ok(Verdict::Ended(outcome)) => {
            Ok((outcome, None, Some(format!("the agent ended its turn with `{outcome}`"))))
        }
        Ok(Verdict::Failed(reason)) => {
            Ok((Outcome::Failed, None, Some(format!("the agent failed: {}", brief(&reason)))))
        }
        Ok(Verdict::LoginNeeded(said)) => Err(agent.logged_out(settings, &said)),
        Err(Setback::Refused(error)) => cannot_open(Setback::Refused(error)),
        Err(Setback::Unfit(problem)) => cannot_open(Setback::Unfit(problem)),
        Err(Setback::Interrupted(interruption)) => {
            let reason = driver.explain(&interruption);
            let failure = Some(format!("the agent {reason}"));
            match interruption {
                Interruption::CutShort(cause) if driver.has_answered() => {
                    Ok((Outcome::Cancelled, Some(cause), failure))
                }
                Interruption::CutShort(cause) => Ok((Outcome::Terminated, Some(cause), failure)),
                Interruption::LogFailed(error) => Err(err!(Failed, "cannot write the agent's log: {error}")),
                _ if !driver.has_prompted() => cannot_open(Setback::Interrupted(reason)),
                Interruption::Died(_) => Ok((Outcome::Terminated, None, failure)),
                Interruption::Misbehaved(_) | Interruption::Stuck => Ok((Outcome::Failed, None, failure)),
            }
        }
    };

    let (cost_usd, memory) = (driver.gauge().usage().cost_usd, driver.memory());
    let (turn, mut log) = driver.into_parts();
    let (outcome, failure) = match &conclusion {
        Ok((outcome, _, failure)) => (*outcome, failure.clone()),
        Err(error) => (Outcome::Failed, Some(error.to_string())),
    };
    let ending = Ending { outcome, text: turn.text().to_owned(), cost_usd };
    let logged =
        failure.iter().try_for_each(|reason| log.note("error", reason)).and_then(|()| log.end(&ending));
    let (_, cut_short, _) = conclusion?;
    logged.context("cannot write the agent's log")?;
    let text = ending.text;
    Ok(TurnEnd {
        outcome,
        text,
        cost_usd,
        cut_short,
        failure,
        used_tools: turn.used_tools(),
        model_error,
        memory,
    })
}
