//! Runs one turn of an agent within the budgets of its task, its plan and the day.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hub_core::money::Dollars;
use hub_core::time::{PreciseTime, Time};
use hub_core::{Error, ErrorKind, Result, bail, files};
use serde::{Deserialize, Serialize};
use sessions::acp::{ModelError, ModelErrorKind};
use sessions::agents::{Agent, AgentName, KnownAgent};
use sessions::unattended::{Budget, CutShort, Outcome, TurnEnd, Usage};

use super::agents::{self, Findings};
use super::{Hold, Limit, Role, TurnRecord, daily, limits};
use crate::Project;
use crate::config::Config;
use crate::model::{Measure, Task};

/// When no reset is named, the task may be what breaks the model. The others then try first.
const HEAD_START: Duration = Duration::from_secs(30);

/// Whose turn it is.
#[derive(Debug, Clone)]
pub struct Spender {
    pub name: AgentName,
    pub known: Option<KnownAgent>,
}

pub struct Metered {
    /// With the cost that was counted. If a budget cut it short, its failure names that.
    pub turn: TurnEnd,
    /// Set if its model failed, which has paused the agent in every repository.
    pub outage: Option<Outage>,
    /// One for each budget that could not be kept.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outage {
    pub agent: AgentName,
    pub error: ModelError,
    pub retry_at: Time,
    pub used_tools: bool,
    /// The model gave no reason, though it has just served this turn or another. The task may be the cause.
    pub is_selective: bool,
}

struct Meter<'a> {
    project: &'a Project,
    config: Arc<Config>,
    /// The task that is charged, and where this turn's record goes.
    account: Option<(&'a Task, PathBuf)>,
    /// Dollars for a million tokens, for an agent that gives no cost.
    price: Option<f64>,
    started: Instant,
    record: TurnRecord,
    share: daily::Share,
    /// As last read, with this turn's spend in them.
    limits: Vec<Limit>,
    daily_limits: Vec<Limit>,
    dollars_at_start: Option<f64>,
    reached: Option<Limit>,
    error: Option<Error>,
}

/// Has `run` take a turn for `task`, whose slot this process holds, unless a budget is used up already.
///
/// What it spends is charged to the task by the write that moves it on, even if this process is killed.
/// Fails with [`ErrorKind::Setup`] if a budget applies that `spender` is known to give no figures for.
pub fn metered(
    project: &Project,
    task: &Task,
    (role, spender): (Role, &Spender),
    run: impl FnOnce(&mut dyn Budget) -> Result<TurnEnd>,
) -> Result<Metered> {
    take_turn(Meter::new(project, Some(task), role, spender), spender, run)
}

/// Like [`metered`], for a turn that is no task's. Only the day's budget applies.
pub fn metered_planning(
    project: &Project,
    spender: &Spender,
    run: impl FnOnce(&mut dyn Budget) -> Result<TurnEnd>,
) -> Result<TurnEnd> {
    take_turn(Meter::new(project, None, Role::Planner, spender), spender, run).map(|metered| metered.turn)
}

fn take_turn(
    meter: Result<Meter<'_>>,
    spender: &Spender,
    run: impl FnOnce(&mut dyn Budget) -> Result<TurnEnd>,
) -> Result<Metered> {
    let mut meter = meter.map_err(|error| error.with_kind(ErrorKind::Setup))?;
    let (home, started_at) = (meter.project.settings.home(), PreciseTime::now());
    let findings = Findings::read(home);
    let unmeasured = |limit: &Limit| spender.cannot_measure(limit.measure, meter.price.is_some(), &findings);
    if let Some(hold) = meter.limits.iter().find_map(unmeasured) {
        bail!(Setup, "{hold}");
    }

    let may_begin = meter.allows(&Usage::default());
    let ended = if may_begin { run(&mut meter) } else { Ok(never_begun()) };
    let was_refused = ended
        .as_ref()
        .map_or_else(|error| error.kind() == ErrorKind::Setup, |turn| turn.model_error.is_some());
    meter.close(ended.as_ref().ok().and_then(|turn| turn.cost_usd), !may_begin || was_refused)?;

    let mut turn = meter.error.take().map_or(ended, Err)?;
    turn.cost_usd = meter.record.usage.cost_usd;
    if turn.cut_short == Some(CutShort::Budget) {
        turn.failure = meter.reached.map(|limit| limit.to_string()).or(turn.failure);
    }
    let mut warnings = Vec::new();
    if turn.outcome == Outcome::Completed {
        let unreported = meter.unreported();
        let warning = |measure| {
            format!("{} reported no {measure}, so this turn did not count against that budget", spender.name)
        };
        warnings.extend(unreported.iter().map(warning));
        agents::saw_working(home, &spender.name, started_at, &unreported)?;
    }
    let outage = turn.model_error.clone().map(|error| {
        let is_selective = error.kind == ModelErrorKind::Unavailable
            && error.retry_after_secs.is_none()
            && (turn.used_tools || Findings::read(home).has_served(&spender.name));
        let until = agents::pause(home, &spender.name, &error)?;
        let retry_at = if error.retry_after_secs.is_some() {
            until
        } else {
            Time::from_now(until.remaining() + HEAD_START)
        };
        let (agent, used_tools) = (spender.name.clone(), turn.used_tools);
        Ok::<_, Error>(Outage { agent, error, retry_at, used_tools, is_selective })
    });
    Ok(Metered { outage: outage.transpose()?, turn, warnings })
}

fn never_begun() -> TurnEnd {
    TurnEnd {
        outcome: Outcome::Cancelled,
        text: String::new(),
        cost_usd: None,
        cut_short: Some(CutShort::Budget),
        failure: None,
        used_tools: false,
        model_error: None,
        memory: None,
    }
}

impl Spender {
    pub fn of(agent: &Agent) -> Self {
        Self { name: agent.name.clone(), known: agent.known }
    }

    pub(super) fn cannot_measure(
        &self,
        measure: Measure,
        has_price: bool,
        findings: &Findings,
    ) -> Option<Hold> {
        let is_known_silent =
            |measure| measure == Measure::Cost && self.known.is_some_and(|known| !known.reports_cost());
        let omits = |measure| is_known_silent(measure) || findings.omits(&self.name, measure);
        let measure = if has_price && measure == Measure::Cost { Measure::Tokens } else { measure };
        omits(measure).then(|| Hold::Unmeasured { agent: self.name.clone(), measure })
    }
}

impl<'a> Meter<'a> {
    fn new(project: &'a Project, task: Option<&'a Task>, role: Role, spender: &Spender) -> Result<Self> {
        let mut meter = Self {
            project,
            config: project.config()?,
            account: task.map(|task| (task, TurnRecord::next_path(&project.layout, task))),
            price: Agent::price(&project.settings.reload()?, &spender.name)?,
            started: Instant::now(),
            record: TurnRecord {
                attempt: task.map_or(0, |task| task.attempt),
                role,
                usage: Usage::default(),
                secs: 0,
                has_ended: false,
            },
            share: daily::Share::new(project.settings.home()),
            limits: Vec::new(),
            daily_limits: daily::limits(&project.settings)?,
            dollars_at_start: None,
            reached: None,
            error: None,
        };
        meter.read_limits();
        meter.dollars_at_start = meter.dollars_left();
        Ok(meter)
    }

    /// A turn that was refused before it used anything leaves no record, which would read as an unknown cost.
    fn close(&mut self, final_cost_usd: Option<f64>, was_refused: bool) -> Result<()> {
        self.record.usage.cost_usd = self.record.usage.cost_usd.or(final_cost_usd);
        self.record.has_ended = true;
        let spend = self.record.spend();
        match &self.account {
            Some((_, path)) if was_refused && spend.tokens == 0 && spend.cost_usd == 0.0 => {
                files::remove(path)
            }
            _ => self.write(),
        }
    }

    fn write(&mut self) -> Result<()> {
        self.record.secs = self.started.elapsed().as_secs();
        self.account.iter().try_for_each(|(_, path)| self.record.write(path))?;
        self.share.record(self.record.spend())
    }

    /// The owner may change a limit at any time. While a file cannot be read, its last state holds.
    fn read_limits(&mut self) {
        let project = self.project;
        if let Ok(config) = project.config() {
            self.config = config;
        }
        if let Ok(daily_limits) = daily::limits(&project.settings) {
            self.daily_limits = daily_limits;
        }
        let of_task = self.account.as_ref().map(|&(task, _)| {
            let now = project.store.task(&task.id).ok();
            limits::over(project, &self.config, now.as_ref().map_or(task, |now| &**now))
        });
        self.limits = [of_task.unwrap_or_default(), self.daily_limits.clone()].concat();
    }

    /// Whether the agent's own, exact count will stop it in time, so that an estimate need not.
    fn keeps_to_its_dollars(&self, reported: &Usage) -> bool {
        let for_this_turn = self.dollars_left().map(|left| left + self.record.spend().cost_usd);
        reported.is_estimate
            && self.dollars_at_start.zip(for_this_turn).is_some_and(|(given, now)| now > given - 1e-5)
    }

    fn unreported(&self) -> BTreeSet<Measure> {
        let Usage { cost_usd, tokens, .. } = self.record.usage;
        let lacking = |limit: &Limit| match limit.measure {
            Measure::Cost if cost_usd.is_none() => {
                Some(if self.price.is_some() { Measure::Tokens } else { Measure::Cost })
            }
            Measure::Tokens if tokens.is_none() => Some(Measure::Tokens),
            _ => None,
        };
        self.limits.iter().filter_map(lacking).collect()
    }
}

impl Budget for Meter<'_> {
    fn dollars_left(&self) -> Option<f64> {
        let of_cost = self.limits.iter().filter(|limit| limit.measure == Measure::Cost);
        of_cost.map(|limit| limit.max - limit.spent).reduce(f64::min)
    }

    fn allows(&mut self, reported: &Usage) -> bool {
        // OpenCode reports 0 for a model whose price it does not know.
        let priced =
            self.price.zip(reported.tokens).filter(|_| reported.cost_usd.is_none_or(|cost| cost == 0.0));
        self.record.usage = priced.map_or(*reported, |(price, tokens)| Usage {
            cost_usd: Some(Dollars::rounded(price * tokens as f64 / 1e6).into()),
            is_estimate: true,
            ..*reported
        });
        if let Err(error) = self.write() {
            // What cannot be counted must not be spent.
            self.error = Some(error);
            return false;
        }
        self.read_limits();
        let is_excused =
            |limit: &&Limit| limit.measure == Measure::Cost && self.keeps_to_its_dollars(reported);
        let reached =
            self.limits.iter().filter(|limit| !is_excused(limit)).find(|limit| limit.is_reached()).copied();
        self.reached = reached.or(self.reached);
        reached.is_none()
    }
}
