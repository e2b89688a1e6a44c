//! A target that fails its own checks costs the tasks behind it nothing.

use serde_json::json;

use super::{Repo, assert_has, world};

const UNBROKEN: &str = "! [ -e broken ]";

#[test]
fn the_queue_waits_for_the_target_and_lets_through_the_task_that_mends_it() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&[&repo.noting("on"), UNBROKEN]);
    let tasks = repo.adding(["a", "b", "c"]);
    let broken = repo.commit("broken", "");
    repo.runs();

    let said = repo.merge_all(&tasks).fails(3);
    assert_has(said, &format!("{}: main ({}) fails `{UNBROKEN}` by itself", tasks[2], &broken[..7]));
    assert_has(repo.pass(), "no transition");
    assert_eq!(repo.runs(), ["on a b c", "on a", "on"]);
    assert_has(repo.arc(&["list"]).ok(), "the task waits until that is mended");

    repo.merge(&repo.verified("mend", "RUN: rm broken"));
    repo.settle(&tasks[0]);
    assert_eq!(repo.landed_on("main"), "a b c");
    assert_eq!(tasks.map(|task| repo.show(&task)["attempt"].clone()), [1, 1, 1]);
}

#[test]
fn a_merge_tries_again_when_what_broke_the_check_was_outside_the_repository() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&[&format!("! [ -e {} ]", world.path("shared/down").display())]);
    let [task] = repo.adding(["a"]);
    repo.commit("b.txt", "moved\n");
    let down = world.write("shared/down", "");
    assert_has(repo.arc(&["merge", &task]).fails(3), "by itself");
    std::fs::remove_file(down).unwrap();
    repo.merge(&task);
}

#[test]
fn at_the_gate_only_the_first_to_fail_goes_back_and_the_rest_follow_once_it_is_mended() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&[UNBROKEN]);
    repo.configure("limits.max_auto_reverify = 0");
    repo.commit("broken", "");
    let first = repo.task("first", "RUN: touch first.task");
    let second = repo.task("second", "RUN: echo once >> second.task");
    for task in [&first, &second] {
        assert_has(repo.start(task), "commands: command_failed");
    }
    repo.let_merge(&second);
    assert_has(repo.pass(), &format!("fails `{UNBROKEN}` by itself"));
    assert_eq!(repo.phase(&second), "review.rework_pending");
    repo.let_merge(&first);
    assert_has(repo.pass(), &format!("{first} review.rework_pending -> todo.ready"));
    repo.arc(&["cancel", &first]).ok();

    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_has(repo.settle(&second), &format!("{second} done.merged"));
    assert_eq!((repo.read("second.task"), &repo.show(&second)["auto_rework"]), ("once\n".into(), &json!(0)));
}

#[test]
fn tasks_that_break_the_same_check_of_a_sound_target_each_go_back() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&[&repo.noting("on"), UNBROKEN]);
    let tasks = ["a", "b", "c"].map(|name| repo.task(name, &format!("RUN: touch broken {name}.task")));
    tasks.iter().for_each(|task| drop(repo.start(task)));
    assert_eq!(repo.runs(), ["on a", "on b", "on", "on c"]);
    repo.configure("flows.default.agent = 'absent'");
    tasks.iter().for_each(|task| repo.let_merge(task));
    assert_eq!(repo.pass().matches("todo.ready (automatic rework)").count(), 3);
}
