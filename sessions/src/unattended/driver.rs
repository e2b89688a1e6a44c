//! Waits for an agent's answers within the limits, recording what it says and allowing what it asks.

use std::io;
use std::pin::Pin;
use std::process::ExitStatus;
use std::time::Duration;

use hub_core::process::Stop;
use tokio::time::{Instant, Sleep, sleep, timeout};

use super::CutShort;
use crate::acp::{
    self, Ask, Body, Call, Client, Decision, Incoming, Message, Meter, RequestId, Response, SessionId,
    TIME_TO_START, Turn, Verdict,
};
use crate::agents::Autonomy;
use crate::transcript::worker_log::Writer;

/// Real agents take a tenth of this.
const TIME_TO_CANCEL: Duration = Duration::from_secs(1);

pub(super) struct Limits {
    pub stall: Option<Duration>,
    pub wall: Option<Duration>,
    pub grace: Duration,
    pub stop: Stop,
}

pub(super) struct Driver {
    listener: Listener,
    limits: Limits,
    wall_timer: Pin<Box<Sleep>>,
}

pub(super) enum Interruption {
    CutShort(CutShort),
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

impl Ask for Driver {
    type Interruption = Interruption;

    async fn ask(&mut self, call: Call) -> Result<Response, Interruption> {
        let (method, id) = (call.method, self.listener.client.call(call));
        let answered = timeout(TIME_TO_START, self.response_to(&id)).await;
        answered.unwrap_or_else(|_| Err(Interruption::Misbehaved(acp::unanswered(method))))
    }
}

impl Driver {
    pub fn new(client: Client, log: Writer, limits: Limits) -> Self {
        let listener = Listener {
            client,
            log,
            turn: Turn::default(),
            prompt: None,
            is_stopping: false,
            autonomy: Autonomy::Free,
            meter: Meter::default(),
        };
        Self { listener, wall_timer: Box::pin(sleep(limits.wall.unwrap_or(Duration::MAX))), limits }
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
            Interruption::Misbehaved(how) => how.clone(),
            Interruption::LogFailed(error) => format!("could not be recorded: {error}"),
            Interruption::Died(status) => self.listener.client.explain_exit(*status),
        }
    }

    pub fn into_parts(self) -> (Turn, Writer) {
        (self.listener.turn, self.listener.log)
    }

    async fn response_to(&mut self, wanted: &RequestId) -> Result<Response, Interruption> {
        let Limits { stall, stop, .. } = &self.limits;
        let mut stall_timer = std::pin::pin!(sleep(stall.unwrap_or(Duration::MAX)));
        let mut stopped = std::pin::pin!(stop.requested());
        loop {
            // The limits come first, so that no flood can starve them.
            let heard = tokio::select! {
                biased;
                () = &mut stopped => Err(Interruption::CutShort(CutShort::Stop)),
                () = &mut self.wall_timer => Err(Interruption::CutShort(CutShort::WallTime)),
                () = &mut stall_timer => Err(Interruption::CutShort(CutShort::Stall)),
                heard = self.listener.hear() => heard,
            };
            match (heard?, stall) {
                (Heard::Response(id, response), _) if id == *wanted => return Ok(response),
                (Heard::Noise, _) | (_, None) => {}
                (_, Some(stall)) => stall_timer.as_mut().reset(Instant::now() + *stall),
            }
        }
    }
}

impl Listener {
    /// Safe to cancel.
    async fn hear(&mut self) -> Result<Heard, Interruption> {
        let flushed = if self.client.is_drained() { self.log.flush() } else { Ok(()) };
        if !self.is_stopping {
            flushed.map_err(Interruption::LogFailed)?;
        }
        let incoming = self.client.next().await;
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
            Body::Notification { .. } => return Ok(Heard::Noise),
            Body::Response { id, result } => {
                if let Some(prompt) = self.prompt.as_mut().filter(|prompt| prompt.id == id) {
                    prompt.is_answered = true;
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
