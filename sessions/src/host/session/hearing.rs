//! What the agent says, put on record.

use std::collections::VecDeque;
use std::time::Duration;

use hub_core::process;
use hub_core::text::{one_line, shorten};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Session;
use crate::acp::{self, Body, Category, Detail, Incoming, Meter, SessionId, Update};
use crate::host::tool::SUBAGENT;
use crate::journal::record::{PlanUpdated, Usage, UsageReported};
use crate::transcript::{Event, Speaker, ToolUpdate};

/// How long lines that have already arrived are worked through before the port is served again.
const TIME_SLICE: Duration = Duration::from_millis(10);
/// In a turn: how many lines that are not ACP are shown, and how many end it.
const GARBAGE_SHOWN: u32 = 3;
const MAX_GARBAGE: u32 = 1000;
const MAX_SHOWN_CHARS: usize = 200;
const MAX_SUBAGENTS: usize = 256;
const NOTICES_REMEMBERED: usize = 16;

/// What is known of one process of the agent.
pub(super) struct Hearing {
    /// When it last showed that it is at work, or was last given something to work on.
    pub last_sign: Instant,
    /// A command of its may have outlived its turn.
    pub may_have_strays: bool,
    meter: Meter,
    garbage_lines: u32,
    /// Those that are running, with their titles.
    subagents: Vec<(SessionId, Option<String>)>,
    /// Codex repeats its warnings in every turn.
    notices: VecDeque<String>,
    /// What the session had cost before the sums that this process reports.
    earlier_cost: Option<f64>,
}

impl Hearing {
    pub fn new() -> Self {
        Self {
            last_sign: Instant::now(),
            may_have_strays: false,
            meter: Meter::default(),
            garbage_lines: 0,
            subagents: Vec::new(),
            notices: VecDeque::new(),
            earlier_cost: None,
        }
    }

    pub fn begin_turn(&mut self) {
        (self.last_sign, self.meter, self.garbage_lines) = (Instant::now(), Meter::default(), 0);
    }

    pub fn has_subagents(&self) -> bool {
        !self.subagents.is_empty()
    }
}

impl Session {
    /// Takes in `first`, and what has arrived with it.
    pub(super) fn hear(&mut self, first: Incoming) {
        let (started, mut next) = (Instant::now(), Some(first));
        while let Some(incoming) = next.take() {
            if let Err(problem) = self.take_in(incoming, started) {
                return self.give_up(format!("the agent {problem}"));
            }
            if started.elapsed() < TIME_SLICE && !self.turn.as_ref().is_some_and(|turn| turn.is_ending()) {
                next = self.link.connection().and_then(|agent| agent.wire.next_ready());
            }
        }
    }

    /// Adds a prompt's `usage` to the totals.
    pub(super) fn count_tokens(&mut self, usage: &Value) {
        let add = |total: Option<u64>, keys: &[&str]| {
            keys.iter().filter_map(|&key| usage[key].as_u64()).chain(total).reduce(u64::saturating_add)
        };
        let totals = self.history.usage;
        self.report_usage(Usage {
            input_tokens: add(totals.input_tokens, &["inputTokens", "cachedReadTokens", "cachedWriteTokens"]),
            output_tokens: add(totals.output_tokens, &["outputTokens"]),
            ..totals
        });
    }

    /// Fails with the end of a sentence about an agent that must go.
    fn take_in(&mut self, incoming: Incoming, now: Instant) -> Result<(), String> {
        let Some(agent) = self.link.connection() else { return Ok(()) };
        self.hearing.meter.count(&incoming)?;
        let body = match incoming {
            Incoming::Message(message) => message.body,
            Incoming::Exited(status) if self.turn.is_some() => {
                return Err(agent.wire.client.explain_exit(status));
            }
            Incoming::Exited(status) => {
                return Err(format!("{}; the next prompt starts it again", process::Ending::Exited(status)));
            }
            Incoming::Garbage(line) => return self.take_garbage(&line),
            Incoming::Oversized { bytes, .. } => {
                self.recorder.notice(format!("skipped {}", acp::oversized(bytes)));
                return Ok(());
            }
        };
        if !matches!(body, Body::Notification { .. }) {
            self.hearing.last_sign = now;
        }
        match body {
            Body::Update(update) => self.take_update(update),
            Body::Response { id, result } => self.take_response(&id, result),
            Body::Permission(request) => self.ask_permission(request),
            Body::Request { id, method, params } if method == "elicitation/create" => {
                self.ask_questions(id, &params)
            }
            Body::Request { id, .. } => agent.wire.client.refuse(&id),
            Body::Notification { method, params } if method == "$/cancel_request" => {
                self.take_withdrawal(&params)
            }
            Body::Notification { .. } => {}
        }
        Ok(())
    }

    fn take_garbage(&mut self, line: &str) -> Result<(), String> {
        self.hearing.garbage_lines += 1;
        match self.hearing.garbage_lines {
            ..=GARBAGE_SHOWN => {
                self.recorder.notice(format!(
                    "the agent printed a line that is not ACP: {}",
                    shorten(line, MAX_SHOWN_CHARS)
                ));
            }
            MAX_GARBAGE.. => return Err(format!("printed {MAX_GARBAGE} lines that are not ACP")),
            _ => {}
        }
        Ok(())
    }

    fn take_update(&mut self, update: Update) {
        let Some(agent) = self.link.connection() else { return };
        if let Some(turn) = &mut self.turn {
            turn.watch.observe(&agent.session.id, &update);
        }
        let child = update.session.filter(|session| *session != agent.session.id);
        match (update.event, update.detail, child) {
            (Event::Tool(call), None, _) if self.calls.is_closed(&call.call_id) => {}
            (Event::Tool(call), _, child) => {
                let is_cancelled = self.turn.as_ref().is_some_and(|turn| turn.is_cancelled);
                self.calls.update(&mut self.recorder, *call, child.is_some(), is_cancelled);
            }
            (_, Some(Detail::Subagent { session, title, is_running }), _) => {
                self.follow_subagent(session, title, is_running)
            }
            (Event::Text { speaker: Speaker::Assistant, text }, _, Some(child)) => {
                self.show_subagent(&child, None);
                self.calls.add_output(&mut self.recorder, &child.0, &text);
            }
            (_, _, Some(_)) | (Event::Text { speaker: Speaker::User, .. }, ..) => {}
            (Event::Text { speaker, text }, ..) => self.recorder.say(speaker, text),
            (Event::Plan(steps), ..) => self.recorder.show(PlanUpdated { steps }),
            (Event::Notice(text), ..) if !self.hearing.notices.contains(&text) => {
                self.recorder.notice(text.clone());
                self.hearing.notices.truncate(NOTICES_REMEMBERED);
                self.hearing.notices.push_front(text);
            }
            (Event::Usage { context, cost_usd }, ..) => self.take_usage(context, cost_usd),
            (_, Some(Detail::Message { to, text }), _) if to != agent.session.id => {
                self.show_subagent(&to, Some(text))
            }
            (_, Some(Detail::Options(options)), _) => agent.session.update(&options),
            (_, Some(Detail::Mode(mode)), _) => agent.session.set_current(Category::Mode, &mode),
            _ => {}
        }
    }

    fn take_usage(&mut self, context: Option<(u64, u64)>, cost_usd: Option<f64>) {
        let totals = self.history.usage;
        let cost_usd = cost_usd.map(|cost| {
            // A resumed agent may or may not count on from its last figure: Claude does if it had time to save it.
            let counted = self.history.agent_cost_usd.replace(cost).filter(|&last| last <= cost);
            let earlier = totals.cost_usd.unwrap_or_default() - counted.unwrap_or_default();
            cost + *self.hearing.earlier_cost.get_or_insert(earlier)
        });
        self.report_usage(Usage {
            context_used: context.map(|(used, _)| used).or(totals.context_used),
            context_size: context.map(|(_, size)| size).or(totals.context_size),
            cost_usd: cost_usd.into_iter().chain(totals.cost_usd).reduce(f64::max),
            ..totals
        });
    }

    fn report_usage(&mut self, usage: Usage) {
        if std::mem::replace(&mut self.history.usage, usage) != usage {
            self.recorder.write(UsageReported { usage, agent_cost_usd: self.history.agent_cost_usd });
        }
    }

    fn follow_subagent(&mut self, session: SessionId, title: Option<String>, is_running: bool) {
        let is_known = self.hearing.subagents.iter().any(|(running, _)| *running == session);
        if is_running && !is_known && self.hearing.subagents.len() < MAX_SUBAGENTS {
            self.hearing.subagents.push((session.clone(), title));
            self.show_subagent(&session, None);
        } else if !is_running {
            // It has been silent since its turn ended, and its end must show all the same.
            if is_known && !self.calls.is_open(&session.0) {
                self.show_subagent(&session, None);
                self.calls.add_output(&mut self.recorder, &session.0, "[finished]");
            }
            self.hearing.subagents.retain(|(running, _)| *running != session);
            self.calls.finish(&mut self.recorder, &session.0, None, false);
        }
    }

    /// A subagent shows as a call, whose output is what it says.
    fn show_subagent(&mut self, session: &SessionId, task: Option<String>) {
        if task.is_none() && self.calls.is_open(&session.0) {
            return;
        }
        let title = self
            .hearing
            .subagents
            .iter()
            .find(|(running, _)| running == session)
            .and_then(|(_, title)| title.clone());
        let mut call = ToolUpdate {
            call_id: session.0.clone(),
            kind: Some(SUBAGENT.into()),
            title: title
                .or_else(|| task.as_ref().map(|task| shorten(&one_line(task), MAX_SHOWN_CHARS).into())),
            input: task.and_then(|task| to_raw_value(&json!({"prompt": task})).ok()),
            ..ToolUpdate::default()
        };
        self.calls.describe(&mut self.recorder, &mut call, true);
        self.calls.start(&mut self.recorder, &session.0);
    }
}
