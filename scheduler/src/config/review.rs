//! `[gate.reviewers]` and `[gate.review]`: who reviews a task, and how strictly.

use std::path::{Component, PathBuf};

use hub_core::toml_file::Bounded;
use serde::Deserialize;
use sessions::agents::AgentName;

use crate::model::FixLevel;

const DEFAULT_TIMEOUT_SECS: u64 = 900;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reviewer {
    pub(super) agent: Option<AgentName>,
    model: Option<String>,
    pub(super) acp: Option<Vec<String>>,
    pub(super) exec_args: Option<Vec<String>>,
    pub prompt_file: Option<RepositoryPath>,
    timeout_secs: Option<u64>,
    pub(super) fix_level: Option<FixLevel>,
    pub(super) first: Option<FirstRound>,
}

/// What differs in a task's first review, which reads the whole change.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct FirstRound {
    agent: Option<AgentName>,
    model: Option<String>,
    pub exec_args: Option<Vec<String>>,
    timeout_secs: Option<Bounded<1>>,
}

/// `[gate.review]`
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Review {
    pub concurrency: Bounded<1, 256>,
    pub propose_followups: bool,
    exec_args: Option<Vec<String>>,
    prompt_file: Option<RepositoryPath>,
    timeout_secs: Option<u64>,
    first: Option<FirstRound>,
}

/// Which agent takes a turn. With neither `agent` nor `acp`, it is the user's default.
#[derive(Debug, Clone, Copy)]
pub struct AgentChoice<'a> {
    pub agent: Option<&'a AgentName>,
    pub acp: Option<&'a [String]>,
    pub model: Option<&'a str>,
}

/// A path that cannot lead out of the repository.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct RepositoryPath(pub String);

impl Reviewer {
    pub fn choice(&self, is_first: bool) -> AgentChoice<'_> {
        let own = AgentChoice {
            agent: self.agent.as_ref(),
            acp: self.acp.as_deref(),
            model: self.model.as_deref(),
        };
        match self.first.as_ref().filter(|_| is_first) {
            // One agent's model means nothing to another.
            Some(FirstRound { agent: Some(agent), model, .. }) => {
                AgentChoice { agent: Some(agent), acp: None, model: model.as_deref() }
            }
            Some(first) => AgentChoice { model: first.model.as_deref().or(own.model), ..own },
            None => own,
        }
    }

    /// The time limit of one run, and the reviewer's key that sets it.
    pub fn timeout_secs(&self, is_first: bool) -> (u64, &'static str) {
        match self.first.as_ref().filter(|_| is_first).and_then(|first| first.timeout_secs) {
            Some(seconds) => (seconds.get().into(), "first.timeout_secs"),
            None => (self.timeout_secs.unwrap_or(DEFAULT_TIMEOUT_SECS), "timeout_secs"),
        }
    }
}

impl Review {
    /// The reviewer `default`, if this table describes it in place of `[gate.reviewers.default]`.
    pub(super) fn reviewer(&self) -> Option<Reviewer> {
        let Self { exec_args, prompt_file, timeout_secs, first, .. } = self;
        let is_set =
            exec_args.is_some() || prompt_file.is_some() || timeout_secs.is_some() || first.is_some();
        is_set.then(|| Reviewer {
            exec_args: exec_args.clone(),
            prompt_file: prompt_file.clone(),
            timeout_secs: *timeout_secs,
            first: first.clone(),
            ..Reviewer::default()
        })
    }
}

impl Default for Review {
    fn default() -> Self {
        Self {
            concurrency: Bounded::of::<2>(),
            propose_followups: true,
            exec_args: None,
            prompt_file: None,
            timeout_secs: None,
            first: None,
        }
    }
}

impl TryFrom<PathBuf> for RepositoryPath {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> Result<Self, Self::Error> {
        let parts = path.components().filter(|part| *part != Component::CurDir);
        let names: Option<Vec<&str>> = parts
            .map(|part| part.as_os_str().to_str().filter(|_| matches!(part, Component::Normal(_))))
            .collect();
        let path = names.map(|names| names.join("/")).filter(|path| !path.is_empty() && !path.contains('\n'));
        path.map(Self).ok_or("expected a path from the repository's root, with no `..`")
    }
}
