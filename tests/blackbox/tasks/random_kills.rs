//! Several tasks at once, with the hub, workers and gates killed at seeded moments.

use std::collections::BTreeSet;

use rustix::process::Signal;

use super::{Repo, assert_has, world};

const TASKS: usize = 6;
const SEED: u64 = 7;
const KILLS: usize = 24;

#[test]
fn the_promises_hold_whatever_is_killed() {
    let world = world();
    // A git command of a killed hub may trip the next hub's, which then takes an interval to try again.
    world.configure("hub.interval_secs = 5");
    let repo = Repo::new(&world);
    let remote = repo.add_remote();
    world.git(&remote, &["config", "core.logAllRefUpdates", "true"]);
    let shared = world.path("shared").display().to_string();
    repo.check_with(&["[ ! -e broken ]", &format!("git rev-parse HEAD^{{tree}} >> {shared}/passed")]);
    repo.configure(&format!("limits = {{ concurrency = 3, max_gate_deaths = {KILLS} }}"));
    repo.write("a.txt", "the owner's edit\n");
    // Each attempt leaves a line of work, and then says that it has.
    let brief = format!("RUN: echo $ARC_ATTEMPT >> $ARC_TASK.txt && echo $ARC_ATTEMPT >> {shared}/written");
    let tasks: Vec<String> = (0..TASKS).map(|n| repo.queue(&format!("t{n}"), &brief, "merge")).collect();
    let failing = repo.queue("failing", "RUN: touch broken", "merge");
    let is_over = || {
        let plans = repo.arc(&["list", "--json"]).json();
        let has_ended =
            |plan: &serde_json::Value| plan["tasks"][0]["state"] == "done" || plan["auto"] == "off";
        plans.as_array().unwrap().iter().all(has_ended)
    };

    let (mut dice, mut hub) = (Dice(SEED), world.hub());
    let (mut kills, mut lost_a_worker) = (0, BTreeSet::new());
    while !is_over() {
        let line = hub.stdout.wait_for("[app] ");
        let subject = tasks.iter().find(|task| line.contains(*task) && line.contains(" started "));
        match (dice.roll(3), subject) {
            _ if kills == KILLS => continue,
            (0, _) => {
                hub.end_with(Signal::KILL);
                hub = world.hub();
            }
            // Once each, as the wait before a retry doubles.
            (1, Some(task)) if repo.phase(task).starts_with("review") || lost_a_worker.insert(task) => {
                repo.kill_process_of(task);
            }
            _ => continue,
        }
        kills += 1;
    }
    assert!(kills >= 5, "only {kills} kills");

    let git = |args: &[&str]| world.git(&remote, args);
    for attempt in world.read("shared/written").lines() {
        assert_has(git(&["show", &format!("main:{}.txt", attempt.rsplit_once('-').unwrap().0)]), attempt);
    }
    assert_eq!(repo.read("a.txt"), "the owner's edit\n");
    let (passed, tips) =
        (world.read("shared/passed"), git(&["log", "--walk-reflogs", "--format=%H %T", "main"]));
    let tips: Vec<(&str, &str)> = tips.lines().map(|tip| tip.split_once(' ').unwrap()).collect();
    tips.iter().for_each(|(_, tree)| assert_has(&passed, tree));
    let merged: BTreeSet<String> = tasks.iter().map(|task| repo.text(task, "merged_sha")).collect();
    let moves = git(&["rev-list", "--first-parent", "--min-parents=1", "main"]);
    assert!(tips.iter().all(|(commit, _)| merged.contains(*commit)));
    merged.iter().for_each(|commit| assert_has(&moves, commit));
    // No task was merged twice.
    let subjects = git(&["log", "--format=%s", "main"]);
    assert!(tasks.iter().all(|task| subjects.matches(&format!("Merge work/{task}")).count() <= 1));
    assert_eq!((merged.len(), repo.phase(&failing).as_str()), (TASKS, "review.rework_pending"));
    assert!(!repo.arc(&["list", "--all"]).ok().contains("changed outside arc"));
}

struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) % sides
    }
}
