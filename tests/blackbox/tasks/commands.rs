//! What the commands print, and how they refuse.

use serde_json::Value;

use super::{ADD_FILE, Repo, assert_has, world};

#[test]
fn a_plan_is_written_confirmed_and_steered() {
    let world = world();
    let repo = Repo::new(&world);
    assert_eq!(repo.arc(&["list"]).ok(), "no plans");
    assert_eq!(repo.arc(&["list", "--json"]).stdout, "[]\n");
    let plan = repo.add_plan("export");
    let first = repo.add_task(&plan, "csv", "Add CSV.", &[]);
    repo.add_task(&plan, "docs", "Document it.", &["--after", &first]);

    for (command, said) in [
        (
            "confirm PL0001-export --dry-run",
            "would: PL0001-export confirmed\n\
             TK0001-csv waits on: nothing\nTK0001-csv queue: 1 of 2 todo.ready\n\
             TK0002-docs waits on: TK0001-csv\nTK0002-docs queue: 2 of 2 todo.ready",
        ),
        ("confirm PL0001-export", "PL0001-export confirmed"),
        ("auto PL0001-export merge", "PL0001-export auto merge"),
        ("pause PL0001-export", "PL0001-export auto off"),
        ("priority PL0001-export P1", "PL0001-export priority P1"),
        ("reset-budget PL0001-export", "PL0001-export: 0 task(s) ready"),
        ("adopt TK0001-csv", "TK0001-csv already matches arc's record (task)"),
        ("cancel TK0002-docs", "TK0002-docs failed.cancelled"),
        (
            "list",
            "PL0001-export  confirmed  auto: off  priority: P1  0/1 merged  total_cost_usd: 0  export\n  \
             TK0001-csv  todo.ready  attempt 0  csv\n  \
             TK0002-docs  failed.cancelled  attempt 0  docs",
        ),
    ] {
        assert_eq!(repo.arc(&Vec::from_iter(command.split(' '))).ok(), said, "{command}");
    }
    let shown = repo.arc(&["show", &first]).ok();
    assert!(shown.starts_with("task TK0001-csv\ntitle: csv\n") && shown.ends_with("\n\nAdd CSV."), "{shown}");
    assert_has(shown, "\nhead_sha: -\n");
}

#[test]
fn a_refusal_has_its_words_and_its_exit_code_and_changes_nothing() {
    let world = world();
    let repo = Repo::new(&world);
    repo.task("one", ADD_FILE);
    repo.add_plan("draft");
    let log = world.read(repo.store("ledger/changes.jsonl"));
    let add = "add task --slug s --title t --plan";
    for (command, code, message) in [
        ("show TK0009-x", 1, "no plan or task `TK0009-x`"),
        ("pause TK0001-one", 1, "no plan `TK0001-one`"),
        ("list --plan PL0009-x", 1, "no plan `PL0009-x`"),
        ("merge PL0001-one", 1, "no task `PL0001-one`"),
        ("cancel ../x", 2, "`../x` is not an id"),
        ("auto PL0001-one fast", 2, "`fast` is not an auto level; levels are off, run, merge"),
        ("priority PL0001-one P6", 3, "`P6` is not a priority; priorities are P0, P1, P2, P3, P4, P5"),
        ("confirm PL0001-one", 3, "plan `PL0001-one` is already `confirmed`"),
        ("confirm PL0002-draft", 3, "plan `PL0002-draft` has no tasks; add the tasks that deliver it first"),
        (
            "confirm TK0001-one",
            3,
            "task `TK0001-one` is `todo.ready`; only a `todo.proposed` task is confirmed",
        ),
        (
            "auto PL0002-draft run",
            3,
            "plan `PL0002-draft` is `draft`; only a confirmed plan can use auto level `run`",
        ),
        (
            "merge TK0001-one",
            3,
            "task `TK0001-one` is `todo.ready`; only a `review.awaiting_human` task merges",
        ),
        (
            "reject TK0001-one --note no",
            3,
            "task `TK0001-one` is `todo.ready`; only a `review.awaiting_human` task is rejected",
        ),
        (
            "reverify TK0001-one",
            3,
            "task `TK0001-one` is `todo.ready`; only a `review.awaiting_human` task, or",
        ),
        ("work TK0001-one-1", 3, "`TK0001-one-1` is not waiting for a worker"),
        ("gate TK0001-one-1", 3, "`TK0001-one-1` is not waiting for a gate"),
        ("do ", 2, "the brief is empty"),
        ("do x --flow none", 3, "no flow `none`"),
        ("add plan --slug Bad --title t", 2, "`Bad` is not a slug"),
        ("add plan --slug s --title ", 2, "a title is 1 to 500 characters long"),
        (
            &format!("{add} PL0001-one"),
            3,
            "plan `PL0001-one` is `confirmed`; tasks are added to a draft plan",
        ),
        (&format!("{add} PL0002-draft --after TK0009-x"), 1, "no task `TK0009-x`"),
        (
            &format!("{add} PL0002-draft --after TK0001-one"),
            3,
            "task `TK0001-one` is `todo.ready`; a task can come after",
        ),
        (&format!("{add} PL0002-draft --stage lint"), 2, "`lint` is not a stage"),
        (&format!("{add} PL0002-draft --review-fix-level x"), 3, "`x` is not a fix level"),
    ] {
        assert_has(
            repo.arc(&Vec::from_iter(command.split(' '))).fails(code),
            &format!("radian arc: {message}"),
        );
    }
    assert_has(repo.arc_with_input(&["do", "-"], "x".repeat((1 << 20) + 1)).fails(2), "over 1 MiB");
    assert_has(
        repo.arc_with_input(&["do", "-"], b"Fine.\ncaf\xe9").fails(1),
        "standard input:2: this is not UTF-8",
    );
    assert_eq!(world.read(repo.store("ledger/changes.jsonl")), log);

    let not_set_up = "radian arc: arc is not set up for this repository; run `radian arc init`";
    assert_eq!(world.radian_in(&world.repo("other", &[]), &["arc", "list"]).fails(3), not_set_up);
}

#[test]
fn do_takes_its_title_and_slug_from_the_brief() {
    let world = world();
    let repo = Repo::new(&world);
    let queued = repo
        .arc_with_input(&["do", "-", "--priority", "P2"], "\u{feff}# Fix `--json`: \x1b[2J\r\n\rSoon.\r\n");
    assert_has(&queued.stderr, "No hub schedules this repository");
    assert_eq!(queued.ok(), "TK0001-fix-json-2j");
    assert_eq!(repo.text("TK0001-fix-json-2j", "body"), "# Fix `--json`: \x1b[2J\n\nSoon.\n");
    assert_has(
        repo.arc(&["list"]).ok(),
        "confirmed  auto: run  priority: P2  0/1 merged  total_cost_usd: 0  Fix `--json`: \\u{1b}[2J",
    );

    assert_eq!(repo.arc(&["do", "--", "- a list item"]).ok(), "TK0002-a-list-item");
}

#[test]
fn finished_and_cancelled_work_is_hidden_and_counted() {
    let world = world();
    let repo = Repo::new(&world);
    repo.merge(&repo.verified("merged", ADD_FILE));
    repo.arc(&["cancel", &repo.task("cancelled", ADD_FILE)]).ok();
    assert_eq!(repo.arc(&["list"]).ok(), "1 finished plan and 1 cancelled plan hidden (--all to show)");
    assert_has(
        repo.arc(&["list", "--all"]).ok(),
        "1/1 merged  total_cost_usd: unknown  merged\n  TK0001-merged  done.merged",
    );

    let count =
        |args: &[&str]| repo.arc(&[&["list", "--json"], args].concat()).json().as_array().unwrap().len();
    assert_eq!([count(&[]), count(&["--all"]), count(&["--plan", "PL0002-cancelled"])], [1, 2, 1]);
}

#[test]
fn json_is_pretty_and_has_every_key_in_byte_order() {
    const TASK: &str = "after allow_noop allow_noop_source attempt attempt_id auto_rework base_sha board_column \
        changed_outside_arc cost_unknown cost_usd extra_stages flow followup_pending head_sha id max_attempts \
        max_cost_usd max_wall_time_secs merged_sha pending_hook_states pending_hooks phase plan queue_reason \
        retry_at retry_count review_fix_level review_fix_level_source stall_timeout_secs state supersedes title \
        token total_cost_usd verdict_set_digest verified_sha";
    const PLAN: &str = "auto changed_outside_arc cost_unknown cost_usd id max_cost_usd max_wall_time_secs \
        priority status tasks title total_cost_usd";
    const DETAIL: &str = "attempt_failure attempt_model_error attempt_notes blocks body cycle gate_profile \
        metrics never_runs review review_cost_micros review_model_error review_session_ids review_settings \
        review_verdict rework_reason session_id waits_on";

    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["true"]);
    let task = repo.verified("one", ADD_FILE);
    for (command, pointer, keys) in [
        (&["list"][..], "/0", &[PLAN][..]),
        (&["list"], "/0/tasks/0", &[TASK]),
        (&["show", "PL0001-one"], "", &[PLAN, "body"]),
        (&["show", &task], "", &[TASK, DETAIL]),
    ] {
        let text = repo.arc(&[command, &["--json"]].concat()).stdout;
        let mut value: Value = serde_json::from_str(&text).unwrap();
        value.sort_all_objects();
        assert_eq!(text, format!("{value:#}\n"));
        let mut keys: Vec<&str> = keys.iter().flat_map(|keys| keys.split(' ')).collect();
        keys.sort_unstable();
        assert_eq!(Vec::from_iter(value.pointer(pointer).unwrap().as_object().unwrap().keys()), keys);
    }
}

#[test]
fn a_closed_standard_output_is_not_an_error() {
    let world = world();
    let repo = Repo::new(&world);
    let (_, closed) = std::io::pipe().unwrap();
    let mut list = world.radian_command();
    assert!(list.current_dir(&repo.dir).args(["arc", "list"]).stdout(closed).status().unwrap().success());
}
