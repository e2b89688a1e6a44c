//! `[hub.hooks] after_pending`

use std::fs;

use serde_json::{Value, json};

use super::mock_host::approval;
use super::{Journal, Latch, MockHost, eventually, open_machine};
use crate::hub::mode_of;
use crate::support::World;

const REPORT: &str =
    "echo \"$RADIAN_HUB_REPO $RADIAN_HUB_SESSION $RADIAN_HUB_PENDING_KIND [$RADIAN_HUB_TOOL]\"";

fn hooks(world: &World, lines: &[&str]) {
    world.configure(&format!("hub.hooks.after_pending = {}", toml::Value::from(lines.to_vec())));
}

/// The hub's log, once it holds `text`.
#[track_caller]
fn log_with(world: &World, text: &str) -> String {
    let path = world.radian_home().join("hub/hub.log");
    eventually(&format!("the log held `{text}`"), || {
        fs::read_to_string(&path).is_ok_and(|log| log.contains(text))
    });
    world.read(path)
}

#[test]
fn it_runs_in_the_repository_when_an_agent_asks() {
    let world = open_machine();
    let app = world.project("app", &[]);
    hooks(&world, &["pwd", "echo complaint >&2", REPORT]);
    let hub = world.hub();
    hooks(&world, &["echo read too late"]);

    let chat = hub.start_chat("PERMIT: deploy");
    let tool = chat.await_request()["tool"].take();
    let report = format!("app {} approval [{}]", chat.id, tool.as_str().unwrap());
    assert_eq!(log_with(&world, "]"), format!("{}\ncomplaint\n{report}\n", app.dir.display()));
    assert_eq!(mode_of(&world.radian_home().join("hub")), 0o700);
}

#[test]
fn it_runs_once_for_each_new_head_in_a_registered_repository() {
    let world = World::new();
    let host = MockHost::new(&world, &Journal::new(&world, "s1", &world.project("app", &[]).dir));
    let stray = MockHost::new(&world, &Journal::new(&world, "stray", &world.home()));
    hooks(&world, &[REPORT]);
    let _hub = world.hub();

    stray.set_head(approval(1, "shell"));
    host.set_head(approval(1, "write"));
    log_with(&world, "[write]");
    host.set_head(approval(1, "write"));
    host.drop_subscribers();
    host.set_head(Value::Null);
    host.set_head(json!({ "request_id": 2, "kind": "question", "question": { "questions": [] } }));
    log_with(&world, "question");
    host.set_head(approval(3, "$(echo text)"));

    let fired = "app s1 approval [write]\napp s1 question []\napp s1 approval [$(echo text)]\n";
    assert_eq!(log_with(&world, "text"), fired);
}

#[test]
fn nothing_else_of_the_request_reaches_it() {
    let world = World::new();
    let host = MockHost::new(&world, &Journal::new(&world, "s1", &world.project("app", &[]).dir));
    hooks(&world, &["env; cat; echo \"$0 $*\"; echo over"]);
    let _hub = world.hub();

    host.set_head(approval(1, "write"));
    let log = log_with(&world, "\nover\n");
    assert_eq!(log.lines().filter(|line| line.starts_with("RADIAN_HUB_")).count(), 4);
    assert!(!log.contains("private.md") && !log.contains(&world.token()), "{log}");
}

#[test]
fn a_slow_command_delays_no_other_fire_and_no_stream() {
    let world = World::new();
    let host = MockHost::new(&world, &Journal::new(&world, "s1", &world.project("app", &[]).dir));
    let latch = Latch::new(&world, "hook");
    hooks(&world, &[&format!("[ $RADIAN_HUB_TOOL != slow ] || {}", latch.line()), REPORT]);
    let hub = world.hub();

    host.set_head(approval(1, "slow"));
    let (slow, mut events) = (latch.reached(), hub.chat("s1").events());
    host.set_head(approval(2, "quick"));
    events.until(|_, data| data["head"]["request_id"] == 2);
    assert_eq!(log_with(&world, "quick"), "app s1 approval [quick]\n");
    drop(slow);
    log_with(&world, "[slow]");
}

#[test]
fn failures_and_timeouts_are_logged_and_stop_nothing() {
    let world = World::new();
    let app = world.project("app", &[]);
    app.configure("gate.command_timeout_secs = 1");
    let host = MockHost::new(&world, &Journal::new(&world, "s1", &app.dir));
    // The world's teardown fails if the first `sleep` outlives its group.
    hooks(&world, &["exit 3", "sleep 600 & sleep 600", "echo reached"]);
    let _hub = world.hub();

    host.set_head(approval(1, "shell"));
    let log = log_with(&world, "reached");
    let lines = Vec::from_iter(log.lines());
    assert!(lines.len() == 3 && lines[0].contains("`exit 3`") && lines[1].contains("timed out"), "{log}");

    world.write(app.store("config.toml"), "not = [toml");
    host.set_head(approval(2, "shell"));
    let added = log_with(&world, "nothing ran").replace(&log, "");
    assert!(added.lines().count() == 1 && added.contains("config.toml"), "{added}");
}
