//! The hosts that the hub holds: starting one, and ending them all when the hub stops.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use hub_core::plugin::{Closing, Pass, Scope};
use hub_core::process::{ProcessId, Signal};
use hub_core::{Context, Error, ErrorKind, Hub, Loop, Plugin, Result, bail, blocking, err, files, locked};
use tokio::sync::oneshot;

use super::{Live, Session, Sessions};
use crate::control::{self, Holder};
use crate::journal::record::ModelRoute;

pub(super) const TIME_TO_START: Duration = Duration::from_secs(30);
pub(super) const LOOK_EVERY: Duration = Duration::from_millis(10);
const TIME_TO_STOP: Duration = Duration::from_secs(10);

pub(super) enum Opening {
    New(Option<ModelRoute>),
    Resume,
}

impl Session {
    /// Starts a host, and waits until it answers or says why it cannot.
    pub(super) async fn launch(&self, opening: Opening) -> Result<Arc<Live>> {
        let (session, (exited, mut on_exit)) = (self.clone(), oneshot::channel());
        let process = blocking(move || session.spawn(session.host_command(opening), exited)).await?;
        let deadline = Instant::now() + TIME_TO_START;
        // A socket is all that a host announces itself with, and discovery may get to it first.
        while Instant::now() < deadline {
            if let Some(live) = self.sessions.attach(&self.hub, process.pid).await {
                return Ok(live);
            }
            if let Ok(said) = tokio::time::timeout(LOOK_EVERY, &mut on_exit).await {
                return Err(failure_to_start(&said.unwrap_or_default()));
            }
        }
        process.signal(Signal::TERM);
        bail!(Unreachable, "the agent did not start within {TIME_TO_START:?}; try it with `radian agent try`")
    }

    fn host_command(&self, opening: Opening) -> Command {
        let (settings, idle_secs) = (self.hub.settings(), self.hub.config().session_idle_secs.get());
        let mut command = settings.radian();
        command.args(["exec", "--hub-held", "--hub-idle-secs", &idle_secs.to_string()]);
        command.arg("--workspace").arg(&self.workspace).arg("--config").arg(settings.file().path());
        // Joined with `=`, since any of these may start with a dash.
        match opening {
            Opening::Resume => command.arg(format!("--resume={}", self.id)),
            Opening::New(route) => command.arg(format!("--session-id={}", self.id)).args(
                route.into_iter().flat_map(|ModelRoute { provider, model }| {
                    [format!("--provider={provider}"), format!("--model={model}")]
                }),
            ),
        };
        // A relative one would mean another folder there.
        command.current_dir(&self.workspace).env("RADIAN_SESSION_DIR", self.catalog().dir().path());
        command
    }

    /// `exited` gets the end of the host's standard error.
    fn spawn(&self, mut command: Command, exited: oneshot::Sender<String>) -> Result<ProcessId> {
        // Neither a Ctrl-C nor the end of the hub's own output may reach it.
        let mut stderr = files::scratch("")?;
        command.stderr(stderr.try_clone().context("cannot share a file")?);
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::null());

        // Held throughout, so that a hub that stops either refuses this host or knows of it.
        let mut children = locked(&self.sessions.children);
        if self.hub.stop().is_requested() {
            bail!(Unreachable, "the hub is stopping; try again once it is back");
        }
        let mut child = command.spawn().context("cannot start a session's host")?;
        let process =
            ProcessId::of(child.id()).ok_or_else(|| err!(Unreachable, "the session's host vanished"))?;
        children.insert(process.pid, process.clone());
        let sessions = Arc::clone(&self.sessions);
        let reaper = thread::Builder::new().name("host".into()).spawn(move || {
            let _ = child.wait();
            locked(&sessions.children).remove(&child.id());
            let _ = exited.send(files::tail(&mut stderr, 4096).unwrap_or_default());
        });
        reaper.map(|_| process).context("cannot start a thread")
    }
}

fn failure_to_start(stderr: &str) -> Error {
    // Its last complaint starts a line, and may itself quote others.
    let lines = format!("\n{stderr}");
    match lines.rsplit_once("\nradian: ").map_or(stderr, |(_, why)| why).trim() {
        "" => err!(Unreachable, "the session's host ended as it started"),
        why if why.starts_with(control::UNKNOWN_MODEL) => Error::new(ErrorKind::Invalid, why),
        why => Error::new(ErrorKind::Unreachable, why),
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
        let mut hosts = locked(&self.0.children).clone();
        hosts.extend(held.filter_map(|live| live.process.clone()).map(|process| (process.pid, process)));
        hosts.values().for_each(|host| host.signal(Signal::TERM));
        let deadline = Instant::now() + TIME_TO_STOP;
        while hosts.values().any(ProcessId::is_running) && Instant::now() < deadline {
            thread::sleep(LOOK_EVERY);
        }
        hosts.values().for_each(|host| host.signal(Signal::KILL));
    }
}
