//! One attempt at a task: it is claimed, a detached worker runs it, and its end is collected.

mod claim;
mod collect;
mod delivery;
mod handouts;
mod prompt;
mod session;
mod worker;
mod workspace;

pub use claim::{Occupancy, agent_for};
pub use collect::result_line;
pub use worker::run_worker;
pub use workspace::Anchor;
