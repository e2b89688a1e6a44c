//! The calls that open a session and set it up.

use std::path::Path;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Call, Category, Response, RpcError, Session, SessionId};

/// Whoever makes a call and waits for its response, within limits of their own.
pub(crate) trait Ask {
    type Interruption;

    async fn ask(&mut self, call: Call) -> Result<Response, Self::Interruption>;

    /// Opens the `earlier` session if the agent can, and otherwise a new one.
    async fn open(
        &mut self,
        capabilities: Map<String, Value>,
        workspace: &Path,
        earlier: Option<&SessionId>,
    ) -> Result<(Session, Abilities), Setback<Self::Interruption>> {
        let greeting = self.insist(Call::initialize(capabilities)).await?;
        let greeting: Value = serde_json::from_str(greeting.get()).unwrap_or_default();
        if let Some(version) = greeting["protocolVersion"].as_u64().filter(|&it| it != Call::PROTOCOL_VERSION)
        {
            return Err(Setback::Unfit(format!(
                "speaks ACP version {version}; use one that speaks version 1"
            )));
        }
        let offered = &greeting["agentCapabilities"];
        let abilities = Abilities {
            images: offered["promptCapabilities"]["image"] == true,
            steering: greeting["_meta"]["steering"]["supported"] == true,
        };
        // A load replays the whole conversation, which a resume spares us.
        let ways_back = [
            ("session/resume", offered["sessionCapabilities"]["resume"].is_object()),
            ("session/load", offered["loadSession"] == true),
        ];
        if let Some((id, (method, _))) =
            earlier.zip(ways_back.into_iter().find(|&(_, is_offered)| is_offered))
            && let Ok(result) =
                self.ask(Call::reopen(method, id, workspace)).await.map_err(Setback::Interrupted)?
        {
            return Ok((Session::reopened(id.clone(), &result), abilities));
        }
        let session = Session::parse(&self.insist(Call::new_session(workspace)).await?);
        let unfit = || Setback::Unfit("opened no session; check that it speaks ACP".into());
        Ok((session.ok_or_else(unfit)?, abilities))
    }

    /// Picks a choice by its value or its name, and says whether the agent offers it.
    async fn select(
        &mut self,
        session: &mut Session,
        category: Category,
        wanted: &str,
    ) -> Result<bool, Setback<Self::Interruption>> {
        let Some((call, value)) = session.select(category, wanted) else { return Ok(false) };
        if session.current(category) != Some(&value) {
            let result = self.insist(call).await?;
            session.set_current(category, &value);
            session.update(&result);
        }
        Ok(true)
    }

    async fn insist(&mut self, call: Call) -> Result<Box<RawValue>, Setback<Self::Interruption>> {
        self.ask(call).await.map_err(Setback::Interrupted)?.map_err(Setback::Refused)
    }
}

/// What not every agent can do.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Abilities {
    pub images: bool,
    pub steering: bool,
}

/// What kept a call from its result.
pub(crate) enum Setback<I> {
    Interrupted(I),
    Refused(RpcError),
    /// Reads as the end of a sentence about the agent.
    Unfit(String),
}
