//! Sending work back: rejects, failed checks and conflicts, and the limits on each.

use super::{ADD_FILE, Latch, Repo, assert_has, world};

#[test]
fn a_reject_note_waits_in_a_paused_plan_and_becomes_the_brief_in_a_running_one() {
    let world = world();
    let repo = Repo::new(&world);
    let (task, note) = (repo.verified("one", ADD_FILE), "RUN: echo better > new.txt");
    assert_eq!(repo.arc(&["reject", &task, "--note", " "]).fails(2), "radian arc: the reject note is empty");
    assert_eq!(repo.arc(&["reject", &task, "--note", note]).ok(), format!("{task} review.rework_pending"));
    assert_has(repo.pass(), "no transition");
    assert_eq!(repo.text(&task, "rework_reason"), note);
    assert_has(repo.arc(&["reverify", &task]).fails(3), "it was rejected");

    repo.arc(&["auto", "PL0001-one", "merge"]).ok();
    assert_has(repo.settle(&task), "todo.ready (automatic rework)");
    assert_eq!(repo.text(&task, "body"), format!("{ADD_FILE}\n\n## Rework 2\n\n{note}\n"));
    assert_eq!(repo.read("new.txt"), "better\n");
}

#[test]
fn rework_by_hand_passes_on_the_failure_and_the_note() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["echo expected 42; test -e mended"]);
    let task = repo.task("one", ADD_FILE);
    assert_has(repo.arc(&["rework", &task]).fails(3), "only a task in `review` is reworked");
    repo.start(&task);
    assert_eq!(
        repo.arc(&["rework", &task, "--note", "RUN: touch mended"]).ok(),
        format!("{task} todo.ready")
    );
    assert_has(repo.text(&task, "body"), "exited 1. Its output ends:\n\n    expected 42\n");

    assert_has(repo.start(&task), "-2 verify -> review.awaiting_human");
    assert_has(repo.arc(&["rework", &task]).fails(2), "pass --note");
    assert_eq!(repo.show(&task)["auto_rework"], 0);
}

#[test]
fn rework_ends_a_gate_that_is_running() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "check"));
    repo.check_with(&[&latch.line()]);
    let (task, mut hub) = (repo.queue("one", ADD_FILE, "merge"), world.hub());
    let check = latch.reached();
    repo.check_with(&["test -e mended || sleep 600"]);
    assert_eq!(
        repo.arc(&["rework", &task, "--note", "RUN: touch mended"]).ok(),
        format!("{task} todo.ready")
    );
    check.assert_killed();
    hub.stdout.wait_for("done.merged");
    assert_eq!(repo.show(&task)["attempt"], 2);
}

#[test]
fn a_task_that_keeps_failing_pauses_its_plan_until_the_owner_grants_a_round() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["test $(wc -l < tries.txt) = 3"]);
    repo.configure("limits.max_auto_rework = 1");
    let task = repo.queue("one", "RUN: echo try >> tries.txt", "merge");
    let paused =
        format!("the plan paused: task {task} used 2 automatic reworks and the auto rework limit is 1");
    assert_has(repo.settle(&task), &paused);
    assert_has(repo.text(&task, "rework_reason"), &format!("; {paused}"));
    assert_eq!([repo.text("PL0001-one", "auto"), repo.text(&task, "board_column")], ["off", "needs_you"]);

    repo.arc(&["auto", "PL0001-one", "merge"]).ok();
    assert_has(repo.settle(&task), "done.merged");
}

#[test]
fn a_failure_is_checked_again_on_a_moved_target_before_the_agent_is_troubled() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["test -e fix.txt"]);
    let task = repo.task("one", "RUN: echo once >> new.txt");
    repo.start(&task);
    let fix = repo.commit("fix.txt", "");
    repo.arc(&["auto", "PL0001-one", "merge"]).ok();
    assert_has(repo.settle(&task), &format!("{task} main moved ({}) -> auto reverify", &fix[..7]));
    assert_eq!(repo.read("new.txt"), "once\n");
    assert_eq!(repo.show(&task)["auto_rework"], 0);
}

#[test]
fn automatic_reverifies_have_a_limit() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["false"]);
    repo.configure("limits = { max_auto_reverify = 0, max_auto_rework = 0 }");
    let task = repo.task("one", ADD_FILE);
    repo.start(&task);
    repo.commit("b.txt", "moved\n");
    repo.arc(&["auto", "PL0001-one", "run"]).ok();
    repo.settle(&task);
    assert_has(
        repo.text(&task, "rework_reason"),
        "used 0 automatic reverifies and `[limits] max_auto_reverify` is 0",
    );
}

/// A verified task that edits `a.txt`, as the target since has too.
fn conflicting(repo: &Repo<'_>, once_in_conflict: &str) -> String {
    let brief = format!("RUN: if grep -q '^<<<' a.txt; then {once_in_conflict}; else echo agent > a.txt; fi");
    let task = repo.verified("one", &brief);
    repo.commit("a.txt", "owner\n");
    task
}

#[test]
fn a_conflict_goes_back_to_the_agent_with_its_markers() {
    let world = world();
    let repo = Repo::new(&world);
    let task = conflicting(&repo, "echo both > a.txt");
    assert_eq!(
        repo.arc(&["merge", &task]).ok(),
        format!("{task} conflict with main -> todo.ready (automatic rework)")
    );
    assert_has(
        repo.text(&task, "body"),
        "## Rework 2 (conflict with main)\n\nYour work conflicts with `main` in a.txt.",
    );

    repo.start(&task);
    repo.merge(&task);
    assert_eq!(repo.read("a.txt"), "both\n");
}

#[test]
fn conflict_markers_are_never_delivered() {
    let world = world();
    let repo = Repo::new(&world);
    let task = conflicting(&repo, "git commit -qam Unresolved");
    repo.arc(&["merge", &task]).ok();
    assert_has(repo.start(&task), "review.rework_pending (the worker left conflict markers in a.txt)");

    // By now the merge is committed, so git itself knows of no conflict.
    repo.arc(&["rework", &task]).ok();
    assert_has(repo.start(&task), "review.rework_pending (the worker left conflict markers in a.txt)");
}

#[test]
fn markers_that_belong_in_a_file_do_not_hold_it_back() {
    let world = world();
    let repo = Repo::new(&world);
    let task = conflicting(&repo, "git show main:a.txt > a.txt; echo agent >> a.txt");
    repo.commit("a.txt", "<<<<<<< looks like this\n");
    repo.arc(&["merge", &task]).ok();
    assert_has(repo.start(&task), "review.awaiting_human");
}

#[test]
fn conflict_reworks_have_a_limit() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_conflict_rework = 0");
    let task = conflicting(&repo, "true");
    assert_has(
        repo.arc(&["merge", &task]).ok(),
        "review.rework_pending (integration: conflict: a.txt (verdict",
    );
}
