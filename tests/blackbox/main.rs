//! Tests of the real binary, with real git and real agents. One executable, so that it links once.
#![allow(clippy::unwrap_used, reason = "a failed step of a test's set-up should fail the test")]

mod agent_list;
mod sandbox;
pub mod support;
