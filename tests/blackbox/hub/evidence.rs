//! The report, the verdicts and the conversation of a task.

use serde_json::{Value, json};

use super::{SMALL_CHANGE, column, machine, reviewable};

#[test]
fn a_task_that_has_not_run_has_nothing_to_show() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = project.queue("work", SMALL_CHANGE, "off");
    let hub = world.hub();
    let get = |rest: &str| hub.get(&project.url(&format!("{task}/{rest}")));

    assert_eq!((get("report").status, get("report").body), (204, String::new()));
    assert_eq!([get("verdicts").json(), get("diff").json()], [json!([]), json!([])]);
    assert_eq!(get("conversation").json(), json!({"task": task, "attempt": null, "entries": []}));
    get("conversation?attempt=1").expect(404);
    get("diff/README.md").expect(404);
}

#[test]
fn an_attempt_in_which_the_agent_said_nothing_has_no_report() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", "RUN: touch new");
    assert_eq!(world.hub().get(&project.url(&format!("{task}/report"))).status, 204);
}

#[test]
fn the_newest_attempt_is_shown_unless_another_is_asked_for() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", "SAY: Looking.\nRUN: echo x | tee -a log\nSAY: First.");
    project.arc(&["rework", &task, "--note", "RUN: true\nSAY: Second."]).ok();
    project.arc(&["start", &task]).ok();
    let hub = world.hub();
    let get = |rest: &str| hub.get(&project.url(&format!("{task}/{rest}")));

    assert_eq!(get("report").json(), json!({"attempt": format!("{task}-2"), "text": "Second."}));
    assert_eq!(get("conversation").json()["attempt"], 2);
    assert_eq!(get("conversation").body, get("conversation?attempt=2").body);

    let first = get("conversation?attempt=1").json();
    assert_eq!((&first["task"], &first["attempt"]), (&json!(task), &json!(1)));
    let entries = first["entries"].as_array().unwrap();
    let said = entries.iter().filter(|entry| entry["kind"] == "assistant").map(|entry| &entry["text"]);
    assert_eq!(Vec::from_iter(said), ["Looking.", "First."]);
    let call = entries.iter().find(|entry| entry["kind"] == "tool_call").unwrap().as_object().unwrap();
    assert_eq!(
        Vec::from_iter(call.keys().map(String::as_str)).join(" "),
        "kind text is_error result error_code card tool compaction interrupted images via"
    );

    for (number, status) in [("3", 404), ("0", 404), ("99999999999", 404), ("two", 400), ("", 400)] {
        assert!(get(&format!("conversation?attempt={number}")).expect(status)["error"].is_string());
    }
}

#[test]
fn verdicts_come_in_stage_order_each_with_its_file() {
    let world = machine();
    let project = world.project("app", &[]);
    project.check_with(&["test -e hello.txt"]);
    let failing = project.queue("failing", "RUN: touch other", "off");
    project.arc(&["start", &failing]).ok();
    let merged = reviewable(&project, "merged", SMALL_CHANGE);
    project.arc(&["merge", &merged]).ok();
    let hub = world.hub();
    let verdicts = |task: &str| hub.get(&project.url(&format!("{task}/verdicts"))).json();

    let passed = verdicts(&merged);
    assert_eq!(column(&passed, "stage"), json!(["commands", "human", "integration"]));
    for entry in passed.as_array().unwrap() {
        assert_eq!((&entry["result"], entry.get("reason")), (&json!("pass"), Some(&Value::Null)));
        let file: Value = serde_json::from_str(&world.read(entry["path"].as_str().unwrap())).unwrap();
        assert_eq!(entry["verdict"], file);
    }
    let failed = verdicts(&failing);
    assert_eq!(
        [column(&failed, "result"), column(&failed, "reason")],
        [json!(["fail"]), json!(["command_failed"])]
    );
}
