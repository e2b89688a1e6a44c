//! A session that a process hosts, and the hub's one subscription to it.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use hub_core::process::{ProcessId, Stop};
use hub_core::{Hub, locked};
use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast, watch};

use super::Sessions;
use super::discovery::PROBE_EVERY;
use crate::control::{Port, PortError, PortEvent, Queues, SessionRow};
use crate::journal::{SessionId, SessionsDir, canonical};

/// A stream that falls further behind than this is ended, so that it never has a silent gap.
pub(super) const RING: usize = 64;
const RESUBSCRIBE_AFTER: Duration = Duration::from_millis(200);

pub struct Live {
    pub id: SessionId,
    /// Canonical.
    pub workspace: PathBuf,
    pub(super) journal: PathBuf,
    pub(super) port: Port,
    pub(super) process: Option<ProcessId>,
    reported: Mutex<(SessionRow, Queues)>,
    /// The data of each `pending` event, as the host sent it.
    pub(super) heads: broadcast::Sender<Value>,
    /// The journal may be longer.
    pub(super) grew: watch::Sender<()>,
    pub(super) ended: Stop,
    stale: Notify,
}

/// Event: a session's queue has a head that it did not have before. It holds nothing that the agent wrote.
pub struct NewRequest {
    pub workspace: PathBuf,
    pub session: SessionId,
    /// `None` for a question.
    pub tool: Option<String>,
}

impl Live {
    /// Blocks.
    pub(super) fn new(pid: u32, port: Port, row: SessionRow, dir: &SessionsDir) -> Self {
        Self {
            id: row.id.clone(),
            workspace: canonical(&row.workspace),
            journal: row.journal.clone().unwrap_or_else(|| dir.journal(&row.id)),
            port,
            process: ProcessId::of(pid),
            reported: Mutex::new((row, Queues::default())),
            heads: broadcast::Sender::new(RING),
            grew: watch::Sender::new(()),
            ended: Stop::default(),
            stale: Notify::new(),
        }
    }

    pub(super) fn row(&self) -> SessionRow {
        locked(&self.reported).0.clone()
    }

    pub(super) fn queues(&self) -> Queues {
        locked(&self.reported).1.clone()
    }

    /// Returns once the host is gone, or has stopped answering.
    pub(super) async fn follow(&self, hub: &Hub, sessions: &Sessions) {
        tokio::select! {
            () = self.listen(hub, sessions) => {}
            () = self.keep_asking(sessions) => {}
            () = self.ended.requested() => {}
        }
    }

    pub(super) fn end(&self) {
        self.ended.request();
        // After a restart in place it is still our child, but nothing is waiting for it any more.
        if let Some(process) = self.process.clone() {
            let _ = std::thread::Builder::new().spawn(move || process.reap());
        }
    }

    async fn listen(&self, hub: &Hub, sessions: &Sessions) {
        loop {
            match self.port.subscribe(&sessions.token().await.unwrap_or_default()).await {
                Err(PortError::Gone) => return,
                Err(_) => {}
                Ok(mut events) => {
                    self.hear(hub, sessions, None);
                    while let Some(event) = events.next().await {
                        self.hear(hub, sessions, Some(event));
                    }
                    // Most likely the host has ended, which a probe finds at once.
                    self.stale.notify_one();
                }
            }
            tokio::time::sleep(RESUBSCRIBE_AFTER).await;
        }
    }

    /// `None` stands for whatever was missed before the subscription.
    fn hear(&self, hub: &Hub, sessions: &Sessions, event: Option<PortEvent>) {
        let is_only_text = event.as_ref().is_some_and(|event| event.source == "journal");
        if let Some(event) = event.filter(|event| event.source == "control" && event.name == "pending") {
            self.announce(hub, sessions, &event.data["head"]);
            let _ = self.heads.send(event.data);
        }
        if !is_only_text {
            self.stale.notify_one();
        }
        self.grew.send_replace(());
        sessions.feeds.poke(&self.id);
    }

    fn announce(&self, hub: &Hub, sessions: &Sessions, head: &Value) {
        let Some(request) = head["request_id"].as_u64() else { return };
        // Remembered beyond this subscription, so that a host that is found again announces nothing twice.
        let earlier = locked(&sessions.announced).insert(self.id.clone(), (self.process.clone(), request));
        if earlier != Some((self.process.clone(), request)) {
            let tool =
                (head["kind"] == "approval").then(|| head["tool"].as_str().unwrap_or_default().to_owned());
            hub.bus().publish(NewRequest {
                workspace: self.workspace.clone(),
                session: self.id.clone(),
                tool,
            });
        }
    }

    /// Keeps what the host reports current. Returns when two probes in a row have failed.
    async fn keep_asking(&self, sessions: &Sessions) {
        let mut has_failed = false;
        loop {
            let is_stale =
                has_failed || tokio::time::timeout(PROBE_EVERY, self.stale.notified()).await.is_ok();
            let row = match self.port.probe().await {
                Ok(row) if row.id == self.id => row,
                Err(PortError::Broken(_) | PortError::Refused(_)) if !has_failed => {
                    has_failed = true;
                    continue;
                }
                _ => return,
            };
            has_failed = false;
            let is_news = std::mem::replace(&mut locked(&self.reported).0, row.clone()) != row;
            if is_stale {
                let token = sessions.token().await.unwrap_or_default();
                if let Ok(queues) = self.port.call("queue", json!({}), &token).await {
                    locked(&self.reported).1 = queues;
                }
                sessions.feeds.poke(&self.id);
            }
            if is_stale || is_news {
                sessions.changed.send_replace(());
            }
        }
    }

    pub(super) fn ask_again(&self) {
        self.stale.notify_one();
    }
}
