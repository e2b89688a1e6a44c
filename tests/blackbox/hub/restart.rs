//! Restarting in place: on request, and when the binary changes.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use rustix::process::Signal;

use super::{Latch, SMALL_CHANGE, machine, open_machine};
use crate::support::{Output, TestHub, World, radian_binary};

const CHANGED: &str = "radian arc: the radian binary changed on disk; restarting the loop with it";

/// Puts a copy of `program` where this world's hub runs from, as an upgrade does.
fn install(world: &World, program: impl AsRef<Path>) -> PathBuf {
    let (staged, installed) = (world.path("tmp/staged"), world.path("bin/radian"));
    Output::of(world.command("cp").arg(program.as_ref()).arg(&staged)).ok();
    fs::rename(staged, &installed).unwrap();
    installed
}

pub fn install_radian(world: &World) -> PathBuf {
    install(world, radian_binary())
}

pub fn installed_hub(world: &World) -> TestHub<'_> {
    let radian = install_radian(world);
    world.hub_by(|| {
        let mut command = world.command(&radian);
        command.arg("hub");
        command
    })
}

#[test]
fn a_restart_keeps_the_pid_and_leaves_workers_and_gates_running() {
    let world = open_machine();
    let [working, gating] = ["working", "gating"].map(|name| world.project(name, &[]));
    let (agent, gate) = (Latch::new(&world, "agent"), Latch::new(&world, "gate"));
    gating.check_with(&[&gate.line()]);
    let worked = working.queue("worked", &agent.brief(), "run");
    let gated = gating.queue("gated", SMALL_CHANGE, "run");
    let mut hub = installed_hub(&world);
    let (worker, check, mut stream) = (agent.reached(), gate.reached(), hub.events());

    assert_eq!(world.radian(&["hub", "restart"]).ok(), format!("restarted (pid {})", hub.pid()));
    assert_eq!(stream.next_event(), None);
    hub.stdout.wait_for("hub: listening on ");
    let before = hub.instance();

    install_radian(&world);
    hub.stdout.wait_for(CHANGED);
    hub.stdout.wait_for("hub: listening on ");
    assert_ne!(hub.instance(), before);
    assert_eq!(hub.get("/api/hub").json()["pid"], hub.pid());
    let logs = [&working, &gating].map(|project| world.read(project.store("loop.log"))).concat();
    assert_eq!(logs.matches(CHANGED).count(), 1, "{logs}");

    assert!(worker.is_alive() && check.is_alive());
    let mut events = hub.events();
    for (waiting, task) in [(worker, worked), (check, gated)] {
        drop(waiting);
        events.wait_for(&task, "review.awaiting_human");
    }
    assert_eq!(hub.end_with(Signal::TERM), Some(0));
}

#[test]
fn with_a_broken_binary_the_hub_goes_on_as_it_was_and_takes_the_next_good_one() {
    let world = machine();
    let project = world.project("app", &[]);
    let mut hub = installed_hub(&world);

    install(&world, world.write("tmp/garbage", "not a program"));
    hub.stdout.wait_for("[app] radian arc: cannot restart with the new binary");
    assert!(world.radian(&["hub"]).fails(1).contains(&format!("hub.lock (pid {})", hub.pid())));
    assert!(world.radian(&["hub", "restart"]).fails(1).contains("bin/radian"));
    // Elsewhere a worker can only be started from the file.
    if cfg!(target_os = "linux") {
        let mut events = hub.events();
        events.wait_for(&project.queue("work", SMALL_CHANGE, "run"), "review.awaiting_human");
    }
    assert_eq!(world.read(project.store("loop.log")).matches("cannot restart").count(), 1);

    install_radian(&world);
    hub.stdout.wait_for("hub: listening on ");
    assert_eq!(hub.get("/v1/repos").json()[0]["scheduled"], true);
}

#[test]
fn a_signal_during_a_restart_stops_the_hub() {
    let world = machine();
    let mut hub = installed_hub(&world);
    let checking = Latch::new(&world, "check");
    install(&world, world.program("next", &format!("[ \"$2\" = --check ] || exit 9\n{}", checking.line())));

    let check = checking.reached();
    hub.signal(Signal::TERM);
    drop(check);
    hub.stdout.until_end();
    assert_eq!(hub.end_with(Signal::TERM), Some(0));
}

#[test]
fn a_restart_moves_to_a_new_address_only_if_that_can_be_had() {
    let world = World::new();
    let mut hub = world.hub();
    let (instance, taken) = (hub.instance(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    for (setting, problem) in
        [("bind = '203.0.113.9'", "`hub.bind`"), (&format!("bind = '127.0.0.1'\nport = {port}"), "is in use")]
    {
        world.configure(&format!("[hub]\n{setting}"));
        assert!(world.radian(&["hub", "restart"]).fails(1).contains(problem));
        assert_eq!(hub.instance(), instance);
    }

    world.configure("hub.bind = '::1'");
    world.radian(&["hub", "restart"]).ok();
    hub.stdout.wait_for(&format!("hub: listening on [::1]:{port}"));
}

#[test]
fn there_is_nothing_to_restart_without_a_hub() {
    let world = World::new();
    world.hub().end_with(Signal::KILL);
    assert!(world.radian(&["hub", "restart"]).fails(1).contains("no hub is running"));
}
