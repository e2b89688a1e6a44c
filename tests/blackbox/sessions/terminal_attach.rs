//! `radian attach` on a pseudo-terminal.

use std::fs;

use serde_json::json;

use super::terminal_scripts::{exec, radian, world};
use crate::support::{Output, Terminal};

#[test]
fn it_follows_a_live_session() {
    let world = world();
    exec(&world, &["--session-id", "s1", "-p", "THINK: pondering\nRUN: echo out''put"]).ok();
    let mut viewer = Terminal::run(&radian(&world, &["attach", "s1", "--follow"]));
    assert!(!viewer.wait_for("✓ $ echo").contains("output"));

    let mut session = Terminal::run(&radian(&world, &["exec", "--resume", "s1", "-p", "SAY: so far\nWAIT:"]));
    viewer.wait_until(|screen| screen.contains("\nso far\n") && screen.contains("\nlive · end"));
    session.press("\x03");
    assert_eq!(session.exit_code(), 130);

    viewer.press("d");
    assert!(viewer.wait_for("\n    output\n").contains("\n  pondering\n"));
    viewer.press("\x1b");
    assert_eq!(viewer.exit_code(), 0);
}

#[test]
fn it_opens_a_long_transcript_at_its_end_and_scrolls_through_all_of_it() {
    let world = world();
    let created = ("SessionCreated", json!({"workspace": world.path("app")}));
    let message = |index| json!({"index": index, "message": {"user": {"content": [{"text": {"text": format!("number {index}.")}}]}}});
    let records = [created].into_iter().chain((0..2000).map(|index| ("MessageAppended", message(index))));
    let line = |(seq, (event, data))| {
        let ts = "2027-01-02T09:30:00.000000Z";
        json!({"schema_version": 1, "session_id": "long", "seq": seq, "ts": ts, "event": event, "critical": true, "data": data}).to_string() + "\n"
    };
    world.write("elsewhere/long.jsonl", records.enumerate().map(line).collect::<String>());

    let mut viewer = Terminal::run(&radian(&world, &["attach", "long", "--session-dir", "../elsewhere"]));
    viewer.wait_for("› number 1999.\nclosed · end");
    for (keys, first) in [("kk", 1984), ("g", 0), ("      ", 84), ("b", 70), ("Gjj", 1985)] {
        viewer.press(keys);
        viewer.wait_until(|screen| screen.starts_with(&format!("› number {first}.")));
    }
    viewer.press("q");
    assert_eq!(viewer.exit_code(), 0);
}

#[test]
fn with_no_id_it_offers_this_folders_sessions() {
    let world = world();
    exec(&world, &["--session-id", "old", "-p", "SAY: apples"]).ok();
    exec(&world, &["--session-id", "new", "-p", "SAY: pears"]).ok();
    let mut viewer = Terminal::run(&radian(&world, &["attach"]));
    let screen = viewer.wait_for("1 of 2");
    assert!(screen.find("SAY: pears").unwrap() < screen.find("SAY: apples").unwrap());
    viewer.press("jj\r");
    viewer.wait_for("\napples\n");
    viewer.press("\x03");
    assert_eq!(viewer.exit_code(), 0);
}

#[test]
fn it_says_why_it_cannot_show_a_session() {
    let world = world();
    let refusal = |args: &[&str]| {
        let mut viewer = Terminal::run(radian(&world, &["attach"]).args(args));
        assert_eq!(viewer.exit_code(), 2);
        viewer.screen()
    };
    assert!(refusal(&[]).contains("no session was started in"));
    assert!(refusal(&["a/b"]).starts_with("radian: session id \"a/b\" must be 1-128"));
    assert!(refusal(&["s1"]).starts_with("radian: no session \"s1\" in"));

    exec(&world, &["--session-id", "s1", "-p", "Hi"]).ok();
    assert!(Output::of(&mut radian(&world, &["attach", "s1"])).fails(2).contains("needs a terminal"));
    fs::write(world.radian_home().join("sessions/s2.jsonl"), "nonsense\n").unwrap();
    assert!(refusal(&["s2"]).starts_with("radian: cannot read session \"s2\""));
}
