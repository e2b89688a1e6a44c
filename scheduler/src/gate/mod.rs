//! The gate: running the checks on a candidate, in a process of its own, and judging the verdict.
//!
//! A gate writes only verdicts and its own record. The task is moved by whoever holds its slot next.

mod checks;
mod job;
mod record;
mod supervise;
mod verdict;
mod verify;

pub use checks::Checks;
pub use job::{Job, run_gate};
pub use record::GateKind;
pub use supervise::stop_gates;
pub use verdict::{Approver, FailReason, Verdict, VerdictFile, VerdictResult};
pub use verify::{conflict_line, head_of, verify_line, went_back};
