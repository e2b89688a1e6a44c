//! The main job, whole: a real agent, a real project's own tests, and an owner who has only HTTP.

use serde_json::json;
use sessions::agents::KnownAgent;

use super::{Repo, assert_has};
use crate::support::World;

#[test]
fn claude_takes_a_cargo_task_to_a_remote_branch() {
    let mut world = World::new();
    world.use_real_agent(KnownAgent::Claude);
    let repo = Repo(world.project(
        "app",
        &[
            (".gitignore", "/target\n"),
            (
                "Cargo.toml",
                "[package]\nname = 'answer'\nversion = '1.0.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
            ),
            (
                "src/lib.rs",
                "pub const ANSWER: u8 = 41;\n#[test]\nfn is_even() { assert!(ANSWER % 2 == 0) }\n",
            ),
        ],
    ));
    let remote = repo.add_remote();

    let brief = "RUN: perl -pi -e s/41/42/ src/lib.rs && git commit -qam Answer\nSAY: It is 42.";
    let (merged, test_log) = review_and_merge(&repo, brief, "src/lib.rs", "cargo test");
    assert_has(test_log, "test is_even ... ok");
    assert_eq!(world.git(&remote, &["log", "-1", "--format=%H %s", "main"]), format!("{merged} Answer"));
}

#[test]
fn codex_takes_an_npm_task_to_the_local_branch() {
    let mut world = World::new();
    world.use_real_agent(KnownAgent::Codex);
    let package = r#"{"scripts": {"test": "node --test"}, "dependencies": {"even": "file:vendor/even"}}"#;
    let test =
        "require('node:test')('is even', () => require('assert')(require('even')(require('./answer'))))";
    let repo = Repo(world.project(
        "app",
        &[
            ("package.json", package),
            ("vendor/even/package.json", r#"{"name": "even", "version": "1.0.0"}"#),
            ("vendor/even/index.js", "module.exports = (n) => n % 2 === 0\n"),
            ("answer.js", "module.exports = 41\n"),
            ("answer.test.js", test),
        ],
    ));

    // The edit needs the dependency too. Nothing ignores `node_modules`, and the agent does not commit.
    let brief = "RUN: test -d node_modules/even && perl -pi -e s/41/42/ answer.js\nSAY: It is 42.";
    let (merged, test_log) = review_and_merge(&repo, brief, "answer.js", "npm test");
    assert_has(test_log, "pass 1");
    assert_eq!(repo.git(&["log", "-1", "--format=%H %s", "main"]), format!("{merged} It is 42."));
    assert_eq!(repo.read("answer.js"), "module.exports = 42\n");
}

/// Returns the merged commit, and the output of the project's tests in the gate.
fn review_and_merge(repo: &Repo<'_>, brief: &str, file: &str, test_command: &str) -> (String, String) {
    let hub = repo.world.hub();
    let mut events = hub.events();
    let task = repo.queue("answer", brief, "run");
    let event = events.until(|_, event| event["id"] == task);
    assert_eq!(event["value"], "review.awaiting_human", "{:#}", repo.show(&task));

    let get = |part: &str| hub.get(&repo.url(&format!("{task}/{part}"))).json();
    assert_eq!(get("report")["text"], "It is 42.");
    assert_eq!(get("diff"), json!([{"path": file, "added": 1, "removed": 1}]));
    assert_has(&get(&format!("diff/{file}"))["text"], "= 42");
    let tests = &get("verdicts")[0]["verdict"]["commands"][1];
    assert_eq!((&tests["line"], &tests["exit_code"]), (&json!(test_command), &json!(0)));

    let reply = hub.post(&repo.url(&format!("{task}/merge")), "").json();
    events.wait_for(&task, "done.merged");
    let merged = repo.text(&task, "merged_sha");
    assert_eq!(reply, json!({"ok": true, "text": format!("{task} done.merged ({merged})")}));
    (merged, repo.world.read(tests["log"].as_str().unwrap()))
}
