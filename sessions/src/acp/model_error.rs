//! Telling a model that cannot be used for now from a turn that went wrong.

use std::sync::LazyLock;
use std::time::Duration;

use hub_core::time::PreciseTime;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{RpcError, brief};

/// ACP's "Quota exceeded".
const QUOTA_EXCEEDED: i64 = -32003;

/// A failure that is no fault of the task, and passes by itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModelError {
    pub kind: ModelErrorKind,
    pub message: String,
    /// How long until it passes, if the provider said.
    pub retry_after_secs: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelErrorKind {
    UsageLimit,
    Unavailable,
}

impl ModelError {
    pub(crate) fn new(kind: ModelErrorKind, message: &str) -> Self {
        Self { kind, message: brief(message.trim()).into_owned(), retry_after_secs: stated_wait(message) }
    }

    /// From the error that ended a turn.
    pub(crate) fn of_rpc(error: &RpcError) -> Option<Self> {
        let kind = match (error.code, error.data["errorKind"].as_str()) {
            (Some(QUOTA_EXCEEDED), _) | (_, Some("rate_limit" | "billing_error")) => {
                ModelErrorKind::UsageLimit
            }
            (_, Some("overloaded" | "server_error")) => ModelErrorKind::Unavailable,
            // Gemini passes on its model's HTTP status, but gives 500 for any fault of its own too.
            (Some(status @ 400..600), _) if status != 500 => ModelErrorKind::of_status(status)?,
            _ => ModelErrorKind::of_words(&error.message)?,
        };
        let resets_at = error.data["resetsAt"].as_str().and_then(|time| time.parse().ok());
        Some(Self::new(kind, &error.message).resetting_at(resets_at))
    }

    /// From the words in which an agent explained a failure.
    pub(crate) fn of_words(message: &str) -> Option<Self> {
        ModelErrorKind::of_words(message).map(|kind| Self::new(kind, message))
    }

    pub(crate) fn resetting_at(self, time: Option<PreciseTime>) -> Self {
        let wait = time.map(PreciseTime::remaining).filter(|wait| !wait.is_zero());
        Self { retry_after_secs: wait.map(whole_seconds).or(self.retry_after_secs), ..self }
    }
}

impl ModelErrorKind {
    pub(crate) fn of_status(status: i64) -> Option<Self> {
        match status {
            402 | 429 => Some(Self::UsageLimit),
            408 | 500..600 => Some(Self::Unavailable),
            _ => None,
        }
    }

    fn of_words(message: &str) -> Option<Self> {
        #[rustfmt::skip]
        const LIMITS: [&str; 7] = [
            "usage limit", "rate limit", "too many requests", "quota exceeded", "current quota", "resource_exhausted",
            "exhausted your",
        ];
        #[rustfmt::skip]
        const OUTAGES: [&str; 12] = [
            "overloaded", "service unavailable", "high demand", "at capacity", "connection error", "connection failed",
            "unable to connect", "cannot connect", "fetch failed", "error sending request", "stream disconnected",
            "internal error encountered",
        ];
        static STATUS: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?:status|api error|\bcode|\bhttp)\W{1,3}([45]\d\d)\b"));

        let message = brief(message).to_lowercase();
        let has = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
        match STATUS.captures(&message).and_then(|found| found[1].parse().ok()) {
            Some(status) => Self::of_status(status),
            None if has(&LIMITS) => Some(Self::UsageLimit),
            None => has(&OUTAGES).then_some(Self::Unavailable),
        }
    }
}

/// "Please retry in 7200s", "try again in 2 minutes", "will reset after 1h2m3.5s".
fn stated_wait(message: &str) -> Option<u64> {
    static LEAD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:retry|try again|resets?) (?:in|after) "));
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^[ ,]*(\d+(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)",
        )
    });

    let message = brief(message).to_lowercase();
    let (mut rest, mut seconds) = (&message[LEAD.find(&message)?.end()..], None);
    while let Some(part) = PART.captures(rest) {
        let unit = match part[2].as_bytes() {
            b"ms" => 0.001,
            [b'd', ..] => 86_400.0,
            [b'h', ..] => 3600.0,
            [b'm', ..] => 60.0,
            _ => 1.0,
        };
        *seconds.get_or_insert(0.0) += part[1].parse::<f64>().ok()? * unit;
        rest = &rest[part[0].len()..];
    }
    Duration::try_from_secs_f64(seconds?).ok().map(whole_seconds)
}

fn whole_seconds(wait: Duration) -> u64 {
    wait.as_secs().saturating_add((wait.subsec_nanos() > 0).into())
}

fn pattern(literal: &str) -> Regex {
    Regex::new(literal).expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::ModelErrorKind::{Unavailable, UsageLimit};
    use super::*;

    #[test]
    fn the_words_of_real_agents_are_understood() {
        for (words, expected) in [
            ("exceeded retry limit, last status: 429 Too Many Requests", Some((UsageLimit, None))),
            ("unexpected status 503 Service Unavailable: no", Some((Unavailable, None))),
            ("You exceeded your current quota. Please retry in 7200s.", Some((UsageLimit, Some(7200)))),
            (
                "You have exhausted your capacity. It will reset after 1h2m3.5s.",
                Some((UsageLimit, Some(3724))),
            ),
            ("Rate limit reached. Please try again in 20ms.", Some((UsageLimit, Some(1)))),
            ("You've hit your usage limit. Try again in 2 days 3 hours", Some((UsageLimit, Some(183_600)))),
            (r#"[Retry 1/10] {"error":{"code":503}}. Retrying in 5s..."#, Some((Unavailable, None))),
            ("API Error: 400 the prompt mentions a rate limit", None),
            ("line 429 of the file is 503 bytes long", None),
        ] {
            let understood = ModelError::of_words(words).map(|error| (error.kind, error.retry_after_secs));
            assert_eq!(understood, expected, "{words}");
        }
    }

    #[test]
    fn geminis_500_is_an_outage_only_if_its_words_say_so() {
        let kind = |message: &str| {
            let error = RpcError { code: Some(500), message: message.into(), data: Default::default() };
            ModelError::of_rpc(&error).map(|error| error.kind)
        };
        assert_eq!(kind("exception TypeError: fetch failed sending request"), Some(Unavailable));
        assert_eq!(kind(r#"{"error":{"code":500,"message":"no"}}"#), Some(Unavailable));
        assert_eq!(kind("Cannot read properties of undefined"), None);
    }

    proptest::proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 64, ..Config::default() })]

        #[test]
        fn any_stated_wait_is_read_without_a_panic(wait in "([0-9]{1,400}(\\.[0-9])? ?(ms|d|h|m|s|é)){0,3}") {
            let words = format!("rate limit: retry in {wait}");
            proptest::prop_assert!(ModelError::of_words(&words).is_some());
        }
    }
}
