//! Creating tasks, and the actions that answer without waiting.

use serde_json::{Value, json};

use super::{SMALL_CHANGE, machine, reviewable};
use crate::support::{Reply, TestHub, fixture};

fn post(hub: &TestHub, path: &str, body: Value) -> Reply {
    hub.post(&format!("/api/repos/app/{path}"), &body.to_string())
}

fn create(hub: &TestHub, path: &str, body: Value) -> String {
    post(hub, path, body).json()["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_task_runs_on_the_agent_that_it_names() {
    let world = machine();
    let program = fixture("fake-agent");
    world.configure(&format!("agents.other = {{ command = [{program:?}], env.WHO = 'other' }}"));
    let project = world.project("app", &[]);
    let hub = world.hub();
    let mut events = hub.events();

    let task = create(&hub, "tasks", json!({ "brief": "Sign it\nRUN: echo $WHO > who", "agent": "other" }));
    events.wait_for(&task, "review.awaiting_human");
    assert_eq!(
        (task.as_str(), project.git(&["show", &format!("work/{task}:who")])),
        ("TK0001-sign-it", "other".into())
    );

    assert_eq!(post(&hub, "tasks", json!({ "brief": " \n" })).status, 422);
    assert_eq!(post(&hub, "tasks", json!({ "brief": "x", "priority": "P9" })).status, 400);
}

#[test]
fn a_plan_is_built_task_by_task_and_one_can_be_started_while_it_is_paused() {
    let world = machine();
    let project = world.project("app", &[]);
    let hub = world.hub();
    let mut events = hub.events();
    let plan = create(&hub, "plans", json!({ "request": "Export reports" }));
    let first = create(&hub, &format!("items/{plan}/tasks"), json!({ "brief": SMALL_CHANGE }));
    let second = create(&hub, &format!("items/{plan}/tasks"), json!({ "brief": "Docs", "after": [first] }));
    project.arc(&["confirm", &plan]).ok();

    assert_eq!(post(&hub, &format!("items/{second}/start"), json!({})).status, 409);
    post(&hub, &format!("items/{first}/start"), json!({})).json();
    events.wait_for(&first, "review.awaiting_human");
    post(&hub, &format!("items/{first}/recheck"), json!({})).json();
    events.wait_for(&first, "review.awaiting_human");
    assert_eq!(project.show(&first)["attempt"], 2);
}

#[test]
fn an_approval_counts_only_for_the_commit_that_the_owner_saw() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", "RUN: date +%N >> hello.txt");
    let seen = project.show(&task)["head_sha"].take();
    let hub = world.hub();
    let mut events = hub.events();

    post(&hub, &format!("items/{task}/rework"), json!({ "note": "Once more." })).json();
    post(&hub, &format!("items/{task}/start"), json!({})).json();
    events.wait_for(&task, "review.awaiting_human");
    assert_eq!(post(&hub, &format!("items/{task}/approve"), json!({ "commit": seen })).status, 409);

    post(&hub, &format!("items/{task}/approve"), json!({ "commit": project.show(&task)["head_sha"] })).json();
    events.wait_for(&task, "done.merged");
}

#[test]
fn a_task_that_ran_out_of_retries_can_be_tried_again() {
    let world = machine();
    let project = world.project("app", &[]);
    project.configure("limits.max_attempts = 1");
    let task = project.queue("work", "FAIL: no", "off");
    assert_eq!(project.arc(&["retry", &task]).status, Some(3));
    for _ in 0..2 {
        project.arc(&["start", &task]).ok();
    }
    assert_eq!(project.phase(&task), "failed.exhausted");

    assert_eq!(project.arc(&["retry", &task]).ok(), format!("{task} todo.ready"));
    assert_eq!(project.show(&task)["retry_count"], 0);
}

#[test]
fn a_plan_is_run_only_as_the_owner_read_it() {
    let world = machine();
    let project = world.project("app", &[]);
    let hub = world.hub();
    let mut events = hub.events();
    let plan = create(&hub, "plans", json!({ "request": "Export reports" }));
    let task = create(&hub, &format!("items/{plan}/tasks"), json!({ "brief": "Docs" }));
    let run = |revision: Value| post(&hub, &format!("items/{plan}/run"), json!({ "revision": revision }));
    let revision = || {
        let mut link = hub.web_link();
        link.send(json!({ "_tag": "WatchBoard", "repo": "app" }));
        link.receive().unwrap()["plans"][0]["revision"].take()
    };

    let read = revision();
    post(&hub, &format!("items/{task}/edit-task"), json!({ "brief": SMALL_CHANGE })).json();
    assert_eq!(run(read).status, 409);
    let read = revision();
    project.arc(&["priority", &plan, "P1"]).ok();
    run(read).json();
    events.wait_for(&task, "review.awaiting_human");
}
