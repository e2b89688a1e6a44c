//! `[gate]`: the checks that a task must pass.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::{FixLevel, Stage, Task};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    pub(super) profile: String,
    pub command_timeout_secs: u64,
    pub(super) profiles: BTreeMap<String, Profile>,
    pub(super) reviewers: BTreeMap<String, Reviewer>,
    pub(super) review: Option<Review>,
    #[serde(skip)]
    default_profile: Profile,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub(super) stages: Vec<StageRule>,
    /// Shell lines that make a fresh clone ready to work in. They run before the worker and the gate.
    pub install: Vec<String>,
    pub commands: Vec<String>,
    pub before_attempt: Vec<BeforeAttempt>,
    pub(super) reviewer: String,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StageRule {
    pub stage: Stage,
    #[serde(default = "yes")]
    pub required: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected \"merge-main\" or { run = \"…\", timeout_secs = n }"
)]
pub enum BeforeAttempt {
    MergeMain(MergeMain),
    Run { run: String, timeout_secs: Option<u64> },
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeMain {
    MergeMain,
}

/// The `review` stage's settings are checked, so that a store that has them opens.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Reviewer {
    pub exec_args: Option<Vec<String>>,
    prompt_file: Option<String>,
    timeout_secs: Option<u64>,
    fix_level: Option<FixLevel>,
    first: Option<toml::Table>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Review {
    pub exec_args: Option<Vec<String>>,
    prompt_file: Option<String>,
    timeout_secs: Option<u64>,
    first: Option<toml::Table>,
    concurrency: Option<u32>,
    propose_followups: Option<bool>,
}

impl Gate {
    pub(super) fn profile_named(&self, name: &str) -> Option<&Profile> {
        self.profiles.get(name).or((name == "default").then_some(&self.default_profile))
    }

    pub(super) fn fix_level_of(&self, profile: &Profile) -> Option<FixLevel> {
        self.reviewers.get(&profile.reviewer)?.fix_level
    }
}

impl Review {
    /// Whether it uses the old spelling of `[gate.reviewers.default]`.
    pub fn defines_reviewer(&self) -> bool {
        self.exec_args.is_some()
            || self.prompt_file.is_some()
            || self.timeout_secs.is_some()
            || self.first.is_some()
    }
}

impl Profile {
    /// The stages for `task`: the profile's, then the task's own, which are always required.
    pub fn stages_for<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = StageRule> {
        let own = task.extra_stages.iter().map(|&stage| StageRule { stage, required: true });
        self.stages.iter().copied().filter(|rule| !task.extra_stages.contains(&rule.stage)).chain(own)
    }

    /// Whether no command has to pass before `task` can be merged.
    pub fn checks_nothing(&self, task: &Task) -> bool {
        self.commands.is_empty()
            || !self.stages_for(task).any(|rule| rule.stage == Stage::Commands && rule.required)
    }

    /// All that has to run in a fresh checkout for `checks` to: nothing, if there are none.
    pub fn after_install(&self, checks: &[String]) -> Vec<String> {
        if checks.is_empty() { Vec::new() } else { [&self.install, checks].concat() }
    }

    pub fn merges_main(&self) -> bool {
        self.before_attempt.iter().any(|step| matches!(step, BeforeAttempt::MergeMain(_)))
    }
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            profile: "default".into(),
            command_timeout_secs: 3600,
            profiles: BTreeMap::new(),
            reviewers: BTreeMap::new(),
            review: None,
            default_profile: Profile::default(),
        }
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            stages: [Stage::Commands, Stage::Human].map(|stage| StageRule { stage, required: true }).into(),
            install: Vec::new(),
            commands: Vec::new(),
            before_attempt: vec![BeforeAttempt::MergeMain(MergeMain::MergeMain)],
            reviewer: "default".into(),
        }
    }
}

fn yes() -> bool {
    true
}
