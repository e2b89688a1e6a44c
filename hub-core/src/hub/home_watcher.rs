//! Notices a change to the registry, a credential or radian's own binary.

use async_trait::async_trait;

use super::Hub;
use super::restart::BinaryChanged;
use crate::file_watch::FileWatch;
use crate::plugin::{Plugin, Watcher};
use crate::registry::Registry;
use crate::token::TokenFile;
use crate::{Context, Result, blocking};

struct HomeWatcher;

inventory::submit! { Plugin::Watcher(&HomeWatcher) }

#[async_trait]
impl Watcher for HomeWatcher {
    fn name(&self) -> &'static str {
        "hub-files"
    }

    async fn watch(&self, hub: Hub) -> Result<()> {
        let watch = FileWatch::default();
        let (settings, starting) = (hub.settings().clone(), watch.clone());
        let mut names = vec![Registry::FILE_NAME, TokenFile::FILE_NAME];
        names.extend(hub.plugins().credential_kinds().map(|kind| kind.file_name()));
        blocking(move || {
            // macOS reports changes under a directory's real path.
            let dir = settings.home().hub_dir().canonicalize().context("the hub directory")?;
            let binary = settings.binary().path().to_owned();
            starting.watch(names.into_iter().map(|name| dir.join(name)).chain([binary]).collect());
            Ok(())
        })
        .await?;

        let mut binary = None;
        loop {
            let hub = hub.clone();
            binary = blocking(move || {
                hub.repos();
                hub.gate().refresh(&hub);
                let replacement = hub.settings().binary().replacement();
                if replacement != binary {
                    hub.bus().publish(BinaryChanged);
                }
                Ok(replacement)
            })
            .await?;
            watch.changed().await;
        }
    }
}
