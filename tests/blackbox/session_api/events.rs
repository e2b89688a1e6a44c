//! A session's `/v1` stream.

use std::io::{BufRead, BufReader};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::mock_host::{Misbehaviour, approval};
use super::{Journal, MockHost, eventually, open_machine};
use crate::support::{Events, World};

/// Keeps `entries` current until the state is `state`, as a client does. Returns the other events.
fn follow(events: &mut Events, entries: &mut Vec<Value>, state: &str) -> Vec<(String, Value)> {
    let mut others: Vec<(String, Value)> = Vec::new();
    while others.last().is_none_or(|(_, data)| data["state"] != state) {
        let (name, mut data) = events.next_event().expect("the stream ended");
        let Some(index) = data["index"].as_u64().filter(|_| name == "entry") else {
            others.push((name, data));
            continue;
        };
        assert!(index as usize <= entries.len(), "a gap before {data}");
        entries.truncate(index as usize);
        entries.push(data["entry"].take());
    }
    // No frame says that the list got shorter.
    entries.pop_if(|last| state == "idle" && last["text"] == "working…");
    others
}

fn event(name: &str, data: Value) -> (String, Value) {
    (name.to_owned(), data)
}

#[test]
fn its_frames_keep_a_copy_of_the_transcript_current() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let chat = hub.start_chat("SAY: first");
    chat.await_reply("first");
    let (mut events, mut entries) = (chat.events(), chat.entries());
    let empty = event("pending", json!({ "head": null, "length": 0 }));
    assert_eq!(events.next_event().as_ref(), Some(&empty));

    chat.prompt("THINK: hm\nSAY: a\nSAY: b\nRUN: echo hi\nPERMIT: deploy\nSAY: done");
    let others = follow(&mut events, &mut entries, "blocked");
    assert_eq!(others[0], event("state", json!({ "state": "working" })));
    let (name, pending) = &others[1];
    assert_eq!(
        (&**name, &pending["length"], &pending["head"]["kind"]),
        ("pending", &json!(1), &json!("approval"))
    );
    for key in ["tool", "resolved_resource", "arguments"] {
        assert!(pending["head"].get(key).is_some(), "{pending}");
    }
    assert_eq!(entries, chat.entries());
    assert_eq!(chat.events().next_event().as_ref(), Some(&others[1]));

    chat.answer(&pending["head"], "allow_once").json();
    assert!(follow(&mut events, &mut entries, "idle").contains(&empty));
    assert_eq!(entries, chat.entries());

    let change = json!({ "model": { "provider": "fake", "model": "large" } });
    chat.post("config", json!({ "config": change })).json();
    chat.prompt("MODEL:");
    let config = events.until(|name, _| name == "config");
    assert_eq!((&config["revision"], &config["change"]["model"]), (&json!(1), &change["model"]));
    chat.close();
    let lines = events.0.until_end();
    assert!(!lines.iter().any(|line| line.starts_with("id:") || line.contains("\"first\"")), "{lines:?}");
}

#[test]
fn a_rebuilt_transcript_is_sent_from_its_start_with_reset() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    let (host, hub) = (MockHost::new(&world, journal.user("one").user("two")), world.hub());
    host.wrote();
    let mut events = hub.chat("s1").events();
    let mut next = || {
        let frame = events.until(|name, _| name == "entry");
        json!([frame["index"], frame["reset"], frame["entry"]["text"]])
    };

    journal.user("three");
    host.wrote();
    assert_eq!(next(), json!([2, false, "three"]));
    journal.replace_with("all").user("four");
    host.wrote();
    assert_eq!([next(), next()], [json!([0, true, "all"]), json!([1, false, "four"])]);
}

#[test]
fn it_opens_before_the_port_answers_and_ends_with_the_host_or_the_hub() {
    let world = World::new();
    let app = world.project("app", &[]);
    let mut journal = Journal::new(&world, "goes", &app.dir);
    let goes = MockHost::new(&world, &journal);
    let stays = MockHost::new(&world, &Journal::new(&world, "stays", &app.dir));
    let mut hub = world.hub();
    goes.wrote();
    stays.wrote();

    let mut events = hub.chat("goes").events();
    events.next_event();
    journal.user("last words");
    drop(goes);
    assert_eq!(events.next_event().unwrap().1["entry"]["text"], "last words");
    assert_eq!(events.next_event(), None);

    stays.on("pending", Misbehaviour::Silence);
    let mut events = hub.chat("stays").events();
    assert_eq!(hub.end_with(Signal::TERM), Some(0));
    assert_eq!(events.next_event(), None);
}

#[test]
fn a_client_that_falls_behind_is_cut_off_and_never_sees_a_gap() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    let (host, hub) = (MockHost::new(&world, &journal), world.hub());
    host.wrote();
    let chat = hub.chat("s1");
    let mut slow = BufReader::new(hub.send_raw("GET", &chat.v1("events"), "connection: close\r\n\r\n"));
    eventually("the stream opened", || !host.requests("pending").is_empty());

    // More than the sockets' buffers hold, so that the hub has to wait for the client.
    for _ in 0..8 {
        journal.user(&"x".repeat(1 << 20));
    }
    (1..=200).for_each(|id| host.set_head(approval(id, "shell")));
    host.drop_subscribers();
    host.wrote();

    let frames = (&mut slow).lines().map(Result::unwrap).filter(|line| line.starts_with("data: {\"head\":{"));
    let ids =
        frames.map(|line| serde_json::from_str::<Value>(&line[6..]).unwrap()["head"]["request_id"].take());
    let ids: Vec<Value> = ids.take(200).collect();
    assert!(ids.len() < 200 && ids.iter().zip(1..).all(|(id, expected)| *id == expected), "{ids:?}");
    assert_eq!(chat.events().next_event().unwrap().1["head"]["request_id"], 200);
}
