//! One repository that is set up for tasks.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hub_core::files::{self, Stamp};
use hub_core::lock::{self, Holder};
use hub_core::{Context, Error, Result, Settings, err, locked};
use sessions::agents::Agent;

use crate::budget::TurnRecord;
use crate::config::{AgentChoice, Config};
use crate::git::{GitFacts, Repository};
use crate::layout::{Layout, STORE_DIR};
use crate::model::Task;
use crate::store::{Store, Transaction};

pub struct Project {
    pub(crate) settings: Settings,
    pub(crate) layout: Layout,
    pub(crate) store: Store,
    config: Mutex<Option<(Stamp, Arc<Config>)>>,
    git_facts: Mutex<Option<Arc<GitFacts>>>,
}

impl Project {
    /// The project whose checkout holds `dir`.
    pub fn discover(settings: Settings, dir: &Path) -> Result<Self> {
        let dir = dir.canonicalize().at(dir)?;
        let is_set_up = |dir: &Path| dir.join(STORE_DIR).join("config.toml").exists();
        let root = dir.ancestors().find(|dir| is_set_up(dir) || dir.join(".git").exists());
        Ok(Self::at(settings, root.filter(|root| is_set_up(root)).ok_or_else(not_set_up)?.to_owned()))
    }

    /// `root` must be canonical. Nothing is read until it is needed.
    pub(crate) fn at(settings: Settings, root: PathBuf) -> Self {
        let layout = Layout::new(root, settings.home());
        let store = Store::at(layout.store.clone());
        Self { settings, layout, store, config: Mutex::default(), git_facts: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.layout.root
    }

    /// The process that schedules this repository, if one does.
    pub fn scheduler(&self) -> Option<Holder> {
        lock::holder(&self.layout.runner_lock())
    }

    /// One for each setting that has no effect.
    pub fn warnings(&self) -> Result<Vec<String>> {
        Ok(self.config()?.warnings.clone())
    }

    /// The configuration as the file is now.
    pub(crate) fn config(&self) -> Result<Arc<Config>> {
        let path = self.layout.config();
        let (mut cached, stamp) = (locked(&self.config), Stamp::of(&path));
        if let Some((_, config)) = cached.as_ref().filter(|(read, _)| Some(*read) == stamp) {
            return Ok(Arc::clone(config));
        }
        let settled = stamp.and_then(Stamp::settled);
        let config = Arc::new(Config::read(&path)?);
        *cached = settled.map(|stamp| (stamp, Arc::clone(&config)));
        Ok(config)
    }

    /// Something can be stopped even while the configuration is broken.
    pub(crate) fn cancel_grace(&self) -> Duration {
        self.config().unwrap_or_default().limits.cancel_grace()
    }

    pub(crate) fn repository(&self, config: &Config) -> Result<Repository> {
        let mut cached = locked(&self.git_facts);
        let facts = match cached.take().filter(|facts| facts.still_hold()) {
            Some(facts) => facts,
            None => Arc::new(GitFacts::read(self.root())?),
        };
        Repository::new(self.root(), Arc::clone(cached.insert(facts)), config)
    }

    /// The agent that a flow or a reviewer names, or why there is none.
    pub(crate) fn agent(&self, choice: AgentChoice<'_>) -> Result<Agent> {
        match choice.acp {
            Some(argv) => Agent::from_command(argv, self.root()),
            // Read again, so that an agent which was added after the hub started is found.
            None => Agent::find(&self.settings.reload()?, choice.agent),
        }
    }

    /// One store write, which also charges the turns that it ends, and queues the hooks that it fires.
    pub(crate) fn write<T>(&self, change: impl FnOnce(&mut Transaction<'_>) -> Result<T>) -> Result<T> {
        let config = match self.config() {
            Err(error) if error == not_set_up() => return Err(error),
            // A broken file must not keep the owner from cancelling. Its hooks run once it is mended.
            config => config.ok(),
        };
        self.store.write(|store| {
            let result = change(store)?;
            store.done_spending().for_each(|task| TurnRecord::charge(&self.layout, task));
            store.queue_hooks(|point| config.as_ref().is_none_or(|config| !config.hooks(point).is_empty()));
            Ok(result)
        })
    }

    /// Changes a task, provided that nobody has moved it since it was `seen`. Returns the result.
    pub(crate) fn update(&self, seen: &Task, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<Task> {
        self.write(|store| {
            let task = store.task_as_seen(seen)?;
            change(task).map(|()| task.clone())
        })
    }

    /// `radian arc <verb> <id>`, as a child that writes to `log`.
    pub(crate) fn child(&self, verb: &str, id: &dyn std::fmt::Display, log: &Path) -> Result<Command> {
        let mut command = self.settings.radian();
        command.args(["arc", verb, &id.to_string()]).current_dir(self.root());
        command.stdout(Stdio::null()).stderr(files::append(log)?);
        Ok(command)
    }
}

pub(crate) fn not_set_up() -> Error {
    err!(Refused, "arc is not set up for this repository; run `radian arc init`")
}
