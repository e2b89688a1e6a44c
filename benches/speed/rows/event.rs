//! From the start of a write's request until a client reads its event.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::measure::{medians, sampler};
use crate::peers::VibeKanban;
use crate::row::{Row, Target};
use crate::server::Server;
use crate::store;
use crate::support::{PATIENCE, World};

/// An owner's actions come one at a time, each to a server at rest.
const PAUSE: Duration = Duration::from_millis(20);
/// vibe-kanban loses a few events. Such a write is made again, and not held against it.
const LOST_AFTER: Duration = Duration::from_millis(100);

pub fn rows() -> Vec<Row> {
    let world = World::new();
    let project = store::thousand_tasks(&world);
    let peer = VibeKanban::with_tasks(&world, 1000).map(|peer| (peer.start(), peer));
    let hub = Server::hub(&world);

    let events = Arrivals::of(&hub, "/v1/events");
    let ours = sampler(|round| {
        let task = store::task_id(round);
        let cancel = || drop(hub.post(&project.url(&format!("{task}/cancel")), &json!({})));
        events.delay(cancel, &task, PATIENCE).expect("the hub sent no event")
    });
    let theirs = peer.as_ref().and_then(|(server, peer)| {
        let events = Arrivals::of(server, "/api/events");
        sampler(move |round| {
            let mut titles = (0..20).map(|attempt| format!("Round {round}, attempt {attempt}."));
            let delay =
                titles.find_map(|title| events.delay(|| peer.add_task(server, &title), &title, LOST_AFTER));
            delay.expect("vibe-kanban sent no event")
        })
    });
    let [ours, theirs] = medians(61, [ours, theirs]);
    let work = "Owner action to its event, 1,000 tasks stored";
    vec![Row::new(work, ours.unwrap(), "vibe-kanban", theirs).at_most(Target::OneOver(2))]
}

/// The lines of a stream, each with when it came: an event may come before its request's answer.
struct Arrivals(Receiver<(String, Instant)>);

impl Arrivals {
    fn of(server: &Server, path: &str) -> Self {
        let (lines, (send, arrivals)) = (server.lines(path), mpsc::channel());
        thread::spawn(move || lines.map(|line| (line, Instant::now())).try_for_each(|it| send.send(it)));
        Self(arrivals)
    }

    fn delay(&self, write: impl FnOnce(), text: &str, patience: Duration) -> Option<Duration> {
        thread::sleep(PAUSE);
        let started = Instant::now();
        write();
        let mut arrivals = std::iter::from_fn(|| self.0.recv_timeout(patience).ok());
        arrivals.find(|(line, _)| line.contains(text)).map(|(_, came)| came - started)
    }
}
