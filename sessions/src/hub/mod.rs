//! The hub's side of sessions: finding their hosts, starting more, and following what they write.
//!
//! The hub holds nothing that a session needs. Hosts are processes of their own, so the hub can
//! crash or restart, and find them again by their sockets.

mod discovery;
mod drive;
mod entry_stream;
mod feed;
mod hosts;
mod live;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hub_core::hub::Service;
use hub_core::keyed_lock::KeyedLock;
use hub_core::process::ProcessId;
use hub_core::registry::Repo;
use hub_core::token::TokenFile;
use hub_core::{Error, ErrorKind, Hub, Result, Settings, blocking, locked};
use serde::Serialize;
use tokio::sync::watch;
use utoipa::ToSchema;

pub use self::drive::{Delivery, Prompt};
pub use self::entry_stream::{EntryFrame, SessionFrame};
pub use self::feed::{Changes, FeedFrame, SessionStatus};
pub use self::live::{Live, NewRequest};
use crate::catalog::{Catalog, Summary};
use crate::changes::Change;
use crate::control::{Holder, PendingRequest, Queues, TurnState};
use crate::journal::record::ModelRoute;
use crate::journal::{SessionId, SessionsDir};
use crate::sandbox::{Backend, Policy};

/// Just after a start, a request waits this long for the running hosts to have been found.
const FIRST_SCAN_PATIENCE: Duration = Duration::from_millis(200);
const QUEUES_PATIENCE: Duration = Duration::from_secs(1);

pub struct Sessions {
    settings: Settings,
    pub catalog: Catalog,
    /// By the host's pid.
    live: Mutex<HashMap<u32, Arc<Live>>>,
    /// False until the first scan is over.
    scanned: watch::Sender<bool>,
    /// The last request of each session that a [`NewRequest`] told of, and its host.
    announced: Mutex<HashMap<SessionId, (Option<ProcessId>, u64)>>,
    feeds: feed::Feeds,
    /// Marked when a host comes or goes, or reports something new.
    changed: watch::Sender<()>,
    /// So that two prompts for an ended session start one host.
    resuming: KeyedLock<SessionId>,
    /// The hosts that this hub started and that have not ended, whether or not they answer.
    children: Mutex<HashMap<u32, ProcessId>>,
}

/// A session that is known to belong to a repository.
#[derive(Clone)]
pub struct Session {
    hub: Hub,
    sessions: Arc<Sessions>,
    pub id: SessionId,
    pub workspace: PathBuf,
    pub journal: PathBuf,
}

#[derive(Serialize, ToSchema)]
pub struct SessionView<'a> {
    pub id: &'a SessionId,
    created: Option<&'a str>,
    pub last_activity: Option<&'a str>,
    pub title: Option<&'a str>,
    pub live: Liveness,
    pub state: TurnState,
    pending: usize,
    model: Option<ModelRoute>,
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct SessionRequest {
    pub session: SessionId,
    /// The session's.
    pub title: Option<String>,
    pub request: PendingRequest,
}

/// What kind of process hosts a session.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Liveness {
    Tui,
    Hub,
    #[default]
    None,
}

impl Service for Sessions {
    fn new(hub: &Hub) -> Self {
        Self {
            catalog: Catalog::new(SessionsDir::new(hub.settings().home(), None)),
            settings: hub.settings().clone(),
            live: Mutex::default(),
            scanned: watch::Sender::new(false),
            announced: Mutex::default(),
            feeds: feed::Feeds::default(),
            changed: watch::Sender::new(()),
            resuming: KeyedLock::default(),
            children: Mutex::default(),
        }
    }
}

impl Sessions {
    /// The hub's sessions, once it has had a first look for their hosts.
    pub async fn of(hub: &Hub) -> Arc<Self> {
        let sessions = hub.service::<Self>();
        let _ =
            tokio::time::timeout(FIRST_SCAN_PATIENCE, sessions.scanned.subscribe().wait_for(|&done| done))
                .await;
        sessions
    }

    /// Passes `show` the repository's sessions, live and ended, the most recently active first. Blocks.
    pub fn list<T>(&self, repo: &Repo, show: impl FnOnce(Vec<SessionView<'_>>) -> T) -> Result<T> {
        let mut live = self.all_live();
        live.retain(|live| live.workspace == repo.path);
        let summaries = self.catalog.sessions_in(&repo.path)?;
        let hosted = |id: &SessionId| live.iter().find(|live| live.id == *id).map(Arc::as_ref);
        let unindexed = live.iter().filter(|live| summaries.iter().all(|summary| summary.id != live.id));
        let indexed =
            summaries.iter().map(|summary| SessionView::of(&summary.id, Some(summary), hosted(&summary.id)));
        Ok(show(indexed.chain(unindexed.map(|live| SessionView::of(&live.id, None, Some(live)))).collect()))
    }

    /// Marked whenever [`Self::list`] or [`Self::requests_in`] may have changed, a turn's text aside.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// The approvals and questions of a repository's sessions, as their hosts last told them. Blocks.
    pub fn requests_in(&self, repo: &Repo) -> Vec<SessionRequest> {
        let mut found = Vec::new();
        for live in self.all_live().iter().filter(|live| live.workspace == repo.path) {
            let requests = live.queues().requests;
            let summaries =
                (!requests.is_empty()).then(|| self.catalog.sessions_in(&repo.path).ok()).flatten();
            let title = summaries.and_then(|all| all.iter().find(|it| it.id == live.id)?.title.clone());
            let of_session =
                |request| SessionRequest { session: live.id.clone(), title: title.clone(), request };
            found.extend(requests.into_iter().map(of_session));
        }
        found
    }

    /// What waits in each live session. A host that does not answer soon is left out.
    pub async fn all_queues(&self) -> Result<Vec<(Arc<Live>, Queues)>> {
        let token = &self.token().await?;
        let asked = self.all_live().into_iter().map(|live| async move {
            let queues =
                tokio::time::timeout(QUEUES_PATIENCE, live.port.call("queue", serde_json::json!({}), token))
                    .await;
            Some((live, queues.ok()?.ok()?))
        });
        Ok(futures_util::future::join_all(asked).await.into_iter().flatten().collect())
    }

    /// In the order of their ids.
    fn all_live(&self) -> Vec<Arc<Live>> {
        let mut live: Vec<_> = locked(&self.live).values().cloned().collect();
        live.sort_by(|one, other| one.id.cmp(&other.id));
        live
    }

    fn hosting(&self, id: &SessionId) -> Option<Arc<Live>> {
        locked(&self.live).values().find(|live| live.id == *id).cloned()
    }

    async fn token(&self) -> Result<String> {
        let file = TokenFile::of(self.settings.home());
        blocking(move || file.read().map(Option::unwrap_or_default)).await
    }
}

impl Session {
    pub async fn find(hub: &Hub, repo: &Repo, id: &str) -> Result<Self> {
        let id: SessionId = id.parse().map_err(|error: Error| error.with_kind(ErrorKind::NotFound))?;
        let sessions = Sessions::of(hub).await;
        let mut session = Self::new(hub, sessions, id, &repo.path);
        match session.sessions.hosting(&session.id).filter(|live| live.workspace == repo.path) {
            Some(live) => session.journal.clone_from(&live.journal),
            None => {
                let known = session.clone();
                blocking(move || known.catalog().dir().find_in(&known.id, &known.workspace)).await?;
            }
        }
        Ok(session)
    }

    /// Looks at what is not committed in the session's workspace. Git runs in the sandbox. Blocks.
    pub fn with_changes<T>(&self, look: impl FnOnce(&Change<'_>) -> Result<T>) -> Result<T> {
        let settings = &self.sessions.settings;
        let sandbox =
            Backend::probe(settings)?.confine(Policy::for_checkout(settings, &self.workspace, &self.id)?)?;
        look(&Change::uncommitted(&sandbox)?)
    }

    pub fn catalog(&self) -> &Catalog {
        &self.sessions.catalog
    }

    fn new(hub: &Hub, sessions: Arc<Sessions>, id: SessionId, workspace: &Path) -> Self {
        Self {
            hub: hub.clone(),
            journal: sessions.catalog.dir().journal(&id),
            sessions,
            id,
            workspace: workspace.to_owned(),
        }
    }
}

impl<'a> SessionView<'a> {
    fn of(id: &'a SessionId, summary: Option<&'a Summary>, live: Option<&Live>) -> Self {
        let row = live.map(Live::row);
        Self {
            id,
            created: summary.and_then(|summary| summary.created.as_deref()),
            last_activity: summary.and_then(|summary| summary.last_activity.as_deref()),
            title: summary.and_then(|summary| summary.title.as_deref()),
            live: row.as_ref().map_or(Liveness::None, |row| row.holder.into()),
            state: row.as_ref().map_or(TurnState::Idle, |row| row.state),
            pending: row.as_ref().map_or(0, |row| row.pending),
            model: row.map(|row| row.model),
        }
    }
}

impl From<Holder> for Liveness {
    fn from(holder: Holder) -> Self {
        match holder {
            Holder::Hub => Self::Hub,
            Holder::Tui => Self::Tui,
        }
    }
}

impl TurnState {
    /// As the streams tell it: from the queue's length and the journal's open turn.
    fn of(pending: usize, is_turn_open: bool) -> Self {
        match (pending, is_turn_open) {
            (1.., _) => Self::Blocked,
            (0, true) => Self::Working,
            (0, false) => Self::Idle,
        }
    }
}
