//! What happens to a batch between its start and its landing.

use rustix::process::Signal;

use super::{Latch, Repo, assert_has, world};
use crate::support::{TestHub, World};

/// `a`, `b` and `c`, which the next pass checks together, as far as the latch.
fn batch_of_three(world: &World) -> (Repo<'_>, [String; 3], Latch) {
    let (repo, latch) = (Repo::new(world), Latch::new(world, "key"));
    repo.configure(&format!("integration.key_commands = [{:?}, {:?}]", latch.line(), repo.noting("")));
    let tasks = repo.adding(["a", "b", "c"]);
    tasks.iter().for_each(|task| repo.let_merge(task));
    (repo, tasks, latch)
}

fn wait_until_merged(hub: &mut TestHub<'_>, task: &str) {
    hub.stdout.wait_for(&format!("{task} done.merged"));
}

#[test]
fn a_member_that_is_cancelled_or_paused_ends_the_run_and_the_others_land_without_it() {
    for (command, leaver, rest) in [("cancel", 0, "b c"), ("cancel", 1, "a c"), ("pause", 1, "a c")] {
        let world = world();
        let (repo, tasks, latch) = batch_of_three(&world);
        repo.configure("limits.max_gate_deaths = 0");
        let (mut hub, check) = (world.hub(), latch.reached());
        repo.arc(&[command, &repo.text(&tasks[leaver], "plan")]).ok();
        check.assert_killed();
        wait_until_merged(&mut hub, &tasks[2]);
        assert_eq!((repo.runs(), repo.landed_on("main")), (vec![rest.into()], rest.into()));
    }
}

#[test]
fn a_batch_that_passed_is_checked_again_if_a_member_the_target_or_the_checks_have_changed() {
    type Change = fn(&Repo<'_>, &str);
    let changes: [(Change, &str); 3] = [
        (|repo, task| drop(repo.arc(&["rework", task, "--note", "RUN: true"]).ok()), "a c"),
        (|repo, _| drop(repo.commit("owner.task", "")), "a b c owner"),
        (|repo, _| repo.check_with(&["true"]), "a b c"),
    ];
    for (change, landing) in changes {
        let world = world();
        let (repo, [a, b, _], latch) = batch_of_three(&world);
        repo.pass();
        latch.reached().release();
        repo.wait_for_exit(&a);
        change(&repo, &b);
        repo.merge(&a);
        assert_eq!(
            (repo.runs(), repo.landed_on("main")),
            (vec!["a b c".into(), landing.into()], landing.into())
        );
    }
}

#[test]
fn a_stage_that_becomes_required_while_a_task_is_queued_must_pass_too() {
    let world = world();
    let (repo, [a, ..], latch) = batch_of_three(&world);
    repo.pass();
    latch.reached().release();
    repo.wait_for_exit(&a);
    repo.configure(
        "[gate.profiles.default]\nstages = [{ stage = 'mutation' }]\nmutation = ['! [ -e a.task ]']",
    );
    assert_has(repo.arc(&["merge", &a]).fails(3), "is `review.verifying`");
    assert_has(repo.start(&a), "review.rework_pending (mutation: command_failed");
    assert_eq!(repo.landed_on("main"), "");
}

#[test]
fn a_task_is_not_blamed_for_a_failure_on_top_of_one_that_never_lands() {
    let world = world();
    let repo = Repo::new(&world);
    let [a, b] = repo.adding(["a", "b"]);
    repo.configure("integration.key_commands = ['! [ -e a.task -a -e b.task ]']");
    [&a, &b].into_iter().for_each(|task| repo.let_merge(task));
    repo.pass();
    repo.wait_for_exit(&a);
    repo.arc(&["cancel", &a]).ok();
    assert_eq!(repo.merge(&b), repo.main());
    assert_eq!(repo.landed_on("main"), "b");
}

#[test]
fn a_killed_gate_is_started_again_and_its_verdicts_outlive_the_hub() {
    let world = world();
    let (repo, [a, _, c], first) = batch_of_three(&world);
    let second = Latch::new(&world, "second");
    repo.configure(&format!(
        "integration.key_commands = {:?}",
        [first.line(), second.line(), repo.noting("")]
    ));
    let (mut hub, check) = (world.hub(), first.reached());
    assert!(repo.kill_process_of(&a));
    check.assert_killed();
    let check = second.reached();
    hub.end_with(Signal::KILL);
    check.release();

    wait_until_merged(&mut world.hub(), &c);
    assert_eq!((repo.runs(), repo.landed_on("main")), (vec!["a b c".into()], "a b c".into()));
}

#[test]
fn a_push_that_outlives_the_hub_lands_each_member_once_and_none_can_be_cancelled() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "push"));
    let remote = repo.add_remote();
    repo.configure("integration.style = 'squash'");
    repo.remote_hook("pre-receive", &latch.line());
    let tasks = repo.adding(["a", "b", "c"]);
    tasks.iter().for_each(|task| repo.let_merge(task));
    let (mut hub, pushing) = (world.hub(), latch.reached());
    hub.end_with(Signal::KILL);

    std::thread::scope(|scope| {
        scope.spawn(|| pushing.release());
        assert_has(repo.arc(&["cancel", &tasks[1]]).fails(3), "it landed before it could be cancelled");
    });
    repo.pass();
    let merged = tasks.map(|task| repo.text(&task, "merged_sha")).join("\n");
    assert_eq!(world.git(&remote, &["rev-list", "--reverse", &format!("{}..main", repo.main())]), merged);
}

#[test]
fn a_push_that_hangs_after_its_hub_was_killed_ends_at_its_time_limit() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "push"));
    repo.add_remote();
    repo.remote_hook("pre-receive", &latch.line());
    let [task] = repo.adding(["a"]);
    repo.configure("limits.git_remote_timeout_secs = 3");
    repo.let_merge(&task);
    let (mut hub, pushing) = (world.hub(), latch.reached());
    hub.end_with(Signal::KILL);

    pushing.assert_killed();
    assert_has(repo.settle(&task), "done.merged");
}
