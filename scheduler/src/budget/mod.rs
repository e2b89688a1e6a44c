//! What agents may spend, and when they have to wait.
//!
//! Every turn keeps its own records up to date as it runs: one for its task, and one for the day.
//! So each limit holds across processes, with no hub, and a kill forgets nothing.

mod agents;
mod daily;
mod holds;
mod limits;
mod meter;
mod turns;

use std::path::PathBuf;

use hub_core::Home;

pub use self::agents::{AgentPause, paused_agents, resume_agent};
pub use self::daily::{Today, reset_today, today};
pub use self::holds::Hold;
pub(crate) use self::holds::Holds;
pub(crate) use self::limits::reached;
pub use self::limits::{Limit, LimitScope, of_item};
pub(crate) use self::meter::{Metered, Outage, Spender, metered, metered_planning};
pub(crate) use self::turns::{Role, TurnRecord};

/// The files whose change may let waiting tasks start, in any repository.
pub(crate) fn shared_files(home: &Home) -> [PathBuf; 2] {
    [agents::path(home), daily::reset_path(home)]
}

/// What all repositories share.
pub(crate) fn dir(home: &Home) -> PathBuf {
    home.root().join("spend")
}
