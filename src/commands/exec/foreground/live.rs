//! The running host, as the terminal sees it: what it says, what it waits for, and its end.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use hub_core::{Context, Result, err};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sessions::catalog::Catalog;
use sessions::control::{Queues, SessionRow};
use sessions::host::{Handle, Host, HostOptions, Opening};
use sessions::journal::record::ModelRoute;
use sessions::journal::{SessionId, canonical};

use super::feed::Feed;
use crate::commands::exec::{FAILED, report};
use crate::screen::{Input, forward_signals};

pub(super) struct Live {
    pub id: SessionId,
    pub journal: PathBuf,
    pub workspace: PathBuf,
    pub feed: Feed,
    /// As of the last [`Self::wait`].
    pub queues: Queues,
    pub has_ended: bool,
    handle: Handle,
    waker: Sender<Wake>,
    wakes: Receiver<Wake>,
}

pub(super) enum Wake {
    JournalGrew,
    QueuesChanged,
    Ended,
    Input(Input),
    /// A line of standard input, or its end.
    Line(Option<io::Result<String>>),
}

impl Live {
    /// Starts the host, lets `front` drive it, and ends it whatever `front` returns.
    /// Gives the exit code, or why the host did not start.
    pub fn run(options: HostOptions, front: impl FnOnce(&mut Self) -> Result<u8>) -> Result<u8> {
        let (waker, wakes) = mpsc::channel();
        let (stop, workspace) = (options.stop.clone(), canonical(&options.workspace));
        let (on_signal, stop_on_signal) = (waker.clone(), stop.clone());
        forward_signals(move |signal| {
            let _ = on_signal.send(Wake::Input(Input::Signal(signal)));
            stop_on_signal.request();
        })?;
        let resumed = matches!(options.session, Opening::Resume(_)).then(|| options.sessions_dir.clone());
        let host = match Host::start(options) {
            Ok(host) => host,
            Err(error) => {
                let Ok(Wake::Input(Input::Signal(signal))) = wakes.try_recv() else { return Err(error) };
                return Ok(exit_code_for(signal));
            }
        };

        let (events, on_event) = (host.handle().events(), waker.clone());
        thread::spawn(move || {
            for event in events {
                let wake = if event.source == "journal" { Wake::JournalGrew } else { Wake::QueuesChanged };
                let _ = on_event.send(wake);
            }
            let _ = on_event.send(Wake::Ended);
        });
        let _ = waker.send(Wake::QueuesChanged);
        let (id, journal, handle) = (host.id().clone(), host.journal().to_owned(), host.handle());
        let feed = match resumed {
            Some(dir) => Feed::with_history(&Catalog::new(dir), &id),
            None => Feed::from_start(&journal),
        };
        let code = feed.and_then(|feed| {
            let queues = Queues::default();
            front(&mut Self { id, journal, workspace, feed, queues, has_ended: false, handle, waker, wakes })
        });
        stop.request();
        let ended = host.wait();
        Ok(code.and_then(|code| ended.map(|()| code)).unwrap_or_else(|error| report(&error, FAILED)))
    }

    pub fn waker(&self) -> Sender<Wake> {
        self.waker.clone()
    }

    /// Waits until there may be something new to show, and returns what came from outside the host.
    pub fn wait(&mut self, limit: Option<Duration>) -> Vec<Wake> {
        let first = match (self.feed.is_behind() || self.has_ended).then_some(Duration::ZERO).or(limit) {
            Some(limit) => self.wakes.recv_timeout(limit).ok(),
            None => self.wakes.recv().ok(),
        };
        let (mut from_outside, mut have_queues_changed) = (Vec::new(), false);
        for wake in first.into_iter().chain(self.wakes.try_iter()) {
            match wake {
                Wake::JournalGrew => {}
                Wake::QueuesChanged => have_queues_changed = true,
                Wake::Ended => (self.has_ended, have_queues_changed) = (true, true),
                Wake::Input(_) | Wake::Line(_) => from_outside.push(wake),
            }
        }
        if have_queues_changed {
            self.read_queues();
        }
        from_outside
    }

    pub fn call(&self, verb: &str, request: Value) -> Result<Value> {
        self.handle.call(verb, request).map_err(|refusal| err!(Refused, "{refusal}"))
    }

    /// The value of `key` in the reply to a verb that takes nothing.
    pub fn fetch<T: DeserializeOwned>(&self, verb: &str, key: &str) -> Result<T> {
        serde_json::from_value(self.call(verb, json!({}))?[key].take())
            .context("cannot read the host's reply")
    }

    pub fn answer(&mut self, request_id: u64, response: &Value) -> Result<()> {
        let answered = self.call("answer", json!({"request_id": request_id, "response": response}));
        self.read_queues();
        answered.map(drop)
    }

    pub fn route(&self) -> Result<ModelRoute> {
        let [row]: [SessionRow; 1] = self.fetch("list_sessions", "sessions")?;
        Ok(row.model)
    }

    /// Nothing waits in a host that has ended.
    fn read_queues(&mut self) {
        let reply = self.call("queue", json!({})).ok();
        self.queues = reply.and_then(|reply| serde_json::from_value(reply).ok()).unwrap_or_default();
    }
}

/// What a shell reports of a process that this signal ended.
pub(super) fn exit_code_for(signal: i32) -> u8 {
    128 + signal as u8
}
