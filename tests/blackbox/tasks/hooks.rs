//! The repository's hooks.

use serde_json::json;

use super::{ADD_FILE, Repo, assert_has, world};

#[test]
fn each_point_fires_once_with_the_state_that_fired_it() {
    let world = world();
    let repo = Repo::new(&world);
    for point in ["after_merge", "after_fail", "after_rework", "after_awaiting_human"] {
        repo.hook(point, &["echo $ARC_HOOK $ARC_STATE $ARC_ATTEMPT >> ../fired"]);
    }
    let task = repo.verified("one", ADD_FILE);
    repo.arc(&["reject", &task, "--note", "No."]).ok();
    repo.arc(&["auto", "PL0001-one", "merge"]).ok();
    repo.settle(&task);
    repo.arc(&["cancel", &repo.task("two", ADD_FILE)]).ok();

    let fired = format!(
        "after_awaiting_human review.awaiting_human {task}-1\n\
         after_rework review.rework_pending {task}-1\n\
         after_awaiting_human review.awaiting_human {task}-2\n\
         after_merge done.merged {task}-2\n\
         after_fail failed.cancelled\n"
    );
    assert_eq!(world.read("fired"), fired);
    assert_eq!(repo.show(&task)["pending_hooks"], json!([]));
}

#[test]
fn a_failing_line_is_a_warning_and_the_next_still_runs() {
    let world = world();
    let repo = Repo::new(&world);
    let variables =
        "echo $PWD $ARC_TASK $ARC_PLAN $ARC_BRANCH $ARC_TARGET_BRANCH $ARC_MERGED_SHA $ARC_WORKTREE";
    repo.hook("after_merge", &["echo no luck; exit 4", variables]);
    let task = repo.verified("one", ADD_FILE);
    assert_has(repo.arc(&["merge", &task]).ok(), "\nwarning: after_merge hook `echo no luck; exit 4`");

    let log = |number| world.read(repo.store(&format!("runs/{task}/hooks/after_merge-0{number}.log")));
    let (root, main, clone) = (repo.dir.display(), repo.main(), repo.workspace(&task));
    assert_eq!(log(1), "no luck\n");
    assert_eq!(log(2), format!("{root} {task} PL0001-one work/{task} main {main} {}\n", clone.display()));
}

#[test]
fn hooks_wait_for_whoever_holds_the_runner_lock() {
    let world = world();
    let repo = Repo::new(&world);
    repo.hook("after_fail", &["touch ../fired"]);
    let (task, runner) =
        (repo.task("one", ADD_FILE), hub_core::lock::Lock::wait(&repo.store("runner.lock")).unwrap());
    repo.arc(&["cancel", &task]).ok();
    assert_has(repo.arc(&["run"]).fails(4), "runner.lock is locked by another process");
    assert_eq!(repo.show(&task)["pending_hooks"], json!(["after_fail"]));
    assert!(!world.path("fired").exists());

    drop(runner);
    repo.pass();
    assert!(world.path("fired").exists());
}
