//! The same calls on a store nine times as large, and on one with a plan to each task.

use std::time::Duration;

use serde_json::json;

use crate::measure::{medians, sampler, time};
use crate::row::{Row, Target};
use crate::server::Server;
use crate::store;
use crate::support::{TestProject, World};

const ROUNDS: usize = 15;

/// How much longer a call may take on each of the two stores. They hold 9 and 2 times as many files.
const LINEAR: [Target; 2] = [Target::Times(12.0), Target::Times(2.5)];
const CONSTANT: [Target; 2] = [Target::Times(2.0); 2];

pub fn rows() -> Vec<Row> {
    let world = World::new();
    let projects = [
        store::thousand_tasks(&world),
        store::project(&world, "large", 180, 50),
        store::project(&world, "flat", 1000, 1),
    ];
    let compare = |call: &str, targets: [Target; 2], run: &dyn Fn(&TestProject<'_>, usize)| {
        let samplers = projects.each_ref().map(|project| sampler(move |round| time(|| run(project, round))));
        let [usual, large, flat] = medians(ROUNDS, samplers);
        let row = |store, ours: Option<Duration>, target| {
            Row::new(format!("{call}, {store}"), ours.unwrap(), "1,000 tasks in 20 plans", usual)
                .at_most(target)
        };
        [row("9,000 tasks", large, targets[0]), row("1,000 one-task plans", flat, targets[1])]
    };
    let arc = |project: &TestProject<'_>, args: &[&str]| drop(project.arc(args).ok());
    let task = store::task_id;

    // No hub runs yet, so none of its passes competes with a command.
    let mut rows = vec![
        compare("`radian arc list`", LINEAR, &|project, _| arc(project, &["list"])),
        compare("`radian arc show`", LINEAR, &|project, round| arc(project, &["show", &task(round)])),
        compare("`radian arc cancel`", CONSTANT, &|project, round| arc(project, &["cancel", &task(round)])),
    ];
    let hub = Server::hub(&world);
    rows.extend([
        compare("HTTP list", LINEAR, &|project, _| hub.fetch(&store::list_path(project))),
        compare("HTTP show", LINEAR, &|project, round| hub.fetch(&project.url(&task(round)))),
        compare("HTTP cancel", CONSTANT, &|project, round| {
            hub.post(&project.url(&format!("{}/cancel", task(100 + round))), &json!({}));
        }),
    ]);
    rows.into_iter().flatten().collect()
}
