//! Reading JSON from agents forgivingly: a field of the wrong shape costs that field, not the message.

use std::fmt;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A field that is parsed only when asked for. `null` counts as absent.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Lazy<'a>(#[serde(borrow)] pub Option<&'a RawValue>);

impl<'a> Lazy<'a> {
    pub fn get<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0?.get()).ok()
    }

    /// A string. Half a surrogate pair, which JavaScript leaves when it cuts text, becomes U+FFFD.
    pub fn text(self) -> Option<String> {
        serde_json::Deserializer::from_str(self.0?.get()).deserialize_bytes(LossyText).ok()
    }

    /// The items of an array that have the right shape.
    pub fn items<T: Deserialize<'a>>(self) -> impl Iterator<Item = T> {
        self.get::<Vec<Self>>().into_iter().flatten().filter_map(Self::get)
    }
}

struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
