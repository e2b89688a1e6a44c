//! `/v1/events`

use std::fs;

use super::{SMALL_CHANGE, machine, reviewable};
use crate::support::Events;

/// The next event, as the values of its data in order.
#[track_caller]
fn next(events: &mut Events) -> String {
    let (name, data) = events.next_event().unwrap();
    assert_eq!(name, "transition");
    Vec::from_iter(data.as_object().unwrap().values().map(|value| value.as_str().unwrap())).join(" ")
}

#[test]
fn an_event_is_a_name_and_one_line_of_data_with_no_id_and_is_not_replayed() {
    let world = machine();
    let project = world.project("app", &[]);
    let [early, late] = ["early", "late"].map(|slug| project.queue(slug, SMALL_CHANGE, "off"));
    let hub = world.hub();
    let mut first = hub.events();
    project.arc(&["cancel", &early]).ok();
    first.wait_for(&early, "failed.cancelled");

    let mut second = hub.events();
    project.arc(&["cancel", &late]).ok();
    first.wait_for(&late, "failed.cancelled");
    second.0.wait_for("data: ");
    second.0.find(str::is_empty);
    let data = format!(
        r#"data: {{"repo":"app","kind":"task","id":"{late}","field":"state","previous":"todo.ready","value":"failed.cancelled"}}"#
    );
    assert_eq!(second.0.seen, [": open", "", "event: transition", &data, ""]);
}

#[test]
fn only_the_changes_on_the_closed_list_are_sent_whichever_process_makes_them() {
    let world = machine();
    let (project, other) = (world.project("app", &[]), world.project("other", &[]));
    project.check_with(&["true"]);
    let hub = world.hub();
    let mut events = hub.events();

    let plan = project.add_plan("plan");
    let task = project.add_task(&plan, "work", "RUN: echo more >> log", &[]);
    project.arc(&["priority", &plan, "P0"]).ok();
    project.arc(&["confirm", &plan]).ok();
    assert_eq!(next(&mut events), format!("app plan {plan} status draft confirmed"));
    hub.post(&project.url(&format!("{plan}/auto")), r#"{"level": "run"}"#).json();
    assert_eq!(next(&mut events), format!("app plan {plan} paused true false"));
    assert_eq!(next(&mut events), format!("app task {task} state review.verifying review.awaiting_human"));

    project.arc(&["reject", &task, "--note", "Again."]).ok();
    for change in [
        "review.awaiting_human review.rework_pending",
        "review.rework_pending todo.ready",
        "review.verifying review.awaiting_human",
    ] {
        assert_eq!(next(&mut events), format!("app task {task} state {change}"));
    }
    project.arc(&["auto", &plan, "merge"]).ok();
    assert_eq!(next(&mut events), format!("app task {task} state review.ready_to_merge done.merged"));
    project.arc(&["pause", &plan]).ok();
    assert_eq!(next(&mut events), format!("app plan {plan} paused false true"));

    project.arc(&["cancel", &project.add_plan("dropped")]).ok();
    let doomed = other.queue("doomed", "DIE: 1", "off");
    other.arc(&["start", &doomed]).ok();
    other.arc(&["cancel", &doomed]).ok();
    assert_eq!(next(&mut events), format!("other task {doomed} state todo.retry_wait failed.cancelled"));
}

#[test]
fn no_change_is_missed_however_quickly_the_next_undoes_it() {
    let world = machine();
    let project = world.project("app", &[]);
    let plan = super::plan_of(&project, &reviewable(&project, "work", SMALL_CHANGE));
    let hub = world.hub();
    let mut events = hub.events();

    let levels = || ["run", "off"].into_iter().cycle().take(40);
    for level in levels() {
        hub.post(&project.url(&format!("{plan}/auto")), &format!(r#"{{"level": "{level}"}}"#)).json();
    }
    for level in levels() {
        assert_eq!(events.next_event().unwrap().1["value"], (level == "off").to_string());
    }
}

#[test]
fn a_store_that_is_deleted_and_set_up_again_is_locked_and_followed_again() {
    let world = machine();
    let project = world.project("app", &[]);
    let hub = world.hub();
    let mut events = hub.events();
    // An event shows that the hub is watching this store, which is not the one that it will end with.
    let lost = project.queue("lost", SMALL_CHANGE, "off");
    project.arc(&["cancel", &lost]).ok();
    events.wait_for(&lost, "failed.cancelled");

    // The pass that the cancel woke may still be writing there.
    while let Err(error) = fs::remove_dir_all(project.dir.join(".radian")) {
        assert_eq!(error.kind(), std::io::ErrorKind::DirectoryNotEmpty);
    }
    world.radian(&["up", "app"]).ok();
    events.wait_for(&project.queue("work", SMALL_CHANGE, "run"), "review.awaiting_human");
    assert_eq!(hub.get("/v1/repos").json()[0]["scheduled"], true);
    project.arc(&["run"]).fails(4);
}
