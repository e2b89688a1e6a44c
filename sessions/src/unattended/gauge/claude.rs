//! Claude Code reports its cost only when a turn ends, and tries a failing model again in silence.
//! Its adapter can pass on the raw messages that tell of both.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Trouble, count};
use crate::unattended::{TokenKinds, Usage};

pub(super) const RAW_MESSAGE: &str = "_claude/sdkMessage";
/// It renews an expired login within two tries, and then sends a refused key for minutes.
const TRIES_TO_RENEW_LOGIN: u64 = 2;

pub(super) struct Requests {
    dollars_left: Option<f64>,
    seen: HashSet<String>,
    /// The main agent's request whose output has yet to be counted: its tokens so far, and its price.
    open: Option<(u64, f64)>,
}

impl Requests {
    pub fn new(dollars_left: Option<f64>) -> Self {
        Self { dollars_left, seen: HashSet::new(), open: None }
    }

    pub fn prepare(&self, new_session: &mut Value) {
        let meta = &mut new_session["_meta"]["claudeCode"];
        meta["emitRawSDKMessages"] =
            json!([{"type": "assistant"}, {"type": "system", "subtype": "api_retry"}]);
        if let Some(dollars) = self.dollars_left.filter(|dollars| *dollars > 0.0) {
            meta["options"]["maxBudgetUsd"] = dollars.into();
        }
    }

    pub fn is_budget_stop(&self, reason: &str) -> bool {
        self.dollars_left.is_some() && reason.contains("Reached maximum budget")
    }

    pub fn take_message(&mut self, raw: &Value, usage: &mut Usage) -> Option<Trouble> {
        if raw["subtype"] == "api_retry" {
            let status = raw["error_status"].as_i64();
            let cause = raw["error"].as_str().unwrap_or("error").replace('_', " ");
            let said =
                status.map_or("no answer from the model".into(), |status| format!("HTTP {status}, {cause}"));
            return Trouble::of_status(status.unwrap_or(503), &said)
                .filter(|_| status != Some(401) || count(&raw["attempt"]) > TRIES_TO_RENEW_LOGIN)
                .map(|trouble| trouble.waiting(Duration::from_millis(count(&raw["retry_delay_ms"]))));
        }
        let (reply, counts) = (&raw["message"], &raw["message"]["usage"]);
        let kinds = TokenKinds {
            input_uncached: count(&counts["input_tokens"]),
            cache_read: count(&counts["cache_read_input_tokens"]),
            cache_write: count(&counts["cache_creation_input_tokens"]),
            output: count(&counts["output_tokens"]),
            reasoning: 0,
        };
        // A reply comes as one message for each of its blocks.
        if kinds.total() > 0 && self.seen.insert(reply["id"].to_string()) {
            let price = input_price(reply["model"].as_str().unwrap_or_default());
            usage.add_request(0);
            add(usage, kinds, price);
            if raw["parent_tool_use_id"].is_null() {
                self.open = Some((kinds.total(), price));
            }
        }
        None
    }

    /// The first reading after a reply has that reply's output in it.
    pub fn take_reading(&mut self, used: u64, usage: &mut Usage) {
        if let Some((counted, price)) = self.open.take() {
            add(usage, TokenKinds { output: used.saturating_sub(counted), ..TokenKinds::default() }, price);
        }
    }
}

fn add(usage: &mut Usage, kinds: TokenKinds, input_price: f64) {
    // Every model's prices stand in these proportions to its price for input.
    let weighted = kinds.input_uncached as f64
        + kinds.cache_read as f64 * 0.1
        + kinds.cache_write as f64 * 1.25
        + kinds.output as f64 * 5.0;
    usage.cost_usd = Some(usage.cost_usd.unwrap_or(0.0) + weighted * input_price / 1e6);
    usage.is_estimate = true;
    usage.tokens = Some(usage.tokens.unwrap_or(0).saturating_add(kinds.total()));
    usage.token_kinds = Some(usage.token_kinds.unwrap_or_default().plus(kinds));
}

/// Dollars for a million tokens. It stands in only until Claude Code gives its own figure.
fn input_price(model: &str) -> f64 {
    let cheaper = [("haiku", 1.0), ("sonnet", 3.0)];
    cheaper.into_iter().find(|(family, _)| model.contains(family)).map_or(5.0, |(_, price)| price)
}
