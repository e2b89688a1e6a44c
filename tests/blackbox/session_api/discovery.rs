//! How the hub finds hosts, and loses them.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::mock_host::Misbehaviour;
use super::{Journal, MockHost, column, eventually, refused};
use crate::support::World;

#[test]
fn a_host_is_found_under_any_spelling_of_its_workspace_and_nowhere_else() {
    let world = World::new();
    let (app, _other) = (world.project("app", &[]), world.project("other", &[]));
    symlink(&app.dir, world.path("link")).unwrap();
    world.write("app/sub/file", "");
    let hub = world.hub();

    let places = [("stray", "home"), ("within", "app/sub"), ("dotted", "other/../app/."), ("linked", "link")];
    let hosts = places.map(|(id, path)| MockHost::new(&world, &Journal::new(&world, id, &world.path(path))));
    eventually("all were found", || hosts.iter().all(|host| !host.requests("subscribe").is_empty()));

    assert_eq!(column(&hub.sessions(), "id"), json!(["dotted", "linked"]));
    assert_eq!(column(&hub.sessions(), "live"), json!(["tui", "tui"]));
    assert_eq!(hub.get("/v1/repos/other/sessions").json(), json!({ "sessions": [] }));
    refused(hub.chat("stray").post("cancel", json!({})), 404);
}

#[test]
fn a_repository_that_is_registered_under_an_older_spelling_keeps_its_sessions() {
    let world = World::new();
    let app = world.project("app", &[]);
    let journal = Journal::new(&world, "before", &app.dir);
    std::fs::rename(&app.dir, world.path("moved")).unwrap();
    symlink(world.path("moved"), &app.dir).unwrap();
    let _host = MockHost::new(&world, &journal);

    world.hub().chat("before").await_row("live", "tui");
}

#[test]
fn the_socket_of_a_dead_process_and_one_that_never_answers_are_not_sessions() {
    let world = World::new();
    let app = world.project("app", &[]);
    let mut dead = MockHost::reporting(&world, json!({ "id": "dead", "kind": "main", "workspace": app.dir }));
    dead.end_process();
    let _child = MockHost::reporting(&world, json!({ "id": "child", "kind": "sub", "workspace": app.dir }));
    let mute = MockHost::reporting(&world, Value::Null);
    world.write("home/.radian/run/notes.txt", "");
    world.write("home/.radian/run/0.sock", "");
    let _good = MockHost::new(&world, &Journal::new(&world, "good", &app.dir));
    let hub = world.hub();

    eventually("it was probed again", || mute.requests("list_sessions").len() > 1);
    hub.chat("good").await_row("live", "tui");
    assert_eq!(column(&hub.sessions(), "id"), json!(["good"]));
    assert_eq!(dead.requests("list_sessions"), [Value::Null; 0]);
    assert_eq!(mute.requests("list_sessions")[0].get("token"), None);
}

#[test]
fn a_host_that_stops_answering_is_dropped_until_it_answers_again() {
    let world = World::new();
    let host = MockHost::new(&world, &Journal::new(&world, "s1", &world.project("app", &[]).dir));
    let hub = world.hub();
    let chat = hub.chat("s1");
    chat.await_row("live", "tui");
    let mut events = chat.events();
    events.next_event();

    host.on("list_sessions", Misbehaviour::Silence);
    host.wrote();
    assert_eq!(events.next_event(), None);
    assert_eq!(chat.row()["live"], "none");

    host.behave();
    chat.await_row("live", "tui");
    drop(host);
    chat.await_row("live", "none");
}

#[test]
fn there_is_one_subscription_with_the_token_and_it_reconnects() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    let (host, hub) = (MockHost::new(&world, &journal), world.hub());
    let chat = hub.chat("s1");
    chat.await_row("live", "tui");
    let mut streams = [chat.events(), chat.events()];

    host.wrote();
    host.drop_subscribers();
    // No event tells of this, as it happens while the hub is not subscribed.
    let change = json!({ "revision": 1, "change": { "thinking": "low" } });
    journal.add("ConfigChanged", change.clone());
    host.wrote();
    for stream in &mut streams {
        assert_eq!(stream.until(|name, _| name == "config"), change);
    }
    assert_eq!(column(&host.requests("subscribe").into(), "token"), json!([world.token(), world.token()]));
}
