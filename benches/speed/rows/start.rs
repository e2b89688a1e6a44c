//! From launching a server to the end of its first answer.

use crate::measure::{medians, sampler};
use crate::peers::VibeKanban;
use crate::row::{Row, Target};
use crate::server::Server;
use crate::store;
use crate::support::World;

pub fn rows() -> Vec<Row> {
    let world = World::new();
    store::thousand_tasks(&world);
    let peer = VibeKanban::with_tasks(&world, 1000);
    let ours = sampler(|_| Server::hub(&world).start_time);
    let theirs = peer.as_ref().and_then(|peer| sampler(|_| peer.start().start_time));
    let [ours, theirs] = medians(21, [ours, theirs]);
    let work = "Start to first answer, 1,000 tasks stored";
    vec![Row::new(work, ours.unwrap(), "vibe-kanban", theirs).at_most(Target::OneOver(2))]
}
