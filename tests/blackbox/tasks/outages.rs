//! A usage limit or an outage pauses an agent, and costs its tasks nothing.

use hub_core::time::Time;
use serde_json::json;

use super::{ADD_FILE, Repo, assert_has, world};
use crate::support::fixture;

#[track_caller]
pub(super) fn seconds_to_retry(repo: &Repo<'_>, task: &str) -> u64 {
    repo.text(task, "retry_at").parse::<Time>().unwrap().remaining().as_secs()
}

#[test]
fn a_limit_holds_that_agents_tasks_in_every_repository_and_other_agents_run_on() {
    let world = world();
    world.configure(&format!("agents.spare.command = [{:?}]", fixture("fake-agent")));
    let (app, other) = (Repo::new(&world), Repo(world.project("other", &[])));
    other.configure("flows.spare.agent = 'spare'");
    let limited =
        app.task("limited", &format!("FIRST: FAIL: Usage limit reached. Try again in 60s.\n{ADD_FILE}"));
    app.start(&limited);
    let shown = app.show(&limited);
    assert_eq!(
        json!([shown["phase"], shown["attempt"], shown["retry_count"], shown["cost_unknown"]]),
        json!(["retry_wait", 0, 0, false])
    );
    assert_eq!(shown["attempt_model_error"]["kind"], "usage_limit");
    assert!((20..=61).contains(&seconds_to_retry(&app, &limited)));
    app.arc(&["auto", "PL0001-limited", "run"]).ok();

    let hub = world.hub();
    let mut events = [hub.events(), hub.events()];
    let held = other.queue("held", ADD_FILE, "run");
    let free = other.arc(&["do", ADD_FILE, "--title", "free", "--flow", "spare"]).ok();
    events[0].wait_for(&free, "review.awaiting_human");
    let waiting = format!(
        "next: fake is paused until {}: it has reached a usage limit",
        app.text(&limited, "retry_at")
    );
    assert_has(other.arc(&["show", &held]).ok(), &waiting);
    assert_has(app.arc(&["show", &limited]).ok(), &waiting);
    assert_eq!(other.show(&held)["attempt"], 0);

    assert_eq!(world.radian(&["hub", "resume", "fake"]).ok(), "fake resumed");
    events[0].wait_for(&held, "review.awaiting_human");
    events[1].wait_for(&limited, "review.awaiting_human");
    assert_eq!(app.show(&limited)["attempt"], 1);
}

#[test]
fn at_the_reset_a_task_goes_on_by_itself_with_its_work() {
    let world = world();
    let repo = Repo::new(&world);
    let hub = world.hub();
    let mut events = hub.events();
    let task =
        repo.queue("one", &format!("FIRST: {ADD_FILE}\nFIRST: FAIL: Rate limit. Retry in 1s."), "merge");
    events.wait_for(&task, "done.merged");
    assert_eq!((repo.read("new.txt").as_str(), &repo.show(&task)["retry_count"]), ("new\n", &json!(0)));
}

#[test]
fn an_outage_of_unknown_length_never_exhausts_a_task() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_attempts = 1");
    let task = repo.task("one", "FAIL: unexpected status 503 Service Unavailable");
    for _ in 0..3 {
        assert_has(repo.start(&task), "-1 failed -> todo.retry_wait");
    }
    assert!((240..=331).contains(&seconds_to_retry(&repo, &task)));
    assert_has(world.radian(&["hub", "budget"]).ok(), "its model is unavailable (unexpected status 503");

    repo.verified("works", ADD_FILE);
    assert_eq!(world.radian(&["hub", "resume", "fake"]).ok(), "fake was not paused");
}

#[test]
fn a_task_on_which_the_model_keeps_failing_while_it_serves_others_is_given_up() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_attempts = 1");
    let task = repo.task("one", "FAIL: unexpected status 500 Internal Server Error");
    for end in ["todo.retry_wait", "todo.retry_wait", "failed.exhausted"] {
        repo.verified("works", ADD_FILE);
        assert_has(repo.start(&task), &format!("failed -> {end}"));
    }
}

#[test]
fn a_tasks_own_agent_is_the_one_that_is_paused_priced_and_resumed() {
    let world = world();
    let program = fixture("fake-agent");
    world.configure(&format!(
        "agents.own = {{ command = [{program:?}], usd_per_million_tokens = 1000, env.FAKE_AGENT_RESUMES = '1' }}"
    ));
    let repo = Repo::new(&world);
    repo.configure("worker.rework_session = 'resume'");
    let brief = "RUN: echo $ARC_SESSION_START >> starts\nTOKENS: 500\nFIRST: FAIL: Usage limit reached. Try again in 600s.";
    let own = repo.arc(&["do", brief, "--agent", "own", "--cost", "5", "--auto", "merge"]).ok();
    assert_has(repo.settle(&own), "own is paused until");
    let plain = repo.queue("plain", ADD_FILE, "merge");
    assert_has(repo.settle(&plain), &format!("{plain} done.merged"));
    assert_eq!(repo.show(&own)["cost_usd"], 0.5);

    world.radian(&["hub", "resume", "own"]).ok();
    assert_has(repo.settle(&own), &format!("{own} done.merged"));
    assert_eq!(repo.read("starts"), "new\nresume\n");
}
