//! The sessions of every repository, live.

use std::time::Duration;

use hub_core::plugin::{CommandEntry, Tab, WebCommand};
use hub_core::registry::RepoName;
use hub_core::{Hub, Plugin, Result, blocking};
use serde::{Deserialize, Serialize};
use sessions::control::TurnState;
use sessions::hub::{Liveness, SessionView, Sessions};
use sessions::journal::SessionId;
use utoipa::ToSchema;

use crate::web_channel::Tracker;

/// Busy sessions report many times a second, and each reading goes through every repository.
const REST: Duration = Duration::from_millis(200);

#[derive(Clone, Deserialize, ToSchema)]
struct WatchSessions {
    /// Only this repository's.
    repo: Option<String>,
    /// How many: the live ones first, then the most recently active.
    limit: usize,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "_tag")]
enum SessionsReply {
    /// The first holds all within the limit, and each later one what has changed.
    SessionsChanged { sessions: Vec<SessionCard>, sessions_gone: Vec<String>, total: usize },
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
struct SessionCard {
    repo: RepoName,
    id: SessionId,
    title: Option<String>,
    last_activity: Option<String>,
    live: Liveness,
    state: TurnState,
}

inventory::submit! { Plugin::Command(&CommandEntry::of::<WatchSessions>()) }

impl WebCommand for WatchSessions {
    const TAG: &str = "WatchSessions";
    type Reply = SessionsReply;

    async fn run(self, tab: Tab<SessionsReply>) -> Result<()> {
        let mut changes = Sessions::of(&tab.hub).await.changes();
        let (mut sent, mut sent_total) = (Tracker::new(|card: &SessionCard| card.id.as_str()), None);
        loop {
            let (hub, wanted) = (tab.hub.clone(), self.clone());
            let (cards, total) = blocking(move || wanted.read(&hub)).await?;
            let (sessions, sessions_gone) = sent.delta_to(cards);
            if sent_total.replace(total) != Some(total) || sessions.len() + sessions_gone.len() > 0 {
                tab.send(&SessionsReply::SessionsChanged { sessions, sessions_gone, total }).await?;
            }
            tokio::time::sleep(REST).await;
            let _ = changes.changed().await;
        }
    }
}

impl WatchSessions {
    /// Those within the limit, and how many there are in all.
    fn read(&self, hub: &Hub) -> Result<(Vec<SessionCard>, usize)> {
        let (all, mut cards, mut total) = (hub.service::<Sessions>(), Vec::new(), 0);
        for repo in hub.repos().iter() {
            if self.repo.as_ref().is_some_and(|wanted| wanted != repo.name.as_str()) {
                continue;
            }
            all.list(repo, |mut views| {
                total += views.len();
                views.sort_by_key(|view| view.live == Liveness::None);
                cards.extend(views.iter().take(self.limit).map(|view| SessionCard::of(&repo.name, view)));
            })?;
        }
        cards.sort_by(|one, other| other.rank().cmp(&one.rank()));
        cards.truncate(self.limit);
        Ok((cards, total))
    }
}

impl SessionCard {
    fn of(repo: &RepoName, view: &SessionView<'_>) -> Self {
        Self {
            repo: repo.clone(),
            id: view.id.clone(),
            title: view.title.map(str::to_owned),
            last_activity: view.last_activity.map(str::to_owned),
            live: view.live,
            state: view.state,
        }
    }

    fn rank(&self) -> (bool, Option<&str>) {
        (self.live != Liveness::None, self.last_activity.as_deref())
    }
}
