//! `[gate]`: the checks that a task must pass.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::review::{Review, Reviewer};
use crate::model::{Stage, Task};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    pub(super) profile: String,
    pub command_timeout_secs: u64,
    pub(super) profiles: BTreeMap<String, Profile>,
    pub(super) reviewers: BTreeMap<String, Reviewer>,
    pub review: Review,
    #[serde(skip)]
    default_profile: Profile,
    #[serde(skip)]
    pub(super) default_reviewer: Reviewer,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub(super) stages: Vec<StageRule>,
    /// Shell lines that make a fresh clone ready to work in. They run before the worker and the gate.
    pub install: Vec<String>,
    pub commands: Vec<String>,
    mutation: Vec<String>,
    ci: Vec<String>,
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

impl Gate {
    pub(super) fn profile_named(&self, name: &str) -> Option<&Profile> {
        self.profiles.get(name).or((name == "default").then_some(&self.default_profile))
    }

    pub(super) fn reviewer_named(&self, name: &str) -> Option<&Reviewer> {
        self.reviewers.get(name).or((name == "default").then_some(&self.default_reviewer))
    }
}

impl Profile {
    /// The stages for `task`: the profile's, then the task's own, which are always required.
    pub fn stages_for<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = StageRule> {
        let raised = |&StageRule { stage, required }| StageRule {
            stage,
            required: required || task.extra_stages.contains(&stage),
        };
        let own =
            task.extra_stages.iter().filter(|&&stage| self.stages.iter().all(|rule| rule.stage != stage));
        self.stages.iter().map(raised).chain(own.map(|&stage| StageRule { stage, required: true }))
    }

    /// What a gate does for `task`, in order. `commands` and `review` are one step, and run side by side.
    pub fn steps_for(&self, task: &Task) -> Vec<Vec<StageRule>> {
        let mut rules: Vec<StageRule> =
            self.stages_for(task).filter(|rule| rule.stage < Stage::Human).collect();
        if rules.iter().all(|rule| rule.stage != Stage::Commands) {
            // It runs no line then, but its verdict still says whether the work merges.
            rules.insert(0, StageRule { stage: Stage::Commands, required: false });
        }
        let review = rules.iter().copied().find(|rule| rule.stage == Stage::Review);
        let step = |rule: &StageRule| {
            [*rule].into_iter().chain(review.filter(|_| rule.stage == Stage::Commands)).collect()
        };
        rules.iter().filter(|rule| rule.stage != Stage::Review).map(step).collect()
    }

    /// The shell lines that a stage runs for `task`.
    pub fn lines_of(&self, task: &Task, stage: Stage) -> Vec<String> {
        match self.stages_for(task).map(|rule| rule.stage).find(|&own| own == stage) {
            None => Vec::new(),
            Some(Stage::Ci) => self.ci.clone(),
            Some(_) => self.after_install(self.own_lines(stage)),
        }
    }

    /// A stage's lines, without the install.
    pub fn own_lines(&self, stage: Stage) -> &[String] {
        match stage {
            Stage::Commands => &self.commands,
            Stage::Mutation => &self.mutation,
            Stage::Ci => &self.ci,
            _ => &[],
        }
    }

    pub fn requires(&self, task: &Task, stage: Stage) -> bool {
        self.stages_for(task).any(|rule| rule.stage == stage && rule.required)
    }

    /// Whether `stage` has lines that must pass for `task`.
    pub fn checks_with(&self, task: &Task, stage: Stage) -> bool {
        !self.own_lines(stage).is_empty() && self.requires(task, stage)
    }

    /// Whether no command has to pass before `task` can be merged.
    pub fn checks_nothing(&self, task: &Task) -> bool {
        !self.stages_for(task).any(|rule| self.checks_with(task, rule.stage))
    }

    /// All that has to run in a fresh checkout for `checks` to: nothing, if there are none.
    pub fn after_install(&self, checks: &[String]) -> Vec<String> {
        if checks.is_empty() { Vec::new() } else { [&self.install, checks].concat() }
    }

    /// The steps before `merge-main`, and the rest.
    pub fn steps_around_merge(&self) -> (&[BeforeAttempt], &[BeforeAttempt]) {
        let merge = self.before_attempt.iter().position(|step| matches!(step, BeforeAttempt::MergeMain(_)));
        self.before_attempt.split_at(merge.unwrap_or(0))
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
            review: Review::default(),
            default_profile: Profile::default(),
            default_reviewer: Reviewer::default(),
        }
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            stages: [Stage::Commands, Stage::Human].map(|stage| StageRule { stage, required: true }).into(),
            install: Vec::new(),
            commands: Vec::new(),
            mutation: Vec::new(),
            ci: Vec::new(),
            before_attempt: vec![BeforeAttempt::MergeMain(MergeMain::MergeMain)],
            reviewer: "default".into(),
        }
    }
}

fn yes() -> bool {
    true
}
