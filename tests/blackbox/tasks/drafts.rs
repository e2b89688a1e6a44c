//! Editing a draft through the API.

use serde_json::{Value, json};

use super::{ADD_FILE, Repo, assert_has, world};
use crate::hub::column;

#[test]
fn the_owner_rewrites_reorders_and_drops_tasks() {
    let world = world();
    let repo = Repo::new(&world);
    let plan = repo.add_plan("chain");
    let first = repo.add_task(&plan, "first", ADD_FILE, &[]);
    let second = repo.add_task(&plan, "second", "Old.", &["--after", &first]);
    let third = repo.add_task(&plan, "third", "", &["--after", &second]);
    let hub = world.hub();
    let post = |id: &str, action: &str, body: Value| {
        hub.post(&format!("/api/repos/app/items/{id}/{action}"), &body.to_string())
    };

    let draft =
        post(&plan, "edit-plan", json!({"title": "Chain", "request": "\u{feff}One\r\nTwo\r\n"})).json();
    assert_eq!((&draft["title"], &draft["request"]), (&json!("Chain"), &json!("One\nTwo")));
    let draft = post(&second, "edit-task", json!({"title": "2nd", "brief": "New.", "after": []})).json();
    assert_eq!(draft["tasks"][1], json!({"id": second, "title": "2nd", "brief": "New.", "after": []}));
    post(&second, "edit-task", json!({"after": [first]})).json();

    assert_has(post(&first, "edit-task", json!({"after": [third]})).expect(422), "cycle");
    assert_has(post(&first, "edit-task", json!({"brief": " "})).expect(400), "the brief is empty");
    assert_has(post(&first, "edit-task", json!({"phase": "merged"})).expect(400), "unknown field");

    let draft = post(&second, "drop", json!({})).json();
    assert_eq!(draft, hub.get(&format!("/api/repos/app/items/{plan}/draft")).json());
    assert_eq!(column(&draft["tasks"], "after"), json!([[], [first]]));
    assert_has(repo.text(&second, "body"), "New.");
    assert_eq!(repo.phase(&second), "failed.cancelled");

    // The owner's own edit needs no second confirmation, and a title that was the brief stays one.
    repo.arc(&["confirm", &plan]).ok();
    assert_eq!(post(&third, "edit-task", json!({"title": "3rd"})).json()["tasks"][1]["brief"], "3rd");
    assert_eq!(repo.phase(&third), "todo.ready");
    assert_has(repo.arc(&["drop", &third]).fails(3), "only a draft's tasks are dropped");
    assert_has(post(&plan, "edit-plan", json!({"title": "Late"})).expect(409), "is `confirmed`");
    repo.start(&first);
    assert_has(post(&first, "edit-task", json!({"title": "Late"})).expect(409), "only a task in `todo`");
}
