//! Turns each commit to a store, by any process, into a [`StoreChanged`].

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use async_trait::async_trait;
use hub_core::bus::Subscription;
use hub_core::file_watch::FileWatch;
use hub_core::files::Stamp;
use hub_core::hub::RegistryChanged;
use hub_core::{Hub, Plugin, Result, Watcher, blocking, locked};

use super::{PassDue, SchedulingChanged, StoreChanged};

struct StoreWatcher;

inventory::submit! { Plugin::Watcher(&StoreWatcher) }

#[async_trait]
impl Watcher for StoreWatcher {
    fn name(&self) -> &'static str {
        "stores"
    }

    async fn watch(&self, hub: Hub) -> Result<()> {
        let (watch, mut events) = (FileWatch::default(), hub.bus().subscribe());
        let mut changed: Option<BTreeSet<PathBuf>> = None;
        loop {
            let (hub, watch_handle) = (hub.clone(), watch.clone());
            blocking(move || {
                let changed = changed.unwrap_or_else(|| follow_registry(&hub, &watch_handle));
                publish(&hub, &changed);
                Ok(())
            })
            .await?;
            changed = tokio::select! {
                changed = watch.changed() => Some(changed),
                () = stores_replaced(&mut events) => None,
            };
        }
    }
}

/// Waits until there may be other folders to watch. A store that was set up anew is also locked anew.
async fn stores_replaced(events: &mut Subscription) {
    while events
        .next()
        .await
        .is_ok_and(|event| !event.is::<RegistryChanged>() && !event.is::<SchedulingChanged>())
    {}
}

/// Watches the log and the configuration of every registered repository, and returns those files.
fn follow_registry(hub: &Hub, watch: &FileWatch) -> BTreeSet<PathBuf> {
    let repos = hub.repos();
    super::forget_all_but(hub, &repos);
    let mut files = BTreeSet::new();
    for project in repos.iter().map(|repo| super::project(hub, repo)) {
        let log = project.store.log_path();
        // Only a folder that exists can be watched, and a store that was never written has none.
        let _ = log.parent().map(fs::create_dir);
        files.extend([log, project.layout.config()]);
    }
    watch.watch(files.clone());
    files
}

/// A file that is gone wakes nobody: a pass would put files back into a folder that is being deleted.
fn publish(hub: &Hub, changed: &BTreeSet<PathBuf>) {
    for repo in hub.repos().iter() {
        let opened = super::opened(hub, repo);
        let log = opened.project.store.log_path();
        // A store that cannot be read is reported by its own loop.
        if changed.contains(&log)
            && let Ok(Some(transitions)) = locked(&opened.events).advance()
            && (!transitions.is_empty() || log.exists())
        {
            hub.bus().publish(StoreChanged { repo: repo.name.clone(), transitions });
        }
        let config = opened.project.layout.config();
        if changed.contains(&config) {
            let stamp = Stamp::of(&config);
            if std::mem::replace(&mut *locked(&opened.config_seen), stamp) != stamp && stamp.is_some() {
                hub.bus().publish(PassDue(repo.name.clone()));
            }
        }
    }
}
