//! One line of the table: what was measured, beside what, and whether that meets the target.

use std::fmt;
use std::time::Duration;

pub const HEADING: &str = "| Work | radian | Beside | Theirs | Ratio | Target | Result |\n\
                           |---|--:|---|--:|--:|---|---|";

pub struct Row {
    work: String,
    ours: Amount,
    beside: &'static str,
    /// `None` if the peer is not installed.
    theirs: Option<Amount>,
    target: Option<Target>,
}

#[derive(Clone, Copy)]
pub enum Amount {
    Time(Duration),
    Bytes(u64),
    /// A share of one core.
    Load(f64),
}

/// The largest ratio of ours to theirs that is good enough.
#[derive(Clone, Copy)]
pub enum Target {
    OneOver(u32),
    Times(f64),
}

impl Row {
    pub fn new<A: Into<Amount>>(
        work: impl Into<String>,
        ours: A,
        beside: &'static str,
        theirs: impl Into<Option<A>>,
    ) -> Self {
        let theirs = theirs.into().map(A::into);
        Self { work: work.into(), ours: ours.into(), beside, theirs, target: None }
    }

    pub fn at_most(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, ours, beside, theirs, target } = self;
        let ratio = theirs.map(|theirs| ours.value() / theirs.value());
        let result = match (ratio, target) {
            (None, _) => "skipped: not installed",
            (Some(_), None) => "",
            (Some(ratio), Some(target)) if ratio <= target.ratio() => "met",
            (Some(_), Some(_)) => "**MISSED**",
        };
        let ratio =
            ratio.map(|it| if it <= 0.5 { format!("1/{:.1}", 1.0 / it) } else { format!("{it:.2}x") });
        let (theirs, ratio, target) = (cell(*theirs), cell(ratio), cell(*target));
        write!(f, "| {work} | {ours} | {beside} | {theirs} | {ratio} | {target} | {result} |")
    }
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

impl Amount {
    fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Bytes(bytes) => bytes as f64,
            Self::Load(share) => share,
        }
    }
}

impl From<Duration> for Amount {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.value();
        match self {
            Self::Time(_) if value < 1e-3 => write!(f, "{:.1} µs", value * 1e6),
            Self::Time(_) => write!(f, "{:.1} ms", value * 1e3),
            Self::Bytes(_) if value < 1e6 => write!(f, "{:.1} kB", value / 1e3),
            Self::Bytes(_) => write!(f, "{:.1} MiB", value / f64::from(1 << 20)),
            Self::Load(_) => write!(f, "{:.3}%", value * 100.0),
        }
    }
}

impl Target {
    fn ratio(self) -> f64 {
        match self {
            Self::OneOver(parts) => 1.0 / f64::from(parts),
            Self::Times(times) => times,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OneOver(parts) => write!(f, "≤ 1/{parts}"),
            Self::Times(times) => write!(f, "≤ {times}x"),
        }
    }
}
