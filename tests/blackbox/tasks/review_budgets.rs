//! What a review may spend, and how it goes on after a budget has stopped it.

use serde_json::json;

use super::reviewer::{Reviewer, report};
use super::{Latch, Repo, assert_has, world};

const COUNTED: &str = "RUN: echo turn >> turns.txt\nCOST: 0.5";

#[test]
fn once_its_budget_is_raised_the_review_goes_on_without_a_turn_of_the_worker() {
    let world = world();
    let repo = Repo::new(&world);
    Reviewer::of(&repo).will("COST: 1\nWAIT:").will(&format!("COST: 0.25\n{}", report(&[])));
    let task = repo.arc(&["do", COUNTED, "--cost", "1", "--auto", "merge"]).ok();
    assert_has(repo.settle(&task), "verify -> todo.paused_budget");

    repo.arc(&["budget", &task, "--cost", "5"]).ok();
    assert_has(repo.settle(&task), "done.merged");
    assert_eq!((repo.read("turns.txt"), &repo.show(&task)["cost_usd"]), ("turn\n".into(), &json!(1.75)));
}

#[test]
fn a_review_stops_at_the_daily_cap_and_goes_on_when_that_is_reset() {
    let world = world();
    world.configure("budget.daily_cost_usd = 1");
    let repo = Repo::new(&world);
    Reviewer::of(&repo).will("COST: 0.75\nWAIT:").will(&format!("COST: 0.25\n{}", report(&[])));
    let task = repo.queue("one", COUNTED, "merge");
    repo.settle(&task);
    assert_eq!(repo.phase(&task), "review.rework_pending");
    assert_has(repo.arc(&["show", &task]).ok(), "next: the day's cost budget is used up");

    world.radian(&["hub", "reset-budget"]).ok();
    assert_has(repo.settle(&task), "done.merged");
    assert_eq!((repo.read("turns.txt"), &repo.show(&task)["cost_usd"]), ("turn\n".into(), &json!(1.5)));
}

#[test]
fn what_the_reviewer_of_a_killed_gate_had_spent_counts_once() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "review"));
    // The answer to the question shows that the gate has heard all that came before it.
    Reviewer::of(&repo)
        .will(&format!("COST: 1\nPERMIT: go on\nRUN: {}", latch.line()))
        .will(&format!("COST: 0.25\n{}", report(&[])));
    let hub = world.hub();
    let (mut events, task) = (hub.events(), repo.queue("one", COUNTED, "run"));
    let reviewing = latch.reached();
    assert!(repo.kill_process_of(&task));
    reviewing.assert_killed();

    events.wait_for(&task, "review.awaiting_human");
    assert_eq!(repo.show(&task)["cost_usd"], 1.75);
    assert_has(world.radian(&["hub", "budget"]).ok(), "$1.75");
}

#[test]
fn a_change_on_which_the_reviewers_model_keeps_failing_is_left_to_its_owner() {
    let world = world();
    let repo = Repo::new(&world);
    let reviewer = Reviewer::of(&repo);
    for _ in 0..3 {
        reviewer.will("FAIL: unexpected status 500 Internal Server Error");
    }
    repo.configure("limits.max_attempts = 1");
    let task = repo.queue("one", COUNTED, "merge");
    assert_has(repo.settle(&task), "review model unavailable");
    world.radian(&["hub", "resume", "fake"]).ok();
    assert_has(repo.settle(&task), &format!("waiting for `radian arc reverify {task}`"));
}
