//! When hosts end, and all that they outlive.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use super::{
    Journal, Latch, MockHost, eventually, host_pids, is_running, open_machine, ps, signal, the_host,
};
use crate::hub::{install_radian, installed_hub};

#[test]
fn a_turn_and_an_approval_outlive_a_restart_an_upgrade_and_a_crash() {
    let world = open_machine();
    world.project("app", &[]);
    let (mut hub, latch) = (installed_hub(&world), Latch::new(&world, "turn"));
    let working = hub.start_chat(&format!("RUN: {}\nSAY: finished", latch.line())).id;
    let asking = hub.start_chat("PERMIT: one\nPERMIT: two\nPERMIT: three\nSAY: approved").id;
    let (turn, mut hosts) = (latch.reached(), host_pids(&world));

    for event in ["restart", "upgrade", "crash"] {
        let request = hub.chat(&asking).await_request();
        match event {
            "restart" => drop(world.radian(&["hub", "restart"]).ok()),
            "upgrade" => drop(install_radian(&world)),
            _ => assert_eq!(hub.end_with(Signal::KILL), None),
        }
        match event {
            "crash" => hub = world.hub(),
            _ => drop(hub.stdout.wait_for("hub: listening on ")),
        }
        // At once, as a client that was waiting to retry would.
        let chat = hub.chat(&asking);
        chat.answer(&request, "allow_once").json();
        chat.until(|replica| replica.status.is_object() && replica.status["requests"][0] != request);
        hub.chat(&working).await_row("state", "working");
        assert!(turn.is_alive(), "{event}");
    }
    drop(turn);
    hub.chat(&working).await_reply("finished");
    hub.chat(&asking).await_reply("approved");
    hosts.retain(|&host| is_running(host));
    assert_eq!(hosts.len(), 2);

    // It did not start them, and still ends them.
    assert_eq!(hub.end_with(Signal::TERM), Some(0));
    assert!(!hosts.into_iter().any(is_running));
}

#[test]
fn a_host_from_before_a_restart_is_reaped_when_it_ends() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let (chat, host) = (hub.start_chat("WAIT:"), the_host(&world));

    world.radian(&["hub", "restart"]).ok();
    chat.close();
    eventually("it was reaped", || hub_core::process::ProcessId::of(host).is_none());
}

#[test]
fn a_hub_that_stops_ends_its_hosts_cleanly_and_leaves_terminals_alone() {
    let world = open_machine();
    let terminal = MockHost::new(&world, &Journal::new(&world, "terminal", &world.project("app", &[]).dir));
    let mut hub = world.hub();
    let chat = hub.start_chat("SAY: partial\nWAIT:");
    chat.until(|replica| replica.has_said("partial"));
    hub.chat("terminal").await_row("live", "tui");
    let id = chat.id;

    assert_eq!(hub.end_with(Signal::INT), Some(0));
    assert_eq!(host_pids(&world), [terminal.pid()]);
    let entries = world.hub().chat(&id).entries();
    assert_eq!((&entries[1]["text"], &entries[1]["interrupted"]), (&json!("partial"), &json!(true)));
    assert_ne!(entries.last().unwrap()["text"], "working…");
}

#[test]
fn a_hub_that_stops_kills_a_host_that_does_not() {
    let world = open_machine();
    world.project("app", &[]);
    let mut hub = world.hub();
    hub.start_chat("SAY: hello").await_reply("hello");
    let host = the_host(&world);

    signal(host, Signal::STOP);
    assert_eq!(hub.end_with(Signal::TERM), Some(0));
    eventually("it was killed", || !is_running(host));
}

#[test]
fn a_host_is_told_how_long_it_may_idle() {
    let world = open_machine();
    world.configure("hub.session_idle_secs = 77");
    world.project("app", &[]);
    let hub = world.hub();

    hub.start_chat("SAY: hello");
    let arguments = ps(&world, the_host(&world), "args");
    assert!(arguments.contains("exec --hub-held --hub-idle-secs 77 "), "{arguments}");
}

#[test]
fn an_idle_host_exits_and_the_next_prompt_resumes_its_session() {
    let world = open_machine();
    let app = world.project("app", &[]);
    let hub = world.hub();
    let held = |id: &str, secs: &str| {
        let arguments = ["exec", "--hub-held", "--hub-idle-secs", secs, "--session-id", id];
        world.radian_command().current_dir(&app.dir).args(arguments).stderr(Stdio::null()).spawn().unwrap()
    };
    let (mut host, chat) = (held("s1", "2"), hub.chat("s1"));
    chat.await_row("live", "hub");
    chat.prompt("PERMIT: deploy");
    let request = chat.await_request();

    // One that became idle later has gone by now, so only the approval keeps the first.
    assert!(held("clock", "2").wait().unwrap().success());
    chat.answer(&request, "allow_once").json();
    assert!(host.wait().unwrap().success());
    chat.await_row("live", "none");
    chat.prompt("SAY: back");
    chat.await_reply("back");
    assert_eq!(chat.said("user").len(), 2);
}

#[test]
fn after_hub_and_agent_are_killed_the_turn_has_failed_and_the_session_goes_on() {
    let world = open_machine();
    world.project("app", &[]);
    let mut hub = world.hub();
    let chat = hub.start_chat("RUN: echo $$\nSAY: partial\nWAIT:");
    chat.until(|replica| replica.has_said("partial"));
    let (agent, id) = (chat.said("tool_result")[0].parse().unwrap(), chat.id);

    hub.end_with(Signal::KILL);
    signal(agent, Signal::KILL);
    let hub = world.hub();
    let chat = hub.chat(&id);
    chat.await_reply("partial");
    assert!(chat.said("outcome")[0].starts_with("Result failed"));
    chat.post("cancel", json!({})).json();
    chat.prompt("SAY: again");
    chat.await_reply("again");
}

#[test]
fn after_hub_and_host_are_killed_the_reply_reads_interrupted_and_the_queue_is_kept() {
    let world = open_machine();
    world.project("app", &[]);
    let mut hub = world.hub();
    let chat = hub.start_chat("SAY: partial\nWAIT:");
    chat.until(|replica| replica.has_said("partial"));
    chat.prompt("SAY: queued");
    let (id, host) = (chat.id, the_host(&world));

    hub.end_with(Signal::KILL);
    signal(host, Signal::KILL);
    eventually("the host died", || !is_running(host));
    let hub = world.hub();
    let chat = hub.chat(&id);
    assert_eq!((&chat.row()["live"], &chat.row()["state"]), (&json!("none"), &json!("idle")));
    assert_eq!(chat.entries()[1]["interrupted"], true);

    chat.prompt("SAY: again");
    chat.await_reply("again");
    assert_eq!(chat.said("user")[1..], ["SAY: queued", "SAY: again"]);
}
