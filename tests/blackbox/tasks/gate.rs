//! What lands was tested: the checks, and what they run on.

use serde_json::json;

use super::{ADD_FILE, Latch, Repo, assert_has, world};

/// Makes the checks log the commit that they pass on, under `name`.
fn logs_commit(repo: &Repo<'_>, name: &str) -> String {
    format!("echo {name} $(git rev-parse HEAD) >> {}", repo.world.path("shared/checked").display())
}

#[test]
fn the_first_failing_line_ends_the_gate_and_is_recorded() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["true", "echo wrong answer; exit 3", "true"]);
    let task = repo.task("one", ADD_FILE);
    let path = format!("$WORLD/app/.radian/arc/runs/{task}/attempts/{task}-1/verdicts/commands.json");
    assert_has(
        repo.start(&task),
        &format!("review.rework_pending (commands: command_failed (verdict {path}))"),
    );

    let verdict = repo.verdict(&task, 1, "commands");
    let keys: Vec<&str> = verdict.as_object().unwrap().keys().map(String::as_str).collect();
    let expected =
        "schema_version stage sha main_sha result reason commands started_at ended_at candidate_sha profile";
    assert_eq!(keys.join(" "), expected);
    let [_, failed] = &verdict["commands"].as_array().unwrap()[..] else { panic!("{verdict:#}") };
    assert_eq!(
        (&failed["exit_code"], world.read(failed["log"].as_str().unwrap())),
        (&json!(3), "wrong answer\n".into())
    );
    assert_has(repo.arc(&["merge", &task]).fails(3), "only a `review.awaiting_human` task merges");
}

#[test]
fn the_checks_see_only_what_was_committed() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["test -e needed.local"]);
    repo.write("needed.local", "");
    assert_has(repo.start(&repo.task("one", "RUN: touch needed.local new.txt")), "command_failed");
}

#[test]
fn a_check_that_runs_too_long_is_killed() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["sleep 600"]);
    repo.configure("gate.command_timeout_secs = 1");
    assert_has(repo.start(&repo.task("one", ADD_FILE)), "review.rework_pending (commands: timeout");
}

#[test]
fn a_check_that_cannot_start_neither_passes_nor_spends_an_attempt() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["no-such-runner"]);
    let (main, task) = (repo.main(), repo.queue("one", ADD_FILE, "merge"));
    repo.settle(&task);
    assert_eq!((repo.phase(&task).as_str(), repo.main()), ("review.verifying", main));
    assert_has(repo.text(&task, "rework_reason"), "set-up fault: `no-such-runner` could not start");

    repo.check_with(&["true"]);
    assert_has(repo.settle(&task), "done.merged");
    assert_eq!(repo.show(&task)["attempt"], 1);
}

#[test]
fn a_task_with_no_checks_says_so_wherever_it_can_be_merged() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.task("one", ADD_FILE);
    assert_has(repo.start(&task), "warning: no checks: nothing has tested this task");
    assert_has(repo.arc(&["list"]).ok(), "(no checks)");
    assert_has(repo.pass(), "(it has no checks)");
    assert_has(&repo.show(&task)["attempt_notes"], "no checks");
}

#[test]
fn an_optional_stage_may_fail() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["false"]);
    repo.configure("gate.profiles.default.stages = [{ stage = 'commands', required = false }]");
    repo.verified("optional", ADD_FILE);
}

#[test]
fn a_moved_target_is_checked_on_the_very_commit_that_lands() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&[&logs_commit(&repo, "check")]);
    let (first, second) = (repo.verified("first", ADD_FILE), repo.verified("second", "RUN: touch other.txt"));
    let (head, fast_forward, merge) =
        (repo.text(&second, "head_sha"), repo.merge(&first), repo.merge(&second));

    assert_eq!(world.read("shared/checked"), format!("check {fast_forward}\ncheck {head}\ncheck {merge}\n"));
    let expected = format!("{merge} {fast_forward} {head} Merge work/{second} ({})", &head[..7]);
    assert_eq!(repo.git(&["log", "-1", "--format=%H %P %s"]), expected);
    assert_eq!(repo.verdict(&second, 1, "integration")["base_sha"], fast_forward);
}

#[test]
fn key_commands_take_the_place_of_the_checks_at_the_merge() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&[&logs_commit(&repo, "check")]);
    repo.configure(&format!("integration.key_commands = [{:?}]", logs_commit(&repo, "key")));
    let task = repo.verified("one", ADD_FILE);
    repo.commit("b.txt", "moved\n");
    let (head, merge) = (repo.text(&task, "head_sha"), repo.merge(&task));
    assert_eq!(world.read("shared/checked"), format!("check {head}\nkey {merge}\n"));
}

#[test]
fn work_that_passes_alone_but_not_with_the_moved_target_does_not_land() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["! [ -e new.txt ] || ! [ -e rival.txt ]"]);
    let task = repo.verified("one", ADD_FILE);
    let main = repo.commit("rival.txt", "");
    assert_has(repo.arc(&["merge", &task]).ok(), "review.rework_pending (integration: command_failed");
    assert_eq!(repo.main(), main);
}

#[test]
fn a_target_that_moves_during_the_integration_is_checked_again() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "key"));
    repo.configure(&format!(
        "integration.key_commands = [{:?}, {:?}]",
        latch.line(),
        logs_commit(&repo, "key")
    ));
    let task = repo.verified("one", ADD_FILE);
    let merge = std::thread::scope(|scope| {
        let merging = scope.spawn(|| repo.merge(&task));
        let check = latch.reached();
        repo.commit("b.txt", "moved\n");
        check.release();
        merging.join().unwrap()
    });
    assert_eq!(world.read("shared/checked"), format!("key {}\nkey {merge}\n", repo.text(&task, "head_sha")));
    assert_eq!((repo.main(), repo.read("b.txt")), (merge, "moved\n".into()));
}

#[test]
fn a_check_that_was_added_after_the_gate_must_pass_too() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.verified("one", ADD_FILE);
    repo.check_with(&["false"]);
    assert_has(repo.arc(&["merge", &task]).ok(), "review.rework_pending (integration: command_failed");
}

#[test]
fn a_commit_that_was_added_after_the_gate_does_not_land() {
    let world = world();
    let repo = Repo::new(&world);
    let (main, task) = (repo.main(), repo.verified("one", ADD_FILE));
    let (branch, head) = (format!("work/{task}"), repo.text(&task, "head_sha"));
    repo.git(&["switch", "--quiet", &branch]);
    repo.commit("late.txt", "");
    repo.git(&["switch", "--quiet", "main"]);
    assert_has(repo.arc(&["merge", &task]).fails(3), &format!("{branch} moved outside this task"));
    assert_eq!((repo.phase(&task).as_str(), repo.main()), ("review.verifying", main));

    repo.git(&["branch", "--force", &branch, &head]);
    repo.start(&task);
    assert_eq!(repo.merge(&task), head);
}

#[test]
fn reverify_is_an_attempt_with_no_worker() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&[&format!("test -e {}", world.path("shared/mended").display())]);
    let task = repo.task("one", "RUN: echo once >> new.txt");
    repo.start(&task);
    world.write("shared/mended", "");
    let said = format!("{task}-2 reverify -> review.verifying\n{task}-2 verify -> review.awaiting_human");
    assert_eq!(repo.arc(&["reverify", &task]).ok(), said);
    repo.merge(&task);
    assert_eq!(repo.read("new.txt"), "once\n");
}
