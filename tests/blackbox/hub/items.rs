//! The routes that read the version, the repositories, and their plans and tasks.

use serde_json::json;

use super::{Latch, SMALL_CHANGE, column, machine, open_machine, plan_of, reviewable};
use crate::support::World;

#[test]
fn the_version_names_the_api_and_the_file_format() {
    let world = World::new();
    let reply = world.hub().get("/v1/version");
    assert_eq!(reply.json(), json!({"api_version": 3, "schema_version": 1}));
    assert_eq!(reply.headers["content-type"], "application/json");
}

#[test]
fn repositories_are_listed_in_registry_order_and_scheduled_from_the_first_answer() {
    let world = machine();
    let projects = ["zebra", "ant"].map(|name| world.project(name, &[]));
    let hub = world.hub();
    let expected = projects.each_ref().map(|project| {
        json!({"name": project.name, "path": project.dir, "scheduled": true, "lock_holder": hub.pid().to_string()})
    });
    assert_eq!(hub.get("/v1/repos").json(), json!(expected));
}

#[test]
fn items_are_the_very_bytes_that_the_command_line_prints() {
    let world = machine();
    let project = world.project("app", &[]);
    let hub = world.hub();
    assert_eq!(hub.get("/v1/repos/app/items").body, project.arc(&["list", "--json"]).stdout);

    let reviewed = reviewable(&project, "reviewed", SMALL_CHANGE);
    let plan = project.add_plan("draft");
    let waiting = project.add_task(&plan, "waiting", "Ünïcode, \"quotes\" and a\ttab 🙂", &[]);
    let list = hub.get("/v1/repos/app/items");
    assert_eq!(list.json().as_array().unwrap().len(), 2);
    assert_eq!(list.headers["content-type"], "application/json");
    assert_eq!(list.body, project.arc(&["list", "--json"]).stdout);
    for id in [reviewed, plan, waiting] {
        assert_eq!(hub.get(&project.url(&id)).body, project.arc(&["show", &id, "--json"]).stdout);
    }
}

#[test]
fn what_is_unknown_is_404_in_the_command_lines_words() {
    let world = machine();
    let project = world.project("app", &[]);
    let plan = project.add_plan("draft");
    let hub = world.hub();
    let error = |path: &str| hub.get(path).expect(404)["error"].as_str().unwrap().to_owned();

    let said = project.arc(&["show", "TK0009-none"]).fails(1);
    assert_eq!(format!("radian arc: {}", error(&project.url("TK0009-none"))), said);
    assert_eq!(error("/v1/repos/other/items"), "no repository named `other` is registered");
    for rest in ["", "/report", "/verdicts", "/diff", "/diff/README.md", "/conversation"] {
        assert!(error(&format!("/v1/repos/other/items/{plan}{rest}")).contains("`other`"));
        for id in ["TK0009-none", "not-an-id", "..%2Fconfig", "%FF"] {
            error(&project.url(&format!("{id}{rest}")));
        }
        if !rest.is_empty() {
            assert_eq!(error(&project.url(&format!("{plan}{rest}"))), format!("no task `{plan}`"));
        }
    }
}

#[test]
fn board_column_follows_a_task_through_its_life() {
    let world = open_machine();
    let project = world.project("app", &[]);
    let (agent, gate) = (Latch::new(&world, "agent"), Latch::new(&world, "gate"));
    project.check_with(&[&gate.line()]);
    let task = project.queue("work", &agent.brief(), "off");
    let plan = plan_of(&project, &task);
    let hub = world.hub();
    let mut events = hub.events();
    let assert_column = |expected: Option<&str>| {
        assert_eq!(hub.get(&project.url(&task)).json().get("board_column"), Some(&json!(expected)));
        for tasks in [&hub.get(&project.url(&plan)).json(), &hub.get("/v1/repos/app/items").json()[0]] {
            assert_eq!(column(&tasks["tasks"], "board_column"), json!([expected]));
        }
    };

    assert_column(Some("todo"));
    project.arc(&["auto", &plan, "run"]).ok();
    for (latch, expected) in [(agent, "doing"), (gate, "verifying")] {
        let _waiting = latch.reached();
        assert_column(Some(expected));
    }
    events.wait_for(&task, "review.awaiting_human");
    assert_column(Some("needs_you"));
    project.arc(&["merge", &task]).ok();
    assert_column(None);
}

#[test]
fn a_task_whose_plan_cannot_be_read_has_no_column() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = project.queue("work", SMALL_CHANGE, "off");
    std::fs::remove_file(project.store(&format!("plans/{}.md", plan_of(&project, &task)))).unwrap();
    // The log and the ledger would stand in for the file.
    std::fs::remove_dir_all(project.store("ledger")).unwrap();
    assert_eq!(world.hub().get(&project.url(&task)).json().get("board_column"), Some(&json!(null)));
}

#[test]
fn a_broken_task_file_is_named_with_its_line_and_hides_no_other_task() {
    let world = machine();
    let project = world.project("app", &[]);
    let [broken, sound] = ["broken", "sound"].map(|slug| project.queue(slug, SMALL_CHANGE, "off"));
    let file = project.store(&format!("tasks/{broken}.md"));
    world.write(&file, world.read(&file).replacen("---\n", "---\ncolour: red\n", 1));
    let mut hub = world.hub();

    hub.stdout.wait_for(&format!("{broken}.md:2: "));
    assert_eq!(hub.get("/v1/repos/app/items").body, project.arc(&["list", "--json"]).stdout);
    assert_eq!(hub.get(&project.url(&sound)).json()["board_column"], "todo");
}
