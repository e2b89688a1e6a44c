//! A night's worth of tasks under random `kill -9`, and then an audit of the five promises.
//!
//! `CAMPAIGN_TASKS` and `CAMPAIGN_SEED` choose the run. docs/reliability.md describes it.

mod audit;
mod cast;
mod night;
mod owner;

use std::path::Path;
use std::time::Instant;

use self::night::Night;
use self::owner::Owner;
use super::{Repo, world};
use crate::support::{World, fixture};

/// One of each role.
const SHORT: u64 = 17;

#[test]
fn the_promises_hold_whatever_is_killed() {
    let (size, seed) = (setting("CAMPAIGN_TASKS", SHORT) as usize, setting("CAMPAIGN_SEED", 1));
    let (style, has_remote) = (["merge", "squash", "rebase"][(seed % 3) as usize], seed % 2 == 0);
    let world = world();
    let _evidence = Evidence { world: &world, seed };
    let (repo, mut dice) = (project(&world, style), Dice(seed));
    let owner = Owner::new(&repo, has_remote);
    let parts = cast::queue(&repo, size, &mut dice);

    let started = Instant::now();
    let morning = Night::new(&repo, owner, parts, dice).run();
    let seconds = started.elapsed().as_secs();
    let target = if has_remote { "remote" } else { "local" };
    eprintln!("seed {seed}, {style}, {target} target, {seconds} s: {:?}", morning.tally);
    audit::all(&repo, &morning);
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

fn project<'w>(world: &'w World, style: &str) -> Repo<'w> {
    // A git command of a killed hub may trip the next hub's, which then takes an interval to try again.
    world.configure("hub.interval_secs = 5");
    let (repo, shared) = (Repo::new(world), world.path("shared"));
    std::fs::create_dir(shared.join("blamed")).unwrap();
    world.write("shared/wrongs", "");
    for script in ["work", "check", "review"] {
        repo.commit(script, &world.read(fixture("campaign").join(script)));
    }
    let token = world.radian_home().join("hub/token");
    repo.commit("paths", &format!("shared={shared:?} token={token:?} checkout={:?}\n", repo.dir));
    repo.commit("review.md", "OBEY: sh review\n");

    // The tree of the very files that passed. A run on the target itself comes too late to count.
    let witness = format!("git diff --quiet main || (git add --all && git write-tree >> {shared:?}/passed)");
    repo.check_with(&["sh check", &witness]);
    repo.configure(&format!(
        "limits = {{ concurrency = 4, max_attempts = 100, max_gate_deaths = 100, max_conflict_rework = 10 }}
         integration.style = '{style}'
         workspace.keep_secs = 0
         gate.reviewers.default.prompt_file = 'review.md'"
    ));
    repo
}

/// Keeps the files of a run that fails, as no seed repeats the timing.
struct Evidence<'w> {
    world: &'w World,
    seed: u64,
}

impl Drop for Evidence<'_> {
    fn drop(&mut self) {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("campaign-{}", self.seed));
        if std::thread::panicking() || std::env::var_os("CAMPAIGN_KEEP").is_some() {
            let _ = std::fs::remove_dir_all(&kept);
            let _ = self.world.command("cp").arg("-a").args([self.world.root(), &kept]).output();
            eprintln!("the run's files are in {}", kept.display());
        }
    }
}

struct Dice(u64);

impl Dice {
    fn roll(&mut self, sides: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % sides
    }

    fn pick<'t, T>(&mut self, among: &'t [T]) -> Option<&'t T> {
        among.get(self.roll(among.len().max(1)))
    }

    /// Lets some time pass, so that what follows meets the others at any point of their work.
    fn dawdle(&mut self, most_ms: usize) {
        std::thread::sleep(std::time::Duration::from_micros(self.roll(most_ms * 1000) as u64));
    }
}
