//! Waits for an agent's answers within the limits, recording what it says and allowing what it asks.

use std::io;
use std::pin::Pin;
use std::process::ExitStatus;
use std::time::Duration;

use hub_core::process::Stop;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{Instant, Sleep, sleep, timeout};

use super::Memory;
use super::gauge::Gauge;
use super::{Budget, CutShort, Usage};
use crate::acp::{
    self, Ask, Body, Call, Client, Decision, Incoming, Message, Meter, RequestId, Response, SessionId,
    TIME_TO_START, Turn, Verdict,
};
use crate::agents::Autonomy;
use crate::transcript::worker_log::Writer;

/// Real agents take a tenth of this.
const TIME_TO_CANCEL: Duration = Duration::from_secs(1);

/// Time is spent, and other turns spend, while this agent says nothing.
const BUDGET_INTERVAL: Duration = Duration::from_secs(1);
/// For a turn that has reached its budget with what may be its last words. A cancel would throw a whole result away.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);
const TIME_TO_CONNECT: Duration = Duration::from_secs(30);

pub(super) struct Limits<'a> {
    pub budget: &'a mut dyn Budget,
    pub stall: Option<Duration>,
    pub wall: Option<Duration>,
    pub grace: Duration,
    pub stop: Stop,
}

pub(super) struct Driver<'a> {
    listener: Listener,
    limits: Limits<'a>,
    wall_timer: Pin<Box<Sleep>>,
    budget_timer: Pin<Box<Sleep>>,
    /// As the budget last saw it.
    usage: Usage,
    is_over_budget: bool,
}

pub(super) enum Interruption {
    CutShort(CutShort),
    /// Its model refuses it, and will for a long time.
    Stuck,
    Died(ExitStatus),
    /// Reads as the end of a sentence about the agent.
    Misbehaved(String),
    LogFailed(io::Error),
}

/// The part of the driver that knows nothing of time.
struct Listener {
    client: Client,
    log: Writer,
    turn: Turn,
    prompt: Option<Prompt>,
    is_stopping: bool,
    autonomy: Autonomy,
    meter: Meter,
    gauge: Gauge,
    /// What the agent tells by another way than ACP.
    events: Option<mpsc::Receiver<Value>>,
}

struct Prompt {
    session: SessionId,
    id: RequestId,
    is_answered: bool,
}

enum Heard {
    Response(RequestId, Response),
    OtherMessage,
    /// No sign that the agent is at work.
    Noise,
}

impl Ask for Driver<'_> {
    type Interruption = Interruption;

    async fn ask(&mut self, mut call: Call) -> Result<Response, Interruption> {
        self.listener.gauge.prepare(&mut call);
        let (method, id) = (call.method, self.listener.client.call(call));
        let answered = timeout(TIME_TO_START, self.response_to(&id)).await;
        answered.unwrap_or_else(|_| Err(Interruption::Misbehaved(acp::unanswered(method))))
    }
}

impl<'a> Driver<'a> {
    pub fn new(client: Client, log: Writer, gauge: Gauge, limits: Limits<'a>) -> Self {
        let listener = Listener {
            client,
            log,
            turn: Turn::default(),
            prompt: None,
            is_stopping: false,
            autonomy: Autonomy::Free,
            meter: Meter::default(),
            gauge,
            events: None,
        };
        Self {
            listener,
            wall_timer: Box::pin(sleep(limits.wall.unwrap_or(Duration::MAX))),
            budget_timer: Box::pin(sleep(BUDGET_INTERVAL)),
            usage: Usage::default(),
            is_over_budget: false,
            limits,
        }
    }

    /// Listens to `events` too, and says whether they have begun.
    pub async fn follow(&mut self, mut events: mpsc::Receiver<Value>) -> bool {
        let has_begun = matches!(timeout(TIME_TO_CONNECT, events.recv()).await, Ok(Some(_)));
        self.listener.events = Some(events);
        has_begun
    }

    /// An agent that has to ask is allowed only to read.
    pub fn grant(&mut self, autonomy: Autonomy) {
        self.listener.autonomy = autonomy;
    }

    pub async fn prompt(&mut self, session: SessionId, text: &str) -> Result<Verdict, Interruption> {
        let id = self.listener.client.call(Call::prompt(&session, vec![Call::text_block(text)]));
        self.listener.prompt = Some(Prompt { session, id: id.clone(), is_answered: false });
        let response = self.response_to(&id).await?;
        Ok(self.listener.turn.verdict(response))
    }

    /// Cancels the turn if it is still open, then ends the agent, all within the grace.
    pub async fn shut_down(&mut self) {
        let (listener, started) = (&mut self.listener, Instant::now());
        listener.is_stopping = true;
        if let Some(prompt) = listener.prompt.as_ref().filter(|prompt| !prompt.is_answered) {
            listener.client.cancel(&prompt.session);
            let answered = async { while !listener.has_answered() && listener.hear().await.is_ok() {} };
            let _ = timeout(TIME_TO_CANCEL.min(self.limits.grace / 4), answered).await;
        }
        listener.client.close(started.elapsed());
        while !matches!(listener.hear().await, Err(Interruption::Died(_))) {}
        let last_events = async {
            while let Some(event) = next_event(&mut listener.events).await {
                listener.gauge.take_event(&event);
            }
        };
        let _ = timeout(TIME_TO_CANCEL, last_events).await;
        self.limits.budget.allows(self.listener.gauge.usage());
    }

    pub fn gauge(&self) -> &Gauge {
        &self.listener.gauge
    }

    /// For a session that was resumed.
    pub fn count_on_from(&mut self, earlier: Memory) {
        self.listener.gauge.count_on_from(earlier);
    }

    pub fn memory(&self) -> Option<Memory> {
        let session = self.listener.prompt.as_ref()?.session.0.clone();
        Some(Memory { session, cost_usd: self.listener.gauge.session_cost_usd() })
    }

    pub fn has_prompted(&self) -> bool {
        self.listener.prompt.is_some()
    }

    pub fn has_answered(&self) -> bool {
        self.listener.has_answered()
    }

    /// As the end of a sentence about the agent.
    pub fn explain(&self, interruption: &Interruption) -> String {
        let seconds = |limit: Option<Duration>| limit.unwrap_or_default().as_secs_f64();
        match interruption {
            Interruption::CutShort(CutShort::Stop) => "was stopped".to_owned(),
            Interruption::CutShort(CutShort::Stall) => {
                format!("was silent for {} s", seconds(self.limits.stall))
            }
            Interruption::CutShort(CutShort::WallTime) => {
                format!("ran for over {} s", seconds(self.limits.wall))
            }
            Interruption::CutShort(CutShort::Budget) => "reached a budget".to_owned(),
            Interruption::Stuck => "was refused by its model".to_owned(),
            Interruption::Misbehaved(how) => how.clone(),
            Interruption::LogFailed(error) => format!("could not be recorded: {error}"),
            Interruption::Died(status) => self.listener.client.explain_exit(*status),
        }
    }

    pub fn into_parts(self) -> (Turn, Writer) {
        (self.listener.turn, self.listener.log)
    }

    async fn response_to(&mut self, wanted: &RequestId) -> Result<Response, Interruption> {
        let (stall, stop) = (self.limits.stall, self.limits.stop.clone());
        let mut stall_timer = std::pin::pin!(sleep(stall.unwrap_or(Duration::MAX)));
        let mut stopped = std::pin::pin!(stop.requested());
        loop {
            // The limits come first, so that no flood can starve them.
            let heard = tokio::select! {
                biased;
                () = &mut stopped => Err(Interruption::CutShort(CutShort::Stop)),
                () = &mut self.wall_timer => Err(Interruption::CutShort(CutShort::WallTime)),
                () = &mut stall_timer => Err(Interruption::CutShort(CutShort::Stall)),
                () = &mut self.budget_timer => Ok(Heard::Noise),
                heard = self.listener.hear() => heard,
            };
            match (heard?, stall) {
                (Heard::Response(id, response), _) if id == *wanted => return Ok(response),
                (Heard::Noise, _) | (_, None) => {}
                (_, Some(stall)) => stall_timer.as_mut().reset(Instant::now() + stall),
            }
            if self.listener.gauge.is_stuck() {
                return Err(Interruption::Stuck);
            }
            if !self.is_within_budget() {
                return Err(Interruption::CutShort(CutShort::Budget));
            }
        }
    }

    fn is_within_budget(&mut self) -> bool {
        let is_due = self.budget_timer.is_elapsed();
        let usage = *self.listener.gauge.usage();
        if self.is_over_budget {
            return !is_due && self.listener.turn.is_speaking();
        }
        if is_due || usage != self.usage {
            (self.is_over_budget, self.usage) = (!self.limits.budget.allows(&usage), usage);
            let wait = if self.is_over_budget { TIME_TO_FINISH } else { BUDGET_INTERVAL };
            self.budget_timer.as_mut().reset(Instant::now() + wait);
        }
        !self.is_over_budget || self.listener.turn.is_speaking()
    }
}

impl Listener {
    /// Safe to cancel.
    async fn hear(&mut self) -> Result<Heard, Interruption> {
        let flushed = if self.client.is_drained() { self.log.flush() } else { Ok(()) };
        if !self.is_stopping {
            flushed.map_err(Interruption::LogFailed)?;
        }
        let incoming = tokio::select! {
            Some(event) = next_event(&mut self.events) => {
                self.gauge.take_event(&event);
                return Ok(Heard::Noise);
            }
            incoming = self.client.next() => incoming,
        };
        self.meter.count(&incoming).map_err(Interruption::Misbehaved)?;
        let recorded = match incoming {
            Incoming::Exited(status) => return Err(Interruption::Died(status)),
            Incoming::Message(message) => self.handle(message),
            Incoming::Garbage(line) => self.log.note("stdout", &line).map(|()| Heard::Noise),
            Incoming::Oversized { bytes, .. } => {
                self.log.note("skipped", &acp::oversized(bytes)).map(|()| Heard::OtherMessage)
            }
        };
        recorded.map_err(Interruption::LogFailed)
    }

    fn handle(&mut self, message: Message) -> io::Result<Heard> {
        if matches!(message.body, Body::Update(_) | Body::Permission(_)) {
            self.log.message(&message)?;
        }
        match message.body {
            Body::Update(update) => {
                if let Some(prompt) = &self.prompt {
                    self.turn.observe(&prompt.session, &update);
                    self.gauge
                        .take_update(&update, update.session.as_ref().is_none_or(|id| *id == prompt.session));
                }
            }
            Body::Permission(request) => {
                let kind = request.call.as_ref().and_then(|call| call.kind.as_deref());
                let allowed: &[_] = match (self.autonomy, kind) {
                    _ if self.is_stopping => &[],
                    (Autonomy::Free, _) => &[Decision::AllowOnce, Decision::AllowAlways],
                    (Autonomy::Asking, Some("read" | "search")) => &[Decision::AllowOnce],
                    (Autonomy::Asking, _) => &[Decision::RejectOnce],
                };
                let answer = request.answer(allowed);
                self.client.respond(&request.id, answer.result());
                self.log.answer(&answer)?;
            }
            Body::Request { id, .. } => self.client.refuse(&id),
            Body::Notification { method, params } => {
                self.gauge.take_notification(&method, &params);
                return Ok(Heard::Noise);
            }
            Body::Response { id, result } => {
                if let Some(prompt) = self.prompt.as_mut().filter(|prompt| prompt.id == id) {
                    prompt.is_answered = true;
                    self.gauge.take_answer(&result);
                }
                return Ok(Heard::Response(id, result));
            }
        }
        Ok(Heard::OtherMessage)
    }

    fn has_answered(&self) -> bool {
        self.prompt.as_ref().is_some_and(|prompt| prompt.is_answered)
    }
}

async fn next_event(events: &mut Option<mpsc::Receiver<Value>>) -> Option<Value> {
    events.as_mut()?.recv().await
}
