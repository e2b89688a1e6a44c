//! What the tests share.

mod agents;
mod browser;
mod hub;
mod leaks;
mod lines;
mod model;
mod nginx;
mod output;
mod project;
mod terminal;
mod tls;
mod web_link;
mod world;

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

pub use browser::Browser;
pub use hub::{Events, Reply, TestHub, free_port};
pub use lines::Lines;
pub use model::ScriptedModel;
pub use nginx::Nginx;
pub use output::Output;
pub use project::TestProject;
pub use terminal::Terminal;
pub use tls::{Certificate, exchange};
pub use web_link::WebLink;
pub use world::World;

/// How long a test waits for something that should come at once, on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The binary under test: the one just built, unless `RADIAN_TEST_BINARY` holds the full path of another.
pub fn radian_binary() -> PathBuf {
    std::env::var_os("RADIAN_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_radian").into()).into()
}

/// For the few changes of which nothing sends word.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never happened that {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// The real user's cache, where the install scripts keep what all checkouts share.
pub fn cache_dir() -> PathBuf {
    let named = std::env::var_os("XDG_CACHE_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    named.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cache"))
}
