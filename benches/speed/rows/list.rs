//! Listing 1,000 tasks.

use serde_json::json;

use crate::measure::{medians, sampler, time};
use crate::peers::{self, VibeKanban};
use crate::row::{Row, Target};
use crate::server::Server;
use crate::store;
use crate::support::World;

pub fn over_http() -> Vec<Row> {
    let world = World::new();
    let project = store::thousand_tasks(&world);
    let (hub, path) = (Server::hub(&world), store::list_path(&project));
    let plans = hub.get(&path);
    let tasks = plans.as_array().unwrap().iter().flat_map(|plan| plan["tasks"].as_array().unwrap());
    assert_eq!(tasks.count(), 1000);
    let peer = VibeKanban::with_tasks(&world, 1000).map(|peer| (peer.start(), peer));

    let row = |work, rounds, writes: bool| {
        let ours = sampler(|round| {
            if writes {
                hub.post(&project.url(&format!("{}/cancel", store::task_id(round))), &json!({}));
            }
            time(|| hub.fetch(&path))
        });
        let theirs = peer.as_ref().and_then(|(server, peer)| {
            sampler(move |_| {
                if writes {
                    peer.add_task(server, "Another task");
                }
                time(|| server.fetch(&peer.list_path()))
            })
        });
        let [ours, theirs] = medians(rounds, [ours, theirs]);
        Row::new(work, ours.unwrap(), "vibe-kanban", theirs).at_most(Target::OneOver(5))
    };
    vec![row("List 1,000 tasks over HTTP", 101, false), row("The same, just after a write", 41, true)]
}

pub fn on_the_command_line() -> Vec<Row> {
    let world = World::new();
    let (project, backlog) = (store::thousand_tasks(&world), peers::backlog(&world, 1000));
    let list = |run: &dyn Fn() -> String| time(|| assert_eq!(run().matches("Task ").count(), 1000));
    let ours = sampler(|_| list(&|| project.arc(&["list"]).ok()));
    let theirs = backlog.and_then(|backlog| sampler(move |_| list(&|| backlog("task list --plain"))));
    let [ours, theirs] = medians(9, [ours, theirs]);
    let work = "`radian arc list`, 1,000 tasks";
    vec![Row::new(work, ours.unwrap(), "backlog.md", theirs).at_most(Target::OneOver(30))]
}
