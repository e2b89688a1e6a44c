//! Every way in which a session route says no.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::mock_host::Misbehaviour;
use super::{Journal, MockHost, SESSIONS, column, host_pids, machine, open_machine, refused};
use crate::support::{Reply, World};

const BODY_LIMIT: usize = (16 << 20) - 1024;
/// The routes that need a host, besides `prompt`, which starts one.
const LIVE_ROUTES: [&str; 6] = ["models", "events", "cancel", "answer", "config", "close"];

impl super::Chat<'_> {
    /// Any `/v1` route, with a body that it accepts.
    fn call(&self, route: &str) -> Reply {
        match route {
            "transcript" | "models" | "events" => self.hub.get(&self.v1(route)),
            "prompt" => self.post(route, json!({ "text": "Hello" })),
            "answer" => self.post(route, json!({ "request_id": 1, "response": "allow_once" })),
            "config" => self.post(route, json!({ "config": { "thinking": "low" } })),
            _ => self.post(route, json!({})),
        }
    }
}

#[test]
fn a_session_that_is_not_the_repositorys_is_not_found() {
    let world = machine();
    let (_app, other) = (world.project("app", &[]), world.project("other", &[]));
    let host = MockHost::new(&world, &Journal::new(&world, "theirs", &other.dir));
    let hub = world.hub();
    host.wrote();

    let cases = [
        ("none", r#"no session "none" in $WORLD/home/.radian/sessions"#),
        ("a%20b", r#"session id "a b" must be 1-128 characters of [A-Za-z0-9._-]"#),
        ("..%2Fx", r#"session id "../x" must be 1-128 characters of [A-Za-z0-9._-]"#),
        (
            "theirs",
            r#"session "theirs" is not in this workspace; it was created in "$WORLD/other" and is only opened there"#,
        ),
    ];
    for (id, message) in cases {
        let chat = hub.chat(id);
        let v1 = LIVE_ROUTES.iter().chain(&["transcript", "prompt"]).map(|route| chat.call(route));
        let api = ["transcript", "stream", "queue", "diff"].map(|route| hub.get(&chat.api(route)));
        v1.chain(api).for_each(|reply| assert_eq!(world.normalize(&refused(reply, 404)), message));
    }
    refused(hub.get("/v1/repos/none/sessions/theirs/transcript"), 404);
    refused(hub.post("/v1/repos/none/sessions", r#"{"text":"Hello"}"#), 404);
    assert_eq!(host_pids(&world), [host.pid()]);
}

#[test]
fn an_ended_session_refuses_what_needs_a_host_and_so_does_one_whose_socket_just_went() {
    let world = machine();
    let app = world.project("app", &[]);
    let hub = world.hub();

    for route in LIVE_ROUTES {
        let (chat, host) = (hub.chat(route), MockHost::new(&world, &Journal::new(&world, route, &app.dir)));
        let not_live = format!("session \"{route}\" is not live: no process hosts it");
        chat.await_row("live", "tui");
        host.remove_socket();
        assert_eq!(refused(chat.call(route), 409), not_live);
        assert_eq!(chat.row()["live"], "none");
        assert_eq!(refused(chat.call(route), 409), not_live);
    }

    let (chat, host) = (hub.chat("s1"), MockHost::new(&world, &Journal::new(&world, "s1", &app.dir)));
    chat.await_row("live", "tui");
    host.remove_socket();
    chat.prompt("SAY: resumed");
    chat.await_reply("resumed");
    assert_eq!(chat.row()["live"], "hub");
}

#[test]
fn a_refused_body_starts_nothing() {
    let world = machine();
    let journal = Journal::new(&world, "ended", &world.project("app", &[]).dir);
    let (length, hub) = (journal.len(), world.hub());
    let (chat, with) = (hub.chat("ended"), |key: &str, value| json!({ "text": "Hello", key: value }));

    let file = |name: &str, bytes| json!({ "name": name, "text": "x".repeat(bytes) });
    let contents = [
        (json!({}), 400, "`text`"),
        (json!([]), 400, "object"),
        (json!({ "text": null }), 400, "`text`"),
        (json!({ "text": 1 }), 400, "`text`"),
        (with("images", json!(null)), 400, "`images`"),
        (with("files", json!({})), 400, "`files`"),
        (with("images", json!([{ "mime": "image/bmp", "data": "" }])), 422, "image 1: unknown MIME"),
        (with("images", json!([{ "mime": "image/png", "data": "?" }])), 422, "image 1: `data` is not valid"),
        (with("images", json!([{ "mime": "image/png", "data": "AAAA" }])), 422, "image 1: not a PNG"),
        (with("files", json!([file("big.txt", 102_401)])), 422, "file big.txt: 102401 bytes"),
        (with("files", json!(vec![file("a", 102_400); 5])), 422, "409600-byte total"),
    ];
    for path in [SESSIONS, &chat.v1("prompt")] {
        refused(hub.post(path, "{"), 400);
        refused(hub.post(path, ""), 400);
        for (body, status, words) in &contents {
            let why = refused(hub.post(path, &body.to_string()), *status);
            assert!(why.contains(words), "{why}");
        }
    }
    let routes = [
        json!(null),
        json!("fake/small"),
        json!({ "provider": "fake" }),
        json!({ "provider": "fake", "model": "" }),
        json!({ "provider": "fake", "model": 1 }),
        json!({ "provider": "fake", "model": "small", "thinking": "low" }),
    ];
    for route in routes {
        assert!(refused(hub.post(SESSIONS, &with("model", route).to_string()), 400).contains("`model`"));
    }
    let others = [
        ("prompt", with("steer", json!(null))),
        ("prompt", with("steer", json!("yes"))),
        ("answer", json!({ "response": "allow_once" })),
        ("answer", json!({ "request_id": "1", "response": "allow_once" })),
        ("answer", json!({ "request_id": -1, "response": "allow_once" })),
        ("answer", json!({ "request_id": 1 })),
        ("answer", json!({ "request_id": 1, "response": null })),
        ("config", json!({})),
        ("config", json!({ "config": "low" })),
    ];
    others.into_iter().for_each(|(route, body)| drop(refused(chat.post(route, body), 400)));

    assert_eq!((host_pids(&world), journal.len()), (vec![], length));
    assert_eq!(column(&hub.sessions(), "id"), json!(["ended"]));
}

#[test]
fn a_body_may_be_a_kibibyte_short_of_the_ports_own_limit() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let chat = hub.start_chat("WAIT:");

    for path in [SESSIONS.to_owned(), chat.v1("prompt"), chat.v1("answer"), chat.v1("config")] {
        let connection = hub.send_raw("POST", &path, &format!("content-length: {}\r\n\r\n", BODY_LIMIT + 1));
        let status = BufReader::new(connection).lines().next().unwrap().unwrap();
        assert!(status.starts_with("HTTP/1.1 413"), "{path}: {status}");
    }
    let body = r#"{"text":"Hello"}"#;
    hub.post(&chat.v1("prompt"), &[body, &" ".repeat(BODY_LIMIT - body.len())].concat()).json();
}

#[test]
fn what_a_port_answers_decides_the_status() {
    let world = World::new();
    let host = MockHost::new(&world, &Journal::new(&world, "s1", &world.project("app", &[]).dir));
    let hub = world.hub();
    let chat = hub.chat("s1");
    chat.await_row("live", "tui");

    let refusals = [
        ("answer", "the request is no longer pending: a late answer changes nothing", 409),
        ("answer", "no pending request has that id", 404),
        ("cancel", "the session has closed", 409),
        ("config", "unknown thinking level", 422),
        ("prompt", "the inbox is full (64 inputs); the message was not accepted", 422),
        ("close", "this process cannot be closed remotely", 502),
    ];
    let verb = |route| if route == "prompt" { "followup" } else { route };
    for (route, why, status) in refusals {
        host.on(verb(route), Misbehaviour::Refuse(why));
        assert_eq!(refused(chat.call(route), status), why);
    }
    for route in ["models", "prompt", "cancel", "answer", "config", "close"] {
        for failure in [Misbehaviour::HangUp, Misbehaviour::Print("not JSON"), Misbehaviour::Print("{}")] {
            host.on(verb(route), failure);
            assert!(refused(chat.call(route), 502).contains("the host of session \"s1\" failed"));
        }
    }
    assert_eq!((chat.row()["live"].take(), host_pids(&world)), (Value::from("tui"), vec![host.pid()]));
}

#[test]
fn a_host_that_cannot_start_says_why_and_leaves_nothing_running() {
    let world = open_machine();
    let mut corrupt = Journal::new(&world, "corrupt", &world.project("app", &[]).dir);
    corrupt.write("not JSON\n");
    let hub = world.hub();

    for (provider, model) in [("fake", "huge"), ("--nobody", "small")] {
        let body = json!({ "text": "Hello", "model": { "provider": provider, "model": model } });
        let why = refused(hub.post(SESSIONS, &body.to_string()), 422);
        assert!(why.contains(&format!("{provider}/{model}")), "{why}");
    }
    assert!(refused(hub.chat("corrupt").call("prompt"), 502).contains("corrupt.jsonl:2"));
    world.configure("agents.fake.command = ['/no/such/agent']");
    let why = refused(hub.post(SESSIONS, r#"{"text":"Hello"}"#), 502);
    assert!(why.contains("/no/such/agent"), "{why}");
    assert_eq!((host_pids(&world), column(&hub.sessions(), "id")), (vec![], json!(["corrupt"])));
}
