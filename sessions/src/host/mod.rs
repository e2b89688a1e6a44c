//! A host: one live session with an agent, its journal and its control port.
//!
//! One task owns all of the session's state, and requests reach it as mail. It writes the journal
//! first and tells of it second. The runtime serves this session alone, so a write to the journal
//! holds up nothing else.

mod calls;
mod config;
mod connection;
mod form;
mod history;
mod inbox;
mod prompt;
mod recorder;
mod session;
mod start;
mod tool;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hub_core::process::Stop;
use hub_core::{Context, Result, Settings, err};
use serde_json::Value;

use crate::agents::AgentName;
use crate::control::{Caller, Mailbox, PortEvent, Subscriber};
use crate::journal::record::Thinking;
use crate::journal::{SessionId, SessionsDir};
pub use config::ApprovalPolicy;
pub use connection::unknown_route;

pub struct Host {
    id: SessionId,
    journal: PathBuf,
    handle: Handle,
    thread: JoinHandle<Result<()>>,
}

pub struct HostOptions {
    pub settings: Settings,
    pub sessions_dir: SessionsDir,
    pub workspace: PathBuf,
    pub session: Opening,
    pub provider: Option<AgentName>,
    pub model: Option<String>,
    pub thinking: Option<Thinking>,
    pub approval: ApprovalPolicy,
    pub mode: Mode,
    /// Ends the session, as `close` does.
    pub stop: Stop,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Opening {
    New(SessionId),
    Resume(SessionId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Driven through its port alone. It ends after being idle for this long.
    HubHeld {
        idle: Duration,
    },
    Terminal,
    /// Ends once it has answered a prompt from its [`Handle`], and nothing is queued.
    OneTurn,
}

/// The control port for the host's own process, whose caller is the owner at the terminal.
#[derive(Debug, Clone)]
pub struct Handle(Mailbox);

impl Host {
    /// Returns once the agent's session is open. If that fails, no new journal is left.
    pub fn start(options: HostOptions) -> Result<Self> {
        let id = options.session.id().clone();
        let journal = options.sessions_dir.journal(&id);
        let ((mailbox, mail), (on_open, opened)) = (Mailbox::new(), mpsc::channel());
        let handle = Handle(mailbox.clone());
        let run = move || start::run(options, mailbox, mail, move || on_open.send(()).unwrap_or_default());
        let thread =
            thread::Builder::new().name("host".into()).spawn(run).context("cannot start a thread")?;
        let host = Self { id, journal, handle, thread };
        match opened.recv() {
            Ok(()) => Ok(host),
            Err(_) => host.wait().and(Err(err!(Refused, "the session was stopped before it opened"))),
        }
    }

    pub fn id(&self) -> &SessionId {
        &self.id
    }

    pub fn journal(&self) -> &Path {
        &self.journal
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Waits until the session, its agent and all their commands have ended.
    pub fn wait(self) -> Result<()> {
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Opening {
    pub fn id(&self) -> &SessionId {
        let (Self::New(id) | Self::Resume(id)) = self;
        id
    }
}

impl Handle {
    /// Any verb but `subscribe`, with its own keys. Blocks, so it is not for an async thread.
    pub fn call(&self, verb: &str, request: Value) -> Result<Value, String> {
        let reply = self.0.ask(verb, &request, Caller::Terminal);
        reply.and_then(|reply| reply.wait_blocking()).map_err(|error| error.to_string())
    }

    /// What a subscriber that follows the journal gets, from now until the host ends.
    pub fn events(&self) -> Receiver<PortEvent> {
        let (subscriber, events) = Subscriber::at_terminal();
        let _ = self.0.subscribe(subscriber);
        events
    }
}
