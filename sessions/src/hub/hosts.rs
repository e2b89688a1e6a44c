//! Driving a session through its host, and starting a host where there is none.

use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hub_core::keyed_lock::KeyedLock;
use hub_core::plugin::{Closing, Pass, Scope};
use hub_core::process::{ProcessId, Signal};
use hub_core::registry::Repo;
use hub_core::{
    Context, Error, ErrorKind, Hub, Loop, Plugin, Result, bail, blocking, err, files, lock, locked,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use super::{Live, Session, Sessions, not_live};
use crate::control::{self, Holder, PortError};
use crate::journal::SessionId;
use crate::journal::record::ModelRoute;

const TIME_TO_START: Duration = Duration::from_secs(30);
const TIME_TO_STOP: Duration = Duration::from_secs(10);
/// For a host that has its journal open, but that no scan has found yet.
const TIME_TO_APPEAR: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct Hosts {
    /// So that two prompts for an ended session start one host.
    resuming: KeyedLock<SessionId>,
    /// Started by this hub and not ended, whether or not they answer yet.
    children: Mutex<HashMap<u32, ProcessId>>,
}

/// A message whose text and attachments have been checked.
pub struct Prompt {
    request: Map<String, Value>,
    verb: &'static str,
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
        let mut arguments = vec![format!("--session-id={}", session.id)];
        arguments.extend(model.into_iter().flat_map(|route| {
            [format!("--provider={}", route.provider), format!("--model={}", route.model)]
        }));
        let live = session.launch(arguments).await?;
        session.send(&live, &first).await?.map_err(|error| session.explain(error))?;
        Ok(session)
    }

    /// Sends a message, resuming the session first if it has ended. Returns the message's id.
    pub async fn prompt(&self, prompt: Prompt) -> Result<String> {
        let _turn = self.sessions.hosts.resuming.lock(self.id.clone()).await;
        let deadline = Instant::now() + TIME_TO_START;
        while let Some(live) = self.host(deadline).await? {
            match self.send(&live, &prompt).await? {
                // It is on its way out, and has not taken the message.
                Err(error) if is_closed(&error) && Instant::now() < deadline => {
                    self.sessions.detach(&live);
                    tokio::time::sleep(LOOK_EVERY).await;
                }
                sent => return sent.map_err(|error| self.explain(error)),
            }
        }
        let live = self.launch(vec![format!("--resume={}", self.id)]).await?;
        self.send(&live, &prompt).await?.map_err(|error| self.explain(error))
    }

    /// One verb of the control port, as the owner. `request` is an object with its keys.
    pub async fn ask<T: DeserializeOwned>(&self, verb: &str, request: Value) -> Result<T> {
        let live = self.live().await?;
        let reply = live.port.call(verb, request, &self.sessions.token().await?).await;
        if matches!(reply, Err(PortError::Gone)) {
            self.sessions.detach(&live);
        }
        live.ask_again();
        reply.map_err(|error| self.explain(error))
    }

    pub async fn close(&self) -> Result<()> {
        let live = self.live().await?;
        match live.port.call::<Value>("close", Map::new().into(), &self.sessions.token().await?).await {
            Err(PortError::Refused(why)) => bail!(Unreachable, "{why}"),
            Err(error @ PortError::Broken(_)) => Err(self.explain(error)),
            closed => {
                // So that the caller's next request finds it ended.
                let _ = tokio::time::timeout(TIME_TO_APPEAR, live.ended.requested()).await;
                self.sessions.detach(&live);
                closed.map(drop).map_err(|error| self.explain(error))
            }
        }
    }

    pub(super) async fn live(&self) -> Result<Arc<Live>> {
        self.host(Instant::now() + TIME_TO_APPEAR).await.ok().flatten().ok_or_else(|| not_live(&self.id))
    }

    /// `None` if no process has the journal open. One that has is looked for until `deadline`.
    async fn host(&self, deadline: Instant) -> Result<Option<Arc<Live>>> {
        loop {
            if let Some(live) = self.sessions.hosting(&self.id) {
                return Ok(Some(live));
            }
            let journal = self.journal.clone();
            if !blocking(move || Ok(lock::is_held(&journal))).await? {
                return Ok(None);
            }
            if Instant::now() >= deadline {
                bail!(
                    Unreachable,
                    "a process has session \"{}\" open, but no control port answers for it; end that process",
                    self.id
                );
            }
            let _ = tokio::time::timeout(TIME_TO_APPEAR, self.sessions.scan(&self.hub)).await;
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    async fn send(&self, live: &Live, prompt: &Prompt) -> Result<Result<String, PortError>> {
        #[derive(Deserialize)]
        struct Accepted {
            message_id: String,
        }

        let accepted =
            live.port.call(prompt.verb, prompt.request.clone().into(), &self.sessions.token().await?).await;
        Ok(accepted.map(|Accepted { message_id }| message_id))
    }

    /// Starts a host, and waits until it answers or says why it cannot.
    async fn launch(&self, arguments: Vec<String>) -> Result<Arc<Live>> {
        let (session, (exited, mut on_exit)) = (self.clone(), oneshot::channel());
        let process = blocking(move || session.spawn_host(&arguments, exited)).await?;
        let deadline = Instant::now() + TIME_TO_START;
        // A socket is all that a host announces itself with, and discovery may get to it first.
        while Instant::now() < deadline {
            if let Some(live) = self.sessions.attach(&self.hub, process.pid).await {
                return Ok(live);
            }
            if let Ok(said) = tokio::time::timeout(LOOK_EVERY, &mut on_exit).await {
                let said: String = said.unwrap_or_default();
                let why = said.rsplit_once("radian: ").map_or(&*said, |(_, why)| why).trim();
                let kind = if why.starts_with(control::UNKNOWN_MODEL) {
                    ErrorKind::Invalid
                } else {
                    ErrorKind::Unreachable
                };
                return Err(Error::new(
                    kind,
                    if why.is_empty() { "the session's host ended as it started" } else { why },
                ));
            }
        }
        process.signal(Signal::TERM);
        bail!(Unreachable, "the agent did not start within {TIME_TO_START:?}; try it with `radian agent try`")
    }

    /// `exited` gets the end of the host's standard error.
    fn spawn_host(&self, arguments: &[String], exited: oneshot::Sender<String>) -> Result<ProcessId> {
        let (settings, mut stderr) = (self.hub.settings(), files::scratch("")?);
        let mut command = settings.radian();
        command.args([
            "exec",
            "--hub-held",
            "--hub-idle-secs",
            &self.hub.config().session_idle_secs.get().to_string(),
        ]);
        command
            .arg("--workspace")
            .arg(&self.workspace)
            .args(arguments)
            .arg("--config")
            .arg(settings.file().path());
        // A relative one would mean another folder there.
        command.current_dir(&self.workspace).env("RADIAN_SESSION_DIR", self.catalog().dir().path());
        // Neither a Ctrl-C nor the end of the hub's own output may reach it.
        command
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(stderr.try_clone().context("cannot share a file")?);

        let sessions = Arc::clone(&self.sessions);
        let mut children = locked(&self.sessions.hosts.children);
        if self.hub.stop().is_requested() {
            bail!(Unreachable, "the hub is stopping; try again once it is back");
        }
        let mut child = command.spawn().context("cannot start a session's host")?;
        let process =
            ProcessId::of(child.id()).ok_or_else(|| err!(Unreachable, "the session's host vanished"))?;
        children.insert(process.pid, process.clone());
        let reaper = std::thread::Builder::new().name("host".into()).spawn(move || {
            let _ = child.wait();
            locked(&sessions.hosts.children).remove(&child.id());
            let _ = exited.send(files::tail(&mut stderr, 4096).unwrap_or_default());
        });
        reaper.map(|_| process).context("cannot start a thread")
    }

    fn explain(&self, error: PortError) -> Error {
        let says = |why: &str, texts: &[&str]| texts.iter().any(|text| why.contains(text));
        match error {
            PortError::Gone => not_live(&self.id),
            PortError::Broken(why) => err!(Unreachable, "the host of session \"{}\" failed: {why}", self.id),
            PortError::Refused(why)
                if says(&why, &["the request is no longer pending", control::SESSION_CLOSED]) =>
            {
                Error::new(ErrorKind::Refused, why)
            }
            PortError::Refused(why) if says(&why, &[control::NO_SUCH_REQUEST, control::NOT_QUEUED]) => {
                Error::new(ErrorKind::NotFound, why)
            }
            PortError::Refused(why) => Error::new(ErrorKind::Invalid, why),
        }
    }
}

fn is_closed(error: &PortError) -> bool {
    match error {
        PortError::Refused(why) => {
            why.contains(control::SESSION_CLOSED) || why.contains(control::INBOX_CLOSED)
        }
        error => *error == PortError::Gone,
    }
}

/// Has no pass to run. It is a loop for the sake of its end: a hub that stops ends its hosts.
struct HeldHosts;

inventory::submit! { Plugin::Loop(&HeldHosts) }

impl Loop for HeldHosts {
    fn name(&self) -> &'static str {
        "session-hosts"
    }

    fn scope(&self) -> Scope {
        Scope::Hub(|context| Box::new(Holding(context.hub.service())))
    }

    fn interval(&self, _: &Hub) -> Duration {
        Duration::from_secs(24 * 3600)
    }
}

struct Holding(Arc<Sessions>);

impl Pass for Holding {
    fn run(&mut self) -> Result<Option<Duration>> {
        Ok(None)
    }

    fn close(&mut self, why: Closing) {
        if why != Closing::Stop {
            return;
        }
        let held = self.0.all_live().into_iter().filter(|live| live.row().holder == Holder::Hub);
        let mut hosts = locked(&self.0.hosts.children).clone();
        hosts.extend(held.filter_map(|live| live.process.clone()).map(|process| (process.pid, process)));
        hosts.values().for_each(|host| host.signal(Signal::TERM));
        let deadline = Instant::now() + TIME_TO_STOP;
        while hosts.values().any(ProcessId::is_running) && Instant::now() < deadline {
            std::thread::sleep(LOOK_EVERY);
        }
        hosts.values().for_each(|host| host.signal(Signal::KILL));
    }
}
