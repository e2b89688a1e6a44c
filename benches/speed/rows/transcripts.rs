//! Reading stored sessions: listing many, and opening a long one.

use std::path::Path;

use hub_core::Home;
use serde_json::json;
use sessions::journal::record::SessionCreated;
use sessions::journal::{Message, Part, SessionsDir, Writer};

use crate::measure::{medians, sampler, time};
use crate::peers;
use crate::row::{Amount, Row, Target};
use crate::server::Server;
use crate::store::BRIEF;
use crate::support::World;

pub fn list() -> Vec<Row> {
    let world = World::new();
    let project = world.project("app", &[]);
    (0..1000).for_each(|number| write_session(&world, &project.dir, &format!("s{number}"), 10));
    let (hub, path) = (Server::hub(&world), "/v1/repos/app/sessions");
    assert_eq!(hub.get(path)["sessions"].as_array().unwrap().len(), 1000);

    let (peer, peer_path) = (peers::opencode(&world, &project.dir), "/session?limit=1000");
    if let Some(peer) = &peer {
        (0..1000)
            .for_each(|number| drop(peer.post("/session", &json!({"title": format!("Session {number}")}))));
        assert_eq!(peer.get(peer_path).as_array().unwrap().len(), 1000);
    }
    let theirs = peer.as_ref().and_then(|peer| sampler(move |_| time(|| peer.fetch(peer_path))));
    let [ours, theirs] = medians(41, [sampler(|_| time(|| hub.fetch(path))), theirs]);
    vec![Row::new("List 1,000 sessions", ours.unwrap(), "opencode", theirs).at_most(Target::OneOver(20))]
}

pub fn newest_page() -> Vec<Row> {
    const PAGE: &str = "/api/repos/app/sessions/s/transcript";

    let worlds = [100_000, 100].map(|entries| {
        let world = World::new();
        write_session(&world, &world.project("app", &[]).dir, "s", entries);
        assert_eq!(Server::hub(&world).get(PAGE)["total"], entries);
        world
    });
    // New hubs, whose memory holds nothing of the indexing.
    let hubs = worlds.each_ref().map(Server::hub);
    let [long, short] = medians(201, hubs.each_ref().map(|hub| sampler(move |_| time(|| hub.fetch(PAGE)))));
    let [long_memory, short_memory] = hubs.each_ref().map(|hub| Amount::Bytes(hub.resident_bytes()));
    let rows = [
        Row::new("Newest page of 100,000 entries", long.unwrap(), "100 entries", short),
        Row::new("The hub's memory after it", long_memory, "100 entries", short_memory),
    ];
    rows.map(|row| row.at_most(Target::Times(2.0))).into()
}

fn write_session(world: &World, workspace: &Path, id: &str, entries: usize) {
    let dir = SessionsDir::new(&Home::at(world.radian_home()), Some(world.radian_home().join("sessions")));
    let created = SessionCreated { workspace: workspace.to_owned(), config_snapshot: json!({}) };
    let mut journal = Writer::create(&dir, id.parse().unwrap(), created).unwrap();
    for number in 0..entries {
        let content = vec![Part::text(format!("{number}. {BRIEF}"))];
        let message = match number % 2 {
            0 => Message::User { content, meta: None },
            _ => Message::Assistant {
                content,
                reasoning: Vec::new(),
                tool_calls: Vec::new(),
                interrupted: false,
            },
        };
        journal.append_message(message).unwrap();
    }
}
