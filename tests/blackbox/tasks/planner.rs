//! `radian arc plan`, and its routes.

use hub_core::process::Slot;
use rustix::process::Signal;
use serde_json::{Value, json};
use sessions::agents::KnownAgent;

use super::latch::patiently;
use super::{Latch, Repo, assert_has, world};
use crate::hub::{column, eventually};
use crate::support::{World, fixture};

const PLAN: &str = "PL0001-export";

/// A directive for the fake agent or the scripted model: answer with two tasks, the first after the second.
fn answer() -> String {
    let tasks = json!([
        {"key": "docs", "title": "Document it", "brief": "Explain.", "after": ["csv"], "allow_noop": true},
        {"key": "csv", "title": "Write CSV", "brief": "RUN: echo a,b > out.csv"},
    ]);
    format!("SAY: {}", json!({"tasks": tasks, "auto": "merge"}))
}

fn plan(repo: &Repo<'_>, request: &str, options: &[&str]) -> crate::support::Output {
    repo.arc(&[&["plan", request, "--title", "Export"], options].concat())
}

#[track_caller]
fn planning(repo: &Repo<'_>) -> String {
    let shown = repo.arc(&["show", PLAN]).ok();
    shown.lines().find_map(|line| line.strip_prefix("planning: ")).unwrap().to_owned()
}

fn slot(repo: &Repo<'_>) -> Slot {
    Slot::at(repo.store(&format!("gates/{PLAN}.planner.lock")))
}

fn await_planner(repo: &Repo<'_>) {
    let slot = slot(repo);
    patiently("the planner did not end", move || slot.wait());
}

#[track_caller]
fn assert_planned(repo: &Repo<'_>) {
    let shown = repo.show(PLAN);
    assert_eq!((&shown["status"], &shown["auto"]), (&json!("draft"), &json!("off")));
    assert_eq!(column(&shown["tasks"], "id"), json!(["TK0001-write-csv", "TK0002-document-it"]));
    assert_eq!(column(&shown["tasks"], "after"), json!([[], ["TK0001-write-csv"]]));
    assert_eq!(column(&shown["tasks"], "allow_noop"), json!([false, false]));
}

#[test]
fn an_agent_that_can_only_read_makes_a_draft_whose_tasks_run_once_confirmed() {
    let world = world();
    let repo = Repo::new(&world);
    let probe = format!(
        "RUN: echo x >> a.txt || echo x >> .git/HEAD || echo read-$(cat a.txt); echo x >> {}/a.txt",
        repo.dir.display()
    );
    world.configure("agent.default = 'missing'");
    let planned = plan(&repo, &format!("{probe}\nCOST: 0.25\n{}", answer()), &["--agent", "fake"]);
    assert_has(&planned.stderr, "TK0002-document-it  Document it  (after TK0001-write-csv)");
    assert_eq!(planned.ok(), PLAN);
    assert_planned(&repo);
    assert_eq!(planning(&repo), "done (cost_usd 0.25)");
    assert_has(world.read(repo.store(&format!("runs/planning/{PLAN}/1/result.jsonl"))), "read-a");
    assert_eq!(repo.read("a.txt"), "a\n");
    assert_has(repo.arc(&["plan", "--retry", PLAN]).fails(3), "has tasks already");

    assert!(repo.pass().starts_with("no transition"));
    repo.arc(&["confirm", PLAN]).ok();
    assert_has(repo.start("TK0001-write-csv"), "review.awaiting_human");
}

#[test]
fn an_unusable_answer_gets_one_more_try_which_is_told_the_flaw() {
    let world = world();
    let fake = fixture("fake-agent");
    let told = "/could not be used: task .a. comes after .b./";
    let script = format!("sed -u -e '{told}s/SECOND: //' -e 's/FIRST: //' | {}", fake.display());
    world
        .configure(&format!("sandbox.readable = [{fake:?}]\nagents.fake.command = ['sh', '-c', {script:?}]"));
    let repo = Repo::new(&world);
    let flawed = json!({"tasks": [{"key": "a", "title": "A", "brief": "A", "after": ["b"]}]});
    let second = format!("SECOND: {}", answer());
    plan(&repo, &format!("COST: 0.5\nFIRST: SAY: {flawed}\nTHINK: Hm.\n{second}"), &[]).ok();
    assert_planned(&repo);
    assert_eq!(planning(&repo), "done (cost_usd 1)");
}

#[test]
fn a_planning_that_fails_says_why_and_adds_nothing() {
    let world = world();
    let repo = Repo::new(&world);
    let cycle = json!({"tasks": [{"key": "a", "title": "A", "brief": "A", "after": ["a"]}]});
    for (request, reason) in [
        (
            format!("COST: 1\nSAY: {cycle}"),
            "in two tries: `after` forms a cycle, so none of `a` could start (cost_usd 2)",
        ),
        ("LONG: 2000000".into(), "no fenced `json` block (cost_usd unknown)"),
        (
            "COST: 1\nSAY: {\"question\": \"Which\\u001b one?\"}".into(),
            "the agent asks: Which\\u{1b} one? (cost_usd 1)",
        ),
        ("FAIL: No model.".into(), "the agent failed: No model."),
        ("LOGIN:".into(), "is not logged in"),
    ] {
        let failed = plan(&repo, &request, &[]);
        let id = failed.stdout.trim().to_owned();
        assert_has(failed.fails(1), reason);
        assert_eq!(repo.show(&id)["tasks"], json!([]));
    }
    assert_has(repo.arc(&["list"]).ok(), "Export  (planning failed)");

    assert_has(plan(&repo, " \n", &[]).fails(2), "the request is empty");
    world.configure("agent.default = 'missing'");
    plan(&repo, "Anything.", &[]).fails(3);
    assert_eq!(repo.arc(&["list", "--json"]).json().as_array().unwrap().len(), 5);
}

#[test]
fn a_killed_planner_reads_as_failed_with_no_hub_and_can_be_tried_again() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    plan(&repo, &format!("RUN: {}\nCOST: 0.5\n{}", latch.line(), answer()), &["--no-wait"]).ok();
    let agent = latch.reached();
    assert_eq!(planning(&repo), "running (cost_usd 0)");
    assert_has(repo.arc(&["plan", "--retry", PLAN]).fails(3), "is being planned");
    assert_has(repo.arc(&["planner", PLAN]).fails(3), "is not waiting for a planner");

    slot(&repo).occupant().unwrap().signal(Signal::KILL);
    agent.assert_killed();
    await_planner(&repo);
    assert!(planning(&repo).starts_with("failed: the planner ended without a result"));
    repo.arc(&["plan", "--retry", PLAN]).ok();
    assert_planned(&repo);
    assert_eq!(planning(&repo), "done (cost_usd at least 0.5)");
}

#[test]
fn cancelling_the_plan_ends_its_planner() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    repo.configure("limits.cancel_grace_secs = 1");
    plan(&repo, &format!("RUN: {}\n{}", latch.line(), answer()), &["--no-wait"]).ok();
    let agent = latch.reached();
    repo.arc(&["cancel", PLAN]).ok();
    agent.assert_killed();
    assert!(planning(&repo).starts_with("cancelled"));
    assert_has(repo.arc(&["plan", "--retry", PLAN]).fails(3), "a cancelled plan is final");
}

#[test]
fn through_the_hub_it_starts_at_once_is_cancelled_is_seen_to_die_and_outlives_the_hub() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.cancel_grace_secs = 1");
    let mut hub = world.hub();
    let url = |action: &str| format!("/api/repos/app/items/{PLAN}/{action}");
    let state = |draft: Value| {
        (draft["planning"]["state"].as_str().unwrap().to_owned(), draft["planning"]["run"].clone())
    };
    let latches = ["cancelled", "killed", "orphaned"].map(|name| Latch::new(&world, name));
    let waits: String = latches.iter().map(|latch| format!("RUN: {}\n", latch.line())).collect();
    let [cancelled, killed, orphaned] = latches;

    let request = json!({"request": format!("Export\n{waits}{}", answer())}).to_string();
    let started = hub.post("/api/repos/app/plan", &request).json();
    assert_eq!(started["id"], PLAN);
    assert_eq!(state(started), ("running".into(), json!(1)));
    let agent = cancelled.reached();
    assert_eq!(state(hub.post(&url("planning/cancel"), "").json()), ("cancelled".into(), json!(1)));
    agent.assert_killed();
    assert_has(hub.post(&url("planning/cancel"), "").expect(409), "is not being planned");

    assert_eq!(state(hub.post(&url("planning"), "").json()), ("running".into(), json!(2)));
    let agent = killed.reached();
    slot(&repo).occupant().unwrap().signal(Signal::KILL);
    agent.assert_killed();
    let file = repo.store(&format!("plans/{PLAN}.md"));
    eventually("the hub recorded the death", || world.read(&file).contains("planning: failed"));

    hub.post(&url("planning"), "").json();
    let agent = orphaned.reached();
    hub.end_with(Signal::KILL);
    agent.release();
    await_planner(&repo);
    assert_planned(&repo);
    assert_eq!(state(world.hub().get(&url("draft")).json()), ("done".into(), json!(3)));
}

#[test]
fn only_so_many_run_at_once() {
    let world = world();
    let repo = Repo::new(&world);
    let running = [(); 4].map(|()| plan(&repo, "WAIT:", &["--no-wait"]).ok());
    assert_has(plan(&repo, "WAIT:", &[]).fails(3), "4 plans are being planned already");
    for id in running {
        assert_eq!(repo.arc(&["plan", "--cancel", &id]).ok(), format!("{id} planning cancelled"));
    }
}

fn reads_but_cannot_write_and_plans(agent: KnownAgent) {
    let mut world = World::new();
    world.use_real_agent(agent);
    let repo = Repo::new(&world);
    let look = "RUN: touch made.txt; echo saw $(ls *.txt) only";
    plan(&repo, &format!("{look}\n{}", answer()), &[]).ok();
    assert_planned(&repo);
    assert_has(world.read("model-requests.jsonl"), "saw a.txt b.txt only");
}

#[test]
fn claude_plans() {
    reads_but_cannot_write_and_plans(KnownAgent::Claude);
}

#[test]
fn codex_plans() {
    reads_but_cannot_write_and_plans(KnownAgent::Codex);
}

#[test]
fn gemini_plans() {
    reads_but_cannot_write_and_plans(KnownAgent::Gemini);
}

#[test]
fn opencode_plans() {
    reads_but_cannot_write_and_plans(KnownAgent::OpenCode);
}
