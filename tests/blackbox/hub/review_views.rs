//! What the app reads to review a task: its changes, its attempts, and its checks as they run.

use std::fs;

use serde_json::{Value, json};

use super::{Latch, SMALL_CHANGE, column, machine, open_machine, reviewable};

#[test]
fn changes_name_their_commit_find_renames_and_refuse_another_commit() {
    let world = machine();
    let project = world.project("app", &[("old.txt", "1\n2\n3\n4\n"), ("spot", "a file\n")]);
    let brief = "RUN: mv old.txt new.txt; echo 5 >> new.txt; rm spot; mkdir spot; seq 100000 > spot/long";
    let task = reviewable(&project, "work", brief);
    let hub = world.hub();
    let get = |rest: &str| hub.get(&format!("/api/repos/app/items/{task}/changes{rest}"));
    let text = |query: &str| get(&format!("/file?{query}")).json()["text"].as_str().unwrap().to_owned();

    let (changes, commit) = (get("").json(), project.git(&["rev-parse", &format!("work/{task}")]));
    assert_eq!(changes["commit"], commit.trim());
    assert_eq!(column(&changes["files"], "path"), json!(["new.txt", "spot", "spot/long"]));
    assert_eq!(changes["files"][0]["renamed_from"], "old.txt");
    assert!(
        text(&format!("path=new.txt&renamed_from=old.txt&commit={}", commit.trim())).ends_with(" 4\n+5\n")
    );
    assert!(text("path=spot").ends_with("-a file\n"));
    assert!(text("path=spot/long").ends_with("+100000\n"));
    get(&format!("/file?path=spot&commit={}", "0".repeat(40))).expect(409);
    for path in ["README.md", "../x", "/etc/passwd", "", "a%00"] {
        get(&format!("/file?path={path}")).expect(404);
    }
}

#[test]
fn a_recheck_keeps_the_report_of_the_attempt_that_it_checks() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = reviewable(&project, "work", SMALL_CHANGE);
    project.arc(&["reverify", &task]).ok();
    project.arc(&["reject", &task, "--note", "No."]).ok();

    let history = world.hub().get(&format!("/api/repos/app/items/{task}/attempts")).json();
    assert_eq!(column(&history["attempts"], "is_recheck"), json!([false, true]));
    assert_eq!(column(&history["attempts"], "end"), json!(["superseded", "rejected"]));
    assert_eq!(history["report"], "Done.");
}

#[test]
fn checks_are_followed_line_by_line_and_only_their_own_logs_are_served() {
    let world = open_machine();
    let (project, latch) = (world.project("app", &[]), Latch::new(&world, "check"));
    project.check_with(&["true", &format!("echo before; {}; echo after", latch.line()), "true"]);
    let task = project.queue("work", SMALL_CHANGE, "run");
    let hub = world.hub();
    let watch = |tag: &str, index: u32| {
        let mut link = hub.web_link();
        let stage = "commands";
        link.send(
            json!({ "_tag": tag, "repo": "app", "task": task, "attempt": 1, "stage": stage, "index": index }),
        );
        link
    };
    let statuses = |reply: Value| column(&reply["stages"][0]["lines"], "status");

    let waiting = latch.reached();
    let (mut checks, mut log) = (watch("WatchChecks", 0), watch("WatchCheckLog", 1));
    assert_eq!(statuses(checks.receive().unwrap()), json!(["passed", "running", "waiting"]));
    assert_eq!(log.receive().unwrap()["log"]["text"], "before\n");
    drop(waiting);
    assert_eq!(
        log.receive().unwrap()["log"],
        json!({ "text": "after\n", "continues": true, "is_cut": false })
    );
    let passed = checks.until(|reply| reply["stages"][0]["status"] == "passed");
    assert_eq!(statuses(passed), json!(["passed", "passed", "passed"]));

    let path = project.store(&format!("runs/{task}/attempts/{task}-1/verdicts/commands.json"));
    let mut verdict: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    verdict["commands"][0]["log"] = json!(project.dir.join("README.md"));
    fs::write(path, verdict.to_string()).unwrap();
    for index in [0, 3] {
        assert_eq!(watch("WatchCheckLog", index).receive().unwrap()["_tag"], "CommandFailed");
    }
}
