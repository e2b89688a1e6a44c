//! Where everything is kept: records in `<repo>/.radian/arc`, and agents' files under `$RADIAN_HOME`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use hub_core::process::{Slot, Vacancy};
use hub_core::{Home, Result, digest, err, files};

use crate::model::{AttemptId, PlanId, TaskId};

pub const STORE_DIR: &str = ".radian/arc";

#[derive(Debug, Clone)]
pub struct Layout {
    pub root: PathBuf,
    pub store: PathBuf,
    work: PathBuf,
}

impl Layout {
    /// `root` must be canonical: it names the repository's folder under the home.
    pub fn new(root: PathBuf, home: &Home) -> Self {
        let name = root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let key = format!("{name:.32}-{}", &digest::sha256(root.as_os_str().as_encoded_bytes())[..8]);
        Self { store: root.join(STORE_DIR), work: home.root().join("work").join(key), root }
    }

    pub fn config(&self) -> PathBuf {
        self.store.join("config.toml")
    }

    pub fn runner_lock(&self) -> PathBuf {
        self.store.join("runner.lock")
    }

    /// Held by the task's worker or gate, and by whoever moves the task while neither runs.
    pub fn slot(&self, task: &TaskId) -> Slot {
        Slot::at(self.store.join(format!("gates/{task}.gate.lock")))
    }

    /// Lets one gate at a time run its commands.
    pub fn commands_lock(&self) -> PathBuf {
        self.store.join("gates/commands.lock")
    }

    /// Held while one of the repository's reviews runs.
    pub fn review_lock(&self, number: u32) -> PathBuf {
        self.store.join(format!("gates/review-{number}.lock"))
    }

    pub fn planner_slot(&self, plan: &PlanId) -> Slot {
        Slot::at(self.store.join(format!("gates/{plan}.planner.lock")))
    }

    pub fn planner_run(&self, plan: &PlanId, run: u32) -> PathBuf {
        self.store.join(format!("runs/planning/{plan}/{run}"))
    }

    /// Held by whoever moves the merge queue, and by the program that lands a batch.
    pub fn queue_slot(&self) -> Slot {
        Slot::at(self.queue_dir().join("queue.lock"))
    }

    pub fn queue_dir(&self) -> PathBuf {
        self.store.join("gates")
    }

    pub fn runs(&self, task: &TaskId) -> PathBuf {
        self.store.join(format!("runs/{task}"))
    }

    /// The ids of the tasks that have a [`Self::runs`] folder.
    pub fn tasks_with_runs(&self) -> Result<HashSet<String>> {
        files::list(&self.store.join("runs")).map(HashSet::from_iter)
    }

    pub fn attempt(&self, attempt: &AttemptId) -> PathBuf {
        self.runs(&attempt.task).join(format!("attempts/{attempt}"))
    }

    /// An attempt's first integration shares its folder; later ones get `.i2`, `.i3` and so on.
    pub fn integration(&self, attempt: &AttemptId, run: u32) -> PathBuf {
        let suffix = if run > 1 { format!(".i{run}") } else { String::new() };
        self.runs(&attempt.task).join(format!("attempts/{attempt}{suffix}"))
    }

    /// The attempts that have a folder, oldest first.
    pub fn attempts(&self, task: &TaskId) -> Result<Vec<AttemptId>> {
        let names = files::list(&self.runs(task).join("attempts"))?;
        let mut attempts: Vec<AttemptId> = names.iter().filter_map(|name| name.parse().ok()).collect();
        attempts.retain(|attempt| attempt.task == *task);
        attempts.sort_by_key(|attempt| attempt.number);
        Ok(attempts)
    }

    /// What this machine knows of the task's clone and branch.
    pub fn local(&self, task: &TaskId) -> PathBuf {
        self.store.join(format!("attempts/{task}"))
    }

    pub fn local_attempt(&self, attempt: &AttemptId) -> PathBuf {
        self.local(&attempt.task).join(attempt.number.to_string())
    }

    /// Holds a folder for each task whose workspace is on disk.
    pub fn task_places(&self) -> PathBuf {
        self.work.join("tasks")
    }

    pub fn task_place(&self, task: &TaskId) -> Place {
        Place { cache: self.agent_cache(), ..Place::at(self.task_places().join(task.as_str())) }
    }

    /// The tool caches that the repository's agents share. No gate reads them.
    pub fn agent_cache(&self) -> PathBuf {
        self.work.join("cache")
    }

    /// Holds the checkout in which checks run, and the builds that are kept for the next.
    /// Only the holder of [`Self::commands_lock`] may touch it.
    pub fn gate_places(&self) -> PathBuf {
        self.work.join("gates")
    }

    /// Holds what is saved or can be made again, until it has been deleted.
    pub fn trash(&self) -> PathBuf {
        self.work.join("trash")
    }

    pub fn restored_dir(&self) -> PathBuf {
        self.work.join("restored")
    }

    /// Where a task's workspace is restored to the first time, the second, and so on.
    pub fn restored(&self, task: &TaskId) -> impl Iterator<Item = PathBuf> {
        let names =
            [task.to_string()].into_iter().chain((2..).map(move |number: u64| format!("{task}.{number}")));
        names.map(|name| self.restored_dir().join(name))
    }

    /// Holds the checkouts that are only read, each with a lock beside it.
    pub fn reading_places(&self) -> PathBuf {
        self.work.join("readings")
    }
}

/// The folders that one sandbox can write.
#[derive(Debug, Clone)]
pub struct Place {
    /// Holds the others, but for a shared cache. It is not writable itself.
    pub dir: PathBuf,
    pub clone: PathBuf,
    pub private: PathBuf,
    pub cache: PathBuf,
}

impl Place {
    pub fn at(dir: PathBuf) -> Self {
        Self { clone: dir.join("clone"), private: dir.join("private"), cache: dir.join("cache"), dir }
    }

    /// Held by a program that fills the folders from outside the sandbox. It runs on if its gate or
    /// worker is killed, so the next waits for it before clearing them.
    pub fn filler(&self) -> Slot {
        Slot::at(self.dir.join("filler.lock"))
    }

    pub fn reserve_filler(&self) -> Result<Vacancy> {
        self.filler().reserve(Duration::MAX)?.ok_or_else(|| err!(Busy, "{} is in use", self.dir.display()))
    }
}
