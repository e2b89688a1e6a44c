//! Tests of the real binary, with real git and real agents. One executable, so that it links once.
#![allow(clippy::unwrap_used, reason = "a failed step of a test's set-up should fail the test")]

mod agent_install;
mod agent_list;
mod agent_real;
mod agent_task;
mod agent_turn;
mod hub;
mod sandbox;
mod session_api;
mod sessions;
pub mod support;
mod tasks;
