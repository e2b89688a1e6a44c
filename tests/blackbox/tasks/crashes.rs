//! `kill -9` of the hub in each phase of a task, and of its worker and its gate.

use rustix::process::Signal;

use super::{ADD_FILE, Latch, Repo, assert_has, world};
use crate::support::TestHub;

/// Kills a hub while the task is held at `latch`, in `phase`. What was held ends with no hub there.
fn kill_hub_at(repo: &Repo<'_>, task: &str, latch: Latch, phase: &str) {
    let mut hub = repo.world.hub();
    let waiting = latch.reached();
    hub.end_with(Signal::KILL);
    assert_eq!(repo.phase(task), phase);
    waiting.release();
    repo.wait_for_exit(task);
}

/// Waits for the hub to land the task, which must have needed just one attempt.
fn assert_lands(repo: &Repo<'_>, hub: &mut TestHub<'_>, task: &str) {
    hub.stdout.wait_for(&format!("{task} done.merged"));
    assert_eq!(repo.git(&["show", &format!("{}:new.txt", repo.text(task, "merged_sha"))]), "new");
    assert_eq!(repo.show(task)["attempt"], 1);
}

#[test]
fn a_claim_whose_worker_was_never_launched_is_given_back() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.queue("one", ADD_FILE, "merge");
    // Nothing runs between the claim and the launch that could be held, so a fault ends the claimer there.
    let obstacle = world.write(repo.store("attempts"), "");
    repo.arc(&["start", &task]).fails(1);
    std::fs::remove_file(obstacle).unwrap();
    assert_eq!(repo.phase(&task), "doing.starting");

    assert_lands(&repo, &mut world.hub(), &task);
    assert_eq!(repo.show(&task)["retry_count"], 0);
}

#[test]
fn a_worker_that_is_setting_up_outlives_the_hub_and_is_found_again() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "install"));
    repo.install_with(&[&latch.line()]);
    let task = repo.queue("one", ADD_FILE, "merge");
    let mut first = world.hub();
    let waiting = latch.reached();
    first.end_with(Signal::KILL);

    let mut second = world.hub();
    second.stdout.wait_for("1 in doing");
    waiting.release();
    assert_lands(&repo, &mut second, &task);
}

#[test]
fn an_agent_finishes_while_the_hub_is_dead() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    let task = repo.queue("one", &format!("RUN: {}\n{ADD_FILE}", latch.line()), "merge");
    let mut hub = world.hub();
    hub.stdout.wait_for("started -> doing.running");
    let waiting = latch.reached();
    hub.end_with(Signal::KILL);
    waiting.release();
    repo.wait_for_exit(&task);
    assert_lands(&repo, &mut world.hub(), &task);
}

#[test]
fn checks_finish_while_the_hub_is_dead_and_are_not_run_again() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "check"));
    repo.check_with(&[&latch.line(), &format!("echo ran >> {}", world.path("shared/runs").display())]);
    let task = repo.queue("one", ADD_FILE, "merge");
    kill_hub_at(&repo, &task, latch, "review.verifying");
    assert_lands(&repo, &mut world.hub(), &task);
    assert_eq!(world.read("shared/runs"), "ran\n");
}

#[test]
fn a_task_that_awaits_its_owner_is_merged_through_the_next_hub() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.queue("one", ADD_FILE, "run");
    let mut hub = world.hub();
    hub.stdout.wait_for("review.awaiting_human");
    hub.end_with(Signal::KILL);

    world.hub().post(&repo.url(&format!("{task}/merge")), "").json();
    assert_eq!((repo.text(&task, "merged_sha"), repo.read("new.txt")), (repo.main(), "new\n".into()));
}

#[test]
fn an_integration_finishes_while_the_hub_is_dead() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "key"));
    repo.configure(&format!("integration.key_commands = [{:?}]", latch.line()));
    let task = repo.queue("one", ADD_FILE, "merge");
    kill_hub_at(&repo, &task, latch, "review.integrating");
    assert_lands(&repo, &mut world.hub(), &task);
    assert_eq!(repo.text(&task, "merged_sha"), repo.main());
}

#[test]
fn a_push_that_died_with_the_hub_is_made_again() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "push"));
    let remote = repo.add_remote();
    repo.remote_hook("pre-receive", &format!("[ -e tried ] && exit; touch tried; {}; exit 1", latch.line()));
    let task = repo.queue("one", ADD_FILE, "merge");
    kill_hub_at(&repo, &task, latch, "review.ready_to_merge");
    assert_eq!(world.git(&remote, &["rev-parse", "main"]), repo.main());

    assert_lands(&repo, &mut world.hub(), &task);
    assert_eq!(world.git(&remote, &["rev-parse", "main"]), repo.text(&task, "merged_sha"));
}

#[test]
fn a_push_that_was_not_recorded_lands_once() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "pushed"));
    let remote = repo.add_remote();
    repo.remote_hook("post-receive", &latch.line());
    repo.configure("integration.style = 'squash'");
    let task = repo.queue("one", ADD_FILE, "merge");
    kill_hub_at(&repo, &task, latch, "review.ready_to_merge");
    let pushed = world.git(&remote, &["rev-parse", "main"]);
    let later = world.git(&remote, &["commit-tree", "main^{tree}", "-p", "main", "-m", "Later"]);
    world.git(&remote, &["update-ref", "refs/heads/main", &later]);

    assert_lands(&repo, &mut world.hub(), &task);
    assert_eq!(repo.text(&task, "merged_sha"), pushed);
    assert_eq!(world.git(&remote, &["rev-parse", "main"]), later);
}

#[test]
fn a_push_that_was_not_recorded_cannot_be_cancelled() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "pushed"));
    repo.add_remote();
    repo.remote_hook("post-receive", &latch.line());
    let task = repo.queue("one", ADD_FILE, "merge");
    kill_hub_at(&repo, &task, latch, "review.ready_to_merge");
    assert_has(repo.arc(&["cancel", &task]).fails(3), "it landed before it could be cancelled");
    assert_eq!(repo.phase(&task), "done.merged");
}

#[test]
fn a_push_that_outlives_the_hub_keeps_its_task_from_being_cancelled() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "push"));
    repo.add_remote();
    repo.remote_hook("pre-receive", &latch.line());
    let task = repo.queue("one", ADD_FILE, "merge");
    let mut hub = world.hub();
    let pushing = latch.reached();
    hub.end_with(Signal::KILL);
    assert!(hub_core::lock::is_held(&repo.store("gates/queue.lock")));

    std::thread::scope(|scope| {
        scope.spawn(|| pushing.release());
        assert_has(repo.arc(&["cancel", &task]).fails(3), "it landed before it could be cancelled");
    });
}

#[test]
fn a_hook_that_was_not_cleared_runs_again() {
    let world = world();
    let repo = Repo::new(&world);
    let (first, second) = (Latch::new(&world, "first"), Latch::new(&world, "second"));
    repo.hook("after_merge", &[&first.line(), &second.line()]);
    let task = repo.queue("one", ADD_FILE, "merge");
    kill_hub_at(&repo, &task, first, "done.merged");
    assert_eq!(repo.show(&task)["pending_hook_states"][0], "after_merge=done.merged");

    let _hub = world.hub();
    second.reached().release();
}

#[test]
fn a_killed_worker_is_noticed_at_once_and_its_files_reach_the_next_attempt() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    // The lock is what a git command leaves if it is killed.
    let brief = format!(
        "RUN: [ -e draft.txt ] || touch .git/index.lock\nRUN: echo $ARC_ATTEMPT >> draft.txt\nRUN: {}",
        latch.line()
    );
    let task = repo.queue("one", &brief, "run");
    let mut hub = world.hub();
    hub.stdout.wait_for("started -> doing.running");
    let agent = latch.reached();
    assert!(repo.kill_process_of(&task));

    assert_has(hub.stdout.wait_for("terminated -> todo.retry_wait"), "the worker died without a record");
    agent.assert_killed();
    assert_has(repo.start(&task), "review.awaiting_human");
    repo.merge(&task);
    assert_eq!(repo.read("draft.txt"), format!("{task}-1\n{task}-2\n"));
}

#[test]
fn after_hub_and_worker_die_mid_turn_the_task_can_be_cancelled_and_its_slot_is_free() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    let task = repo.queue("one", &format!("RUN: {}", latch.line()), "run");
    let next = repo.queue("two", ADD_FILE, "merge");
    let mut hub = world.hub();
    let agent = latch.reached();
    hub.end_with(Signal::KILL);
    assert!(repo.kill_process_of(&task));
    agent.assert_killed();

    let mut hub = world.hub();
    hub.stdout.wait_for(&format!("{task}-1 terminated -> todo.retry_wait"));
    hub.post(&repo.url(&format!("{task}/cancel")), "").json();
    assert_lands(&repo, &mut hub, &next);
    assert_eq!(repo.phase(&task), "failed.cancelled");
}

#[test]
fn a_checkout_that_outlives_its_worker_or_gate_is_waited_for() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["true"]);
    let (git, shared) = (which::which("git").unwrap(), world.path("shared"));
    // The first checkout in each place kills its parent, is slow, and notes if its folder is still there.
    let orphan = "kill -9 $PPID; sleep 0.5; [ -d .git ] && echo $place >> $shared/undisturbed";
    let script = format!(
        "shared={shared:?} place=$(basename ${{PWD%/*/*}})\n\
         case \"$*\" in *'reset --quiet --hard'*) mkdir $shared/$place && {{ {orphan}; exit; }} ;; esac\n\
         exec {git:?} \"$@\""
    );
    world.program("git", &script);
    let task = repo.task("one", ADD_FILE);

    assert_has(repo.start(&task), "todo.retry_wait");
    assert_has(repo.start(&task), "review.awaiting_human");
    assert_eq!(world.read("shared/undisturbed"), "tasks\ngates\n");
}

/// A directive after which `line` runs whenever git writes `b.txt` in the clone.
fn on_checkout_of_b(line: &str) -> String {
    let attribute = "mkdir -p .git/info; echo 'b.txt filter=x' > .git/info/attributes";
    format!("RUN: {attribute}; git config filter.x.smudge '{line}; cat'")
}

#[test]
fn half_a_merge_of_the_target_is_not_taken_for_the_agents_work() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "merge"));
    let first_turn =
        [on_checkout_of_b(&latch.line()), "RUN: echo mine >> README.md".into(), "FAIL: Later".into()];
    let task = repo.queue("one", &first_turn.map(|line| format!("FIRST: {line}\n")).concat(), "run");
    repo.start(&task);
    for path in ["a.txt", "added.txt", "b.txt"] {
        repo.commit(path, "a mistake\n");
    }
    repo.arc(&["retry", &task]).ok();
    repo.pass();
    let merge = latch.reached();
    assert!(repo.kill_process_of(&task));
    merge.assert_killed();
    repo.wait_for_exit(&task);
    repo.git(&["revert", "--no-edit", "HEAD~3.."]);
    let before = repo.main();

    assert_has(repo.start(&task), "review.awaiting_human");
    repo.merge(&task);
    assert_eq!(repo.git(&["diff", "--name-status", &before, "main"]), "M\tREADME.md");
}

#[test]
fn edits_that_keep_the_target_from_being_merged_in_are_never_off_the_disk() {
    let world = world();
    let (repo, rewritten) = (Repo::new(&world), world.path("shared/rewritten"));
    let watch = on_checkout_of_b(&format!("touch {}", rewritten.display()));
    let task = repo.task("one", &format!("{watch}\nRUN: echo mine > b.txt\nPROMPT:\nFAIL: Later"));
    repo.start(&task);
    repo.commit("b.txt", "theirs\n");
    repo.start(&task);

    let conversation = repo.store(&format!("runs/{task}/attempts/{task}-2/result.jsonl"));
    assert_has(world.read(conversation), "`main` could not be merged in");
    assert!(!rewritten.exists());
}

#[test]
fn what_a_killed_install_left_is_not_taken_for_the_agents_work() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "install"));
    repo.install_with(&["mkdir -p deps && touch deps/one", &latch.line()]);
    let task = repo.queue("one", ADD_FILE, "run");
    repo.pass();
    let install = latch.reached();
    assert!(repo.kill_process_of(&task));
    install.assert_killed();
    repo.wait_for_exit(&task);

    assert_has(repo.start(&task), &format!("reconciled: {task}-1 terminated -> todo.retry_wait"));
    assert_eq!(repo.git(&["diff", "--name-only", "main", &format!("work/{task}")]), "new.txt");
}

#[test]
fn a_killed_gate_is_started_again_at_once_until_it_has_died_too_often() {
    let world = world();
    let repo = Repo::new(&world);
    let latches = [Latch::new(&world, "first"), Latch::new(&world, "second")];
    repo.check_with(&[&latches[0].line(), &latches[1].line()]);
    repo.configure("limits.max_gate_deaths = 1");
    let task = repo.queue("one", ADD_FILE, "run");
    let mut hub = world.hub();
    for latch in latches {
        let check = latch.reached();
        assert!(repo.kill_process_of(&task));
        check.assert_killed();
    }

    hub.stdout.wait_for("its gate died after it started");
    assert_has(repo.text(&task, "rework_reason"), &format!("`radian arc reverify {task}` tries again"));
    assert_has(repo.arc(&["reverify", &task]).ok(), "verify -> review.awaiting_human");
}

#[test]
fn a_gate_that_the_hub_stops_is_not_counted_as_dead() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "check"));
    repo.check_with(&[&latch.line()]);
    repo.configure("limits.max_gate_deaths = 0");
    let task = repo.queue("one", ADD_FILE, "merge");
    let mut hub = world.hub();
    let check = latch.reached();
    hub.end_with(Signal::TERM);
    check.assert_killed();
    assert_lands(&repo, &mut world.hub(), &task);
}
