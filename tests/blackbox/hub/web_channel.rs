//! `/ws/web`: its handshake, its limits, and the board and inbox that it carries.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{SMALL_CHANGE, column, fit, machine, reviewable};
use crate::support::{WebLink, World};

fn assert_answers_a_ping(link: &mut WebLink) {
    link.send(json!({ "_tag": "Ping", "requestId": "p" }));
    assert_eq!(link.receive(), Ok(json!({ "_tag": "Pong", "requestId": "p" })));
}

#[test]
fn a_hello_of_another_version_or_shape_is_rejected_and_names_the_side_to_update() {
    let world = World::new();
    let hub = world.hub();
    for (hello, reason, ending) in [
        (r#"{"_tag":"Old","protocolVersion":2}"#, "ProtocolVersionMismatch", "Update the peer."),
        (r#"{"_tag":"WebHello","protocolVersion":4}"#, "ProtocolVersionMismatch", "Update this side."),
        (r#"{"_tag":"WebHello","protocolVersion":"3"}"#, "MalformedHandshake", "."),
        (r#"{"_tag":"RunnerHello","protocolVersion":3}"#, "MalformedHandshake", "."),
        ("hello", "MalformedHandshake", "."),
    ] {
        let mut link = hub.upgrade(&[("authorization", &hub.bearer())]).unwrap();
        link.send(hello);
        let rejected = link.receive().unwrap();
        assert_eq!([&rejected["_tag"], &rejected["reason"]], ["HandshakeRejected", reason]);
        assert_eq!(rejected["protocolVersion"], 3);
        assert!(rejected["message"].as_str().unwrap().ends_with(ending), "{rejected}");
        assert_eq!(link.receive(), Err((1008, reason.into())));
    }
    assert_eq!(hub.get("/ws/web").status, 426);
}

#[test]
fn a_link_ends_with_its_credential_and_with_the_hub() {
    let world = World::new();
    let mut hub = world.hub();
    assert_eq!(hub.upgrade(&[]).err(), Some(401));

    let mut link = hub.web_link();
    world.radian(&["hub", "token", "rotate"]).ok();
    assert_eq!(link.receive().unwrap_err().0, 4401);

    let mut link = hub.web_link();
    assert_eq!(hub.end_with(Signal::TERM), Some(0));
    assert_eq!(link.receive().unwrap_err().0, 1001);
}

#[test]
fn a_message_that_does_not_decode_is_dropped_and_a_refusal_names_its_command() {
    let world = World::new();
    let hub = world.hub();
    let mut link = hub.web_link();
    for junk in ["{", "[]", r#"{"_tag":"Nothing"}"#, r#"{"_tag":"WatchBoard","repo":7}"#] {
        link.send(junk);
    }
    assert_answers_a_ping(&mut link);

    link.send(json!({ "_tag": "WatchBoard", "requestId": "1", "repo": "nowhere" }));
    let failed = link.receive().unwrap();
    assert_eq!(
        [&failed["_tag"], &failed["command"], &failed["requestId"]],
        ["CommandFailed", "WatchBoard", "1"]
    );
}

#[test]
fn a_tab_runs_a_bounded_number_of_commands_and_unwatching_frees_one() {
    let world = World::new();
    let hub = world.hub();
    let mut link = hub.web_link();
    let watch = |link: &mut WebLink, id: u32| {
        link.send(json!({ "_tag": "WatchInbox", "requestId": id.to_string() }));
        link.receive().unwrap()["_tag"].take()
    };
    (0..64).for_each(|id| assert_eq!(watch(&mut link, id), "InboxChanged"));
    assert_eq!(watch(&mut link, 64), "CommandFailed");
    link.send(json!({ "_tag": "Unwatch", "requestId": "0" }));
    assert_eq!(watch(&mut link, 65), "InboxChanged");
}

#[test]
fn a_board_comes_whole_and_then_as_what_changed() {
    let world = machine();
    let project = world.project("app", &[]);
    let plan = project.add_plan("export");
    let first = project.add_task(&plan, "first", SMALL_CHANGE, &[]);
    let second = project.add_task(&plan, "second", SMALL_CHANGE, &["--after", &first]);
    project.arc(&["confirm", &plan]).ok();
    let hub = world.hub();
    let mut link = hub.web_link();

    link.send(json!({ "_tag": "WatchBoard", "repo": "app" }));
    let board = link.receive().unwrap();
    let waits = json!(["its plan is paused", "waiting for TK0001 to be merged"]);
    assert_eq!(column(&board["tasks"], "waits_for"), waits);
    let api = hub.get("/api/openapi.json").json();
    let commands = &api["components"]["schemas"]["WebCommands"]["properties"];
    assert_eq!(fit(&api, &commands["WatchBoard"]["properties"]["reply"], &board), Ok(()));

    project.arc(&["cancel", &second]).ok();
    let change = link.receive().unwrap();
    assert_eq!((column(&change["tasks"], "id"), &change["plans"]), (json!([second]), &json!([])));
    assert_eq!(change["tasks"][0]["lane"], "done");
}

#[test]
fn the_inbox_holds_what_waits_in_every_repository_until_it_is_dealt_with() {
    let world = machine();
    let (app, site) = (world.project("app", &[]), world.project("site", &[]));
    let task = reviewable(&app, "secret-words", SMALL_CHANGE);
    let hub = world.hub();
    let mut link = hub.web_link();
    let next_item = |link: &mut WebLink| link.until(|it| it["items"][0].is_object())["items"][0].take();

    link.send(json!({ "_tag": "WatchInbox" }));
    let review = next_item(&mut link);
    assert_eq!(review["link"], "/repos/app/tasks/TK0001");
    assert_eq!(review["about"]["task"]["actions"][0], "approve");

    let session =
        hub.post("/v1/repos/site/sessions", r#"{"text": "APPROVE: true"}"#).json()["session"].take();
    let approval = next_item(&mut link);
    assert_eq!(
        (&approval["about"]["session"], &approval["about"]["request"]["kind"]),
        (&session, &json!("approval"))
    );

    let plan = site.add_plan("draft");
    site.add_task(&plan, "part", SMALL_CHANGE, &[]);
    assert_eq!(next_item(&mut link)["about"]["plan"]["id"], plan);

    let is_gone = |item: &Value, change: &Value| change["items_gone"] == json!([item["key"]]);
    hub.post(&format!("/v1/repos/site/sessions/{}/close", session.as_str().unwrap()), "").json();
    link.until(|change| is_gone(&approval, change));
    app.arc(&["cancel", &task]).ok();
    link.until(|change| is_gone(&review, change));
}
