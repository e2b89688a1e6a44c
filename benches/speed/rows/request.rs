//! The CPU that a server spends on its simplest request, under load from `wrk`.

use std::time::Duration;

use crate::measure::{medians, sampler};
use crate::row::{Row, Target};
use crate::server::Server;
use crate::support::{Output, World};
use crate::{bare_axum, peers};

pub fn rows() -> Vec<Row> {
    let world = &World::new();
    let (hub, peer) = (Server::hub(world), peers::sandbox_agent(world));
    let floor = bare_axum::start(world, hub.authorization.clone());
    let load = |server, path| sampler(move |_| cpu_per_request(world, server, path));
    let peer = peer.as_ref().and_then(|peer| load(peer, "/v1/health"));
    let [ours, floor, peer] = medians(5, [load(&hub, "/v1/version"), load(&floor, "/v1/version"), peer]);
    let row = |beside, theirs| Row::new("`GET /v1/version`, CPU per request", ours.unwrap(), beside, theirs);
    vec![
        row("sandbox-agent", peer).at_most(Target::OneOver(4)),
        row("a bare axum handler", floor).at_most(Target::Times(1.3)),
    ]
}

fn cpu_per_request(world: &World, server: &Server, path: &str) -> Duration {
    let mut wrk = world.command("wrk");
    wrk.args(["--threads=1", "--connections=32", "--duration=1s", &server.url(path)]);
    wrk.args(server.authorization.iter().map(|value| format!("--header=Authorization: {value}")));
    let before = server.cpu_time();
    let report = Output::of(&mut wrk).ok();
    let spent = server.cpu_time() - before;
    assert!(!report.contains("Non-2xx"), "requests were refused:\n{report}");
    let (requests, _) = report.lines().find_map(|line| line.split_once(" requests in ")).unwrap();
    spent / requests.trim().parse::<u32>().unwrap()
}
