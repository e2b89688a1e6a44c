//! The hub: its commands, its HTTP API and its loop.

mod access;
mod actions;
mod app_actions;
mod app_files;
mod configuration;
mod diff;
mod events;
mod evidence;
mod extending;
mod idempotency;
mod items;
mod latch;
mod openapi;
mod pair;
mod proxy;
mod reach;
mod registry;
mod requests;
mod restart;
mod review_views;
mod scheduling;
mod sign_in;
mod signals;
mod startup;
mod tls;
mod up;
mod web_channel;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub use self::latch::Latch;
pub use self::openapi::fit;
pub use self::restart::{install_radian, installed_hub};
pub use crate::support::eventually;
use crate::support::{TestHub, TestProject, World, radian_binary};

/// A brief for the fake agent that makes a small change.
const SMALL_CHANGE: &str = "RUN: echo hello > hello.txt\nSAY: Done.";

/// A machine with the fake agent, whose hub makes a pass only when something wakes it.
pub fn machine() -> World {
    let world = World::new();
    world.use_fake_agent();
    world.configure("hub.interval_secs = 3600");
    world
}

/// The same with the sandbox off, so that agents and gates can reach a [`Latch`].
pub fn open_machine() -> World {
    let world = machine();
    world.configure("permissions.profile = 'full'");
    world
}

/// A task that has passed its gate, in a plan that starts nothing by itself.
fn reviewable(project: &TestProject, slug: &str, brief: &str) -> String {
    let task = project.queue(slug, brief, "off");
    let said = project.arc(&["start", &task]).ok();
    assert!(said.contains("-> review.awaiting_human"), "{said}");
    task
}

fn plan_of(project: &TestProject, task: &str) -> String {
    project.show(task)["plan"].as_str().unwrap().to_owned()
}

/// One field of each element of a JSON array.
pub fn column(array: &Value, field: &str) -> Value {
    array.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}

/// Every file under `dir`, with its bytes.
fn files_under(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let contents = |path: PathBuf| match path.is_dir() {
        true => files_under(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    fs::read_dir(dir).unwrap().flat_map(|entry| contents(entry.unwrap().path())).collect()
}

/// Asserts that `requests` leave every file of the world as it was.
#[track_caller]
fn assert_changes_no_file(world: &World, hub: &TestHub, requests: impl FnOnce()) {
    // By its first answer the hub has made its own files.
    hub.get("/v1/version").json();
    let before = files_under(world.root());
    requests();
    let after = files_under(world.root());
    let changed = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
    assert_eq!(Vec::from_iter(changed), [""; 0].map(Path::new));
}

pub fn mode_of(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

/// Runs radian with a pseudo-terminal for its input and output.
fn on_terminal(world: &World, args: &[&str]) -> Command {
    let radian = radian_binary().to_str().unwrap().to_owned();
    let words = [&[radian.as_str()], args].concat();
    let mut script = world.command("script");
    if cfg!(target_os = "linux") {
        script.args(["--quiet", "--return", "--command", &shlex::try_join(words).unwrap(), "/dev/null"]);
    } else {
        script.args(["-q", "/dev/null"]).args(words);
    }
    script
}

impl TestHub<'_> {
    /// Waits for the status line that gives `project` this standing.
    #[track_caller]
    fn await_status(&mut self, project: &TestProject, standing: &str) -> String {
        self.stdout.wait_for(&format!("{}  {}  {standing}", project.name, project.dir.display()))
    }

    /// Differs after every restart.
    fn instance(&self) -> Value {
        self.get("/api/hub").json()["instance"].take()
    }
}
