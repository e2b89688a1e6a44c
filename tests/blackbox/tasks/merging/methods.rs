//! Remotes that take no plain push: protected branches, merge commands and pull requests.

use std::fs;

use rustix::process::Signal;

use super::{Latch, Repo, assert_has, world};
use crate::support::{World, fixture};

const PULL_REQUEST: &str = "https://forge.example/app/pull/1";
const SQUASH_AND_PUSH: &str = "made=$(git commit-tree $ARC_CANDIDATE_SHA^{tree} -p $ARC_BASE_SHA -m \"$ARC_TITLE\"); \
                               git push $ARC_REMOTE $made:$ARC_TARGET_BRANCH";

/// A remote whose `main` refuses every push, counting them, and a fake `gh` that can move it.
fn on_forge(world: &World) -> Repo<'_> {
    let (repo, state) = (Repo::new(world), world.path("gh"));
    repo.add_remote();
    world.write("gh/pushes", "");
    let refuse = "echo GH006: Protected branch update failed; exit 1";
    repo.remote_hook(
        "update",
        &format!("[ $1 = refs/heads/main ] || exit 0; echo >> {}/pushes; {refuse}", state.display()),
    );
    world.program("gh", &format!("FAKE_GH={} exec {} \"$@\"", state.display(), fixture("fake-gh").display()));
    repo
}

fn use_command(repo: &Repo<'_>, line: &str) {
    repo.configure(&format!("integration = {{ method = 'command', command = {line:?} }}"));
}

fn remote_main(world: &World) -> String {
    world.git(&world.path("origin.git"), &["rev-parse", "main"])
}

/// Moves the remote's `main`, as another person would.
fn land_elsewhere(repo: &Repo<'_>) -> String {
    let commit = repo.commit("other.task", "");
    repo.world
        .git(&repo.world.path("origin.git"), &["fetch", "--quiet", repo.dir.to_str().unwrap(), "main:main"]);
    commit
}

#[test]
fn a_protected_branch_is_pushed_to_once_and_the_pr_method_gets_past_it() {
    let world = world();
    let repo = on_forge(&world);
    let tasks = repo.adding(["a", "b"]);
    let reason = repo.merge_all(&tasks).fails(3);
    assert_has(&reason, "origin/main is protected (remote: GH006");
    assert_has(&reason, "set `integration.method = \"pr\"`");
    assert_has(
        repo.pass() + &repo.pass(),
        &format!("{} review.ready_to_merge: origin/main is protected", tasks[1]),
    );
    assert_eq!(world.read("gh/pushes"), "\n");

    repo.configure("integration = { method = 'pr', style = 'squash' }");
    repo.pass();
    assert_eq!(
        (repo.landed_on("origin/main"), repo.text(&tasks[1], "merged_sha")),
        ("a b".into(), remote_main(&world))
    );
    let receipt = repo.receipt(&tasks[1]);
    assert_eq!(
        (&receipt["pull_request"], &receipt["landed_as_checked"]),
        (&PULL_REQUEST.into(), &true.into())
    );
    let merge =
        format!("pr merge {PULL_REQUEST} --squash --match-head-commit {}", receipt["tip"].as_str().unwrap());
    assert_has(world.read("gh/calls"), &merge);
}

#[test]
fn a_hook_that_objects_to_one_task_holds_only_that_one() {
    let world = world();
    let repo = Repo::new(&world);
    repo.add_remote();
    repo.remote_hook("update", "! git cat-file -e $3:b.task || { echo b.task holds a secret; exit 1; }");
    let tasks = repo.adding(["a", "b", "c"]);
    assert_has(repo.merge_all(&tasks).fails(3), "b.task holds a secret");
    assert_eq!(repo.landed_on("origin/main"), "a c");
}

#[test]
fn a_pull_request_that_has_to_wait_is_checked_again_if_the_target_moves() {
    let world = world();
    let repo = on_forge(&world);
    repo.configure(&format!("integration = {{ method = 'pr', key_commands = [{:?}] }}", repo.noting("")));
    let ([task], blocked) = (repo.adding(["a"]), world.write("gh/blocked", ""));
    let reason = repo.arc(&["merge", &task]).fails(3);
    assert_has(
        reason,
        &format!("waiting for {PULL_REQUEST} to be merged (gh pr merge exited 1: the base branch policy"),
    );
    assert_eq!(repo.phase(&task), "review.integrating");

    land_elsewhere(&repo);
    fs::remove_file(blocked).unwrap();
    assert_eq!(repo.merge(&task), remote_main(&world));
    assert_eq!(repo.runs(), ["a", "a other"]);
    assert_eq!(world.read("gh/calls").matches("pr create").count(), 1);
}

#[test]
fn a_pull_request_that_someone_else_closes_or_merges_is_taken_as_that() {
    let world = world();
    let repo = on_forge(&world);
    repo.configure("integration.method = 'pr'");
    let ([closed, merged], blocked) = (repo.adding(["closed", "merged"]), world.write("gh/blocked", ""));
    repo.arc(&["merge", &closed]).fails(3);
    world.write("gh/state", "CLOSED");
    assert_has(repo.arc(&["merge", &closed]).ok(), "review.rework_pending (integration: https://");
    repo.let_merge(&closed);
    assert_has(repo.pass(), "no transition");

    repo.arc(&["merge", &merged]).fails(3);
    land_elsewhere(&repo);
    fs::remove_file(blocked).unwrap();
    repo.shell("gh pr merge").ok();
    assert_has(repo.arc(&["cancel", &merged]).fails(3), "it landed before it could be cancelled");
    assert_eq!(repo.text(&merged, "merged_sha"), remote_main(&world));
    assert_has(repo.arc(&["receipt", &merged]).ok(), "merged on a later target, which nothing checked");
    assert_eq!(repo.arc(&["diff", &merged]).ok().matches("diff --git").count(), 1);
}

#[test]
fn a_merge_command_is_believed_only_as_far_as_the_target_bears_it_out() {
    let world = world();
    let repo = Repo::new(&world);
    repo.add_remote();
    let [task] = repo.adding(["a"]);
    for (line, reason) in [
        ("echo closed", "closed by the merge command"),
        ("echo $ARC_CANDIDATE_SHA; exit 9", "the merge command exited 9"),
        ("echo done", "did not end with a commit"),
        ("echo $ARC_CANDIDATE_SHA", "which is not on origin/main"),
        ("echo $ARC_BASE_SHA", "never the files that were checked"),
    ] {
        use_command(&repo, line);
        let said = repo.arc(&["merge", &task]).ok();
        assert_has(&said, "review.rework_pending (integration: ");
        assert_has(&said, reason);
        repo.arc(&["reverify", &task]).ok();
    }
    for (line, reason) in [("no-such-program", "set-up fault"), ("echo pending; echo", "answered `pending`")]
    {
        use_command(&repo, line);
        assert_has(repo.arc(&["merge", &task]).fails(3), reason);
    }
    assert_eq!(repo.phase(&task), "review.integrating");

    use_command(&repo, &format!("{SQUASH_AND_PUSH}; echo $made; echo chatter >&2"));
    assert_eq!(repo.merge(&task), remote_main(&world));
    assert_eq!(repo.git(&["log", "--format=%s", "origin/main"]), "a\nStart");
}

#[test]
fn a_merge_command_that_landed_as_the_hub_died_is_not_run_again() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "pushed"));
    repo.add_remote();
    use_command(&repo, &format!("{SQUASH_AND_PUSH}; {}; echo $made", latch.line()));
    let [task] = repo.adding(["a"]);
    repo.let_merge(&task);
    let (mut hub, command) = (world.hub(), latch.reached());
    hub.end_with(Signal::KILL);
    command.release();

    world.hub().stdout.wait_for(&format!("{task} done.merged ({})", remote_main(&world)));
    assert_eq!(repo.git(&["log", "--format=%s", "origin/main"]), "a\nStart");
}

#[test]
fn a_hub_starts_and_checks_other_tasks_while_a_merge_command_runs() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "command"));
    repo.add_remote();
    repo.check_with(&["true"]);
    use_command(&repo, &format!("{}; {SQUASH_AND_PUSH}; echo $made", latch.line()));
    let [first] = repo.adding(["a"]);
    repo.let_merge(&first);
    let (mut hub, command) = (world.hub(), latch.reached());

    let second = repo.queue("b", "RUN: touch b.task", "merge");
    hub.stdout.wait_for(&format!("{second} approved"));
    command.release();
    hub.stdout.wait_for(&format!("{second} done.merged"));
    assert_eq!(repo.landed_on("origin/main"), "a b");
}
