//! The scheduler's plugins: a loop per repository, a watcher of their stores, and the status lines.

mod budget_watcher;
mod capacity;
mod clean_up;
mod exits;
mod hand_over;
mod loop_log;
mod pending_hook;
mod schedule;
mod status;
mod store_watcher;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use hub_core::bus::Event;
use hub_core::files::Stamp;
use hub_core::hub::{LoopsChanged, RegistryChanged, Service};
use hub_core::lock::Holder;
use hub_core::registry::{Repo, RepoName};
use hub_core::{Hub, locked};

use crate::store::EventCursor;
use crate::{Project, Transition};

/// Event: something was committed to a repository's store.
pub struct StoreChanged {
    pub repo: RepoName,
    /// The changes among it that clients are told of.
    pub transitions: Vec<Transition>,
}

/// Event: something other than its store gives a repository's next pass work to do.
struct PassDue(RepoName);

/// Event: a pass had something to say, such as why a task is held.
struct PassSpoke(RepoName);

/// Event: the hub took or let go of a repository's `runner.lock`.
struct SchedulingChanged;

/// Whose boards an event may have changed.
pub enum Affected<'a> {
    None,
    One(&'a RepoName),
    All,
}

pub fn affected(event: &Event) -> Affected<'_> {
    let repo = event.get::<StoreChanged>().map(|changed| &changed.repo);
    let repo =
        repo.or(event.get::<PassDue>().map(|due| &due.0)).or(event.get::<PassSpoke>().map(|said| &said.0));
    match repo {
        Some(repo) => Affected::One(repo),
        None if event.is::<RegistryChanged>() || event.is::<LoopsChanged>() => Affected::All,
        None => Affected::None,
    }
}

/// The hub's one [`Project`] for a repository, whose caches all plugins share.
pub fn project(hub: &Hub, repo: &Repo) -> Arc<Project> {
    Arc::clone(&opened(hub, repo).project)
}

/// Whether `holder` is this very process.
pub fn is_us(holder: Holder) -> bool {
    holder == Holder::Pid(std::process::id())
}

struct Opened {
    project: Arc<Project>,
    /// Placed when the project is first used, so that no change made through the hub comes before it.
    events: Mutex<EventCursor>,
    config_seen: Mutex<Option<Stamp>>,
}

struct Projects(Mutex<HashMap<PathBuf, Arc<Opened>>>);

impl Service for Projects {
    fn new(_: &Hub) -> Self {
        Self(Mutex::default())
    }
}

fn opened(hub: &Hub, repo: &Repo) -> Arc<Opened> {
    let open = || {
        let project = Arc::new(Project::at(hub.settings().clone(), repo.path.clone()));
        let config_seen = Mutex::new(Stamp::of(&project.layout.config()));
        Arc::new(Opened { events: Mutex::new(project.store.events()), config_seen, project })
    };
    Arc::clone(locked(&hub.service::<Projects>().0).entry(repo.path.clone()).or_insert_with(open))
}

fn forget_all_but(hub: &Hub, repos: &[Repo]) {
    locked(&hub.service::<Projects>().0).retain(|path, _| repos.iter().any(|repo| repo.path == *path));
}
