//! A turn, from claiming its inputs to its last record.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::Session;
use super::link::Link;
use crate::acp::{self, Call, RequestId, Response, Verdict, brief};
use crate::host::calls::Failure;
use crate::host::recorder::failed_turn;
use crate::host::{inbox, prompt};
use crate::journal::record::{
    AgentSessionOpened, InboxEnqueued, InputAdmitted, InputClaimed, Source, TurnFinished, TurnOutcome,
};
use crate::journal::{Part, Record};
use crate::transcript::Outcome;

/// Real agents take a tenth of a second. With the grace to leave, an agent is gone within ten.
const TIME_TO_CANCEL: Duration = Duration::from_secs(3);
/// How long the end of a turn waits to hear whether the agent took a message in.
const TIME_TO_CONFIRM: Duration = Duration::from_secs(2);

pub(super) struct Turn {
    id: Value,
    stage: Stage,
    /// The least privileged of its inputs' sources.
    pub source: Source,
    pub is_cancelled: bool,
    pub watch: acp::Turn,
    steering: Steering,
}

enum Stage {
    /// It waits for the agent. `first_message` is the index of its first input.
    Unsent {
        parts: Vec<Part>,
        first_message: u64,
        has_prepared: bool,
    },
    Sent(RequestId),
    Cancelling {
        prompt: RequestId,
        by: Instant,
    },
    /// Its end is recorded once any agent that was dismissed has gone.
    Over {
        ending: Ending,
        at: Instant,
    },
}

enum Steering {
    Possible,
    /// The input stays in the inbox until the agent says that it has it.
    Offered {
        request: RequestId,
        message_id: String,
    },
    Unavailable,
}

pub(super) enum Ending {
    Stopped(Outcome),
    Failed(String),
}

impl Ending {
    pub const CANCELLED: Self = Self::Stopped(Outcome::Cancelled);

    fn records(self, turn_id: Value) -> Vec<Record> {
        let stop_reason = match self {
            Self::Failed(reason) => return failed_turn(turn_id, reason).into(),
            Self::Stopped(stop_reason) => stop_reason,
        };
        let (outcome, reason) = match stop_reason {
            Outcome::Completed => (TurnOutcome::Completed, None),
            Outcome::Cancelled => (TurnOutcome::Cancelled, Some("requested")),
            Outcome::MaxTokens => (TurnOutcome::Incomplete, Some("max_tokens")),
            Outcome::Incomplete => (TurnOutcome::Incomplete, None),
            Outcome::MaxTurnRequests | Outcome::BudgetExceeded => (TurnOutcome::BudgetExceeded, None),
            Outcome::Refusal | Outcome::Refused => (TurnOutcome::Refused, None),
            Outcome::Terminated | Outcome::Poisoned | Outcome::Failed => (TurnOutcome::Failed, None),
        };
        let stop_reason =
            Some(if outcome == TurnOutcome::Completed { json!("end_turn") } else { json!(stop_reason) });
        vec![TurnFinished { turn_id, outcome, reason: reason.map(Into::into), stop_reason }.into()]
    }
}

impl Turn {
    /// The first ending stands.
    pub fn end(&mut self, ending: Ending) {
        if !self.is_ending() {
            self.stage = Stage::Over { ending, at: Instant::now() };
        }
    }

    pub fn is_ending(&self) -> bool {
        matches!(self.stage, Stage::Over { .. })
    }

    /// Whether the input is on its way to the agent.
    pub fn is_steering_with(&self, id: &str) -> bool {
        matches!(&self.steering, Steering::Offered { message_id, .. } if message_id == id)
    }
}

impl Session {
    pub(super) fn begin_turn(&mut self) {
        self.history.turns += 1;
        self.recorder.start_turn(self.history.turns.into());
        let inputs = self.history.inbox.take_for_turn();
        let parts = inputs.iter().flat_map(|input| inbox::content(&input.message)).cloned().collect();
        let first_message = self.recorder.writer().next_message_index();
        self.turn = Some(Turn {
            id: self.history.turns.into(),
            stage: Stage::Unsent { parts, first_message, has_prepared: false },
            source: Source::User,
            is_cancelled: false,
            watch: acp::Turn::default(),
            steering: Steering::Possible,
        });
        self.admit(inputs);
    }

    /// Sends the agent what the turn has for it.
    pub(super) fn feed_turn(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        match (&mut turn.stage, &mut self.link) {
            (Stage::Unsent { .. }, Link::Down) => self.prepare(None),
            (Stage::Unsent { has_prepared: once @ false, .. }, Link::Up(agent))
                if agent.has_left_asking_mode() =>
            {
                *once = true;
                self.prepare(None);
            }
            (Stage::Unsent { parts, first_message, .. }, Link::Up(_)) => {
                let (parts, first_message) = (std::mem::take(parts), *first_message);
                self.send_prompt(&parts, first_message);
            }
            (Stage::Sent(_), Link::Up(agent))
                if agent.abilities.steering && matches!(turn.steering, Steering::Possible) =>
            {
                let Some(input) = self.history.inbox.next_step() else { return };
                let blocks =
                    prompt::blocks(inbox::content(&input.message), agent.abilities, &mut self.recorder);
                let request = agent.wire.client.call(Call::steer(&agent.session.id, blocks));
                // The agent may act on it before it says that it has it.
                turn.source = turn.source.max(input.source);
                turn.steering = Steering::Offered { request, message_id: input.message_id.clone() };
            }
            _ => {}
        }
    }

    pub(super) fn take_response(&mut self, id: &RequestId, response: Response) {
        let Some(turn) = &mut self.turn else { return };
        let result = response.as_ref().ok().and_then(|result| serde_json::from_str(result.get()).ok());
        let result: Value = result.unwrap_or_default();
        match (&turn.stage, &turn.steering) {
            (Stage::Sent(prompt) | Stage::Cancelling { prompt, .. }, _) if prompt == id => {
                let verdict = turn.watch.verdict(response);
                self.count_tokens(&result["usage"]);
                self.conclude(verdict);
            }
            (_, Steering::Offered { request, message_id }) if request == id => {
                let input =
                    (result["outcome"] == "injected").then(|| self.history.inbox.take(message_id)).flatten();
                turn.steering = if input.is_some() { Steering::Possible } else { Steering::Unavailable };
                self.admit(input.into_iter().collect());
            }
            _ => {}
        }
    }

    /// Ends the turn, or with none, the work that goes on in the background.
    pub(super) fn cancel(&mut self) {
        if self.turn.is_none() && self.history.inbox.wants_turn() && !self.is_closing() {
            // It only waits for a change of model, and to the owner it has begun.
            self.begin_turn();
        }
        let (has_strays, is_changing) = (self.has_stray_work(), self.link.is_changing());
        let Some(turn) = &mut self.turn else {
            if has_strays || !self.requests.is_empty() {
                self.dismiss_agent();
            }
            return;
        };
        match (&turn.stage, self.link.connection()) {
            (Stage::Sent(prompt), Some(agent)) => {
                agent.wire.client.cancel(&agent.session.id);
                self.hearing.may_have_strays |=
                    self.calls.has_running_command() && !agent.agent.ends_commands_on_cancel();
                turn.stage =
                    Stage::Cancelling { prompt: prompt.clone(), by: Instant::now() + TIME_TO_CANCEL };
                turn.is_cancelled = true;
                // Gemini does not stop until they are answered.
                self.withdraw_requests(|_| true);
            }
            (Stage::Unsent { .. }, _) if is_changing => turn.end(Ending::CANCELLED),
            (Stage::Unsent { .. }, _) => self.dismiss_agent(),
            _ => {}
        }
    }

    pub(super) fn turn_deadline(&self) -> Option<Instant> {
        let turn = self.turn.as_ref()?;
        match (&turn.stage, &turn.steering) {
            (Stage::Sent(_), _) if self.requests.is_empty() => {
                Some(self.hearing.last_sign + self.rules.stall?)
            }
            (Stage::Cancelling { by, .. }, _) => Some(*by),
            (Stage::Over { at, .. }, Steering::Offered { .. }) => Some(*at + TIME_TO_CONFIRM),
            (Stage::Over { at, .. }, _) if matches!(self.link, Link::Up(_)) => Some(*at),
            _ => None,
        }
    }

    pub(super) fn time_out_turn(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        match turn.stage {
            Stage::Over { .. } => turn.steering = Steering::Unavailable,
            Stage::Cancelling { .. } => {
                self.give_up("the agent did not stop when asked, so it was ended".into())
            }
            _ => self.give_up(format!(
                "the agent was silent for {} s",
                self.rules.stall.unwrap_or_default().as_secs()
            )),
        }
    }

    pub(super) fn finish_turn_if_over(&mut self) {
        let is_over = |turn: &mut Turn| match self.link {
            Link::Leaving(_) => false,
            Link::Up(_) => turn.is_ending() && !matches!(turn.steering, Steering::Offered { .. }),
            Link::Down | Link::Preparing { .. } => turn.is_ending(),
        };
        let Some(Turn { id, stage: Stage::Over { ending, .. }, .. }) = self.turn.take_if(is_over) else {
            return;
        };
        let has_subagents = self.hearing.has_subagents();
        self.withdraw_requests(|request| !(has_subagents && request.is_background));
        let is_cancelled = matches!(ending, Ending::Stopped(Outcome::Cancelled));
        self.recorder.finish_reply(is_cancelled || matches!(ending, Ending::Failed(_)));
        if has_subagents {
            self.calls.leave_to_background(&mut self.recorder);
        }
        self.hearing.may_have_strays |=
            self.calls.has_running_command() && matches!(self.link, Link::Up(_)) && !is_cancelled;
        self.calls.fail_all(
            &mut self.recorder,
            if is_cancelled { Failure::CANCELLED } else { Failure::UNFINISHED },
        );
        self.recorder.end_turn(ending.records(id));
        self.idle_since = None;
    }

    fn send_prompt(&mut self, parts: &[Part], first_message: u64) {
        self.recorder.publish();
        let (Some(turn), Some(agent)) = (&mut self.turn, self.link.connection()) else { return };
        let mut blocks = prompt::blocks(parts, agent.abilities, &mut self.recorder);
        if agent.is_blank && first_message > 0 {
            match prompt::recap(self.recorder.writer().path(), first_message) {
                Ok(recap) => blocks.insert(0, Call::text_block(&recap)),
                Err(error) => return turn.end(Ending::Failed(error.to_string())),
            }
            let name = &agent.agent.name;
            self.recorder.notice(format!(
                "{name} could not load this session, so it was given the earlier conversation as text"
            ));
        }
        // Only now is there anything in the agent's session to come back to.
        if std::mem::take(&mut agent.is_blank) {
            let opened = AgentSessionOpened {
                agent: agent.agent.name.to_string(),
                agent_session_id: agent.session.id.0.clone(),
            };
            self.recorder.write(opened.clone());
            self.history.note_agent_session(opened);
        }
        if self.recorder.failure().is_none() {
            turn.stage = Stage::Sent(agent.wire.client.call(Call::prompt(&agent.session.id, blocks)));
            self.hearing.begin_turn();
            self.feed_turn();
        }
    }

    fn admit(&mut self, inputs: Vec<InboxEnqueued>) {
        let Some(turn) = self.turn.as_mut().filter(|_| !inputs.is_empty()) else { return };
        let message_ids = inputs.iter().map(|input| input.message_id.clone()).collect();
        self.recorder.write(InputClaimed { message_ids, turn_id: turn.id.clone() });
        for InboxEnqueued { message, message_id, source, .. } in inputs {
            turn.source = turn.source.max(source);
            let transcript_index = self.recorder.message(message);
            self.recorder.write(InputAdmitted { message_id, transcript_index });
        }
    }

    fn conclude(&mut self, verdict: Verdict) {
        let has_strays = self.has_stray_work();
        let (Some(turn), Some(agent)) = (&mut self.turn, self.link.connection()) else { return };
        match verdict {
            _ if turn.is_cancelled && has_strays => self.dismiss_agent(),
            _ if turn.is_cancelled => turn.end(Ending::CANCELLED),
            Verdict::Ended(outcome) => turn.end(Ending::Stopped(outcome)),
            Verdict::Failed(reason) => {
                turn.end(Ending::Failed(format!("the agent failed: {}", brief(&reason))))
            }
            // Only a new process is sure to see a new login.
            Verdict::LoginNeeded(said) => {
                let reason = agent.agent.logged_out(&self.launcher.settings, &said);
                self.give_up(reason.to_string());
            }
        }
    }

    /// Whether something may be running that only the agent's end is sure to stop.
    fn has_stray_work(&self) -> bool {
        self.hearing.may_have_strays || self.hearing.has_subagents()
    }
}
