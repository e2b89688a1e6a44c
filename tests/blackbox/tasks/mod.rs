//! Tasks, from brief to merged commit, as their owner sees them.

mod activity;
mod attempts;
mod budgets;
mod builds;
mod campaign;
mod cancel;
mod clones;
mod commands;
mod commit_hooks;
mod confinement;
mod crashes;
mod drafts;
mod files;
mod findings;
mod gate;
mod hand_edits;
mod hooks;
mod import;
mod init;
mod landing;
mod large_files;
mod latch;
mod mcp;
mod merging;
mod outages;
mod planner;
mod real_agents;
mod real_limits;
mod remote;
mod repo;
mod review;
mod review_budgets;
mod reviewer;
mod rework;
mod scheduling;
mod stages;
mod submodules;
mod workers;
mod workspaces;

use self::latch::Latch;
use self::repo::Repo;
use crate::support::World;

/// A brief that adds `new.txt`.
const ADD_FILE: &str = "RUN: echo new > new.txt";

/// A world with the fake agent, and a folder `shared` that sandboxes can write. Its hub's interval
/// outlasts any test, so whatever a hub does, an event made it do.
fn world() -> World {
    let world = World::new();
    world.use_fake_agent();
    let shared = world.path("shared");
    std::fs::create_dir(&shared).unwrap();
    world.configure(&format!("sandbox.writable = [{shared:?}]\nhub.interval_secs = 3600"));
    world
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
