//! What a turn has used, and who may stop it for that.

use serde::{Deserialize, Serialize};

/// What a turn has used so far. A figure that the agent has not reported is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub cost_usd: Option<f64>,
    /// The cost was worked out from tokens.
    pub is_estimate: bool,
    /// All that the model read and wrote, cached or not.
    pub tokens: Option<u64>,
    pub token_kinds: Option<TokenKinds>,
    pub requests: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenKinds {
    pub input_uncached: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
}

/// Keeps a turn within limits that reach beyond it.
pub trait Budget {
    /// The most that the turn may cost. An agent that can keep to an amount by itself is told.
    fn dollars_left(&self) -> Option<f64>;

    /// Whether the turn may go on. Asked whenever its usage changes, and every second or so.
    fn allows(&mut self, usage: &Usage) -> bool;
}

pub(super) struct Unlimited;

impl Budget for Unlimited {
    fn dollars_left(&self) -> Option<f64> {
        None
    }

    fn allows(&mut self, _: &Usage) -> bool {
        true
    }
}

impl Usage {
    pub(super) fn add_request(&mut self, tokens: u64) {
        self.tokens = Some(self.tokens.unwrap_or(0).saturating_add(tokens));
        self.requests = Some(self.requests.unwrap_or(0) + 1);
    }
}

impl TokenKinds {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            input_uncached: self.input_uncached.saturating_add(other.input_uncached),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
            reasoning: self.reasoning.saturating_add(other.reasoning),
        }
    }

    pub(super) fn total(self) -> u64 {
        [self.input_uncached, self.cache_read, self.cache_write, self.output, self.reasoning]
            .into_iter()
            .fold(0, u64::saturating_add)
    }
}
