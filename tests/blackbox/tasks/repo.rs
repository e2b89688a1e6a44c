//! A project, with the steps that these tests take over and over.

use std::ops::Deref;
use std::path::PathBuf;

use hub_core::process::Slot;
use rustix::process::Signal;

use super::assert_has;
use super::latch::patiently;
use crate::support::{Output, TestProject, World};

pub struct Repo<'w>(pub TestProject<'w>);

impl<'w> Repo<'w> {
    /// `app`, which holds `a.txt` and `b.txt`, and has no remote and no checks.
    pub fn new(world: &'w World) -> Self {
        Self(world.project("app", &[("a.txt", "a\n"), ("b.txt", "b\n"), (".gitignore", "*.local\n")]))
    }

    /// Makes a bare repository its `origin`, and returns that.
    pub fn add_remote(&self) -> PathBuf {
        let remote = self.world.path("origin.git");
        self.git(&["clone", "--quiet", "--bare", ".", remote.to_str().unwrap()]);
        self.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
        remote
    }

    pub fn remote_hook(&self, name: &str, script: &str) {
        let hook = self.world.path("origin.git/hooks").join(name);
        std::fs::rename(self.world.program(name, script), hook).unwrap();
    }

    /// Makes these shell lines the hooks of `point`.
    pub fn hook(&self, point: &str, lines: &[&str]) {
        self.configure(&format!("hooks.{point} = {}", toml::Value::from(lines.to_vec())));
    }

    pub fn install_with(&self, lines: &[&str]) {
        self.configure(&format!("gate.profiles.default.install = {}", toml::Value::from(lines.to_vec())));
    }

    pub fn write(&self, path: &str, contents: &str) {
        self.world.write(self.dir.join(path), contents);
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        self.world.read(self.dir.join(path))
    }

    /// Commits one file as the owner, and returns the commit.
    pub fn commit(&self, path: &str, contents: &str) -> String {
        self.write(path, contents);
        self.git(&["add", path]);
        self.git(&["commit", "--quiet", "--message", path]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn main(&self) -> String {
        self.git(&["rev-parse", "main"])
    }

    /// Edits a file of the store by hand.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.world.read(self.store(path));
        assert_has(&text, from);
        self.world.write(self.store(path), text.replacen(from, to, 1));
    }

    /// A task that only `start` runs.
    pub fn task(&self, slug: &str, brief: &str) -> String {
        self.queue(slug, brief, "off")
    }

    /// A task that has passed its checks, and waits for its owner.
    #[track_caller]
    pub fn verified(&self, slug: &str, brief: &str) -> String {
        let task = self.task(slug, brief);
        assert_has(self.start(&task), "verify -> review.awaiting_human");
        task
    }

    #[track_caller]
    pub fn start(&self, task: &str) -> String {
        self.world.normalize(&self.arc(&["start", task]).ok())
    }

    /// Merges a task, which must land, and returns its commit.
    #[track_caller]
    pub fn merge(&self, task: &str) -> String {
        let said = self.arc(&["merge", task]).ok();
        let commit = self.text(task, "merged_sha");
        assert_eq!(said, format!("{task} done.merged ({commit})"));
        commit
    }

    /// A field of `show --json`, or `""` if it is not text.
    #[track_caller]
    pub fn text(&self, id: &str, field: &str) -> String {
        self.show(id)[field].as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn verdict(&self, task: &str, attempt: u32, stage: &str) -> serde_json::Value {
        serde_json::from_str(&self.world.read(self.verdict_path(task, attempt, stage))).unwrap()
    }

    /// Nothing announces a verdict while its gate goes on.
    pub fn wait_for_verdict(&self, task: &str, stage: &str) {
        let path = self.verdict_path(task, 1, stage);
        patiently("the stage did not end", move || {
            while !path.exists() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        });
    }

    pub fn pass(&self) -> String {
        self.world.normalize(&self.arc(&["run"]).ok())
    }

    /// Runs passes, waiting for the task's worker or gate after each, until one has nothing to do.
    /// Returns what they said.
    pub fn settle(&self, task: &str) -> String {
        let mut said = String::new();
        loop {
            let was_busy = self.slot(task).is_occupied();
            let pass = self.pass();
            said += &format!("{pass}\n");
            if !was_busy && pass.starts_with("no transition") {
                return said;
            }
            self.wait_for_exit(task);
        }
    }

    /// Waits for the task's worker or gate, and for a push that has outlived its hub.
    pub fn wait_for_exit(&self, task: &str) {
        let slots = [self.slot(task), Slot::at(self.store("gates/queue.lock"))];
        patiently("the task's process did not end", move || slots.iter().for_each(Slot::wait));
    }

    pub fn has_process(&self, task: &str) -> bool {
        self.slot(task).occupant().is_some()
    }

    /// `kill -9` of the task's worker or gate. Says whether there was one.
    pub fn kill_process_of(&self, task: &str) -> bool {
        self.slot(task).occupant().inspect(|process| process.signal(Signal::KILL)).is_some()
    }

    /// The task's clone.
    pub fn workspace(&self, task: &str) -> PathBuf {
        let shown = self.arc(&["show", task]).ok();
        shown.lines().find_map(|line| line.strip_prefix("workspace: ")).unwrap().into()
    }

    /// Runs a shell line in the checkout, where `radian` is the binary under test.
    pub fn shell(&self, line: &str) -> Output {
        let mut shell = self.world.command("sh");
        let script = format!("radian() {{ \"$0\" \"$@\"; }}; {line}");
        Output::of(shell.current_dir(&self.dir).args(["-c", &script]).arg(crate::support::radian_binary()))
    }

    fn verdict_path(&self, task: &str, attempt: u32, stage: &str) -> PathBuf {
        self.store(&format!("runs/{task}/attempts/{task}-{attempt}/verdicts/{stage}.json"))
    }

    fn slot(&self, task: &str) -> Slot {
        Slot::at(self.store(&format!("gates/{task}.gate.lock")))
    }
}

impl<'w> Deref for Repo<'w> {
    type Target = TestProject<'w>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
