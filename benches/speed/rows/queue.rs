//! Twenty verified tasks, from their approval to the last merge, with a check that takes 5 s.

use std::time::Duration;

use crate::measure::time;
use crate::row::{Row, Target};
use crate::support::World;

const TASKS: usize = 20;

/// One round of each: the check's 5 s outweigh any noise.
pub fn rows() -> Vec<Row> {
    let (together, one_by_one) = (land(TASKS), land(1));
    let row =
        Row::new("20 approved tasks landing, 5 s check", together, "landing them one by one", one_by_one);
    vec![row.at_most(Target::OneOver(5))]
}

fn land(at_a_time: usize) -> Duration {
    let world = World::new();
    world.use_fake_agent();
    let project = world.project("queue", &[]);
    project.check_with(&["[ ! -e slow ] || sleep 5"]);
    let verified = |number| {
        let task = project.queue(&format!("task-{number}"), &format!("RUN: touch {number}.task"), "off");
        project.arc(&["start", &task]).ok();
        task
    };
    let tasks: Vec<String> = (0..TASKS).map(verified).collect();
    // The check is slow only from here on, which spares the set-up twenty runs of it.
    world.write("queue/slow", "");
    project.git(&["add", "slow"]);
    project.git(&["commit", "--quiet", "--message", "Slow the check"]);

    let merge = |tasks: &[String]| {
        project.arc(&Vec::from_iter(["merge"].into_iter().chain(tasks.iter().map(String::as_str)))).ok();
    };
    let took = time(|| tasks.chunks(at_a_time).for_each(merge));
    assert_eq!(project.git(&["ls-tree", "--name-only", "main"]).matches(".task").count(), TASKS);
    took
}
