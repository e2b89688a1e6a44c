//! Workers that are plain programs, sessions that go on, and what a worker is given.

use serde_json::json;
use sessions::agents::KnownAgent;

use super::{ADD_FILE, Latch, Repo, assert_has, world};
use crate::support::World;

/// Makes `script` the worker. In it, `result <outcome> [micros]` prints the `Result` line.
fn work_with(repo: &Repo<'_>, script: &str) {
    let result = r#"result() { echo "{\"type\":\"Result\",\"outcome\":\"$1\",\"text\":\"Did it.\"${2:+,\"cost\":{\"micros\":$2\}}}"; }"#;
    let program = repo.world.program("worker", &format!("{result}\n{script}"));
    std::fs::create_dir_all(repo.dir.join("tools")).unwrap();
    std::fs::rename(program, repo.dir.join("tools/worker")).unwrap();
    repo.configure("worker.command = ['tools/worker', 'an argument']");
}

#[test]
fn a_command_gets_the_prompt_and_its_variables_and_its_last_result_decides() {
    let world = world();
    let repo = Repo::new(&world);
    work_with(
        &repo,
        r#"result failed; echo plain words; echo grumble >&2
        { echo "$1"; cat; } > prompt.txt; env | grep ^ARC_ | sort > variables.txt
        touch "$ARC_STATE_DIR/kept" && result completed 250000; exit 1"#,
    );
    let task = repo.verified("one", "Write it down.");
    let clone = repo.workspace(&task);
    let place = clone.parent().unwrap().display().to_string();
    let shown = repo.show(&task);
    assert_eq!((&shown["total_cost_usd"], &shown["cost_unknown"]), (&json!(0.25), &json!(false)));
    let log = |name: &str| world.read(repo.store(&format!("runs/{task}/attempts/{task}-1/{name}")));
    assert_has(log("result.jsonl"), "plain words\n");
    assert_eq!(log("stderr.log"), "grumble\n");

    repo.merge(&task);
    assert_eq!(repo.git(&["log", "-1", "--format=%s"]), "Did it.");
    assert_eq!(repo.read("prompt.txt"), "an argument\nWrite it down.\n");
    insta::assert_snapshot!(world.normalize(&repo.read("variables.txt").replace(&place, "$PLACE")), @r"
    ARC_ATTEMPT=TK0001-one-1
    ARC_DENY_READ=$WORLD/app/.radian/arc
    ARC_GIT_COMMON_DIR=$PLACE/clone/.git
    ARC_GIT_DIR=$PLACE/clone/.git
    ARC_SESSION=TK0001-one-1
    ARC_SESSION_START=new
    ARC_STATE_DIR=$PLACE/private/state
    ARC_TASK=TK0001-one
    ARC_WORKTREE=$PLACE/clone
    ");
}

#[test]
fn a_command_is_confined_like_any_agent() {
    let world = world();
    let repo = Repo::new(&world);
    let root = repo.dir.display();
    work_with(
        &repo,
        &format!("touch {root}/escaped; echo >> $0; ls {root}/.radian/arc > seen.txt; result completed"),
    );
    let (worker, task) = (repo.read("tools/worker"), repo.verified("one", "Look around."));
    assert_eq!(repo.show(&task)["cost_unknown"], true);
    repo.merge(&task);
    assert_eq!((repo.read("seen.txt"), repo.read("tools/worker")), (String::new(), worker));
    assert!(!repo.dir.join("escaped").exists());
}

#[test]
fn each_way_that_a_command_ends_has_its_outcome() {
    let world = world();
    let repo = Repo::new(&world);
    work_with(&repo, r#"eval "$(cat)""#);
    repo.configure("limits = { stall_timeout_secs = 1, max_wall_time_secs = 2, cancel_grace_secs = 1 }");
    repo.configure("limits.concurrency = 9");
    let ends = [
        ("exit 0", "terminated -> todo.retry_wait", "exited 0 without printing a `Result` line"),
        ("result incomplete", "incomplete -> todo.retry_wait", "`incomplete`: Did it."),
        ("result budget_exceeded", "failed -> todo.retry_wait", "`budget_exceeded`"),
        ("result poisoned", "poisoned -> failed.irrecoverable", "`poisoned`"),
        ("touch x; result completed; sleep 600", "terminated -> todo.retry_wait", "was silent for 1 s"),
        ("while sleep 0.1; do echo >&2; done", "terminated -> todo.retry_wait", "ran for over 2 s"),
    ];
    std::thread::scope(|scope| {
        for (brief, outcome, reason) in ends {
            let (repo, task) = (&repo, repo.task("one", brief));
            scope.spawn(move || {
                let said = repo.start(&task);
                assert_has(&said, outcome);
                assert_has(&said, reason);
            });
        }
    });
}

#[test]
fn a_command_that_cannot_start_spends_no_attempt() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("worker.command = ['tools/worker']");
    let task = repo.task("one", "Anything.");
    assert_has(repo.arc(&["start", &task]).fails(3), "`tools/worker` was not found");
    assert_has(repo.arc(&["run"]).fails(3), "`tools/worker` was not found");
    work_with(&repo, "no-such-tool");
    assert_has(repo.arc(&["start", &task]).fails(3), "could not start");
    assert_eq!(repo.show(&task)["attempt"], 0);
}

#[test]
fn a_cancel_ends_a_command_that_ignores_it() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "worker"));
    work_with(&repo, &format!("trap '' TERM; {}", latch.line()));
    repo.configure("limits.cancel_grace_secs = 1");
    let task = repo.queue("one", "Anything.", "run");
    repo.pass();
    let working = latch.reached();
    assert_eq!(repo.arc(&["cancel", &task]).ok(), format!("{task} failed.cancelled"));
    working.assert_killed();
}

#[test]
fn a_resumed_command_keeps_its_state_and_is_charged_the_difference() {
    let world = world();
    let repo = Repo::new(&world);
    work_with(
        &repo,
        r#"echo "$ARC_SESSION $ARC_SESSION_START" >> "$ARC_STATE_DIR/log"; cp "$ARC_STATE_DIR/log" .
        cat > prompt.txt; result completed $(($(wc -l < log) * 250000))"#,
    );
    repo.configure("worker.rework_session = 'resume'");
    let task = repo.verified("one", "First.");
    repo.arc(&["rework", &task, "--note", "Second."]).ok();
    repo.start(&task);
    repo.merge(&task);
    assert_eq!(repo.read("log"), format!("{task} new\n{task} resume\n"));
    assert_eq!(repo.read("prompt.txt"), "First.\n\n## Rework 2\n\nSecond.\n");
    let shown = repo.show(&task);
    assert_eq!((&shown["total_cost_usd"], &shown["session_id"]), (&json!(0.5), &json!(task)));
}

#[test]
fn an_agent_that_cannot_resume_is_told_where_the_last_attempt_left_off() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("worker.rework_session = 'resume'");
    let task = repo
        .verified("one", &format!("{ADD_FILE}\nOBEY: echo COST: ${{ARC_ATTEMPT##*-}}\nPROMPT:\nRUN: true"));
    let is_told_again = |attempt: u32| {
        repo.arc(&["rework", &task, "--note", "Again."]).ok();
        repo.start(&task);
        let log = world.read(repo.store(&format!("runs/{task}/attempts/{task}-{attempt}/result.jsonl")));
        (log.contains("Where the previous attempt left off"), repo.show(&task)["total_cost_usd"].clone())
    };
    assert_eq!(is_told_again(2), (true, json!(3.0)));
    world.configure("agents.fake.env.FAKE_AGENT_RESUMES = '1'");
    assert_eq!(is_told_again(3), (false, json!(4.0)));
}

#[test]
fn claude_goes_on_in_its_session() {
    let mut world = World::new();
    world.use_real_agent(KnownAgent::Claude);
    let repo = Repo::new(&world);
    repo.configure("worker.rework_session = 'resume'");
    let task = repo.verified("one", "RUN: echo $((6 * 7))th-result | tee new.txt\nSAY: Done.");
    let first = repo.show(&task)["total_cost_usd"].as_f64().unwrap();
    repo.arc(&["rework", &task, "--note", "Again."]).ok();
    assert_has(repo.start(&task), "review.awaiting_human");
    let both = repo.show(&task)["total_cost_usd"].as_f64().unwrap();
    assert!(first > 0.0 && (both - 2.0 * first).abs() < 1e-5, "{first}, then {both}");

    let mut requests = world.model().requests().into_iter().map(|request| request.to_string());
    assert!(requests.any(|request| request.contains("Again.") && request.contains("42th-result")));
}

#[test]
fn worker_settings_are_checked() {
    let world = world();
    let repo = Repo::new(&world);
    for (toml, complaint) in [
        ("worker = { command = ['x'], exec_args = ['y'] }", "only one of command and exec_args"),
        ("worker.rework_session = 'resume'\nflows.a.acp = ['x']", "an `acp` flow"),
        ("flows.a = { command = ['x'], model = 'large' }", "a command has no model"),
    ] {
        world.write(repo.store("config.toml"), toml);
        assert_has(repo.arc(&["list"]).fails(1), complaint);
    }
}

#[test]
fn a_long_output_and_a_named_verdict_are_handed_to_the_worker_and_nothing_else_is() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["echo the cause; seq 9000; test -e read.txt"]);
    repo.hook("after_rework", &["echo hook-secret"]);
    work_with(
        &repo,
        "touch new.txt; for f in $(grep -o '[^ ]*/TK0001[^ ]*[gn]'); do cat $f >> read.txt; done; result completed",
    );
    let task = repo.task("one", "Anything.");
    repo.start(&task);
    let runs = format!(".radian/arc/runs/{task}");
    let note = format!(
        "See {runs}/attempts/{task}-1/verdicts/commands.json. Or {runs}/hooks/after_rework-01.log \
         or {runs}/attempts/../hooks/after_rework-01.log"
    );
    repo.arc(&["rework", &task, "--note", &note]).ok();
    repo.start(&task);
    repo.merge(&task);
    let read = repo.read("read.txt");
    assert!(
        read.starts_with("the cause\n") && read.contains("command_failed") && !read.contains("hook-secret")
    );
}

#[test]
fn before_attempt_steps_run_in_the_order_given() {
    let world = world();
    let repo = Repo::new(&world);
    let note =
        |when| format!("{{ run = 'echo {when} $(cat b.txt) >> {}' }}", world.path("shared/steps").display());
    repo.configure(&format!(
        "gate.profiles.default.before_attempt = [{}, 'merge-main', {}]",
        note("early"),
        note("late")
    ));
    let task = repo.verified("one", ADD_FILE);
    repo.commit("b.txt", "moved\n");
    repo.arc(&["rework", &task, "--note", "Again."]).ok();
    repo.start(&task);
    assert_eq!(world.read("shared/steps"), "early b\nlate b\nearly b\nlate moved\n");
}

#[test]
fn without_merge_main_the_worker_can_still_resolve_a_conflict_by_itself() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("gate.profiles.default.before_attempt = []");
    let task = repo.verified("one", "RUN: echo mine > a.txt");
    repo.commit("a.txt", "theirs\n");
    assert_has(repo.arc(&["merge", &task]).ok(), "review.rework_pending");
    repo.arc(&["rework", &task, "--note", "RUN: git merge main; echo both > a.txt; git commit -qam Both"])
        .ok();
    assert_has(repo.start(&task), "review.awaiting_human");
    repo.merge(&task);
    assert_eq!(repo.read("a.txt"), "both\n");
}
