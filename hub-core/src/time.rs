//! UTC instants, in the two forms that radian's files use, and the days and spans that people use.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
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
        Self::cut(Timestamp::now().checked_add(delay).unwrap_or(Timestamp::MAX))
    }

    pub fn ago(span: Duration) -> Self {
        Self::cut(
            Timestamp::now().checked_sub(span).unwrap_or(Timestamp::UNIX_EPOCH).max(Timestamp::UNIX_EPOCH),
        )
    }

    /// Cut to what is written, so that a value equals itself once read back.
    fn cut(exact: Timestamp) -> Self {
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

/// A time zone.
#[derive(Debug, Clone)]
pub struct Zone(TimeZone);

/// `2027-01-02`, in whichever zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Day(Date);

impl Zone {
    /// This machine's, or the one in `$TZ`.
    pub fn system() -> Self {
        Self(TimeZone::try_system().unwrap_or(TimeZone::UTC))
    }

    /// By its IANA name. A machine that has no time zone database has only its own.
    pub fn named(name: &str) -> Result<Self, Error> {
        match TimeZone::get(name) {
            Ok(zone) => Ok(Self(zone)),
            Err(_) if jiff::tz::db().is_definitively_empty() => Ok(Self::system()),
            Err(_) => Err(err!(Usage, "`{name}` is not a time zone such as Europe/Paris")),
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.0.iana_name()
    }

    pub fn today(&self) -> Day {
        self.day_of(Time::now())
    }

    pub fn day_of<const DIGITS: usize>(&self, time: Utc<DIGITS>) -> Day {
        Day(self.0.to_datetime(time.0).date())
    }

    pub fn start_of<const DIGITS: usize>(&self, day: Day) -> Utc<DIGITS> {
        Utc(self.0.to_timestamp(day.0.into()).unwrap_or(Timestamp::MAX))
    }

    /// `Jan 02 09:30`
    pub fn clock<const DIGITS: usize>(&self, time: Utc<DIGITS>) -> String {
        self.0.to_datetime(time.0).strftime("%b %d %H:%M").to_string()
    }
}

impl Day {
    pub fn plus(self, days: i16) -> Self {
        Self(self.0.saturating_add(Span::new().days(days)))
    }

    /// `Sat Jan 02`
    pub fn label(self) -> String {
        self.0.strftime("%a %b %d").to_string()
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Day {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let date = Date::strptime("%Y-%m-%d", text);
        date.map(Self).map_err(|_| err!(Invalid, "`{text}` is not a day such as 2027-01-02"))
    }
}

impl TryFrom<String> for Day {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Day> for String {
    fn from(day: Day) -> Self {
        day.to_string()
    }
}

/// `90s`, `1h30m`, `2 days`. A day is 24 hours.
pub fn parse_span(text: &str) -> Option<Duration> {
    let span = text.parse::<Span>().ok()?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// The two largest units, such as `1h30m`.
pub fn span_text(seconds: u64) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, 0) => format!("{minutes}m"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, 0, _) => format!("{hours}h"),
        (hours, minutes, _) => format!("{hours}h{minutes}m"),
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
    fn a_day_on_which_the_clocks_change_is_short() {
        let (zone, day) =
            (Zone(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()), "2027-03-28".parse().unwrap());
        let (start, end): (Time, Time) = (zone.start_of(day), zone.start_of(day.plus(1)));
        assert_eq!((start.to_string().as_str(), zone.day_of(start)), ("2027-03-27T23:00:00Z", day));
        assert_eq!(span_text(end.since(start).as_secs()), "23h");
    }

    #[test]
    fn an_instant_survives_being_written() {
        let (coarse, precise) = (Time::now(), PreciseTime::now());
        assert_eq!(coarse.to_string().len(), "2027-01-02T09:30:00Z".len());
        assert_eq!(precise.to_string().len(), "2027-01-02T09:30:00.000000Z".len());
        assert_eq!(coarse.to_string().parse(), Ok(coarse));
        assert_eq!(precise.to_string().parse(), Ok(precise));
    }
}
