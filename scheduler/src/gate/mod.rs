//! The gate: running the checks on a candidate, in a process of its own, and judging the verdict.
//!
//! A gate writes only verdicts and its own record. The task is moved by whoever holds its slot next.

mod broken_target;
mod checks;
mod ci;
mod job;
mod record;
mod stages;
mod supervise;
mod underway;
mod verdict;
mod verify;

pub use broken_target::BrokenTarget;
pub use checks::{Checks, stopped};
pub use job::{Job, run_gate};
pub use record::GateKind;
pub use stages::Progress;
pub use supervise::stop_gates;
pub use underway::Underway;
pub use verdict::{Approver, CommandRun, FailReason, Verdict, VerdictFile, VerdictResult};
pub use verify::{head_of, verify_line, went_back};
