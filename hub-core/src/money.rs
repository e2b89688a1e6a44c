//! Amounts of money, as people write and read them.

use std::fmt;

use serde::Deserialize;

/// A finite amount of US dollars, 0 or more.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Dollars(f64);

impl Dollars {
    /// Whole micro-dollars, so that sums do not gather rounding noise.
    pub fn rounded(amount: f64) -> Self {
        Self(if amount > 0.0 { (amount * 1e6).round().min(1e18) / 1e6 } else { 0.0 })
    }
}

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        (amount.is_finite() && amount >= 0.0).then_some(Self(amount)).ok_or("expected 0 or more dollars")
    }
}

impl From<Dollars> for f64 {
    fn from(dollars: Dollars) -> Self {
        dollars.0
    }
}

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Less than a cent is not nothing.
        let digits = if self.0 > 0.0 && self.0 < 0.01 { 4 } else { 2 };
        f.pad(&format!("${:.digits$}", self.0))
    }
}
