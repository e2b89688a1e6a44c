//! Ten tasks, each of which waits for the one before, from their briefs to the last merge.

use std::time::Duration;

use crate::measure::{medians, sampler, time};
use crate::row::{Row, Target};
use crate::server::Server;
use crate::support::{Output, World, fixture};

const TASKS: usize = 10;
const CHECK: &str = "true";
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/rows/chain.sh");

pub fn rows() -> Vec<Row> {
    let ours = |settings| sampler(move |_| by_hub(settings));
    let [confined, unconfined, script] =
        medians(5, [ours(""), ours("permissions.profile = 'full'"), sampler(|_| by_script())]);
    let row = |work, ours: Option<Duration>| Row::new(work, ours.unwrap(), "a shell script", script);
    vec![
        row("A chain of 10 dependent tasks, brief to merged", confined).at_most(Target::Times(1.5)),
        row("The same, with the sandbox off as in the script", unconfined),
    ]
}

fn by_hub(settings: &str) -> Duration {
    let world = World::new();
    world.use_fake_agent();
    world.configure(settings);
    let project = world.project("chain", &[]);
    project.check_with(&[CHECK]);
    let hub = Server::hub(&world);
    let mut events = hub.stream("/v1/events");

    let took = time(|| {
        let (plan, mut last) = (project.add_plan("chain"), None::<String>);
        for (number, brief) in briefs().enumerate() {
            let after: Vec<&str> = last.iter().flat_map(|last| ["--after", last]).collect();
            last = Some(project.add_task(&plan, &format!("step-{number}"), &brief, &after));
        }
        project.arc(&["confirm", &plan]).ok();
        project.arc(&["auto", &plan, "merge"]).ok();
        (0..TASKS).for_each(|_| drop(events.wait_for("done.merged")));
    });
    assert_all_landed(&world);
    took
}

fn by_script() -> Duration {
    let world = World::new();
    let mut script = world.command(SCRIPT);
    script.current_dir(world.repo("chain", &[]));
    script.arg(world.path("work")).arg(fixture("fake-agent")).arg(CHECK).args(briefs());
    let took = time(|| Output::of(&mut script).ok());
    assert_all_landed(&world);
    took
}

fn briefs() -> impl Iterator<Item = String> {
    (0..TASKS).map(|number| format!("RUN: echo {number} >> steps"))
}

fn assert_all_landed(world: &World) {
    let steps: String = (0..TASKS).map(|number| format!("{number}\n")).collect();
    assert_eq!(world.read("chain/steps"), steps);
    assert_eq!(world.git(&world.path("chain"), &["show", "main:steps"]), steps.trim_end());
}
