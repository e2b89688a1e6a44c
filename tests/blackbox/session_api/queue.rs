//! What waits: requests in every session, and one session's prompts.

use serde_json::{Value, json};

use super::mock_host::Misbehaviour;
use super::{Journal, Latch, MockHost, column, list, open_machine, refused};

#[test]
fn one_route_has_the_requests_of_every_repository() {
    let world = open_machine();
    let (app, _other) = (world.project("app", &[]), world.project("other", &[]));
    let hub = world.hub();
    assert_eq!(hub.get("/api/pending").json(), json!([]));

    let mute = MockHost::new(&world, &Journal::new(&world, "mute", &app.dir));
    mute.on("queue", Misbehaviour::HangUp);
    let chat = hub.start_chat("PERMIT: deploy");
    let other = hub.post("/v1/repos/other/sessions", r#"{"text":"PERMIT: release"}"#).json();
    hub.stream(&format!("/v1/repos/other/sessions/{}/events", other["session"].as_str().unwrap()))
        .until(|_, data| data["length"] == 1);
    let request = chat.await_request();

    let pending = hub.get("/api/pending").json();
    assert_eq!(column(&pending, "repo"), json!(["app", "other"]));
    assert_eq!(pending[0], json!({ "repo": "app", "session": chat.id, "request": request }));
    chat.answer(&request, "allow_once").json();
    assert_eq!(column(&hub.get("/api/pending").json(), "session"), json!([other["session"]]));
}

#[test]
fn queued_prompts_can_be_rewritten_moved_and_withdrawn() {
    let world = open_machine();
    world.project("app", &[]);
    let (hub, latch) = (world.hub(), Latch::new(&world, "turn"));
    let chat = hub.start_chat(&format!("RUN: {}", latch.line()));
    let turn = latch.reached();
    let [one, two, three] = ["SAY: one", "SAY: two", "SAY: three"].map(|text| chat.prompt(text));
    let edit = |id: &str, edit: Value| hub.post(&chat.api(&format!("queue/{id}")), &edit.to_string());

    edit(&one, json!({ "text": "SAY: uno" })).json();
    edit(&three, json!({ "position": 0 })).json();
    edit(&two, json!({ "remove": true })).json();
    chat.post("prompt", json!({ "text": "SAY: urgent", "steer": true })).json();
    refused(edit(&two, json!({ "remove": true })), 404);
    refused(edit(&one, json!({ "position": "first" })), 400);
    refused(edit(&one, json!({ "txet": "SAY: lost" })), 422);

    let (order, queue) = (["SAY: urgent", "SAY: three", "SAY: uno"], hub.get(&chat.api("queue")).json());
    assert_eq!(column(&queue["prompts"], "text"), json!(order));
    chat.until(|replica| replica.status["prompts"] == queue["prompts"]);
    drop(turn);
    chat.await_reply("uno");
    assert_eq!(chat.said("user")[1..], order);
    refused(edit(&one, json!({ "text": "SAY: too late" })), 404);
    assert!(list(hub.get(&chat.api("queue")).json()["prompts"].take()).is_empty());

    chat.close();
    refused(hub.get(&chat.api("queue")), 409);
}
