//! Which task starts, and when.

use serde_json::json;

use super::{ADD_FILE, Latch, Repo, assert_has, world};

/// The tasks that a pass starts. Their agents wait until they are cancelled.
fn started(repo: &Repo<'_>) -> Vec<String> {
    let pass = repo.pass();
    pass.lines().filter_map(|line| line.strip_suffix("-1 started -> doing.running")).map(Into::into).collect()
}

fn cancel(repo: &Repo<'_>, tasks: &[&str]) {
    tasks.iter().for_each(|task| drop(repo.arc(&["cancel", task]).ok()));
}

#[test]
fn tasks_start_by_priority_then_by_plan_within_the_concurrency() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.concurrency = 2");
    let [first, second, urgent] = ["first", "second", "urgent"].map(|slug| repo.queue(slug, "WAIT:", "run"));
    let paused = repo.task("paused", "WAIT:");
    repo.arc(&["priority", "PL0003-urgent", "P0"]).ok();
    assert_eq!(started(&repo), [&*urgent, &first]);

    assert_eq!(repo.show(&second)["queue_reason"], "waiting for a free concurrency slot");
    assert_eq!(repo.show(&paused)["queue_reason"], json!(null));
    assert_has(repo.arc(&["start", &second]).fails(3), "waiting for a free concurrency slot");
    cancel(&repo, &[&urgent]);
    assert_eq!(started(&repo), [&*second]);
    cancel(&repo, &[&first, &second]);
}

#[test]
fn a_full_flow_blocks_no_other() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.concurrency = 3\nflows.slow.agent = 'fake'");
    let [first, second, other] =
        ["slow", "slow", "default"].map(|flow| repo.arc(&["do", "WAIT:", "--flow", flow]).ok());
    assert_eq!(started(&repo), [&*first, &other]);
    assert_has(
        repo.arc(&["list"]).ok(),
        &format!("{second}  slow  todo.ready  attempt 0  WAIT:  (waiting for a free slow slot)"),
    );
    cancel(&repo, &[&first, &other]);
}

#[test]
fn a_flow_picks_the_model_and_the_gate_profile() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["false"]);
    repo.configure(
        "flows.docs = { model = 'large', gate_profile = 'light' }\ngate.profiles.light.commands = ['true']",
    );
    let task = repo.arc(&["do", &format!("{ADD_FILE}\nMODEL:"), "--flow", "docs", "--auto", "off"]).ok();
    repo.start(&task);
    repo.merge(&task);
    assert_eq!(
        [repo.git(&["log", "-1", "--format=%s"]), repo.text(&task, "gate_profile")],
        ["large", "light"]
    );
}

#[test]
fn a_task_starts_from_the_merged_work_of_those_before_it() {
    let world = world();
    let repo = Repo::new(&world);
    let plan = repo.add_plan("chain");
    let first = repo.add_task(&plan, "first", ADD_FILE, &[]);
    let second = repo.add_task(&plan, "second", "RUN: cp new.txt copy.txt", &["--after", &first]);
    assert_has(repo.arc(&["start", &first]).fails(3), &format!("run `radian arc confirm {plan}`"));
    repo.arc(&["confirm", &plan]).ok();
    assert_has(repo.arc(&["start", &second]).fails(3), &format!("comes after `{first}`"));

    repo.arc(&["auto", &plan, "run"]).ok();
    let summary = format!(
        "no transition\nsummary\n{plan} (auto run)\n  \
         {first} review.awaiting_human: waiting for `radian arc merge {first}` (it has no checks)\n  \
         {second} todo.ready: waiting for {first} to be merged\n"
    );
    assert_has(repo.settle(&first), &summary);
    repo.merge(&first);
    repo.settle(&second);
    repo.merge(&second);
    assert_eq!(repo.read("copy.txt"), "new\n");
}

#[test]
fn dead_ends_and_cycles_are_shown() {
    let world = world();
    let repo = Repo::new(&world);
    let plan = repo.add_plan("chain");
    let a = repo.add_task(&plan, "a", "", &[]);
    let b = repo.add_task(&plan, "b", "", &["--after", &a]);
    let c = repo.add_task(&plan, "c", "", &["--after", &b]);
    let related = |id: &str| json!({"id": id, "phase": "ready", "state": "todo"});
    assert_eq!(repo.show(&a)["blocks"], json!([related(&b), related(&c)]));
    assert_eq!(repo.show(&c)["waits_on"], json!([related(&b), related(&a)]));

    repo.edit(&format!("tasks/{a}.md"), "after: []", &format!("after: [{b}]"));
    repo.arc(&["adopt", &a]).ok();
    assert_eq!(repo.show(&a)["cycle"], json!([a, b, a]));
    cancel(&repo, &[&a]);
    let said = repo.arc(&["confirm", &plan]).ok();
    assert_has(&said, &format!("never runs: {c} waits on {a}"));
    assert_has(&said, &format!("cycle: {a} -> {b} -> {a}"));
}

#[test]
fn a_pause_holds_an_automatic_merge_until_the_owner_makes_it_their_own() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "key"));
    repo.configure(&format!("integration.key_commands = [{:?}]", latch.line()));
    let (main, task) = (repo.main(), repo.verified("one", ADD_FILE));
    repo.arc(&["auto", "PL0001-one", "merge"]).ok();
    assert_has(repo.pass(), &format!("{task} approved -> review.integrating ({task}-1)"));
    let check = latch.reached();
    repo.arc(&["pause", "PL0001-one"]).ok();
    check.release();

    assert_has(repo.settle(&task), &format!("review.integrating: waiting for `radian arc merge {task}`"));
    assert_eq!(repo.main(), main);
    assert_eq!(repo.merge(&task), repo.main());
}

#[test]
fn a_task_whose_own_agent_is_missing_holds_up_no_other() {
    let world = world();
    let repo = Repo::new(&world);
    repo.arc(&["do", ADD_FILE, "--agent", "absent"]).ok();
    let next = repo.queue("next", ADD_FILE, "run");
    assert_has(repo.settle(&next), &format!("{next}-1 verify -> review.awaiting_human"));
}
