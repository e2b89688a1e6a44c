//! All that waits for the owner, in every repository.

mod item;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::FutureExt;
use hub_core::bus::{Event, Missed, Subscription};
use hub_core::registry::RepoName;
use hub_core::{Hub, Result, blocking};
use scheduler::hub::{Affected, affected};
use sessions::hub::Sessions;

use self::item::RepoState;
pub use self::item::{About, InboxItem, RepoSummary};

/// Follows the inbox, reading again only the repositories in which something happened.
pub struct Inbox {
    hub: Hub,
    events: Subscription,
    sessions: Arc<Sessions>,
    session_changes: tokio::sync::watch::Receiver<()>,
    /// A repository is dropped from here when it changes.
    known: HashMap<RepoName, RepoState>,
}

pub struct Contents {
    /// In registry order.
    pub repos: Vec<RepoSummary>,
    /// Just after a restart, the requests of a host that has not been found again yet are missing.
    pub items: Vec<InboxItem>,
}

impl Inbox {
    pub async fn follow(hub: &Hub) -> Self {
        let (events, sessions) = (hub.bus().subscribe(), Sessions::of(hub).await);
        Self {
            hub: hub.clone(),
            events,
            session_changes: sessions.changes(),
            sessions,
            known: HashMap::new(),
        }
    }

    pub async fn read(&mut self) -> Result<Contents> {
        let (hub, sessions, mut known) =
            (self.hub.clone(), Arc::clone(&self.sessions), std::mem::take(&mut self.known));
        let contents;
        (contents, self.known) = blocking(move || {
            let (repos, mut contents) = (hub.repos(), Contents { repos: Vec::new(), items: Vec::new() });
            for repo in repos.iter() {
                let state = known.entry(repo.name.clone()).or_insert_with(|| RepoState::read(&hub, repo));
                let requests = sessions.requests_in(repo).into_iter();
                contents.items.extend(requests.map(|request| InboxItem::of_request(&repo.name, request)));
                contents.items.extend(state.items.iter().cloned());
                contents.repos.push(state.summary.clone());
            }
            Ok((contents, known))
        })
        .await?;
        Ok(contents)
    }

    /// Waits until [`Self::read`] may give something else. Can be cancelled without loss.
    pub async fn changed(&mut self) {
        loop {
            tokio::select! {
                _ = self.session_changes.changed() => break,
                event = self.events.next() => if self.forget_affected(event) { break },
            }
        }
        while let Some(event) = self.events.next().now_or_never() {
            self.forget_affected(event);
        }
    }

    fn forget_affected(&mut self, event: Result<Event, Missed>) -> bool {
        match event.as_ref().map_or(Affected::All, affected) {
            Affected::None => return false,
            Affected::One(repo) => drop(self.known.remove(repo)),
            Affected::All => self.known.clear(),
        }
        true
    }
}
