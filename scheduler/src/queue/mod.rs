//! The merge queue: approved tasks are checked together and land together.
//!
//! The queue keeps no list. Its [`line`] is the approved tasks, in the order of their approval. One
//! gate, in the slot of the first, stacks them on the target and checks the result ([`trial`]). It
//! writes each a verdict that names the whole [`Batch`]. Whoever takes the next [`turn`] lands the
//! batch if all of it still stands, and otherwise leaves its tasks to another.

mod approval;
mod batch;
mod command;
mod hand_over;
mod landing;
mod line;
mod needs;
mod pull_request;
mod records;
mod search;
mod trial;
mod turn;

pub use approval::{is_approved_in_advance, was_approved_automatically};
pub use batch::{Batch, Checked, landed_change};
pub use line::{Line, is_queued};
pub use records::{Landed, PullRequest, Reverts};
pub use trial::run_gate;
pub use turn::Stalled;
