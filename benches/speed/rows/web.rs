//! The web app in Chromium: how much script it takes, and how soon a large board can be used.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use crate::measure::{medians, sampler};
use crate::peers::{self, VibeKanban};
use crate::row::{Amount, Row, Target};
use crate::server::Server;
use crate::store;
use crate::support::{Output, World};

#[derive(Deserialize)]
struct Load {
    milliseconds: f64,
    /// Gzipped, whether or not they were sent so.
    script_bytes: u64,
}

pub fn rows() -> Vec<Row> {
    let world = World::new();
    let (usual, large) = (store::thousand_tasks(&world), store::project(&world, "large", 90, 100));
    let hub = Server::hub(&world);
    let ours = |path: &str, text| {
        let link = hub.post("/api/devices/links", &json!({}))["url"].take();
        load(&world, &[&hub.url(path), text, link.as_str().unwrap()])
    };

    let script = Amount::Bytes(ours("/", "Nothing waits").script_bytes);
    let script_of = |server: Option<Server>, path, text| {
        server.map(|server| Amount::Bytes(load(&world, &[&server.url(path), text]).script_bytes))
    };
    let work = "JavaScript for the first screen, gzipped";
    let mut rows = vec![
        Row::new(work, script, "sandbox-agent", script_of(peers::sandbox_agent(&world), "/ui/", "Session"))
            .at_most(Target::OneOver(2)),
        Row::new(work, script, "opencode", script_of(peers::opencode(&world, &usual.dir), "/", "roject")),
    ];

    let peer = VibeKanban::with_tasks(&world, 1000).map(|peer| (peer.start(), peer));
    let board = |name: &str| ours(&format!("/repos/{name}"), "Task 1").time();
    let theirs = peer.as_ref().and_then(|(server, peer)| {
        sampler(|_| load(&world, &[&server.url(&peer.board_path()), "Task 1"]).time())
    });
    let [usual, large, theirs] =
        medians(5, [sampler(|_| board(&usual.name)), sampler(|_| board(&large.name)), theirs]);
    let work = "A board of 1,000 tasks usable, CPU slowed 4x";
    rows.push(Row::new(work, usual.unwrap(), "vibe-kanban", theirs).at_most(Target::OneOver(3)));
    rows.push(Row::new("The same with 9,000 tasks", large.unwrap(), "1,000 tasks", usual));
    rows
}

fn load(world: &World, args: &[&str]) -> Load {
    let chromium = std::env::var_os("CHROMIUM").map_or_else(|| which::which("chromium").unwrap(), Into::into);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/web/bench/load.mjs");
    let mut node = world.command("node");
    serde_json::from_str(&Output::of(node.env("CHROMIUM", chromium).arg(script).args(args)).ok()).unwrap()
}

impl Load {
    fn time(self) -> Duration {
        Duration::from_secs_f64(self.milliseconds / 1e3)
    }
}
