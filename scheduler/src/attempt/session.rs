//! Which session an attempt runs in, and what its worker is told of that.

use std::path::Path;

use hub_core::{Result, files};
use serde::{Deserialize, Serialize};
use sessions::agents::Agent;
use sessions::sandbox::Policy;
use sessions::unattended::Memory;

use super::worker::Worker;
use crate::config::Config;
use crate::model::Task;
use crate::records::Record;

/// The session in which the task's last turn ended.
#[derive(Serialize, Deserialize)]
struct LastSession {
    worker: String,
    #[serde(flatten)]
    memory: Memory,
}

impl Record for LastSession {
    const FILE: &'static str = "session.json";
}

pub(super) fn session_id(config: &Config, task: &Task) -> String {
    if config.resumes_sessions() { task.id.to_string() } else { task.current_attempt().to_string() }
}

impl Worker<'_> {
    /// The session to go on in, if any. It is forgotten until this turn ends: after a kill, its cost is unknown.
    pub(super) fn take_session(&self, worker: &Agent) -> Result<Option<Memory>> {
        let last = LastSession::read(&self.local_dir());
        LastSession::remove(&self.local_dir())?;
        let last = last.filter(|last| self.config.resumes_sessions() && last.worker == worker.name.as_str());
        Ok(last.map(|last| last.memory))
    }

    pub(super) fn keep_session(&self, worker: &Agent, memory: Option<Memory>) -> Result<()> {
        let Some(memory) = memory.filter(|_| self.config.resumes_sessions()) else { return Ok(()) };
        LastSession { worker: worker.name.to_string(), memory }.write(&self.local_dir())
    }

    /// Adds the variables that only a worker gets, and the folder in which it may keep state between attempts.
    pub(super) fn furnish(&self, policy: Policy, private_dir: &Path, is_resumed: bool) -> Result<Policy> {
        let (state, git_dir) = (private_dir.join("state"), policy.workspace().join(".git"));
        files::create_private_dir(&state)?;
        Ok(policy
            .env("ARC_SESSION", session_id(&self.config, &self.task))
            .env("ARC_SESSION_START", if is_resumed { "resume" } else { "new" })
            .env("ARC_GIT_DIR", &git_dir)
            .env("ARC_GIT_COMMON_DIR", git_dir)
            .env("ARC_DENY_READ", &self.project.layout.store)
            .env("ARC_STATE_DIR", &state)
            .writable(state))
    }
}
