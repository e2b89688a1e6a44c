//! The merge queue, and what belongs with landing.

mod batches;
mod broken_target;
mod everything;
mod interruptions;
mod methods;
mod revert;
mod signing;
mod styles;

use super::{Latch, Repo, assert_has, world};

impl Repo<'_> {
    /// Verified tasks, each of which adds the file `<name>.task`.
    fn adding<const N: usize>(&self, names: [&str; N]) -> [String; N] {
        names.map(|name| self.verified(name, &format!("RUN: touch {name}.task")))
    }

    /// A check that notes whose files it sees.
    fn noting(&self, prefix: &str) -> String {
        format!("echo {prefix} $(ls *.task | cut -d. -f1) >> {}", self.world.path("shared/runs").display())
    }

    /// What the checks have noted since this was last asked.
    fn runs(&self) -> Vec<String> {
        let runs = std::fs::read_to_string(self.world.path("shared/runs")).unwrap_or_default();
        self.world.write("shared/runs", "");
        runs.lines().map(str::to_owned).collect()
    }

    /// The names of the tasks whose files `branch` has.
    fn landed_on(&self, branch: &str) -> String {
        let files = self.git(&["ls-tree", "--name-only", branch]);
        Vec::from_iter(files.lines().filter_map(|file| file.strip_suffix(".task"))).join(" ")
    }

    fn merge_all(&self, tasks: &[String]) -> crate::support::Output {
        self.arc(&Vec::from_iter(["merge"].into_iter().chain(tasks.iter().map(String::as_str))))
    }

    /// Leaves the approval of a task to the next pass.
    fn let_merge(&self, task: &str) {
        self.arc(&["auto", &self.text(task, "plan"), "merge"]).ok();
    }

    fn receipt(&self, task: &str) -> serde_json::Value {
        self.arc(&["receipt", task, "--json"]).json()
    }
}
