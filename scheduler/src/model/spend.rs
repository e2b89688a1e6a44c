//! What agents use up, and how much of it they may.

use std::iter::Sum;
use std::ops::Add;

use hub_core::money::Dollars;
use hub_core::{ErrorKind, Result, err, time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::words;

words!(Measure, "snake_case", (ErrorKind::Usage, "a measure", "measures"), { Cost, Tokens, Time });

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    pub cost_usd: f64,
    pub tokens: u64,
    /// For which agents ran.
    pub secs: u64,
}

impl Spend {
    /// What this has beyond `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            cost_usd: Dollars::rounded(self.cost_usd - earlier.cost_usd).into(),
            tokens: self.tokens.saturating_sub(earlier.tokens),
            secs: self.secs.saturating_sub(earlier.secs),
        }
    }

    pub fn of(self, measure: Measure) -> f64 {
        match measure {
            Measure::Cost => self.cost_usd,
            Measure::Tokens => self.tokens as f64,
            Measure::Time => self.secs as f64,
        }
    }

    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

impl Add for Spend {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            cost_usd: Dollars::rounded(self.cost_usd + more.cost_usd).into(),
            tokens: self.tokens.saturating_add(more.tokens),
            secs: self.secs.saturating_add(more.secs),
        }
    }
}

impl Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        spends.fold(Self::default(), Add::add)
    }
}

impl Measure {
    /// `$1.50`, `2.5M` or `1h30m`.
    pub fn show(self, amount: f64) -> String {
        match self {
            Self::Cost => Dollars::rounded(amount).to_string(),
            Self::Tokens if amount < 10_000.0 => format!("{amount:.0}"),
            Self::Tokens if amount < 999_500.0 => format!("{:.0}k", amount / 1e3),
            Self::Tokens => format!("{:.1}M", amount / 1e6),
            Self::Time => time::span_text(amount as u64),
        }
    }

    /// Those of the three that are given.
    pub fn parse_limits(
        cost: Option<String>,
        tokens: Option<String>,
        time: Option<String>,
    ) -> Result<Vec<(Self, Option<f64>)>> {
        let given = [(Self::Cost, cost), (Self::Tokens, tokens), (Self::Time, time)];
        let parse = |(measure, text): (Self, Option<String>)| {
            Some(measure.parse_limit(&text?).map(|max| (measure, max)))
        };
        given.into_iter().filter_map(parse).collect()
    }

    /// A limit as a person types it: an amount in the form of [`Self::show`], or `none`.
    pub fn parse_limit(self, text: &str) -> Result<Option<f64>> {
        let scaled = |suffix: [char; 2], by: f64| Some(text.strip_suffix(suffix)?.parse::<f64>().ok()? * by);
        let (amount, least, example) = match self {
            _ if text == "none" => return Ok(None),
            Self::Cost => (text.trim_start_matches('$').parse().ok(), 0.0, "2.50"),
            Self::Tokens => {
                let amount = scaled(['k', 'K'], 1e3).or(scaled(['m', 'M'], 1e6)).or(text.parse().ok());
                (amount.map(f64::round), 1.0, "500k")
            }
            Self::Time => (time::parse_span(text).map(|span| span.as_secs() as f64), 1.0, "1h30m"),
        };
        let amount = amount.filter(|amount| (least..1e15).contains(amount));
        amount.map(Some).ok_or_else(|| {
            err!(Usage, "`{text}` is not a {self} limit; give one such as {example}, or `none`")
        })
    }
}
