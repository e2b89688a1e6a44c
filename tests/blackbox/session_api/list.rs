//! A repository's sessions.

use std::fs;

use serde_json::json;

use super::{Journal, MockHost, SESSIONS, column, machine, refused};
use crate::support::World;

#[test]
fn ended_sessions_are_listed_by_their_last_activity() {
    let world = World::new();
    let (app, other) = (world.project("app", &[]), world.project("other", &[]));
    let hub = world.hub();
    assert_eq!(hub.get(SESSIONS).body, r#"{"sessions":[]}"#);

    let mut first = Journal::new(&world, "first", &app.dir);
    first.user("  Fix\n the \t build ").user("Not the title");
    Journal::new(&world, "long", &app.dir).user(&"é".repeat(81));
    Journal::new(&world, "fits", &app.dir).user(&"é".repeat(80));
    let silent = Journal::new(&world, "silent", &app.dir);
    Journal::new(&world, "elsewhere", &other.dir);
    world.write("home/.radian/sessions/empty.jsonl", "");
    assert_eq!(column(&hub.sessions(), "id"), json!(["first", "fits", "long", "silent"]));
    let titles = json!(["Fix the build", "é".repeat(80), "é".repeat(79) + "…", null]);
    assert_eq!(column(&hub.sessions(), "title"), titles);

    let mut newest = Journal::new(&world, "newest", &app.dir);
    newest.time = "2027-01-03T00:00:00.000000Z";
    newest.user("Hello");
    fs::remove_file(silent.path).unwrap();
    assert_eq!(column(&hub.sessions(), "id"), json!(["newest", "first", "fits", "long"]));
    let row = json!({
        "id": "newest", "created": Journal::CREATED, "last_activity": newest.time, "title": "Hello",
        "live": "none", "state": "idle", "pending": 0, "model": null,
    });
    assert_eq!(hub.sessions()[0].to_string(), row.to_string());
    assert!(refused(hub.get("/v1/repos/none/sessions"), 404).contains("none"));
}

#[test]
fn a_live_session_without_a_journal_comes_last_with_what_its_port_reports() {
    let world = World::new();
    let app = world.project("app", &[]);
    Journal::new(&world, "z", &app.dir);
    let model = json!({ "provider": "acme", "model": "m1" });
    let _host = MockHost::reporting(
        &world,
        json!({ "id": "a", "kind": "main", "workspace": app.dir, "model": model, "state": "blocked", "pending": 2 }),
    );
    let hub = world.hub();

    hub.chat("a").await_row("live", "tui");
    let row = json!({
        "id": "a", "created": null, "last_activity": null, "title": null,
        "live": "tui", "state": "blocked", "pending": 2, "model": model,
    });
    assert_eq!(hub.sessions()[1], row);
}

#[test]
fn a_row_follows_its_session_from_start_to_end() {
    let world = machine();
    let app = world.project("app", &[]);
    let hub = world.hub();
    let chat = hub.start_chat("PERMIT: deploy\nWAIT:");

    chat.await_row("state", "blocked");
    let row = chat.row();
    assert_eq!((&row["live"], &row["pending"]), (&json!("hub"), &json!(1)));
    assert_eq!(row["model"], json!({ "provider": "fake", "model": "small" }));
    assert_eq!(row["title"], "PERMIT: deploy WAIT:");
    chat.answer(&chat.await_request(), "allow_once").json();
    chat.await_row("state", "working");
    chat.post("cancel", json!({})).json();
    chat.await_row("state", "idle");

    chat.close();
    let row = chat.row();
    assert_eq!((&row["live"], &row["model"]), (&json!("none"), &json!(null)));
    let listed = world.radian_in(&app.dir, &["exec", "--list"]).ok();
    assert_eq!(listed.split('\t').nth(2), row["last_activity"].as_str());
}

#[test]
fn the_folder_of_journals_can_be_moved() {
    let mut world = machine();
    world.set_env("RADIAN_SESSION_DIR", "journals");
    world.project("app", &[]);
    let hub = world.hub();

    let chat = hub.start_chat("SAY: here");
    chat.await_reply("here");
    assert!(world.path(format!("journals/{}.jsonl", chat.id)).is_file());
    assert_eq!(chat.row()["title"], "SAY: here");
}

#[test]
fn a_damaged_index_is_rebuilt_and_an_unreadable_one_is_an_error() {
    let world = World::new();
    let app = world.project("app", &[]);
    let (dir, hub) = (world.write("home/.radian/sessions", "a file"), world.hub());
    assert!(refused(hub.get(SESSIONS), 500).contains("sessions"));

    fs::remove_file(&dir).unwrap();
    Journal::new(&world, "s1", &app.dir);
    fs::create_dir(dir.join("index.db")).unwrap();
    assert!(refused(hub.get(SESSIONS), 500).contains("index.db"));

    fs::remove_dir(dir.join("index.db")).unwrap();
    world.write(dir.join("index.db"), "not a database ".repeat(100));
    assert_eq!(column(&hub.sessions(), "id"), json!(["s1"]));
}
