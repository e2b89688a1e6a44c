//! The inbox and the list of repositories, live. Every tab watches them, for its navigation.

use hub_core::plugin::{CommandEntry, Tab, WebCommand};
use hub_core::{Plugin, Result};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Contents, Inbox, InboxItem, RepoSummary};
use crate::web_channel::Tracker;

#[derive(Deserialize, ToSchema)]
struct WatchInbox {}

#[derive(Serialize, ToSchema)]
#[serde(tag = "_tag")]
enum InboxReply {
    /// The first holds all there is, and each later one what has changed.
    InboxChanged {
        repos: Vec<RepoSummary>,
        repos_gone: Vec<String>,
        items: Vec<InboxItem>,
        items_gone: Vec<String>,
    },
}

inventory::submit! { Plugin::Command(&CommandEntry::of::<WatchInbox>()) }

impl WebCommand for WatchInbox {
    const TAG: &str = "WatchInbox";
    type Reply = InboxReply;

    async fn run(self, tab: Tab<InboxReply>) -> Result<()> {
        let mut inbox = Inbox::follow(&tab.hub).await;
        let mut sent_repos = Tracker::new(|repo: &RepoSummary| repo.name.as_str());
        let mut sent_items = Tracker::new(|item: &InboxItem| &item.key);
        let mut is_first = true;
        loop {
            let Contents { repos, items } = inbox.read().await?;
            let (repos, repos_gone) = sent_repos.delta_to(repos);
            let (items, items_gone) = sent_items.delta_to(items);
            if std::mem::take(&mut is_first)
                || repos.len() + repos_gone.len() + items.len() + items_gone.len() > 0
            {
                tab.send(&InboxReply::InboxChanged { repos, repos_gone, items, items_gone }).await?;
            }
            inbox.changed().await;
        }
    }
}
