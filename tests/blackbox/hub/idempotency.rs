//! `Idempotency-Key`: a write that is sent again applies once.

use std::io::Write;
use std::net::TcpStream;
use std::thread;

use rustix::process::Signal;

use super::{Latch, SMALL_CHANGE, machine, open_machine, reviewable};
use crate::support::{Reply, TestHub};

fn post(hub: &TestHub, key: &str, path: &str, body: &str) -> Reply {
    hub.send("POST", path, &[("authorization", &hub.bearer()), ("idempotency-key", key)], body)
}

/// Sends a request whose answer nobody will read.
fn post_unheard(hub: &TestHub, key: &str, path: &str) -> TcpStream {
    let mut socket = TcpStream::connect(&hub.address).unwrap();
    let headers = format!("Host: hub\r\nAuthorization: {}\r\nIdempotency-Key: {key}", hub.bearer());
    write!(socket, "POST {path} HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    socket
}

fn was_replayed(reply: &Reply) -> bool {
    reply.headers.contains_key("idempotent-replayed")
}

#[test]
fn a_retry_gets_the_first_answer_and_undoes_nothing_even_after_a_crash() {
    let world = machine();
    let project = world.project("app", &[]);
    let plan = project.add_plan("plan");
    let (path, body) = (project.url(&format!("{plan}/priority")), r#"{"priority": "P1"}"#);
    let mut hub = world.hub();
    let first = post(&hub, "key", &path, body);
    assert!(first.status == 200 && !was_replayed(&first));
    project.arc(&["priority", &plan, "P5"]).ok();

    let retry = post(&hub, "key", &path, body);
    hub.end_with(Signal::KILL);
    let hub = world.hub();
    for retry in [retry, post(&hub, "key", &path, body)] {
        assert!(was_replayed(&retry));
        assert_eq!(retry.json(), first.json());
    }
    assert_eq!(project.show(&plan)["priority"], "P5");
    post(&hub, "another key", &path, body).json();
    assert_eq!(project.show(&plan)["priority"], "P1");
}

#[test]
fn a_key_belongs_to_one_request_but_a_refusal_does_not_spend_it() {
    let world = machine();
    let project = world.project("app", &[]);
    let plan = project.add_plan("plan");
    let hub = world.hub();
    let act = |key: &str, action, body| post(&hub, key, &project.url(&format!("{plan}/{action}")), body);

    act("key", "confirm", "").expect(409);
    project.add_task(&plan, "work", SMALL_CHANGE, &[]);
    act("key", "confirm", "").json();
    for (action, body) in [("confirm", "{}"), ("cancel", "")] {
        assert!(
            act("key", action, body).expect(422)["text"].as_str().unwrap().contains("a different request")
        );
    }
    for key in [String::new(), "k".repeat(256)] {
        act(&key, "cancel", "").expect(400);
    }
    assert_eq!(project.show(&plan)["status"], "confirmed");
}

#[test]
fn retries_while_the_first_still_runs_share_its_answer_though_its_client_has_gone() {
    let world = open_machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", SMALL_CHANGE);
    let (gate, path) = (Latch::new(&world, "gate"), project.url(&format!("{task}/reverify")));
    project.check_with(&[&gate.line()]);
    let hub = world.hub();
    let first = post_unheard(&hub, "key", &path);
    let check = gate.reached();
    drop(first);

    thread::scope(|scope| {
        let retries = [(); 4].map(|()| scope.spawn(|| post(&hub, "key", &path, "")));
        assert_eq!(hub.get(&project.url(&task)).json()["phase"], "verifying");
        drop(check);
        for retry in retries.map(|retry| retry.join().unwrap()) {
            assert!(was_replayed(&retry));
            assert!(retry.json()["text"].as_str().unwrap().ends_with("-> review.awaiting_human"));
        }
    });
    assert_eq!(project.show(&task)["attempt"], 2);
}

#[test]
fn a_request_that_the_hub_died_in_is_not_run_again() {
    let world = open_machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", SMALL_CHANGE);
    let (gate, path) = (Latch::new(&world, "gate"), project.url(&format!("{task}/reverify")));
    project.check_with(&[&gate.line()]);
    let mut hub = world.hub();
    let (_first, check) = (post_unheard(&hub, "key", &path), gate.reached());
    hub.end_with(Signal::KILL);

    let hub = world.hub();
    let mut events = hub.events();
    drop(check);
    events.wait_for(&task, "review.awaiting_human");
    assert!(post(&hub, "key", &path, "").expect(409)["text"].as_str().unwrap().contains("the hub stopped"));
    assert_eq!(project.show(&task)["attempt"], 2);
}

#[test]
fn a_retried_restart_restarts_once() {
    let world = machine();
    let mut hub = world.hub();
    let first = post(&hub, "key", "/api/hub/restart", "").json();
    hub.stdout.wait_for("hub: listening on ");
    let instance = hub.instance();
    assert_ne!(instance, first["instance"]);
    assert_eq!(post(&hub, "key", "/api/hub/restart", "").json(), first);
    assert_eq!(hub.instance(), instance);
}
