//! A radian with one more feature: it reports how much of each repository's `CHECKLIST.md` is done.
//!
//! The watcher notices that a file changed, which wakes that repository's loop, which counts the
//! boxes, which the route then serves. Run it with `cargo run --example checklist -- hub`.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use hub_core::bus::Event;
use hub_core::file_watch::FileWatch;
use hub_core::http::{self, Response, StatusCode};
use hub_core::hub::{RegistryChanged, Service};
use hub_core::plugin::{Call, Endpoint, Pass, Scope};
use hub_core::registry::{Repo, RepoName};
use hub_core::{Hub, Loop, Plugin, Result, Route, Watcher, blocking, files, locked};
use serde::Serialize;
use utoipa::ToSchema;

fn main() -> ExitCode {
    radian::main()
}

inventory::submit! { Plugin::Watcher(&WatchChecklists) }
inventory::submit! { Plugin::Loop(&CountBoxes) }
inventory::submit! { Plugin::Route(&ShowProgress) }

#[derive(Clone, Copy, Serialize, ToSchema)]
struct Progress {
    done: usize,
    open: usize,
}

/// What the loop leaves for the route.
struct Counts(Mutex<HashMap<RepoName, Progress>>);

impl Service for Counts {
    fn new(_: &Hub) -> Self {
        Self(Mutex::default())
    }
}

/// Event: these files may have changed.
struct ChecklistsChanged(BTreeSet<PathBuf>);

fn checklist_of(repo: &Repo) -> PathBuf {
    repo.path.join("CHECKLIST.md")
}

struct WatchChecklists;

#[async_trait]
impl Watcher for WatchChecklists {
    fn name(&self) -> &'static str {
        "checklist"
    }

    async fn watch(&self, hub: Hub) -> Result<()> {
        let (watch, mut events) = (FileWatch::default(), hub.bus().subscribe());
        loop {
            let (registry, watching) = (hub.clone(), watch.clone());
            let mut changed = blocking(move || {
                let files: BTreeSet<PathBuf> = registry.repos().iter().map(checklist_of).collect();
                watching.watch(files.clone());
                Ok(files)
            })
            .await?;
            loop {
                hub.bus().publish(ChecklistsChanged(changed));
                changed = tokio::select! {
                    changed = watch.changed() => changed,
                    _ = events.next_of::<RegistryChanged>() => break,
                };
            }
        }
    }
}

struct CountBoxes;

impl Loop for CountBoxes {
    fn name(&self) -> &'static str {
        "checklist"
    }

    fn scope(&self) -> Scope {
        Scope::PerRepo(|context, repo| Box::new(Counter { hub: context.hub, repo: repo.clone() }))
    }

    fn interval(&self, _: &Hub) -> Duration {
        Duration::from_secs(3600)
    }

    fn wakes_on(&self, event: &Event, repo: Option<&Repo>) -> bool {
        let about = event.get::<ChecklistsChanged>().zip(repo);
        about.is_some_and(|(changed, repo)| changed.0.contains(&checklist_of(repo)))
    }
}

struct Counter {
    hub: Hub,
    repo: Repo,
}

impl Pass for Counter {
    fn run(&mut self) -> Result<Option<Duration>> {
        let text = files::read_text(&checklist_of(&self.repo))?.unwrap_or_default();
        let count = |mark| text.lines().filter(|line| line.trim_start().starts_with(mark)).count();
        let progress = Progress { done: count("- [x]"), open: count("- [ ]") };
        locked(&self.hub.service::<Counts>().0).insert(self.repo.name.clone(), progress);
        Ok(None)
    }
}

struct ShowProgress;

#[async_trait]
impl Route for ShowProgress {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("checklist", "/api/repos/{repo}/checklist")
            .summary("How many boxes of CHECKLIST.md are ticked; 204 until they have been counted")
            .returns::<Progress>()
            .also(&[StatusCode::NO_CONTENT, StatusCode::NOT_FOUND])
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        blocking(move || {
            let repo = call.hub.repo(call.param("repo"))?;
            let progress = locked(&call.hub.service::<Counts>().0).get(&repo.name).copied();
            progress.as_ref().map_or_else(|| Ok(http::no_content()), http::json)
        })
        .await
    }
}
