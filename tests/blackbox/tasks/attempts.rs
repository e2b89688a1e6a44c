//! One attempt: what the agent is given, what is taken from it, and what follows a failure.

use serde_json::json;

use super::{ADD_FILE, Latch, Repo, assert_has, world};
use crate::support::fixture;

#[test]
fn what_the_agent_leaves_is_committed_to_the_tasks_branch() {
    let world = world();
    let repo = Repo::new(&world);
    let (base, task) = (repo.main(), repo.task("one", &format!("{ADD_FILE}\nCOST: 0.25\nSAY: Add a file")));
    assert_has(repo.start(&task), &format!("{task}-1 completed -> review.verifying\n{task}-1 verify -> "));

    let (shown, branch) = (repo.show(&task), format!("work/{task}"));
    assert_eq!(repo.git(&["log", "-1", "--format=%an <%ae> %s", &branch]), "arc <arc@localhost> Add a file");
    assert_eq!([&shown["base_sha"], &shown["cost_usd"]], [&json!(base), &json!(0.25)]);
    assert_eq!(shown["verified_sha"], repo.git(&["rev-parse", &branch]));
    assert_eq!(shown["metrics"]["attempts"][0]["diff"], json!({"added": 1, "files": 1, "removed": 0}));
    assert_eq!((repo.main(), repo.git(&["status", "--porcelain"])), (base, String::new()));
}

#[test]
fn an_agent_may_commit_amend_and_switch_branches() {
    let world = world();
    let repo = Repo::new(&world);
    let brief = "RUN: git switch -qc mine && echo x > x.txt && git add . && git commit -qm First\n\
                 RUN: git commit -q --amend -m Second";
    repo.merge(&repo.verified("one", brief));
    assert_eq!(repo.git(&["log", "--format=%s"]), "Second\nStart");
}

#[test]
fn the_diff_of_a_running_task_shows_its_untracked_files() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    let task = repo.queue("one", &format!("{ADD_FILE}\nRUN: {}", latch.line()), "run");
    assert_eq!(repo.arc(&["diff", &task]).ok(), "no changes");
    repo.pass();
    let agent = latch.reached();
    assert_has(repo.arc(&["diff", &task]).ok(), "+++ b/new.txt\n@@ -0,0 +1 @@\n+new");
    assert_has(repo.arc(&["start", &task]).fails(1), "is still `doing.running`");
    agent.release();
    repo.wait_for_exit(&task);
}

#[test]
fn a_task_that_changes_nothing_waits_for_its_owner_unless_that_is_allowed() {
    let world = world();
    let repo = Repo::new(&world);
    let idle = repo.queue("idle", "SAY: Which file do you mean?", "merge");
    assert_has(repo.settle(&idle), "completed -> review.rework_pending (the worker changed nothing)");
    assert_eq!(repo.show(&idle)["board_column"], "needs_you");
    assert_has(repo.arc(&["reverify", &idle]).fails(3), "delivered nothing to verify");

    let (main, plan) = (repo.main(), repo.add_plan("look"));
    let allowed = repo.add_task(&plan, "look", "SAY: All is well.", &["--allow-noop"]);
    repo.arc(&["confirm", &plan]).ok();
    repo.start(&allowed);
    assert_eq!([repo.merge(&allowed), repo.main()], [main.clone(), main]);
}

#[test]
fn without_commit_dirty_leftovers_are_refused_and_kept() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("flows.default.commit_dirty = false");
    let task = repo.task("one", ADD_FILE);
    assert_has(repo.start(&task), "review.rework_pending (the worker left uncommitted changes: new.txt)");
    assert_eq!(world.read(repo.workspace(&task).join("new.txt")), "new\n");
}

#[test]
fn a_failing_task_is_retried_and_then_exhausted_with_its_files_kept() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_attempts = 2");
    let task = repo.queue("one", "RUN: echo try >> notes.txt\nSTOP: max_tokens", "run");
    assert_has(repo.start(&task), "-1 max_tokens -> todo.retry_wait (retry at 2");
    assert_has(repo.arc(&["list"]).ok(), &format!("one  retry at {}", repo.text(&task, "retry_at")));
    assert_has(repo.start(&task), "-2 max_tokens -> todo.retry_wait");
    assert_has(repo.start(&task), "-3 max_tokens -> failed.exhausted");

    assert_has(repo.arc(&["start", &task]).fails(3), "is `failed.exhausted`");
    assert_eq!(world.read(repo.workspace(&task).join("notes.txt")), "try\ntry\ntry\n");
    assert_eq!(repo.show(&task)["cost_unknown"], true);
}

#[test]
fn the_stall_and_wall_limits_end_an_attempt() {
    let world = world();
    let repo = Repo::new(&world);
    for (stall, wall, class) in [(1, 0, "stall"), (0, 1, "wall_time")] {
        repo.configure(&format!("limits = {{ stall_timeout_secs = {stall}, max_wall_time_secs = {wall} }}"));
        let task = repo.task("one", "WAIT:");
        assert_has(repo.start(&task), "-> todo.retry_wait");
        let result = world.read(repo.store(&format!("runs/{task}/attempts/{task}-1/attempt_result.json")));
        assert_has(result, &format!(r#""class": "{class}""#));
    }
}

#[test]
fn a_task_over_its_cost_limit_waits_for_a_reset() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_cost_usd = 1");
    let task = repo.task("one", "COST: 0.6\nFAIL: no luck");
    assert_has(repo.start(&task), "failed -> todo.retry_wait");
    assert_has(repo.start(&task), "budget_exceeded -> todo.paused_budget");
    assert_eq!(repo.show(&task)["board_column"], "needs_you");

    assert_eq!(repo.arc(&["reset-budget", &task]).ok(), format!("{task}: 1 task(s) ready"));
    let shown = repo.show(&task);
    assert_eq!(
        json!([shown["phase"], shown["cost_usd"], shown["total_cost_usd"]]),
        json!(["ready", 0.0, 1.2])
    );
}

#[test]
fn a_plan_over_its_cost_limit_is_paused() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.queue("one", "COST: 2\nFAIL: no luck", "run");
    repo.edit("plans/PL0001-one.md", "tasks:", "max_cost_usd: 1.5\ntasks:");
    repo.arc(&["adopt", "PL0001-one"]).ok();
    assert_has(repo.start(&task), "todo.paused_budget");
    assert_eq!(repo.text("PL0001-one", "auto"), "off");
}

#[test]
fn an_install_that_cannot_start_spends_no_attempt() {
    let world = world();
    let repo = Repo::new(&world);
    repo.install_with(&["mkdir -p deps && touch deps/one", "no-such-installer"]);
    let task = repo.task("one", ADD_FILE);
    assert_has(repo.arc(&["start", &task]).fails(3), "set-up fault: `no-such-installer` could not start");
    let shown = repo.show(&task);
    assert_eq!(json!([shown["attempt"], shown["retry_count"], shown["cost_unknown"]]), json!([0, 0, false]));

    repo.install_with(&["mkdir -p deps && touch deps/one"]);
    assert_has(repo.start(&task), "-1 verify -> review.awaiting_human");
    assert_eq!(repo.git(&["diff", "--name-only", "main", &format!("work/{task}")]), "new.txt");
}

#[test]
fn a_failing_before_attempt_step_fails_the_attempt() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("gate.profiles.default.before_attempt = ['merge-main', { run = 'exit 9' }]");
    assert_has(repo.start(&repo.task("one", ADD_FILE)), "(before_attempt `exit 9` exited 9; see $WORLD/app/");
}

#[test]
fn the_prompt_tells_of_the_install_the_last_attempt_the_checks_and_the_standing_brief() {
    let world = world();
    let repo = Repo::new(&world);
    let agent = world.write("shared/agent", world.read(fixture("fake-agent")));
    let recorder = format!("tee {0}.heard | sh {0}", agent.display());
    repo.configure(&format!("flows.default.acp = ['sh', '-c', {recorder:?}]"));
    repo.install_with(&["echo no such package; [ -e new.txt ] && [ -z \"$ARC_WORKTREE\" ]"]);
    repo.check_with(&["test -e new.txt"]);
    repo.write(".radian/arc/worker-brief.md", "Keep it small.\r\n");
    let task = repo.verified("one", &format!("{ADD_FILE}\nSAY: Half done."));
    repo.arc(&["rework", &task, "--note", "Finish it."]).ok();
    repo.start(&task);

    let heard = world.read("shared/agent.heard");
    let mut rest = heard.as_str();
    for part in [
        "The install command",
        "    no such package",
        "## Where the previous attempt left off",
        "    Half done.",
        "new.txt | 1 +",
        ADD_FILE,
        "## Rework 2\\n\\nFinish it.",
        "    test -e new.txt",
        "Keep it small.\\n",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in:\n{heard}")).1;
    }
}

#[test]
fn a_branch_that_the_owner_moved_is_not_overwritten() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.verified("one", ADD_FILE);
    let branch = format!("work/{task}");
    repo.git(&["switch", "--quiet", &branch]);
    let own = repo.commit("own.txt", "own\n");
    repo.arc(&["rework", &task, "--note", "Again."]).ok();
    assert_has(repo.arc(&["start", &task]).fails(3), &format!("{branch} is checked out in"));

    repo.git(&["switch", "--quiet", "main"]);
    assert_has(repo.arc(&["start", &task]).fails(3), &format!("{branch} moved outside this task"));
    repo.git(&["branch", "--move", &branch, "own"]);
    assert_has(repo.start(&task), "-2 verify -> review.awaiting_human");
    assert_eq!(repo.git(&["rev-parse", "own"]), own);
}
