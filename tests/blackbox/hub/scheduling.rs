//! The loop of each repository: its lock, the machine-wide cap, its errors and its log.

use std::fs;

use hub_core::lock::{self, Lock};
use serde_json::json;

use super::{Latch, SMALL_CHANGE, column, eventually, machine, open_machine};
use crate::support::{TestHub, TestProject};

#[test]
fn a_repository_that_another_process_schedules_is_read_only_until_that_lets_go() {
    let world = machine();
    let [signed, unsigned] = ["signed", "unsigned"].map(|name| world.project(name, &[]));
    let lock = Lock::wait(&signed.store("runner.lock")).unwrap().signed().unwrap();
    let _other = Lock::wait(&unsigned.store("runner.lock")).unwrap();
    let task = signed.queue("work", SMALL_CHANGE, "run");
    let (mut hub, us) = (world.hub(), std::process::id());

    hub.await_status(&signed, &format!("read-only (pid {us})"));
    hub.await_status(&unsigned, "read-only (holder unknown)");
    let repos = hub.get("/v1/repos").json();
    assert_eq!(column(&repos, "scheduled"), json!([false, false]));
    assert_eq!(column(&repos, "lock_holder"), json!([us.to_string(), null]));
    assert_eq!(hub.get(&signed.url(&task)).json()["phase"], "ready");

    let mut events = hub.events();
    drop(lock);
    hub.await_status(&signed, "scheduled");
    events.wait_for(&task, "review.awaiting_human");
    assert!(signed.arc(&["run"]).fails(4).contains(&format!("(pid {})", hub.pid())));
}

#[test]
fn a_repository_is_scheduled_once_added_and_let_go_once_removed() {
    let world = open_machine();
    let mut hub = world.hub();
    let mut events = hub.events();
    let project = world.project("app", &[]);
    hub.await_status(&project, "scheduled");
    let agent = Latch::new(&world, "agent");
    let task = project.queue("work", &agent.brief(), "run");
    let worker = agent.reached();

    world.radian(&["hub", "remove", "app"]).ok();
    hub.get("/v1/repos/app/items").expect(404);
    eventually("runner.lock was released", || !lock::is_held(&project.store("runner.lock")));
    assert!(worker.is_alive());

    world.radian(&["hub", "add", "app", "--name", "back"]).ok();
    hub.stdout.wait_for("back  ");
    drop(worker);
    assert_eq!(events.wait_for(&task, "review.awaiting_human")["repo"], "back");
}

#[test]
fn a_notification_hook_runs_with_no_client_connected() {
    let world = machine();
    let project = world.project("app", &[]);
    let sent = world.path("sent");
    let line = format!(r#"echo "$(basename "$PWD") $ARC_TASK $ARC_STATE" > {}"#, sent.display());
    project.configure(&format!("hooks.after_awaiting_human = [{line:?}]"));
    let _hub = world.hub();

    let expected = format!("app {} review.awaiting_human\n", project.queue("work", SMALL_CHANGE, "run"));
    eventually("the hook ran", || fs::read_to_string(&sent).is_ok_and(|text| text == expected));
}

#[test]
fn the_cap_is_exact_across_repositories() {
    let world = open_machine();
    world.configure("hub.concurrency = 2");
    let projects = ["a", "b", "c"].map(|name| world.project(name, &[]));
    let log = world.path("overlap.log").display().to_string();
    // Each waits until a second has begun, so the cap is reached as well as kept.
    let brief = format!(
        "RUN: echo + >> {log}; until [ $(grep -c + {log}) -ge 2 ]; do sleep 0.05; done; echo - >> {log}\n{SMALL_CHANGE}"
    );
    for project in &projects {
        project.configure("limits.concurrency = 2");
        project.queue("one", &brief, "run");
        project.queue("two", &brief, "run");
    }
    let mut hub = world.hub();
    (0..6).for_each(|_| drop(hub.stdout.wait_for("-> review.awaiting_human")));

    let running = world
        .read(&log)
        .lines()
        .scan(0, |running, line| {
            *running += if line == "+" { 1 } else { -1 };
            Some(*running)
        })
        .max();
    assert_eq!(running, Some(2));
    let counts = hub
        .stdout
        .seen
        .iter()
        .filter_map(|line| line.strip_prefix("hub: ")?.strip_suffix(" in doing, cap 2"));
    assert_eq!(counts.max(), Some("2"));
}

#[test]
fn room_goes_to_the_repository_that_has_waited_longest() {
    let world = open_machine();
    world.configure("hub.concurrency = 1");
    let [busy, patient] = ["busy", "patient"].map(|name| world.project(name, &[]));
    let agent = Latch::new(&world, "agent");
    busy.queue("first", &agent.brief(), "run");
    busy.queue("second", SMALL_CHANGE, "run");
    let mut hub = world.hub();
    let first = agent.reached();
    wait_in_line(&patient, &mut hub);

    drop(first);
    assert!(hub.stdout.wait_for("-> doing.running").starts_with("[patient] "));
    hub.stdout.wait_for("TK0002-second-1 verify -> ");
}

#[test]
fn a_repository_whose_pass_is_slow_does_not_keep_room_from_the_others() {
    let world = open_machine();
    world.configure("hub.concurrency = 1");
    let [busy, slow] = ["busy", "slow"].map(|name| world.project(name, &[]));
    let (agent, hook) = (Latch::new(&world, "agent"), Latch::new(&world, "hook"));
    busy.queue("first", &agent.brief(), "run");
    let second = busy.queue("second", SMALL_CHANGE, "run");
    let mut hub = world.hub();
    let (first, mut events) = (agent.reached(), hub.events());
    let waiting = wait_in_line(&slow, &mut hub);
    slow.configure(&format!("hooks.after_fail = [{:?}]", hook.line()));
    slow.arc(&["cancel", &slow.queue("dropped", SMALL_CHANGE, "off")]).ok();
    let in_hook = hook.reached();

    drop(first);
    events.wait_for(&second, "review.awaiting_human");
    drop(in_hook);
    events.wait_for(&waiting, "review.awaiting_human");
}

/// Queues a task, and returns once a whole pass has found no room for it.
fn wait_in_line(project: &TestProject, hub: &mut TestHub) -> String {
    let task = project.queue("waiting", SMALL_CHANGE, "run");
    // A setting without effect is warned of as a pass ends.
    project.configure("worker.exec_args = ['--fast']");
    hub.stdout.wait_for(&format!("[{}] warning: ", project.name));
    task
}

#[test]
fn a_repository_that_cannot_be_read_is_left_out_of_the_count() {
    let world = open_machine();
    world.configure("hub.concurrency = 1");
    let [broken, sound] = ["broken", "sound"].map(|name| world.project(name, &[]));
    let agent = Latch::new(&world, "agent");
    broken.queue("stuck", &agent.brief(), "run");
    let hub = world.hub();
    let (worker, mut events) = (agent.reached(), hub.events());
    let task = sound.queue("work", SMALL_CHANGE, "run");

    world.write(broken.store("config.toml"), "oops");
    drop(worker);
    events.wait_for(&task, "review.awaiting_human");
}

/// The stream's keep-alive is checked here too, to share the wait.
#[test]
fn three_identical_errors_stop_one_loop_until_it_is_restarted() {
    let world = open_machine();
    world.configure("hub.interval_secs = 5");
    let [broken, sound] = ["broken", "sound"].map(|name| world.project(name, &[]));
    let gate = Latch::new(&world, "gate");
    broken.check_with(&[&gate.line()]);
    let task = broken.queue("work", SMALL_CHANGE, "run");
    let mut hub = world.hub();
    let (gating, mut idle) = (gate.reached(), hub.events());
    assert!(world.radian(&["hub", "restart", "broken"]).fails(1).contains("no loop of `broken` has stopped"));
    assert!(world.radian(&["hub", "restart", "other"]).fails(1).contains("no repository named `other`"));

    let good = world.read(broken.store("config.toml"));
    fs::rename(world.write("tmp/edited", "\noops"), broken.store("config.toml")).unwrap();
    assert!(hub.await_status(&broken, "stopped").contains("config.toml:2: "));
    let log = world.read(broken.store("loop.log"));
    assert_eq!(log.matches("pass failed: ").count(), 3, "{log}");
    assert!(log.contains("`radian hub restart broken`"), "{log}");
    assert!(!gating.is_alive());
    drop(gating);
    let repos = hub.get("/v1/repos").json();
    assert_eq!(column(&repos, "scheduled"), json!([false, true]));
    assert_eq!(column(&repos, "lock_holder"), json!([null, hub.pid().to_string()]));

    idle.0.wait_for(": keep-alive");
    assert_eq!(idle.0.seen, [": open", "", ": keep-alive"]);
    idle.wait_for(&sound.queue("other", SMALL_CHANGE, "run"), "review.awaiting_human");

    world.write(broken.store("config.toml"), good);
    assert_eq!(world.radian(&["hub", "restart", "broken"]).ok(), "restarted broken");
    hub.await_status(&broken, "scheduled");
    drop(gate.reached());
    idle.wait_for(&task, "review.awaiting_human");
}

#[test]
fn the_loop_logs_what_it_prints_and_keeps_one_earlier_megabyte() {
    let world = machine();
    let project = world.project("app", &[]);
    let earlier = "earlier\n".repeat(1 << 17);
    world.write(project.store("loop.log"), &earlier);
    let task = project.queue("work", SMALL_CHANGE, "run");
    let mut hub = world.hub();
    hub.stdout.wait_for(&format!("[app] {task}-1 started -> doing.running"));
    hub.stdout.wait_for("-> review.awaiting_human");

    assert!(world.read(project.store("loop.log.1")) == earlier);
    let log = world.read(project.store("loop.log"));
    assert_eq!(
        log.lines().next().unwrap().split_once("Z ").unwrap().1,
        format!("{task}-1 started -> doing.running")
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}
