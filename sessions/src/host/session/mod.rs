//! A live session: its state, and the loop that moves it on.
//!
//! Mail, the agent and the clock each change the state. [`Session::advance`] then decides, from the
//! state alone, what happens next.

mod hearing;
mod link;
mod requests;
mod turn;
mod verbs;

use std::sync::Arc;
use std::time::Duration;

use hub_core::Result;
use hub_core::process::Stop;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::calls::Calls;
use super::connection::{Launcher, Wish};
use super::history::History;
use super::recorder::Recorder;
use super::{ApprovalPolicy, Mode};
use crate::control::{Mail, TurnState};
use crate::journal::record::ConfigChange;
use hearing::Hearing;
use link::Link;
use requests::Requests;
use turn::Turn;

pub(super) struct Session {
    rules: Rules,
    launcher: Arc<Launcher>,
    recorder: Recorder,
    /// Kept up to date as records are written.
    history: History,
    link: Link,
    /// How the agent is set up, or will be when it is next started.
    wish: Wish,
    /// Those that the agent offered when it last ran.
    models: Vec<String>,
    /// Waits for the turn to end.
    queued_change: Option<ConfigChange>,
    turn: Option<Turn>,
    calls: Calls,
    requests: Requests,
    hearing: Hearing,
    has_terminal_spoken: bool,
    idle_since: Option<Instant>,
    closing: Stop,
}

#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub mode: Mode,
    pub approval: ApprovalPolicy,
    /// How long the agent may be silent in a turn.
    pub stall: Option<Duration>,
}

impl Session {
    /// `closing` is requested as soon as the session begins to end.
    pub fn new(
        rules: Rules,
        launcher: Arc<Launcher>,
        recorder: Recorder,
        history: History,
        wish: Wish,
        closing: Stop,
    ) -> Self {
        Self {
            rules,
            launcher,
            recorder,
            history,
            link: Link::Down,
            wish,
            models: Vec::new(),
            queued_change: None,
            turn: None,
            calls: Calls::default(),
            requests: Requests::default(),
            hearing: Hearing::new(),
            has_terminal_spoken: false,
            idle_since: None,
            closing,
        }
    }

    /// Returns once the session is closed and its agent has gone.
    pub async fn run(mut self, mut mail: UnboundedReceiver<Mail>, stop: &Stop) -> Result<()> {
        loop {
            self.advance();
            self.recorder.publish();
            if self.recorder.failure().is_some() && !self.is_closing() {
                continue;
            }
            if self.is_closing() && matches!(self.link, Link::Down) {
                return self.recorder.close();
            }
            // The port's connections get their turn, however fast the agent talks.
            tokio::task::yield_now().await;
            let deadline = self.turn_deadline().or(self.idle_deadline());
            tokio::select! {
                biased;
                () = stop.requested(), if !self.is_closing() => self.close(),
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {}
                Some(mail) = mail.recv() => self.read_mail(mail),
                news = self.link.news() => self.take_news(news),
            }
        }
    }

    fn advance(&mut self) {
        let is_due = |deadline: Option<Instant>| deadline.is_some_and(|deadline| deadline <= Instant::now());
        if self.recorder.failure().is_some() {
            self.close();
            self.dismiss_agent();
        }
        if is_due(self.turn_deadline()) {
            self.time_out_turn();
        }
        self.finish_turn_if_over();
        if self.turn.is_none() && !self.is_closing() {
            self.apply_queued_change();
            if self.history.inbox.wants_turn() && self.queued_change.is_none() && !self.link.is_changing() {
                self.begin_turn();
            }
        }
        self.feed_turn();

        let is_idle =
            self.state() == TurnState::Idle && self.queued_change.is_none() && !self.link.is_changing();
        self.idle_since = is_idle.then(|| self.idle_since.unwrap_or_else(Instant::now));
        if is_due(self.idle_deadline()) {
            self.close();
        }
        if self.is_closing() && self.turn.is_none() {
            self.dismiss_agent();
        }
    }

    fn state(&self) -> TurnState {
        if !self.requests.is_empty() {
            TurnState::Blocked
        } else if self.turn.is_some() || self.history.inbox.wants_turn() || self.hearing.has_subagents() {
            TurnState::Working
        } else {
            TurnState::Idle
        }
    }

    fn idle_deadline(&self) -> Option<Instant> {
        let since = self.idle_since.filter(|_| !self.is_closing())?;
        match self.rules.mode {
            Mode::HubHeld { idle } => since.checked_add(idle),
            Mode::OneTurn => self.has_terminal_spoken.then_some(since),
            Mode::Terminal => None,
        }
    }

    fn is_closing(&self) -> bool {
        self.closing.is_requested()
    }

    fn close(&mut self) {
        self.closing.request();
        self.cancel();
    }
}
