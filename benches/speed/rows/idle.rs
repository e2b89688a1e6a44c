//! What a server costs while nobody calls it.

use std::thread;
use std::time::Duration;

use crate::peers::VibeKanban;
use crate::row::{Amount, Row, Target};
use crate::server::Server;
use crate::store;
use crate::support::World;

const SETTLE: Duration = Duration::from_secs(3);
/// The default of `hub.interval_secs`, so that every loop makes one pass.
const WINDOW: Duration = Duration::from_secs(30);

pub fn rows() -> Vec<Row> {
    let (one, fifty) = (World::new(), World::new());
    one.project("empty", &[]);
    for number in 0..50 {
        store::project(&fifty, &format!("repo-{number}"), 2, 10);
    }
    let peer = VibeKanban::with_tasks(&one, 0).map(|peer| peer.start());
    let (hub, hub_of_fifty) = (Server::hub(&one), Server::hub(&fifty));

    thread::sleep(SETTLE);
    let before = hub_of_fifty.cpu_time();
    thread::sleep(WINDOW);
    let load = Amount::Load((hub_of_fifty.cpu_time() - before).div_duration_f64(WINDOW));
    let memory = |server: &Server| Amount::Bytes(server.resident_bytes());
    vec![
        Row::new("Idle memory, one empty repository", memory(&hub), "vibe-kanban", peer.as_ref().map(memory))
            .at_most(Target::OneOver(2)),
        Row::new("Idle CPU, 50 repositories of 20 tasks", load, "the limit", Amount::Load(0.001))
            .at_most(Target::Times(1.0)),
    ]
}
