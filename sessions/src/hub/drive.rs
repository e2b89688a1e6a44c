//! Driving a session through its host, which is started first where there is none.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hub_core::registry::Repo;
use hub_core::{Context, Error, ErrorKind, Hub, Result, bail, blocking, err, lock};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::time::{sleep, timeout};

use super::hosts::{LOOK_EVERY, Opening, TIME_TO_START};
use super::{Live, Session, Sessions};
use crate::control::{self, PortError};
use crate::journal::SessionId;
use crate::journal::record::ModelRoute;

/// For a host that has its journal open, but that no scan has found yet.
const TIME_TO_APPEAR: Duration = Duration::from_secs(1);
const TIME_TO_CLOSE: Duration = Duration::from_secs(10);

/// A message whose text and attachments have been checked.
pub struct Prompt {
    request: Map<String, Value>,
    verb: &'static str,
}

/// What became of a message that was sent to a host.
pub enum Delivery {
    /// With the message's id.
    Accepted(String),
    /// The host did not say, so sending it again might deliver it twice.
    Unconfirmed(Error),
}

#[derive(Deserialize)]
struct Accepted {
    message_id: String,
}

impl Prompt {
    /// From the `text`, `images`, `files` and `steer` of a body. Blocks: it decodes the images.
    pub fn parse(mut body: Value) -> Result<Self> {
        let verb = match body.get("steer") {
            None | Some(Value::Bool(false)) => "followup",
            Some(Value::Bool(true)) => "steer",
            Some(_) => bail!(Malformed, "`steer` must be true or false"),
        };
        control::parse_content(&body)?;
        let request = ["text", "images", "files"]
            .into_iter()
            .filter_map(|key| Some((key.into(), body.get_mut(key)?.take())));
        Ok(Self { request: request.collect(), verb })
    }
}

impl Session {
    /// Starts a hub-held session with its first message.
    pub async fn start(hub: &Hub, repo: &Repo, model: Option<ModelRoute>, first: Prompt) -> Result<Self> {
        let session = Self::new(hub, Sessions::of(hub).await, SessionId::generate(), &repo.path);
        to_its_end(async move {
            let live = session.launch(Opening::New(model)).await?;
            if let Err(error) = session.send(&live, &first).await? {
                // Nobody learns the id, so nobody else would end it.
                let _ = session.close().await;
                return Err(session.explain(error));
            }
            Ok(session)
        })
        .await
    }

    /// Sends a message, resuming the session first if it has ended.
    pub async fn prompt(&self, prompt: Prompt) -> Result<Delivery> {
        let session = self.clone();
        to_its_end(async move {
            let _turn = session.sessions.resuming.lock(session.id.clone()).await;
            let deadline = Instant::now() + TIME_TO_START;
            loop {
                let live = session.resume(deadline).await?;
                match session.send(&live, &prompt).await? {
                    // It is on its way out, and has not taken the message.
                    Err(error) if is_closed(&error) && Instant::now() < deadline => {
                        session.sessions.detach(&live);
                        sleep(LOOK_EVERY).await;
                    }
                    Err(error @ PortError::Broken(_)) => {
                        return Ok(Delivery::Unconfirmed(session.explain(error)));
                    }
                    sent => return sent.map(Delivery::Accepted).map_err(|error| session.explain(error)),
                }
            }
        })
        .await
    }

    /// One verb of the control port, as the owner. `request` is an object with its keys.
    pub async fn ask<T: DeserializeOwned>(&self, verb: &str, request: Value) -> Result<T> {
        let live = self.live().await?;
        self.call(&live, verb, request).await?.map_err(|error| self.explain(error))
    }

    /// Returns once the host has let go of the journal, so that the caller's next request finds it ended.
    pub async fn close(&self) -> Result<()> {
        let live = self.live().await?;
        self.call::<Value>(&live, "close", json!({})).await?.map_err(|error| match error {
            PortError::Refused(why) => Error::new(ErrorKind::Unreachable, why),
            error => self.explain(error),
        })?;
        let _ = timeout(TIME_TO_APPEAR, live.ended.requested()).await;
        let deadline = Instant::now() + TIME_TO_CLOSE;
        while self.is_open().await? && Instant::now() < deadline {
            // Held by another host than that one, if a prompt has resumed it meanwhile.
            if self.sessions.hosting(&self.id).is_some_and(|other| !Arc::ptr_eq(&other, &live)) {
                break;
            }
            sleep(LOOK_EVERY).await;
        }
        self.sessions.detach(&live);
        Ok(())
    }

    pub(super) async fn live(&self) -> Result<Arc<Live>> {
        self.host(Instant::now() + TIME_TO_APPEAR).await.ok().flatten().ok_or_else(|| self.not_live())
    }

    /// The session's host, or a new one.
    async fn resume(&self, deadline: Instant) -> Result<Arc<Live>> {
        if let Some(live) = self.host(deadline).await? {
            return Ok(live);
        }
        match self.launch(Opening::Resume).await {
            // A terminal may have resumed it at the same moment.
            Err(failure) => self.host(deadline).await?.ok_or(failure),
            launched => launched,
        }
    }

    /// `None` if no process has the journal open. One that has is looked for until `deadline`.
    async fn host(&self, deadline: Instant) -> Result<Option<Arc<Live>>> {
        loop {
            let hosting = self.sessions.hosting(&self.id);
            if hosting.is_some() || !self.is_open().await? {
                return Ok(hosting);
            }
            if Instant::now() >= deadline {
                bail!(
                    Unreachable,
                    "a process has session \"{}\" open, but no control port answers for it; end that process",
                    self.id
                );
            }
            let _ = timeout(TIME_TO_APPEAR, self.sessions.scan(&self.hub)).await;
            sleep(LOOK_EVERY).await;
        }
    }

    async fn is_open(&self) -> Result<bool> {
        let journal = self.journal.clone();
        blocking(move || Ok(lock::is_held(&journal))).await
    }

    async fn send(&self, live: &Arc<Live>, prompt: &Prompt) -> Result<Result<String, PortError>> {
        let accepted = self.call(live, prompt.verb, prompt.request.clone().into()).await?;
        Ok(accepted.map(|Accepted { message_id }| message_id))
    }

    /// The outer error is the hub's own, and the inner one the port's.
    async fn call<T: DeserializeOwned>(
        &self,
        live: &Arc<Live>,
        verb: &str,
        request: Value,
    ) -> Result<Result<T, PortError>> {
        let reply = live.port.call(verb, request, &self.sessions.token().await?).await;
        match reply {
            Err(PortError::Gone) => self.sessions.detach(live),
            _ => live.ask_again(),
        }
        Ok(reply)
    }

    fn explain(&self, error: PortError) -> Error {
        let why = match error {
            PortError::Refused(why) => why,
            PortError::Gone => return self.not_live(),
            PortError::Broken(why) => {
                return err!(Unreachable, "the host of session \"{}\" failed: {why}", self.id);
            }
        };
        let says = |texts: [&str; 2]| texts.iter().any(|text| why.contains(text));
        let kind = if says(["the request is no longer pending", control::SESSION_CLOSED]) {
            ErrorKind::Refused
        } else if says([control::NO_SUCH_REQUEST, control::NOT_QUEUED]) {
            ErrorKind::NotFound
        } else {
            ErrorKind::Invalid
        };
        Error::new(kind, why)
    }

    pub(super) fn not_live(&self) -> Error {
        err!(Refused, "session \"{}\" is not live: no process hosts it", self.id)
    }
}

/// Goes on even if the client hangs up, so that no host is left waiting for its message.
async fn to_its_end<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    tokio::spawn(work).await.context("the request failed")?
}

fn is_closed(error: &PortError) -> bool {
    match error {
        PortError::Refused(why) => {
            why.contains(control::SESSION_CLOSED) || why.contains(control::INBOX_CLOSED)
        }
        error => *error == PortError::Gone,
    }
}
