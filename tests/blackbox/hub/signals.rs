//! Stopping the hub with SIGINT or SIGTERM.

use std::os::unix::process::CommandExt;

use hub_core::lock;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use super::{Latch, SMALL_CHANGE, open_machine};

#[test]
fn a_signal_stops_gates_leaves_workers_and_the_next_hub_finishes_both() {
    for signal in [Signal::INT, Signal::TERM] {
        let world = open_machine();
        let [working, gating] = ["working", "gating"].map(|name| world.project(name, &[]));
        let (agent, gate) = (Latch::new(&world, "agent"), Latch::new(&world, "gate"));
        gating.check_with(&[&gate.line()]);
        let worked = working.queue("worked", &agent.brief(), "run");
        let gated = gating.queue("gated", SMALL_CHANGE, "run");
        let mut hub = world.hub_by(|| {
            let mut command = world.radian_command();
            command.arg("hub").process_group(0);
            command
        });
        let (worker, check, mut events) = (agent.reached(), gate.reached(), hub.events());

        // To the whole group, as a terminal sends Ctrl-C.
        kill_process_group(Pid::from_raw(hub.pid() as i32).unwrap(), signal).unwrap();
        assert_eq!(hub.end_with(signal), Some(0));
        assert_eq!(events.next_event(), None);
        assert!(worker.is_alive() && !check.is_alive());
        let said = hub.stdout.until_end().join("\n");
        assert!(
            said.contains("[working] summary") && said.contains(&format!("{gated} review.verifying: ")),
            "{said}"
        );
        let locks = [
            working.store("runner.lock"),
            gating.store("runner.lock"),
            world.radian_home().join("hub/hub.lock"),
        ];
        assert!(!locks.iter().any(|path| lock::is_held(path)));
        let record: Value =
            serde_json::from_str(&world.read(gating.store(&format!("runs/{gated}/gate.json")))).unwrap();
        assert_eq!(record["status"], "interrupted");

        drop(check);
        let hub = world.hub();
        let mut events = hub.events();
        drop(gate.reached());
        events.wait_for(&gated, "review.awaiting_human");
        drop(worker);
        events.wait_for(&worked, "review.awaiting_human");
        assert_eq!([&working.show(&worked)["attempt"], &gating.show(&gated)["attempt"]], [1, 1]);
    }
}

#[test]
fn a_check_that_ignores_sigterm_is_killed_after_the_grace() {
    let world = open_machine();
    let project = world.project("app", &[]);
    let gate = Latch::new(&world, "gate");
    project.check_with(&[&format!("trap '' TERM INT; {}", gate.line())]);
    project.configure("limits.cancel_grace_secs = 1");
    let task = project.queue("work", SMALL_CHANGE, "run");
    let mut hub = world.hub();
    let check = gate.reached();

    assert_eq!(hub.end_with(Signal::TERM), Some(0));
    super::eventually("the check was killed", || !check.is_alive());
    assert_eq!(project.phase(&task), "review.verifying");
}

#[test]
fn a_request_that_waits_for_a_gate_is_answered_when_the_hub_stops() {
    let world = open_machine();
    let project = world.project("app", &[]);
    let task = super::reviewable(&project, "work", SMALL_CHANGE);
    let gate = Latch::new(&world, "gate");
    project.check_with(&[&gate.line()]);
    let hub = world.hub();

    std::thread::scope(|scope| {
        let asking = scope.spawn(|| hub.post(&project.url(&format!("{task}/reverify")), ""));
        let _check = gate.reached();
        hub.signal(Signal::TERM);
        assert!(
            asking.join().unwrap().expect(409)["text"].as_str().unwrap().contains("the next pass goes on")
        );
    });
}
