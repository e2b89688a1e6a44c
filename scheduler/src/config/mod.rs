//! `.radian/arc/config.toml`: how one repository's tasks are worked on, checked and landed.

mod checks;
mod gate;
mod integration;
mod review;
mod workspace;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use hub_core::toml_file::{Bounded, TomlFile};
use hub_core::{Result, bail, digest, err, files};
use serde::Deserialize;
use sessions::agents::AgentName;

pub use self::gate::{BeforeAttempt, Gate, Profile, StageRule};
pub use self::integration::{Integration, Method, Style};
pub use self::review::{AgentChoice, RepositoryPath, Reviewer};
pub use self::workspace::WorkspaceConfig;
use crate::model::{FixLevel, HookPoint, Slug, Task};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    schema_version: Option<Bounded<1, 1>>,
    pub repository: RepositoryConfig,
    pub workspace: WorkspaceConfig,
    pub ids: Ids,
    pub limits: Limits,
    worker: Worker,
    flows: BTreeMap<Slug, Flow>,
    pub gate: Gate,
    pub integration: Integration,
    hooks: BTreeMap<HookPoint, Vec<String>>,
    /// Of the file, to tell when something that could not run is worth trying again.
    #[serde(skip)]
    pub digest: String,
    /// Settings that were read but are not acted on.
    #[serde(skip)]
    pub warnings: Vec<String>,
    #[serde(skip)]
    default_flow: Flow,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RepositoryConfig {
    /// Unset: `origin`, if the repository has it. Empty: no remote.
    pub remote: Option<String>,
    main_branch: String,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ids {
    pub plan_prefix: String,
    pub task_prefix: String,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub concurrency: Bounded<1>,
    pub max_attempts: Bounded<1>,
    pub stall_timeout_secs: u64,
    pub max_wall_time_secs: u64,
    pub git_remote_timeout_secs: Bounded<1>,
    cancel_grace_secs: u32,
    pub max_cost_usd: Option<f64>,
    pub max_tokens: u64,
    pub max_agent_time_secs: u64,
    pub max_awaiting_human: u32,
    pub max_auto_rework: u32,
    pub max_conflict_rework: u32,
    pub max_auto_reverify: u32,
    pub max_gate_deaths: u32,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Worker {
    exec_args: Vec<String>,
    command: Option<Vec<String>>,
    rework_session: ReworkSession,
}

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ReworkSession {
    #[default]
    Fresh,
    Resume,
}

/// Who works on a task, and how the result is checked.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flow {
    pub agent: Option<AgentName>,
    pub model: Option<String>,
    pub acp: Option<Vec<String>>,
    pub command: Option<Vec<String>>,
    exec_args: Vec<String>,
    concurrency: Bounded<1>,
    pub allow_noop: bool,
    pub commit_dirty: bool,
    gate_profile: Option<String>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path)?.ok_or_else(crate::project::not_set_up)?;
        if text.is_empty() {
            // So it is while an editor saves it, and the defaults would let tasks land unchecked.
            bail!(Failed, "{}:1: the file is empty; delete it and run `radian arc init`", path.display());
        }
        let file = TomlFile::new(path, &text);
        let mut config: Self = file.parse()?;
        config.warnings = checks::check(&config, &file)?;
        config.digest = digest::sha256(&text);
        config.default_flow.command = config.worker.command.clone();
        config.gate.default_reviewer = config.gate.review.reviewer().unwrap_or_default();
        Ok(config)
    }

    /// The branch on which tasks land.
    pub fn target_branch(&self) -> &str {
        self.integration.target_branch.as_deref().unwrap_or(&self.repository.main_branch)
    }

    pub fn flow(&self, name: &str) -> Result<&Flow> {
        let flow = self.flows.get(name).or((name == "default").then_some(&self.default_flow));
        flow.ok_or_else(|| err!(Invalid, "no flow `{name}`; add [flows.{name}] to .radian/arc/config.toml"))
    }

    /// The task's flow, with the task's own agent as its worker if it has one.
    pub fn flow_of(&self, task: &Task) -> Result<Flow> {
        self.flow_with(task.flow_name(), task.agent.as_ref())
    }

    pub fn flow_with(&self, name: &str, agent: Option<&AgentName>) -> Result<Flow> {
        let flow = self.flow(name)?.clone();
        Ok(match agent.cloned().filter(|agent| flow.agent.as_ref() != Some(agent)) {
            None => flow,
            agent => Flow { agent, model: None, acp: None, command: None, ..flow },
        })
    }

    pub fn flow_names(&self) -> impl Iterator<Item = &Slug> {
        self.flows.keys()
    }

    pub fn flows(&self) -> impl Iterator<Item = &Flow> {
        self.flows.values().chain([&self.default_flow])
    }

    /// Whether a task's attempts share one session.
    pub fn resumes_sessions(&self) -> bool {
        self.worker.rework_session == ReworkSession::Resume
    }

    /// How many tasks of a flow may run at once. Until a flow is written, only `[limits]` counts.
    pub fn flow_concurrency(&self, flow: &Flow) -> Option<u32> {
        (!self.flows.is_empty()).then_some(flow.concurrency.get())
    }

    /// The name and the contents of the gate profile for `task`.
    pub fn profile_of(&self, task: &Task) -> Result<(&str, &Profile)> {
        self.profile_of_flow(task.flow_name())
    }

    pub fn profile_of_flow(&self, flow: &str) -> Result<(&str, &Profile)> {
        let name = self.flow(flow)?.gate_profile.as_deref().unwrap_or(&self.gate.profile);
        let profile =
            self.gate.profile_named(name).ok_or_else(|| err!(Invalid, "no gate profile `{name}`"))?;
        Ok((name, profile))
    }

    /// How many failed attempts of `task` are tried again.
    pub fn max_retries(&self, task: &Task) -> u32 {
        task.max_attempts.unwrap_or(self.limits.max_attempts.get())
    }

    pub fn allows_noop(&self, task: &Task) -> bool {
        task.allow_noop.unwrap_or_else(|| self.flow(task.flow_name()).is_ok_and(|flow| flow.allow_noop))
    }

    /// The name and the settings of the reviewer for `task`.
    pub fn reviewer_of(&self, task: &Task) -> Result<(&str, &Reviewer)> {
        let name = &self.profile_of(task)?.1.reviewer;
        Ok((name, self.gate.reviewer_named(name).ok_or_else(|| err!(Invalid, "no reviewer `{name}`"))?))
    }

    pub fn fix_level(&self, task: &Task) -> FixLevel {
        let reviewers = || self.reviewer_of(task).ok()?.1.fix_level;
        task.review_fix_level.or_else(reviewers).unwrap_or(FixLevel::Major)
    }

    pub fn has_hooks(&self) -> bool {
        self.hooks.values().any(|lines| !lines.is_empty())
    }

    pub fn hooks(&self, point: HookPoint) -> &[String] {
        self.hooks.get(&point).map_or(&[], Vec::as_slice)
    }
}

impl Flow {
    pub fn choice(&self) -> AgentChoice<'_> {
        AgentChoice { agent: self.agent.as_ref(), acp: self.acp.as_deref(), model: self.model.as_deref() }
    }
}

impl Limits {
    pub fn cancel_grace(&self) -> Duration {
        Duration::from_secs(self.cancel_grace_secs.into())
    }
}

impl Default for RepositoryConfig {
    fn default() -> Self {
        Self { remote: None, main_branch: "main".into() }
    }
}

impl Default for Ids {
    fn default() -> Self {
        Self { plan_prefix: "PL".into(), task_prefix: "TK".into() }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            concurrency: Bounded::of::<1>(),
            max_attempts: Bounded::of::<3>(),
            stall_timeout_secs: 900,
            max_wall_time_secs: 7200,
            git_remote_timeout_secs: Bounded::of::<300>(),
            cancel_grace_secs: 10,
            max_cost_usd: None,
            max_tokens: 0,
            max_agent_time_secs: 0,
            max_awaiting_human: 0,
            max_auto_rework: 2,
            max_conflict_rework: 3,
            max_auto_reverify: 2,
            max_gate_deaths: 2,
        }
    }
}

impl Default for Flow {
    fn default() -> Self {
        Self {
            agent: None,
            model: None,
            acp: None,
            command: None,
            exec_args: Vec::new(),
            concurrency: Bounded::of::<1>(),
            allow_noop: false,
            commit_dirty: true,
            gate_profile: None,
        }
    }
}
