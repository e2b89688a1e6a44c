//! A repository that is set up for tasks.

use std::fs::File;
use std::path::PathBuf;

use serde_json::Value;

use super::{Output, World};

pub struct TestProject<'w> {
    pub world: &'w World,
    pub name: String,
    pub dir: PathBuf,
}

impl World {
    /// A repository with these files, after `radian arc init` and `radian hub add`.
    pub fn project(&self, name: &str, files: &[(&str, &str)]) -> TestProject<'_> {
        let project = TestProject { world: self, name: name.to_owned(), dir: self.repo(name, files) };
        project.arc(&["init"]).ok();
        // One at a time unless a test says otherwise, so that tasks start in a known order.
        let config = project.store("config.toml");
        self.write(&config, self.read(&config).replace("concurrency = 3", "concurrency = 1"));
        self.radian(&["hub", "add", name]).ok();
        project
    }
}

impl TestProject<'_> {
    pub fn arc(&self, args: &[&str]) -> Output {
        self.world.radian_in(&self.dir, &[&["arc"], args].concat())
    }

    pub fn arc_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        let input = File::open(self.world.write("tmp/input", input)).unwrap();
        Output::of(self.world.radian_command().current_dir(&self.dir).arg("arc").args(args).stdin(input))
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.world.git(&self.dir, args)
    }

    /// A path under `.radian/arc`.
    pub fn store(&self, path: &str) -> PathBuf {
        self.dir.join(".radian/arc").join(path)
    }

    /// Merges `toml` into the repository's configuration.
    pub fn configure(&self, toml: &str) {
        self.world.merge_toml(self.store("config.toml"), toml);
    }

    /// Makes these shell lines the gate.
    pub fn check_with(&self, lines: &[&str]) {
        self.configure(&format!("gate.profiles.default.commands = {}", toml::Value::from(lines.to_vec())));
    }

    pub fn add_plan(&self, slug: &str) -> String {
        self.arc_with_input(&["add", "plan", "--slug", slug, "--title", slug], "The request.").ok()
    }

    pub fn add_task(&self, plan: &str, slug: &str, brief: &str, options: &[&str]) -> String {
        self.arc_with_input(
            &[&["add", "task", "--plan", plan, "--slug", slug, "--title", slug], options].concat(),
            brief,
        )
        .ok()
    }

    /// `radian arc do`, at this auto level. At `off`, only `start` runs the task.
    pub fn queue(&self, slug: &str, brief: &str, auto: &str) -> String {
        self.arc(&["do", brief, "--title", slug, "--auto", auto]).ok()
    }

    #[track_caller]
    pub fn show(&self, id: &str) -> Value {
        self.arc(&["show", id, "--json"]).json()
    }

    /// `<state>.<phase>`
    #[track_caller]
    pub fn phase(&self, task: &str) -> String {
        let task = self.show(task);
        format!("{}.{}", task["state"].as_str().unwrap(), task["phase"].as_str().unwrap())
    }

    /// The API path of an item, or of `<item>/<action>`.
    pub fn url(&self, item: &str) -> String {
        format!("/v1/repos/{}/items/{item}", self.name)
    }
}
