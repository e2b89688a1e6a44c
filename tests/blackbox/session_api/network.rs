//! Sessions over a bad network, and behind a proxy.

use std::io::{Read, Write};
use std::net::Shutdown;

use serde_json::json;

use super::mock_host::Misbehaviour;
use super::{
    Journal, Latch, MockHost, Replica, SESSIONS, eventually, list, open_machine, ps, refused, texts,
};
use crate::support::{Lines, Nginx, World};

#[test]
fn a_stream_that_is_dropped_five_times_shows_each_number_once() {
    let world = open_machine();
    world.project("app", &[]);
    let (hub, latches) = (world.hub(), [0, 1, 2, 3, 4].map(|stop| Latch::new(&world, &stop.to_string())));
    let say = |number: usize| match latches.get(number / 170).filter(|_| number % 170 == 169) {
        Some(latch) => format!("SAY: {number},\nRUN: {}\n", latch.line()),
        None => format!("SAY: {number},\n"),
    };
    let (chat, mut replica) = (hub.start_chat(&String::from_iter((1..=1000).map(say))), Replica::default());

    for latch in &latches {
        // It takes one batch of changes, whatever that ends in, and the agent goes on unwatched.
        let (mut stream, cursor) = (chat.stream(replica.cursor), replica.cursor);
        replica.follow(&mut stream, |replica| replica.cursor > cursor);
        drop(stream);
        drop(latch.reached());
    }
    replica.follow(&mut chat.stream(replica.cursor), |replica| replica.has_said("1000,"));
    let numbers = String::from_iter((1..=1000).map(|number| format!("{number},")));
    assert_eq!(texts(&replica.entries(), "assistant").concat(), numbers);
}

#[test]
fn a_retried_start_or_prompt_reaches_the_agent_once() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let twice = |path: &str, key: &str, text: &str| {
        let body = json!({ "text": text }).to_string();
        let more = format!("idempotency-key: {key}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let (lost, keys) = (hub.send_raw("POST", path, &more), world.radian_home().join("hub/idempotency"));
        eventually("the hub took it up", || keys.join(hub_core::digest::sha256(key)).exists());
        drop(lost);
        let retried =
            hub.send("POST", path, &[("authorization", &hub.bearer()), ("idempotency-key", key)], &body);
        assert_eq!(retried.headers["idempotent-replayed"], "true");
        retried.json()
    };

    let chat =
        hub.chat(twice(SESSIONS, "start", "RUN: echo one >> heard\nSAY: one")["session"].as_str().unwrap());
    chat.await_reply("one");
    chat.close();
    twice(&chat.v1("prompt"), "prompt", "RUN: echo two >> heard");
    chat.prompt("SAY: last");
    chat.await_reply("last");
    assert_eq!((&*world.read("app/heard"), list(hub.sessions()).len()), ("one\ntwo\n", 1));
}

#[test]
fn a_prompt_that_a_host_may_have_taken_is_not_sent_again() {
    let world = World::new();
    let host = MockHost::new(&world, &Journal::new(&world, "s1", &world.project("app", &[]).dir));
    let hub = world.hub();
    let (chat, bearer) = (hub.chat("s1"), hub.bearer());
    chat.await_row("live", "tui");

    host.on("followup", Misbehaviour::HangUp);
    for _ in 0..2 {
        let headers = [("authorization", &*bearer), ("idempotency-key", "key")];
        let reply = hub.send("POST", &chat.v1("prompt"), &headers, r#"{"text":"Hello"}"#);
        assert!(refused(reply, 502).contains("it may have the message"));
    }
    assert_eq!(host.requests("followup").len(), 1);
}

#[test]
fn a_message_is_delivered_though_its_client_hangs_up_while_the_agent_starts() {
    let world = open_machine();
    world.project("app", &[]);
    let (hub, start) = (world.hub(), Latch::new(&world, "start"));
    world.configure(&format!("agents.fake.env.FAKE_AGENT_START = 'RUN: {}'", start.line()));

    let body = r#"{"text":"SAY: heard"}"#;
    let mut client = hub.send_raw("POST", SESSIONS, &format!("content-length: {}\r\n\r\n{body}", body.len()));
    let starting = start.reached();
    client.shutdown(Shutdown::Write).unwrap();
    assert_eq!(client.read(&mut [0]).unwrap(), 0);
    drop(starting);
    eventually("it was listed", || hub.sessions() != json!([]));
    hub.chat(hub.sessions()[0]["id"].as_str().unwrap()).await_reply("heard");
}

#[test]
fn a_flood_to_clients_that_never_read_leaves_the_hub_small_and_the_tail_opens() {
    const MEGABYTES: usize = 12;
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let chat = hub.start_chat("SAY: ready");
    chat.await_reply("ready");
    let _deaf = [chat.v1("events"), chat.api("stream")].map(|path| {
        let mut connection = hub.send_raw("GET", &path, "\r\n");
        connection.read_exact(&mut [0]).unwrap();
        connection
    });
    let megabytes = || ps(&world, hub.pid(), "rss").parse::<usize>().unwrap() >> 10;
    let mut floods = 0;
    let mut size_after_a_flood = || {
        floods += 1;
        chat.prompt(&format!("FLOOD: {MEGABYTES}000\nRUN: true\nSAY: over {floods}"));

        eventually("the tail showed the end", || {
            chat.page("limit=1")["blocks"][0]["entries"][0]["text"] == format!("over {floods}")
        });
        megabytes()
    };
    // The first fills every buffer.
    let (first, second) = (size_after_a_flood(), size_after_a_flood());
    assert!(second < first + MEGABYTES, "it grew from {first} to {second} MiB");
}

#[test]
fn events_arrive_through_nginx_with_its_default_buffering() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let site = format!("server {{ listen $SOCKET; location / {{ proxy_pass http://{}; }} }}", hub.address);
    let (chat, nginx) = (hub.start_chat("SAY: ready"), Nginx::start(&world, &site));
    chat.await_reply("ready");

    let mut streams = [chat.v1("events"), chat.api("stream")].map(|path| {
        let mut connection = nginx.connect();
        write!(connection, "GET {path} HTTP/1.0\r\nauthorization: {}\r\n\r\n", hub.bearer()).unwrap();
        Lines::of(connection)
    });
    for stream in &mut streams {
        stream.wait_for("Server: nginx");
        stream.wait_for(": open");
    }
    chat.prompt("PERMIT: deploy");
    for stream in &mut streams {
        stream.wait_for("\"state\":\"blocked\"");
    }
}
