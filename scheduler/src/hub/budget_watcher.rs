//! Wakes every repository when an agent is resumed, the day's budget is reset, or its cap changes.

use async_trait::async_trait;
use hub_core::file_watch::FileWatch;
use hub_core::files::{self, Stamp};
use hub_core::{Hub, Plugin, Result, Watcher, blocking};

use super::PassDue;
use crate::budget;

struct BudgetWatcher;

inventory::submit! { Plugin::Watcher(&BudgetWatcher) }

#[async_trait]
impl Watcher for BudgetWatcher {
    fn name(&self) -> &'static str {
        "budgets"
    }

    async fn watch(&self, hub: Hub) -> Result<()> {
        let (watch, settings) = (FileWatch::default(), hub.settings().clone());
        let mut paths = budget::shared_files(settings.home()).to_vec();
        paths.push(settings.file().path().to_owned());
        let (watcher, watched) = (watch.clone(), paths.clone());
        blocking(move || {
            files::create_private_dir(&budget::dir(settings.home()))?;
            watcher.watch(watched.into_iter().collect());
            Ok(())
        })
        .await?;

        let mut seen = None;
        loop {
            let (hub, paths) = (hub.clone(), paths.clone());
            seen = blocking(move || {
                let stamps = Vec::from_iter(paths.iter().map(|path| Stamp::of(path)));
                if seen.is_some_and(|seen: Vec<Option<Stamp>>| seen != stamps) {
                    hub.repos().iter().for_each(|repo| hub.bus().publish(PassDue(repo.name.clone())));
                }
                Ok(Some(stamps))
            })
            .await?;
            watch.changed().await;
        }
    }
}
