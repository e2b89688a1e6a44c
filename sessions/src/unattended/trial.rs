//! A turn in a throwaway folder, to see whether an agent works on this machine.

use std::time::Duration;

use hub_core::process::{Limits, Stop};
use hub_core::{Context, Result, Settings, files};
use tempfile::TempDir;

use super::{Assignment, TurnEnd};
use crate::agents::{Agent, AgentName};
use crate::sandbox::{Backend, Policy};
use crate::transcript::{Entry, worker_log};

const LOG: &str = "result.jsonl";

pub struct Trial {
    pub agent: Option<AgentName>,
    pub prompt: String,
    pub model: Option<String>,
    pub stall: Option<Duration>,
    pub wall: Option<Duration>,
    pub stop: Stop,
}

/// Dropping this removes all that the trial left.
pub struct Tried {
    pub end: TurnEnd,
    dir: TempDir,
}

impl Trial {
    pub fn run(self, settings: &Settings) -> Result<Tried> {
        let agent = Agent::find(settings, self.agent.as_ref())?;
        let backend = Backend::probe(settings)?;
        let trials = settings.home().root().join("trials");
        files::create_private_dir(&trials)?;
        let dir = tempfile::Builder::new().prefix("agent-").tempdir_in(&trials).at(&trials)?;
        let path = |name| dir.path().join(name);
        let end = super::run(Assignment {
            settings,
            agent: &agent,
            backend: &backend,
            policy: Policy::for_clone(path("workspace"), path("private"), path("cache")),
            workspace: &path("workspace"),
            prompt: self.prompt,
            resume: None,
            model: self.model,
            log: files::append(&path(LOG))?,
            stderr: files::append(&path("stderr.log"))?,
            stall: self.stall,
            wall: self.wall,
            grace: Limits::default().grace,
            stop: self.stop,
        })?;
        Ok(Tried { end, dir })
    }
}

impl Tried {
    pub fn conversation(&self) -> Result<Vec<Entry>> {
        worker_log::conversation(&self.dir.path().join(LOG))
    }
}
