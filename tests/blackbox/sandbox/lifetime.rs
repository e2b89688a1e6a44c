//! No process outlives its owner or its command, even with the sandbox off.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{Running, inside, shell, world_on};
use crate::support::Output;

macro_rules! also_when_off {
    ($($test:ident),+ $(,)?) => {
        on_each_backend!($($test),+);
        on_each_backend!(off: $($test),+);
    };
}

also_when_off! {
    exit_codes_come_through,
    descendants_end_with_the_command,
    descendants_end_when_the_owner_is_killed,
    descendants_end_when_the_launched_group_is_killed,
    sigterm_lets_the_command_end_gracefully,
}

/// Leaves an orphan in a session of its own, which holds the output open.
const DAEMON: &str = "(setsid sh -c 'trap \"\" TERM; echo started; exec sleep 600' &)";

fn exit_codes_come_through(backend: &str) {
    let world = world_on(backend);
    inside(&world, "exit 7").fails(7);
    inside(&world, "kill -KILL $$").fails(137);
    let mut missing = world.radian_command();
    let said =
        Output::of(missing.current_dir(world.path("work")).args(["sandbox", "run", "no-such"])).fails(127);
    assert!(said.contains("no-such"), "{said}");
}

fn descendants_end_with_the_command(backend: &str) {
    let world = world_on(backend);
    let mut owner = Running::start(&mut shell(&world, &[], &format!("{DAEMON}; read line; echo $line")));
    assert_eq!(owner.line(), "started");
    assert_eq!(owner.ask("done"), "done");
    assert_eq!(owner.rest(), "");
}

fn descendants_end_when_the_owner_is_killed(backend: &str) {
    let world = world_on(backend);
    let mut owner = Running::start(&mut shell(&world, &[], &format!("{DAEMON}; sleep 600")));
    assert_eq!(owner.line(), "started");
    owner.process.kill().unwrap();
    assert_eq!(owner.rest(), "");
}

fn descendants_end_when_the_launched_group_is_killed(backend: &str) {
    let world = world_on(backend);
    let mut owner = Running::start(&mut shell(&world, &[], &format!("{DAEMON}; sleep 600")));
    assert_eq!(owner.line(), "started");
    let launched = world.read(format!("/proc/{0}/task/{0}/children", owner.process.id()));
    kill_process_group(Pid::from_raw(launched.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    assert_eq!(owner.rest(), "");
}

fn sigterm_lets_the_command_end_gracefully(backend: &str) {
    let world = world_on(backend);
    let script = format!("trap 'echo tidied; exit' TERM; {DAEMON}; sleep 600 & wait");
    let mut owner = Running::start(&mut shell(&world, &[], &script));
    assert_eq!(owner.line(), "started");
    kill_process(Pid::from_child(&owner.process), Signal::TERM).unwrap();
    assert_eq!(owner.rest(), "tidied\n");
}
