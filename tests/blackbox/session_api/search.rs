//! Full-text search, by the API and by `radian search`.

use std::{fs, thread};

use serde_json::{Value, json};

use super::{Journal, column, list, machine, refused};
use crate::support::{TestHub, World};

#[track_caller]
fn search(hub: &TestHub, query: &str) -> Value {
    hub.get(&format!("/api/search?q={query}")).json()
}

#[test]
fn it_finds_sessions_tasks_and_what_workers_said() {
    let world = machine();
    let (app, other) = (world.project("app", &[]), world.project("other", &[]));
    let task = app.queue("export", "Export the walrus.\nRUN: echo nar''whal | tee a.txt", "off");
    app.arc(&["start", &task]).ok();
    Journal::new(&world, "s1", &app.dir).user("Hello").assistant("The Café has a walrus tusk");
    Journal::new(&world, "s2", &other.dir).user("Another tusk");
    Journal::new(&world, "stray", &world.home()).user("A stray tusk");
    let hub = world.hub();

    let hit = json!({
        "repo": "app", "kind": "session", "session": "s1", "index": 1,
        "snippet": "The Café has a walrus tusk", "workspace": app.dir,
    });
    // The first searches come at once, and all set up the index.
    thread::scope(|scope| {
        [(); 4].map(|()| drop(scope.spawn(|| assert_eq!(search(&hub, "cafe+WAL"), json!([hit])))))
    });
    assert_eq!(column(&search(&hub, "tusk"), "session"), json!(["s2", "s1"]));
    assert_eq!(column(&search(&hub, "tusk&repo=app"), "session"), json!(["s1"]));
    assert_eq!(list(search(&hub, "tusk&limit=1")).len(), 1);
    assert!(
        list(search(&hub, "export+walrus")).iter().any(|hit| hit["kind"] == "task" && hit["task"] == *task)
    );
    let said = search(&hub, "narwhal");
    assert_eq!((column(&said, "kind"), column(&said, "attempt")), (json!(["attempt"]), json!([1])));
}

#[test]
fn it_follows_journals_as_they_grow_break_and_go() {
    let world = World::new();
    let app = world.project("app", &[]);
    let (mut journal, hub) = (Journal::new(&world, "s1", &app.dir), world.hub());
    let blocks = |query| column(&search(&hub, query), "index");

    journal.user("first").streamed("wal");
    assert_eq!((blocks("wal"), blocks("walrus")), (json!([1]), json!([])));
    journal.streamed("rus").assistant("walrus");
    assert_eq!((blocks("walrus"), blocks("first")), (json!([1]), json!([0])));
    journal.replace_with("summary").write("not JSON\n");
    assert_eq!((blocks("walrus"), blocks("summary")), (json!([]), json!([0])));
    fs::remove_file(journal.path).unwrap();
    assert_eq!(blocks("summary"), json!([]));
}

#[test]
fn a_query_is_only_ever_words() {
    let world = World::new();
    Journal::new(&world, "s1", &world.project("app", &[]).dir).user("call parse_content() - NOT \"now\"");
    let hub = world.hub();

    for query in ["parse_content()", "NOT", "%22now", "call+-+now", "now+-", "call%00now"] {
        assert_eq!(list(search(&hub, query)).len(), 1, "{query}");
    }
    for query in ["*", "%22", "text:call", "call+OR+none", "(", "%27;--"] {
        assert_eq!(search(&hub, query), json!([]), "{query}");
    }
    for query in ["", "q=", "q=+", "q=a&limit=0", &format!("q={}", "a+".repeat(33))] {
        refused(hub.get(&format!("/api/search?{query}")), 400);
    }
    refused(hub.get("/api/search?q=a&repo=none"), 404);
}

#[test]
fn the_command_searches_here_or_everywhere_without_a_hub() {
    let world = World::new();
    let (app, other) = (world.project("app", &[("src/a.rs", "")]), world.project("other", &[]));
    Journal::new(&world, "s1", &app.dir).user("a walrus\n\u{1b}[2J");
    Journal::new(&world, "s2", &other.dir).user("walrus");
    let search =
        |arguments: &[&str]| world.radian_in(&app.dir.join("src"), &[&["search"], arguments].concat());

    assert_eq!(search(&["walrus"]).ok(), "session s1  a walrus \\u{1b}[2J");
    assert_eq!(search(&["walrus", "tusk"]).ok(), "no match");
    assert_eq!(
        world.normalize(&search(&["--all", "--limit=1", "walrus"]).ok()),
        "$WORLD/other  session s2  walrus"
    );
    assert_eq!(column(&search(&["--all", "--json", "walrus"]).json(), "session"), json!(["s2", "s1"]));
    assert!(search(&[" "]).fails(2).contains("words to search for"));
}
