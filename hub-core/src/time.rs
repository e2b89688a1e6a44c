//! UTC instants, in the two forms that radian's files use.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, err};

/// An instant, written with `DIGITS` digits after the second.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Utc<const DIGITS: usize>(Timestamp);

/// `2027-01-02T09:30:00Z`
pub type Time = Utc<0>;
/// `2027-01-02T09:30:00.000000Z`
pub type PreciseTime = Utc<6>;

impl<const DIGITS: usize> Utc<DIGITS> {
    pub fn now() -> Self {
        Self::from_now(Duration::ZERO)
    }

    pub fn from_now(delay: Duration) -> Self {
        let exact = Timestamp::now().checked_add(delay).unwrap_or(Timestamp::MAX);
        // Cut to what is written, so that a value equals itself once read back.
        let step = 10_i128.pow(9 - DIGITS as u32);
        Self(Timestamp::from_nanosecond(exact.as_nanosecond() / step * step).unwrap_or(exact))
    }

    /// How long until this instant: zero once it has passed.
    pub fn remaining(self) -> Duration {
        self.since(Self(Timestamp::now()))
    }

    /// How long after `earlier` this is: zero if it is not.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.duration_since(earlier.0).try_into().unwrap_or_default()
    }
}

impl<const DIGITS: usize> fmt::Display for Utc<DIGITS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.*}", DIGITS, self.0)
    }
}

impl<const DIGITS: usize> FromStr for Utc<DIGITS> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse()
            .map(Self)
            .map_err(|_| err!(Invalid, "`{text}` is not a time such as 2027-01-02T09:30:00Z"))
    }
}

impl<const DIGITS: usize> Serialize for Utc<DIGITS> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, const DIGITS: usize> Deserialize<'de> for Utc<DIGITS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// A limit in seconds from a setting in which 0 means "none".
pub fn limit(seconds: u64) -> Option<Duration> {
    // Far beyond any real limit, yet safe to add to an `Instant`.
    const CENTURY: u64 = 100 * 365 * 24 * 3600;
    (seconds > 0).then(|| Duration::from_secs(seconds.min(CENTURY)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instant_survives_being_written() {
        let (coarse, precise) = (Time::now(), PreciseTime::now());
        assert_eq!(coarse.to_string().len(), "2027-01-02T09:30:00Z".len());
        assert_eq!(precise.to_string().len(), "2027-01-02T09:30:00.000000Z".len());
        assert_eq!(coarse.to_string().parse(), Ok(coarse));
        assert_eq!(precise.to_string().parse(), Ok(precise));
    }
}
