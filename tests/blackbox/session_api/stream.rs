//! The stream that resumes from a cursor.

use rustix::process::Signal;
use serde_json::json;

use super::{Journal, MockHost, Replica, list, open_machine, refused, signal, texts, the_host};
use crate::support::World;

#[test]
fn it_sends_only_the_new_text_and_resumes_from_every_cursor() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    let (_held, host) =
        (journal.hold(), MockHost::new(&world, journal.user("Go").start_turn().streamed("a")));
    let hub = world.hub();
    let (chat, mut page) = (hub.chat("s1"), hub.chat("s1").page(""));
    let cursor = page["cursor"].as_u64().unwrap();
    let mut replica = Replica { blocks: list(page["blocks"].take()), cursor, ..Replica::default() };
    let (mut stream, mut stops) = (chat.stream(cursor), vec![replica.clone()]);

    journal.streamed("é");
    host.wrote();
    let changes = stream.until(|name, _| name == "changes");
    assert_eq!(
        changes,
        json!({ "cursor": journal.len(), "changes": [{ "op": "append", "index": 1, "text": "é" }] })
    );
    replica.apply("changes", changes);

    let steps: [fn(&mut Journal) -> &mut Journal; 6] = [
        |journal| journal.streamed("c"),
        |journal| journal.assistant("aéc").call("a", "shell", json!({ "command": "ls" })),
        |journal| journal.streamed("d"),
        |journal| journal.assistant("d").result("a", "listed"),
        |journal| journal.finish_turn().replace_with("all"),
        |journal| journal.user("more"),
    ];
    for step in steps {
        let end = step(&mut journal).len();
        host.wrote();
        stops.push(replica.clone());
        replica.follow(&mut stream, |replica| replica.cursor == end);
        assert_eq!(json!(replica.blocks), chat.page("")["blocks"]);
        for mut late in stops.clone() {
            late.follow(&mut chat.stream(late.cursor), |late| late.cursor == end);
            assert_eq!(late.blocks, replica.blocks);
        }
    }
}

#[test]
fn a_cursor_that_it_never_gave_is_refused() {
    let world = World::new();
    let journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    let hub = world.hub();
    let from = |cursor: &str| hub.get(&hub.chat("s1").api(&format!("stream?cursor={cursor}")));

    for cursor in [1, journal.len() + 1, u64::MAX] {
        assert!(refused(from(&cursor.to_string()), 409).contains("read its transcript again"));
    }
    refused(from("latest"), 400);
}

#[test]
fn it_says_so_when_the_journal_becomes_unreadable() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    let (host, hub) = (MockHost::new(&world, &journal), world.hub());
    let mut stream = hub.chat("s1").stream(0);

    journal.write("not JSON\n");
    host.wrote();
    assert!(stream.until(|name, _| name == "error")["error"].as_str().unwrap().contains("s1.jsonl:2"));
    assert_eq!(stream.next_event(), None);
}

#[test]
fn one_stream_goes_on_across_a_hosts_death_and_the_sessions_resume() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let chat = hub.start_chat("COST: 0.25\nSAY: asking\nPERMIT: deploy");
    let (mut stream, mut replica) = (chat.stream(0), Replica::default());
    replica.follow(&mut stream, |replica| replica.status["state"] == "blocked");
    assert_eq!(replica.status["live"], "hub");
    assert_eq!(replica.status["model"], json!({ "provider": "fake", "model": "small" }));
    assert_eq!(replica.status["usage"]["cost_usd"], 0.25);

    signal(the_host(&world), Signal::KILL);
    let is_cut_short = |replica: &Replica| !texts(&replica.entries(), "tool_result").is_empty();
    replica.follow(&mut stream, |replica| replica.status["live"] == "none" && is_cut_short(replica));
    assert_eq!((&replica.status["state"], &replica.status["requests"]), (&json!("idle"), &json!([])));
    assert_eq!(json!(replica.blocks), chat.page("")["blocks"]);

    chat.prompt("SAY: back");
    chat.await_reply("back");
    replica.follow(&mut stream, |replica| replica.has_said("back") && replica.status["live"] == "hub");
    assert_eq!(replica.entries(), chat.entries());
}
