//! Going on in the session of an earlier turn.

use serde::{Deserialize, Serialize};

/// What a later turn needs in order to go on in a session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The agent's own id for it.
    pub session: String,
    /// The agent's last figure for the whole session.
    pub cost_usd: Option<f64>,
}

pub struct Resume {
    pub earlier: Memory,
    /// Takes the place of the usual prompt, if the agent still has the session.
    pub prompt: String,
}

impl Memory {
    /// How much of the first figure of a later turn was counted already. An agent may or may not count on.
    pub(super) fn cost_within(&self, figure: f64) -> f64 {
        self.cost_usd.filter(|&last| last <= figure).unwrap_or(0.0)
    }
}
