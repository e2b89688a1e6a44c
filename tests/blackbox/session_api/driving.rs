//! Starting a session, and what each write route does to it.

use std::thread;

use serde_json::json;

use super::{
    Journal, Latch, MockHost, SESSIONS, column, host_pids, machine, open_machine, refused, the_host,
};
use crate::support::World;

/// One transparent pixel.
const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

#[test]
fn a_session_starts_in_the_repository_with_its_first_message_whatever_control_enabled_says() {
    let world = machine();
    world.configure("control.enabled = false");
    let app = world.project("app", &[]);
    let hub = world.hub();

    let body = json!({ "text": "RUN: pwd\nMODEL:", "model": { "provider": "fake", "model": "large" } });
    let started = hub.post(SESSIONS, &body.to_string()).json();
    let chat = hub.chat(started["session"].as_str().unwrap());
    assert_eq!(started, json!({ "session": chat.id }));
    chat.await_reply("large");
    assert_eq!(chat.said("tool_result"), [app.dir.to_str().unwrap()]);
    assert_eq!(chat.entries()[0]["via"], "hub");

    let accepted = chat.post("prompt", json!({ "text": "SAY: again" })).json();
    assert_eq!(accepted["session"], *chat.id);
    assert!(accepted["message_id"].as_str().unwrap().starts_with("inbox-"));
    chat.await_reply("again");
    the_host(&world);
}

#[test]
fn attachments_show_as_placeholders() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();

    let (images, files) =
        (json!([{ "mime": "image/gif", "data": PNG }]), json!([{ "name": "n.txt", "text": "x\ny" }]));
    let started =
        hub.post(SESSIONS, &json!({ "text": "Look", "images": images, "files": files }).to_string());
    let chat = hub.chat(started.json()["session"].as_str().unwrap());
    let entry = chat.until(|replica| !replica.blocks.is_empty()).entries().remove(0);
    assert_eq!(entry["text"], "Look\n\n[image: image 1, 1×1, 1 KB]\n\n[file: n.txt, 2 lines]");
    assert_eq!(entry["images"][0]["mime_type"], "image/png");
    assert!(!hub.get(&chat.v1("transcript")).body.contains(PNG));
}

#[test]
fn a_host_gets_the_hubs_own_configuration_file() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub_by(|| {
        let moved = world.path("moved.toml");
        world.merge_toml(&moved, &world.read(world.config_file()));
        std::fs::remove_file(world.config_file()).unwrap();
        let mut command = world.radian_command();
        command.args(["--config", "moved.toml", "hub"]);
        command
    });

    hub.start_chat("SAY: configured").await_reply("configured");
}

#[test]
fn a_terminals_session_is_driven_through_its_own_port() {
    let world = World::new();
    let host = MockHost::new(&world, &Journal::new(&world, "s1", &world.project("app", &[]).dir));
    let hub = world.hub();
    let chat = hub.chat("s1");
    chat.await_row("live", "tui");

    assert_eq!(chat.prompt("Later"), "inbox-mock");
    chat.post("prompt", json!({ "text": "Now", "steer": true, "verb": "close", "token": "other" })).json();
    let response = json!({ "answers": [{ "id": "db", "selected": ["pg"] }] });
    chat.post("answer", json!({ "request_id": 7, "response": response })).json();
    chat.post("config", json!({ "config": { "thinking": "low" } })).json();

    let sent = [
        ("followup", "text", json!("Later")),
        ("steer", "text", json!("Now")),
        ("answer", "response", response),
        ("config", "config", json!({ "thinking": "low" })),
    ];
    for (verb, key, value) in sent {
        let requests = host.requests(verb).into();
        assert_eq!(
            (column(&requests, key), column(&requests, "token")),
            (json!([value]), json!([world.token()]))
        );
    }
    assert_eq!(host_pids(&world), [host.pid()]);
}

#[test]
fn the_first_answer_wins() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let chat = hub.start_chat("PERMIT: deploy");
    let request = chat.await_request();

    assert_eq!(
        refused(chat.answer(&json!({ "request_id": 99 }), "allow_once"), 404),
        "no pending request has that id"
    );
    assert!(refused(chat.answer(&request, "perhaps"), 422).contains("unknown approval response"));
    assert_eq!(chat.answer(&request, "reject_once").json(), json!({ "ok": true }));
    world.radian(&["hub", "token", "rotate"]).ok();
    let late = "the request is no longer pending: a late answer changes nothing";
    assert_eq!(refused(chat.answer(&request, "allow_once"), 409), late);
    chat.await_reply("no");

    chat.prompt("PERMIT: abandon");
    let request = chat.await_request();
    assert_eq!(hub.post(&chat.v1("cancel"), "").json(), json!({ "ok": true }));
    chat.await_row("state", "idle");
    assert_eq!(refused(chat.answer(&request, "allow_once"), 409), late);
    chat.post("cancel", json!({})).json();
}

#[test]
fn a_question_is_answered_like_an_approval() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let chat = hub.start_chat("QUESTION:");
    let request = chat.await_request();

    assert!(refused(chat.answer(&request, "allow_once"), 422).contains("is a question"));
    let response = json!({ "answers": [{ "id": "colour", "selected": ["blue"] }] });
    chat.post("answer", json!({ "request_id": request["request_id"], "response": response })).json();
    chat.await_reply("Blue");
}

#[test]
fn a_model_changes_at_the_next_turn() {
    let world = open_machine();
    world.project("app", &[]);
    let (hub, latch) = (world.hub(), Latch::new(&world, "turn"));
    let chat = hub.start_chat(&format!("RUN: {}\nMODEL:", latch.line()));
    let turn = latch.reached();
    let choices = |large: bool| {
        let models = json!([{ "id": "large", "current": large }, { "id": "small", "current": !large }]);
        json!({ "models": [{ "provider": "fake", "models": models }] })
    };
    assert_eq!(hub.get(&chat.v1("models")).json(), choices(false));

    let change =
        |model| chat.post("config", json!({ "config": { "model": { "provider": "fake", "model": model } } }));
    assert!(refused(change("huge"), 422).starts_with("unknown provider/model `fake/huge`"));
    refused(chat.post("config", json!({ "config": {} })), 422);
    assert_eq!(change("large").json(), json!({ "ok": true }));
    drop(turn);
    chat.await_reply("small");
    chat.prompt("MODEL:");
    chat.await_reply("large");
    assert_eq!(hub.get(&chat.v1("models")).json(), choices(true));
    chat.await_row("model", json!({ "provider": "fake", "model": "large" }));
}

#[test]
fn close_cancels_the_turn_and_prompts_at_once_resume_the_session_in_one_host() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let chat = hub.start_chat("SAY: before\nPERMIT: deploy");
    let (abandoned, first) = (chat.await_request(), the_host(&world));

    chat.close();
    assert_eq!(chat.row()["live"], "none");
    assert!(!chat.said("notice").contains(&"working…".to_owned()));
    refused(chat.answer(&abandoned, "allow_once"), 409);

    let words = ["one", "two", "three"];
    thread::scope(|scope| {
        for word in &words {
            scope.spawn(|| chat.prompt(&["SAY: ", *word].concat()));
        }
    });
    words.iter().for_each(|word| chat.await_reply(word));
    assert_ne!(the_host(&world), first);
    assert_eq!(chat.said("user").len(), 4);
    assert_eq!((&*chat.said("assistant")[0], column(&hub.sessions(), "live")), ("before", json!(["hub"])));
}

#[test]
fn a_session_with_a_torn_last_line_resumes() {
    let world = open_machine();
    Journal::new(&world, "-s1", &world.project("app", &[]).dir).user("Earlier").write("{\"schema_ver");
    let hub = world.hub();
    let chat = hub.chat("-s1");

    chat.prompt("SAY: later");
    chat.await_reply("later");
    assert_eq!(chat.said("user"), ["Earlier", "SAY: later"]);
}
