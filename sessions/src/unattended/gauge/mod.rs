//! Reads what a turn has used, and whether its model is in trouble, from what each agent gives away.

mod claude;
mod opencode;

use std::time::Duration;

use hub_core::time::PreciseTime;
use serde_json::Value;
use serde_json::value::RawValue;

pub(super) use self::opencode::EventStream;
use super::{Memory, TokenKinds, Usage};
use crate::acp::{Call, Detail, ModelError, ModelErrorKind, Response, Update};
use crate::agents::KnownAgent;
use crate::transcript::{Event, Speaker};

/// An agent that means to wait longer than this for its model is not left to hold a slot meanwhile.
const LONGEST_OWN_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Gauge {
    source: Source,
    usage: Usage,
    /// What the agent's latest request to its model ran into. It may be trying again.
    trouble: Option<Trouble>,
    /// When the quotas that are used up all reset.
    quota_resets_at: Option<PreciseTime>,
    /// Of the session, with the agent's latest figure.
    memory: Memory,
    /// How much of the agent's figures belongs to earlier turns. The first of them tells.
    earlier_cost_usd: Option<f64>,
}

/// Where the figures come from until the turn ends.
enum Source {
    /// The size of the context, which the agent reports once for each request.
    Readings,
    Claude(claude::Requests),
    OpenCode(opencode::Messages),
}

#[derive(Debug, Clone)]
pub(super) enum Trouble {
    Model(ModelError),
    /// With what the provider said.
    KeyRefused(String),
}

impl Gauge {
    pub fn new(agent: Option<KnownAgent>, dollars_left: Option<f64>) -> Self {
        let source = match agent {
            Some(KnownAgent::Claude) => Source::Claude(claude::Requests::new(dollars_left)),
            Some(KnownAgent::OpenCode) => Source::OpenCode(opencode::Messages::default()),
            Some(KnownAgent::Codex | KnownAgent::Gemini) | None => Source::Readings,
        };
        Self {
            source,
            usage: Usage::default(),
            trouble: None,
            quota_resets_at: None,
            memory: Memory::default(),
            earlier_cost_usd: None,
        }
    }

    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// Forgets whatever the agent replayed of a session that it resumed.
    pub fn count_on_from(&mut self, earlier: Memory) {
        (self.usage, self.memory, self.earlier_cost_usd) = (Usage::default(), earlier, None);
    }

    pub fn session_cost_usd(&self) -> Option<f64> {
        self.memory.cost_usd
    }

    /// Has the session report what it otherwise would not.
    pub fn prepare(&self, call: &mut Call) {
        if let (Source::Claude(requests), "session/new" | "session/resume" | "session/load") =
            (&self.source, call.method)
        {
            requests.prepare(&mut call.params);
        }
    }

    /// A subagent's update is not `of_main_session`.
    pub fn take_update(&mut self, update: &Update, of_main_session: bool) {
        match &update.event {
            Event::Usage { context, cost_usd } => {
                match (&mut self.source, context) {
                    (Source::Readings, Some((used, _))) => self.usage.add_request(*used),
                    (Source::Claude(requests), Some((used, _))) => {
                        requests.take_reading(*used, &mut self.usage)
                    }
                    _ => {}
                }
                if let Some(cost) = cost_usd.filter(|_| of_main_session) {
                    let earlier = *self.earlier_cost_usd.get_or_insert(self.memory.cost_within(cost));
                    self.memory.cost_usd = Some(cost);
                    let cost = cost - earlier;
                    // OpenCode's figure leaves out its subagents, which its events include.
                    let counted = self.usage.cost_usd.filter(|_| matches!(self.source, Source::OpenCode(_)));
                    self.usage.cost_usd = Some(cost.max(counted.unwrap_or(0.0)));
                    self.usage.is_estimate = false;
                }
            }
            // Gemini thinks aloud as it tries again.
            Event::Text { speaker: Speaker::Reasoning, text } if text.starts_with("[Retry ") => {
                self.trouble = ModelError::of_words(text).map(Trouble::Model);
            }
            // These come by another way than OpenCode's events, so they may be older than its trouble.
            _ if matches!(self.source, Source::OpenCode(_)) => {}
            Event::Text { .. } => self.trouble = None,
            _ if matches!(update.detail, Some(Detail::NewCall)) => self.trouble = None,
            _ => {}
        }
    }

    pub fn take_notification(&mut self, method: &str, params: &RawValue) {
        let params = || serde_json::from_str::<Value>(params.get()).unwrap_or_default();
        match (&mut self.source, method) {
            (Source::Claude(requests), claude::RAW_MESSAGE) => {
                self.trouble = requests.take_message(&params()["message"], &mut self.usage);
            }
            (_, "quota/status_update") => {
                let params = params();
                let meters = items(&params["pools"]).flat_map(|pool| items(&pool["meters"]));
                let exceeded = meters.filter(|meter| meter["status"] == "exceeded");
                self.quota_resets_at =
                    exceeded.filter_map(|meter| meter["resetsAt"].as_str()?.parse().ok()).max();
            }
            _ => {}
        }
    }

    /// One of OpenCode's [`EventStream`].
    pub fn take_event(&mut self, event: &Value) {
        if let Source::OpenCode(messages) = &mut self.source {
            messages.take_event(event, &mut self.usage, &mut self.trouble);
        }
    }

    /// The response to the prompt, which has the exact count unless it covers less than was seen.
    pub fn take_answer(&mut self, response: &Response) {
        let result: Value = match response {
            Ok(result) => serde_json::from_str(result.get()).unwrap_or_default(),
            Err(error) => {
                let earlier = self.trouble.take().filter(|_| matches!(self.source, Source::OpenCode(_)));
                self.trouble = ModelError::of_rpc(error).map(Trouble::Model).or(earlier);
                return;
            }
        };
        let main = token_kinds(&result["usage"], "cachedReadTokens");
        // Only these include subagents.
        let by_model = items(&result["_meta"]["quota"]["model_usage"])
            .filter_map(|row| token_kinds(&row["token_count"], "cachedInputTokens"))
            .reduce(|(total, kinds), (more, of_kinds)| (total.saturating_add(more), kinds.plus(of_kinds)));
        let reported = main.into_iter().chain(by_model.filter(|_| matches!(self.source, Source::Claude(_))));
        let is_whole_turn = matches!(self.source, Source::Readings);
        if let Some((total, kinds)) = reported.max_by_key(|(total, _)| *total)
            && total > 0
            && (is_whole_turn || Some(total) >= self.usage.tokens)
        {
            (self.usage.tokens, self.usage.token_kinds) = (Some(total), Some(kinds));
        }
    }

    /// The trouble behind a turn that failed with these words, or behind one that went silent.
    pub fn trouble(&self, words: &str) -> Option<Trouble> {
        Some(match self.trouble.clone().or_else(|| ModelError::of_words(words).map(Trouble::Model))? {
            Trouble::Model(error)
                if error.kind == ModelErrorKind::UsageLimit && error.retry_after_secs.is_none() =>
            {
                Trouble::Model(error.resetting_at(self.quota_resets_at))
            }
            other => other,
        })
    }

    /// Whether the agent's own tries will come to nothing, or not for a long time.
    pub fn is_stuck(&self) -> bool {
        self.trouble.as_ref().is_some_and(|trouble| match trouble {
            Trouble::Model(error) => error.retry_after_secs > Some(LONGEST_OWN_WAIT.as_secs()),
            Trouble::KeyRefused(_) => true,
        })
    }

    /// Whether `reason` says that the agent stopped itself at the amount that it was given.
    pub fn is_own_budget_stop(&self, reason: &str) -> bool {
        matches!(&self.source, Source::Claude(requests) if requests.is_budget_stop(reason))
    }
}

impl Trouble {
    fn of_status(status: i64, message: &str) -> Option<Self> {
        match status {
            401 => Some(Self::KeyRefused(message.to_owned())),
            _ => ModelErrorKind::of_status(status).map(|kind| Self::Model(ModelError::new(kind, message))),
        }
    }

    /// The agent will try again in `wait`. A long one is the provider's, and a short one its own idea.
    fn waiting(self, wait: Duration) -> Self {
        match self {
            Self::Model(error) if wait > LONGEST_OWN_WAIT => {
                Self::Model(error.resetting_at(Some(PreciseTime::from_now(wait))))
            }
            other => other,
        }
    }
}

fn token_kinds(usage: &Value, cache_read_key: &str) -> Option<(u64, TokenKinds)> {
    let kinds = TokenKinds {
        input_uncached: count(&usage["inputTokens"]),
        cache_read: count(&usage[cache_read_key]),
        cache_write: count(&usage["cachedWriteTokens"]),
        output: count(&usage["outputTokens"]),
        reasoning: count(&usage["thoughtTokens"]),
    };
    Some((usage["totalTokens"].as_u64()?, kinds))
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
