//! Budgets of cost, tokens and time, for a task, a plan and the day.

use serde_json::json;

use super::{ADD_FILE, Latch, Repo, assert_has, world};

#[test]
fn a_task_budget_stops_a_turn_keeps_its_work_and_spends_no_retry() {
    for (option, limit, spending, reason) in [
        ("--cost", "1", "COST: 0.4\nCOST: 1.25", "the task's cost budget is used up: $1.25 of $1.00"),
        ("--tokens", "2k", "TOKENS: 900\nTOKENS: 1200", "the task's token budget is used up: 2100 of 2000"),
        ("--time", "1s", "", "the task's time budget is used up: "),
    ] {
        let world = world();
        let repo = Repo::new(&world);
        let once: String = spending.lines().chain(["WAIT:"]).map(|line| format!("FIRST: {line}\n")).collect();
        let task = repo.task("one", &format!("FIRST: {ADD_FILE}\n{once}"));
        repo.arc(&["budget", &task, option, limit]).ok();

        assert_has(repo.start(&task), &format!("budget_exceeded -> todo.paused_budget ({reason}"));
        assert_eq!(repo.show(&task)["retry_count"], 0);
        assert_has(repo.arc(&["show", &task]).ok(), &format!("`radian arc budget {task} {option} …`"));

        assert_has(repo.arc(&["budget", &task, option, "none"]).ok(), &format!("{task} todo.ready"));
        assert_has(repo.start(&task), "review.awaiting_human");
        repo.merge(&task);
        assert_eq!(repo.read("new.txt"), "new\n");
    }
}

#[test]
fn a_turn_that_ends_as_it_reaches_its_budget_is_delivered_but_not_reworked() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_cost_usd = 1");
    let task = repo.verified("one", &format!("{ADD_FILE}\nSAY: Done\nCOST: 1.5"));
    repo.arc(&["rework", &task, "--note", "More."]).ok();
    assert_has(repo.arc(&["start", &task]).fails(3), "the task's cost budget is used up");

    repo.arc(&["auto", "PL0001-one", "run"]).ok();
    assert_has(repo.pass(), &format!("{task} -> todo.paused_budget"));
    assert_eq!(repo.show(&task)["attempt"], 1);
}

#[test]
fn tasks_that_run_at_once_share_their_plans_budget_with_no_hub() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.concurrency = 2");
    let plan = repo.add_plan("both");
    let [one, two, later] =
        ["one", "two", "later"].map(|slug| repo.add_task(&plan, slug, "COST: 0.6\nWAIT:", &[]));
    assert_eq!(
        repo.arc(&["budget", &plan, "--cost", "$1"]).ok(),
        format!("{plan} plan cost: $0.00 of $1.00")
    );
    repo.arc(&["confirm", &plan]).ok();
    repo.arc(&["auto", &plan, "run"]).ok();

    repo.pass();
    [&one, &two].into_iter().for_each(|task| repo.wait_for_exit(task));
    repo.pass();
    let phases = [&one, &two, &later].map(|task| repo.phase(task));
    assert_eq!(phases, ["todo.paused_budget", "todo.paused_budget", "todo.ready"]);
    let shown = repo.show(&plan);
    assert_eq!(json!([shown["auto"], shown["cost_usd"]]), json!(["off", 1.2]));

    let hub = world.hub();
    let reply = hub.post(&format!("/api/repos/app/items/{plan}/reset-budget"), "").json();
    assert_eq!(reply["text"], format!("{plan}: 2 task(s) ready"));
    assert_eq!(repo.arc(&["budget", &plan]).ok(), format!("{plan} plan cost: $0.00 of $1.00"));
}

#[test]
fn what_a_killed_worker_had_spent_counts_once() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    // The answer to the question shows that the worker has heard all that came before it.
    let task =
        repo.queue("one", &format!("COST: 0.75\nTOKENS: 99\nPERMIT: go on\nRUN: {}", latch.line()), "run");
    repo.arc(&["budget", &task, "--cost", "5", "--tokens", "1000"]).ok();
    repo.pass();
    let waiting = latch.reached();
    assert!(repo.kill_process_of(&task));
    waiting.assert_killed();
    repo.wait_for_exit(&task);

    assert_has(repo.pass(), "terminated -> todo.retry_wait");
    repo.arc(&["cancel", &task]).ok();
    assert_eq!(
        repo.arc(&["budget", &task]).ok(),
        format!("{task} task cost: $0.75 of $5.00\n{task} task tokens: 100 of 1000")
    );
    assert_has(world.radian(&["hub", "budget"]).ok(), "$0.75 and 100 tokens");
}

#[test]
fn the_daily_cap_stops_and_holds_every_repository_until_it_is_reset() {
    let world = world();
    world.configure("budget.daily_cost_usd = 1");
    let (app, other) = (Repo::new(&world), Repo(world.project("other", &[])));
    other.verified("earlier", &format!("{ADD_FILE}\nCOST: 0.7"));
    let stopped =
        app.queue("stopped", &format!("{ADD_FILE}\nFIRST: COST: 0.4\nFIRST: WAIT:\nCOST: 0.1"), "run");
    assert_has(app.settle(&stopped), "(the day's cost budget is used up: $1.10 of $1.00)");

    let held = other.queue("held", &format!("{ADD_FILE}\nCOST: 0.1"), "run");
    assert_has(
        other.arc(&["list"]).ok(),
        "(the day's cost budget is used up: $1.10 of $1.00; waiting until ",
    );
    assert_has(other.arc(&["start", &held]).fails(3), "`radian hub reset-budget`");
    assert_has(other.pass(), "no transition");
    assert_eq!((app.phase(&stopped), &app.show(&stopped)["retry_count"]), ("todo.ready".into(), &json!(0)));

    let hub = world.hub();
    let mut events = [hub.events(), hub.events()];
    assert_has(world.radian(&["hub", "reset-budget"]).ok(), "daily cap on cost: $0.00 of $1.00");
    events[0].wait_for(&stopped, "review.awaiting_human");
    events[1].wait_for(&held, "review.awaiting_human");
}

#[test]
fn planning_is_charted_and_counts_against_the_daily_cap() {
    let world = world();
    world.configure("budget.daily_cost_usd = 1");
    let repo = Repo::new(&world);
    for request in ["COST: 1.5\nWAIT:", "COST: 9"] {
        assert_has(repo.arc(&["plan", request]).fails(1), "the day's cost budget is used up: $1.50 of $1.00");
    }
    assert_eq!(repo.arc(&["activity", "--json"]).json()["spent"]["cost_usd"], 1.5);
}

#[test]
fn a_cost_budget_holds_an_agent_that_reports_no_cost_until_it_has_a_price() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_cost_usd = 1");
    let first = repo.verified("first", ADD_FILE);
    assert_has(&repo.show(&first)["attempt_notes"], "fake reported no cost");

    let second = repo.queue("second", "TOKENS: 300000\nTOKENS: 300000\nWAIT:", "run");
    assert_has(repo.pass(), "fake reports no cost, so a cost budget cannot be kept");
    assert_eq!(repo.show(&second)["attempt"], 0);

    world.configure("agents.fake.usd_per_million_tokens = 2");
    assert_has(repo.start(&second), "the task's cost budget is used up: $1.20 of $1.00");
}

#[test]
fn new_work_waits_while_reviews_pile_up_but_rework_goes_on() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_awaiting_human = 1");
    let [first, second] =
        ["first", "second"].map(|slug| repo.verified(slug, &format!("RUN: echo >> {slug}")));
    let new = repo.queue("new", ADD_FILE, "run");
    assert_has(repo.pass(), &format!("{new} todo.ready: waiting for you to review, as 2 tasks await you"));

    repo.arc(&["auto", "PL0001-first", "run"]).ok();
    repo.arc(&["rework", &first, "--note", "Again."]).ok();
    assert_has(repo.settle(&first), &format!("{first}-2 started"));
    assert_eq!(repo.phase(&new), "todo.ready");

    [first, second].iter().for_each(|task| drop(repo.merge(task)));
    assert_has(repo.settle(&new), &format!("{new}-1 started"));
}

#[test]
fn a_bad_limit_is_refused_with_an_example() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.task("one", ADD_FILE);
    for (limit, example) in
        [("--cost=-1", "2.50"), ("--cost=NaN", "2.50"), ("--tokens=0", "500k"), ("--time=90", "1h30m")]
    {
        assert_has(repo.arc(&["budget", &task, limit]).fails(2), example);
    }
    assert_eq!(repo.arc(&["budget", &task]).ok(), format!("{task} has no budget"));

    world.configure("budget.daily_cost_usd = -5");
    assert_has(world.radian(&["hub", "--check"]).fails(1), "expected 0 or more dollars");
    assert_has(repo.arc(&["start", &task]).fails(3), "expected 0 or more dollars");
}
