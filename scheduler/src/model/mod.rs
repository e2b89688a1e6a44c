//! Plans and tasks as values, and their text form. Nothing here touches a file.

mod body;
mod front_matter;
mod ids;
mod phase;
mod plan;
mod planning;
mod spend;
mod task;

pub(crate) use body::RECORDS_HEADING;
pub use body::without_own_headings;
pub use front_matter::SyntaxError;
pub use ids::{AttemptId, ItemId, PlanId, Slug, TaskId, without_slug};
pub use phase::{HookPoint, Phase, State, Trigger};
pub use plan::{Auto, Plan, PlanStatus, Priority};
pub use planning::{Planning, PlanningEnd, PlanningState};
pub use spend::{Measure, Spend};
pub use task::{Claim, FixLevel, PendingHook, ReworkCause, Stage, Task};

/// The version of the plan and task file format.
pub const SCHEMA_VERSION: u32 = 1;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Plan,
    Task,
}

/// What the store keeps: a [`Plan`] or a [`Task`].
pub trait Item: Clone + PartialEq + Send + Sync {
    type Id: Clone + Ord + Sync + std::borrow::Borrow<str> + std::str::FromStr + std::fmt::Display;
    const KIND: Kind;

    fn id(&self) -> &Self::Id;

    fn parse(text: &str) -> Result<Self, SyntaxError>;

    fn render(&self) -> String;

    /// The keys of the fields that only radian may change.
    const GUARDED: &[&str];

    /// Those of the fields named by `keys` in which `edited` differs from this.
    fn changes_in(&self, edited: &Self, keys: &[&'static str]) -> Vec<&'static str> {
        front_matter::differing(&self.render(), &edited.render(), keys)
    }
}

/// Declares an enum of words, spelled the same in files, JSON and on the command line.
macro_rules! words {
    // As a `literal`, `$case` would reach utoipa in a form that it silently ignores.
    ($(#[$doc:meta])* $name:ident, $case:tt, $unknown:expr, { $($(#[$meta:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray, utoipa::ToSchema)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        pub enum $name { $($(#[$meta])* $variant),+ }

        impl std::str::FromStr for $name {
            type Err = hub_core::Error;

            fn from_str(text: &str) -> hub_core::Result<Self> {
                let all = <Self as strum::VariantArray>::VARIANTS;
                all.iter().copied().find(|&word| <&str>::from(word) == text).ok_or_else(|| {
                    let (kind, singular, plural) = $unknown;
                    let all = all.iter().map(<&str>::from).collect::<Vec<_>>().join(", ");
                    hub_core::Error::new(kind, format!("`{text}` is not {singular}; {plural} are {all}"))
                })
            }
        }
    };
}
use words;
