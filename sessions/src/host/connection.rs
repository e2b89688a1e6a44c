//! An agent's process with its session open, and the calls that bring it there.

use std::collections::VecDeque;
use std::fmt::Display;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use hub_core::{Context, Error, Result, Settings, blocking, err};
use serde_json::{Map, json};
use tokio::time::timeout;

use crate::acp::{
    self, Abilities, Ask, Body, Call, Category, Client, Incoming, MAX_MESSAGE_BYTES, Meter, RequestId,
    Response, Setback, TIME_TO_START,
};
use crate::agents::{Agent, AgentName, Autonomy};
use crate::control::UNKNOWN_MODEL;
use crate::journal::record::{AgentSessionOpened, ModelRoute, Thinking};
use crate::journal::{SessionId, SessionsDir};
use crate::sandbox::{Backend, Policy};

/// Stands for whichever model the agent picks by itself.
pub(super) const DEFAULT_MODEL: &str = "default";
/// From closing an agent's input to SIGKILL.
const GRACE: Duration = Duration::from_secs(4);

pub(super) struct Connection {
    pub agent: Agent,
    pub session: acp::Session,
    pub abilities: Abilities,
    pub wire: Wire,
    /// The agent's session has heard nothing of the conversation.
    pub is_blank: bool,
    /// What the owner should know of how it was set up.
    pub notice: Option<String>,
}

pub(super) struct Wire {
    pub client: Client,
    /// What came while a call was awaited. `None` while that is only the replay of an old session.
    backlog: Option<VecDeque<Incoming>>,
}

/// What it takes to start an agent for one session.
pub(super) struct Launcher {
    pub settings: Settings,
    pub backend: Backend,
    pub sessions_dir: SessionsDir,
    pub workspace: PathBuf,
    pub session: SessionId,
    /// The agents that are ready on this machine.
    pub providers: Vec<AgentName>,
}

/// How the agent is to be set up.
#[derive(Debug, Clone)]
pub(super) struct Wish {
    pub provider: AgentName,
    pub model: Option<String>,
    /// False for a model that was only remembered: the agent may have retired it since.
    pub insists_on_model: bool,
    pub thinking: Option<Thinking>,
}

impl Connection {
    pub async fn open(
        launcher: Arc<Launcher>,
        wish: Wish,
        earlier: Option<AgentSessionOpened>,
    ) -> Result<Box<Self>> {
        let (starter, provider) = (launcher.clone(), wish.provider.clone());
        let (agent, command, stderr) = blocking(move || starter.prepare(&provider)).await?;
        let mut wire = Wire { client: Client::spawn(command, stderr, GRACE)?, backlog: None };
        let earlier = earlier.filter(|earlier| earlier.agent == agent.name.as_str());
        let earlier = earlier.map(|earlier| acp::SessionId(earlier.agent_session_id));
        let capabilities =
            Map::from_iter([("elicitation".into(), json!({"form": {}})), ("subagents".into(), json!({}))]);
        let opened = wire.open(capabilities, &launcher.workspace, earlier.as_ref()).await;
        let (session, abilities) =
            opened.map_err(|setback| agent.cannot_open(&launcher.settings, setback))?;
        let is_blank = session.is_new;
        let connection = Box::new(Self { agent, session, abilities, wire, is_blank, notice: None });
        let mut connection = connection.tune(launcher, wish).await?;
        connection.wire.backlog = Some(VecDeque::new());
        Ok(connection)
    }

    /// Sets the model, then what depends on it: the effort and the mode.
    pub async fn tune(mut self: Box<Self>, launcher: Arc<Launcher>, wish: Wish) -> Result<Box<Self>> {
        let Self { agent, session, wire, notice, .. } = &mut *self;
        let failed = |setback| agent.cannot_open(&launcher.settings, setback);
        if let Some(model) = &wish.model
            && !wire.select(session, Category::Model, model).await.map_err(failed)?
            && model != DEFAULT_MODEL
        {
            let problem = format!("the agent {}", session.explain_missing_model(model));
            if wish.insists_on_model {
                return Err(unknown_route(agent.name.as_str(), Some(model), problem));
            }
            *notice =
                Some(format!("{} no longer offers the model `{model}`, and uses its default", agent.name));
        }
        let efforts = session.choices(Category::ThoughtLevel);
        if let Some(effort) =
            wish.thinking.and_then(|level| nearest_effort(level, &efforts)).map(str::to_owned)
        {
            wire.select(session, Category::ThoughtLevel, &effort).await.map_err(failed)?;
        }
        for mode in agent.modes(Autonomy::Asking) {
            if wire.select(session, Category::Mode, mode).await.map_err(failed)? {
                return Ok(self);
            }
        }
        match (agent.known, session.current(Category::Mode)) {
            (Some(_), Some(mode)) => Err(failed(Setback::Unfit(format!(
                "is in mode `{mode}` and offers none in which it asks before it acts"
            )))),
            _ => Ok(self),
        }
    }

    pub fn route(&self) -> ModelRoute {
        let model = self.session.current(Category::Model).unwrap_or(DEFAULT_MODEL).to_owned();
        ModelRoute { provider: self.agent.name.to_string(), model }
    }

    /// Whether the agent has put itself in a mode in which it may act unasked.
    pub fn has_left_asking_mode(&self) -> bool {
        let (asking, offered) = (self.agent.modes(Autonomy::Asking), self.session.choices(Category::Mode));
        asking.iter().any(|mode| offered.contains(mode))
            && self
                .session
                .current(Category::Mode)
                .is_some_and(|mode| mode != "plan" && !asking.contains(&mode))
    }
}

impl Wire {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Incoming {
        match self.next_ready() {
            Some(incoming) => incoming,
            None => self.client.next().await,
        }
    }

    pub fn next_ready(&mut self) -> Option<Incoming> {
        self.backlog.as_mut().and_then(VecDeque::pop_front).or_else(|| self.client.next_ready())
    }

    async fn response_to(&mut self, wanted: RequestId) -> Result<Response, String> {
        let (mut meter, mut kept_bytes) = (Meter::default(), 0);
        loop {
            if self.client.is_drained() {
                tokio::task::yield_now().await;
            }
            let incoming = self.client.next().await;
            meter.count(&incoming)?;
            let message = match incoming {
                Incoming::Exited(status) => return Err(self.client.explain_exit(status)),
                Incoming::Message(message) => message,
                Incoming::Garbage(_) | Incoming::Oversized { .. } => continue,
            };
            match (&message.body, &mut self.backlog) {
                (Body::Response { id, result }, _) if *id == wanted => return Ok(result.clone()),
                (Body::Request { id, .. }, None) => self.client.refuse(id),
                (Body::Permission(request), None) => {
                    self.client.respond(&request.id, request.answer(&[]).result())
                }
                (_, None) => {}
                (_, Some(_)) if kept_bytes > MAX_MESSAGE_BYTES => {
                    return Err("talks instead of answering".into());
                }
                (_, Some(backlog)) => {
                    kept_bytes += message.json.len();
                    backlog.push_back(Incoming::Message(message));
                }
            }
        }
    }
}

impl Ask for Wire {
    type Interruption = String;

    async fn ask(&mut self, call: Call) -> Result<Response, String> {
        let (method, id) = (call.method, self.client.call(call));
        timeout(TIME_TO_START, self.response_to(id)).await.unwrap_or_else(|_| Err(acp::unanswered(method)))
    }
}

impl Launcher {
    /// The agent, its sandboxed command, and the file for its standard error.
    fn prepare(&self, provider: &AgentName) -> Result<(Agent, Command, File)> {
        let agent = Agent::find(&self.settings, Some(provider))?;
        let policy = Policy::for_checkout(&self.settings, &self.workspace, &self.session)?;
        let log = policy.private_dir().join("stderr.log");
        let policy = policy.hidden(self.sessions_dir.path());
        let command = agent.command(&self.settings, &self.backend, policy, Autonomy::Asking)?;
        Ok((agent, command, File::create(&log).at(&log)?))
    }
}

/// The refusal of an agent or a model, in the words by which the hub knows it.
pub fn unknown_route(provider: &str, model: Option<&str>, why: impl Display) -> Error {
    let model = model.unwrap_or(DEFAULT_MODEL);
    err!(Invalid, "{UNKNOWN_MODEL} `{provider}/{model}`: {why}")
}

/// Of two that are as near, the lower.
fn nearest_effort<'a>(wanted: Thinking, efforts: &[&'a str]) -> Option<&'a str> {
    let level = |effort: &str| if effort == "none" { Some(Thinking::Off) } else { effort.parse().ok() };
    let levels = efforts.iter().filter_map(|&effort| Some((effort, level(effort)?)));
    levels.min_by_key(|&(_, level)| ((level as u8).abs_diff(wanted as u8), level)).map(|(effort, _)| effort)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thinking_level_maps_to_the_nearest_effort() {
        let efforts = ["default", "none", "low", "high"];
        assert_eq!(nearest_effort(Thinking::Off, &efforts), Some("none"));
        assert_eq!(nearest_effort(Thinking::Medium, &efforts), Some("low"));
        assert_eq!(nearest_effort(Thinking::Max, &efforts), Some("high"));
        assert_eq!(nearest_effort(Thinking::Max, &["default"]), None);
    }
}
