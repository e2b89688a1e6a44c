//! The task store, and everything that takes a task from brief to merged commit.
//!
//! The command line and the API call the same [`actions`] and [`views`] on a [`Project`].

pub mod actions;
pub mod activity;
mod attempt;
pub mod budget;
mod checkout;
mod config;
mod driver;
mod folders;
mod gate;
mod git;
mod hooks;
pub mod hub;
pub mod import;
pub mod init;
mod layout;
mod markdown;
pub mod model;
mod pass;
mod planner;
mod project;
mod queue;
mod records;
mod review;
mod rework;
mod shell;
mod store;
pub mod views;
mod workspaces;

pub use attempt::run_worker;
pub use gate::run_gate;
pub use pass::run_once;
pub use planner::run_planner;
pub use project::Project;
pub use store::Transition;

/// Receives each line that a command has to say, as it happens.
pub type Report<'a> = &'a mut dyn FnMut(String);

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
