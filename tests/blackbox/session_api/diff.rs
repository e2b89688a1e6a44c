//! A session's working-tree diff.

use std::fs;

use serde_json::json;

use super::{Journal, machine, refused};

#[test]
fn it_has_all_that_is_not_committed_and_disturbs_neither_the_owner_nor_the_agent() {
    let world = machine();
    let app = world.project("app", &[("gone.txt", "x\n"), (".gitignore", "*.log\n")]);
    app.git(&["add", "--all"]);
    app.git(&["commit", "--quiet", "--allow-empty", "--message", "Set up"]);
    let hub = world.hub();
    let chat = hub.start_chat("RUN: echo more >> README.md; rm gone.txt; echo new > 'a *.txt'; touch x.log\nPERMIT: go\nRUN: cat README.md\nSAY: done");
    let request = chat.await_request();
    world.write("app/src/staged.txt", "staged\n");
    app.git(&["add", "src"]);
    let index = fs::read(app.dir.join(".git/index")).unwrap();

    let files = json!([
        { "path": "README.md", "added": 1, "removed": 0 },
        { "path": "a *.txt", "added": 1, "removed": 0 },
        { "path": "gone.txt", "added": 0, "removed": 1 },
        { "path": "src/staged.txt", "added": 1, "removed": 0 },
    ]);
    assert_eq!(hub.get(&chat.api("diff")).json(), files);
    for (path, ending) in [("a%20*.txt", "+new\n"), ("src/staged.txt", "+staged\n")] {
        let diff = hub.get(&chat.api(&format!("diff/{path}"))).json();
        assert!(diff["text"].as_str().unwrap().ends_with(ending) && diff["truncated"] == false, "{diff}");
    }
    for path in ["x.log", "*", "..%2Fhome%2F.gitconfig"] {
        refused(hub.get(&chat.api(&format!("diff/{path}"))), 404);
    }
    assert_eq!(fs::read(app.dir.join(".git/index")).unwrap(), index);

    chat.answer(&request, "allow_once").json();
    chat.await_reply("done");
    assert_eq!(chat.said("tool_result").last().unwrap(), "# Sample\nmore");
    chat.close();
    assert_eq!(hub.get(&chat.api("diff")).json(), files);
}

#[test]
fn a_large_diff_is_cut_and_says_so() {
    let world = machine();
    Journal::new(&world, "s1", &world.project("app", &[]).dir);
    world.write("app/large.txt", "line\n".repeat(100_000));
    let hub = world.hub();

    let diff = hub.get(&hub.chat("s1").api("diff/large.txt")).json();
    assert_eq!((diff["text"].as_str().unwrap().len(), &diff["truncated"]), (256 << 10, &json!(true)));
}
