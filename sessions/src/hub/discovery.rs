//! Finding the hosts on this machine by their sockets.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use hub_core::file_watch::FileWatch;
use hub_core::{Hub, Plugin, Result, Watcher, blocking, files, locked};
use rustix::process::Pid;

use super::{Live, Sessions};
use crate::control::{self, Port};

/// How often a socket that does not answer is tried, and one that does is checked.
pub(super) const PROBE_EVERY: Duration = Duration::from_secs(2);
/// A new socket is seen a moment before it listens.
const FIRST_RETRY: Duration = Duration::from_millis(100);

struct Discovery;

inventory::submit! { Plugin::Watcher(&Discovery) }

#[async_trait]
impl Watcher for Discovery {
    fn name(&self) -> &'static str {
        "sessions"
    }

    async fn watch(&self, hub: Hub) -> Result<()> {
        let (sessions, watch) = (hub.service::<Sessions>(), FileWatch::default());
        let (dir, starting) = (control::sockets_dir(hub.settings().home()), watch.clone());
        blocking(move || files::create_private_dir(&dir).map(|()| starting.watch_dir(&dir))).await?;
        let mut retry = Some(FIRST_RETRY);
        loop {
            let Scan { sockets, answered } = sessions.scan(&hub).await?;
            sessions.scanned.send_if_modified(|done| !std::mem::replace(done, true));
            let pause = retry.take().filter(|_| answered < sockets).unwrap_or(PROBE_EVERY);
            tokio::select! {
                _ = watch.changed() => retry = Some(FIRST_RETRY),
                () = tokio::time::sleep(pause), if sockets > 0 => {}
            }
        }
    }
}

pub(super) struct Scan {
    /// Those whose process is alive.
    sockets: usize,
    answered: usize,
}

impl Sessions {
    /// Probes every socket that is not followed yet.
    pub(super) async fn scan(self: &Arc<Self>, hub: &Hub) -> Result<Scan> {
        let dir = control::sockets_dir(self.settings.home());
        let names = blocking(move || files::list(&dir)).await?;
        let pids = names
            .iter()
            .filter_map(|name| name.strip_suffix(".sock")?.parse().ok())
            .filter(|&pid| is_alive(pid));
        let hosts = join_all(pids.map(|pid| self.attach(hub, pid))).await;
        Ok(Scan { sockets: hosts.len(), answered: hosts.iter().flatten().count() })
    }

    /// The host with this pid, which is followed from now on, if it answers.
    pub(super) async fn attach(self: &Arc<Self>, hub: &Hub, pid: u32) -> Option<Arc<Live>> {
        if let Some(live) = locked(&self.live).get(&pid) {
            return Some(Arc::clone(live));
        }
        let port = Port(control::socket_path(self.settings.home(), pid));
        let (row, dir) = (port.probe().await.ok()?, self.catalog.dir().clone());
        let found = blocking(move || Ok(Live::new(pid, port, row, &dir))).await.ok()?;
        let live = match locked(&self.live).entry(pid) {
            Entry::Occupied(other) => return Some(Arc::clone(other.get())),
            Entry::Vacant(place) => Arc::clone(place.insert(Arc::new(found))),
        };
        self.feeds.poke(&live.id);
        let (sessions, hub, followed) = (Arc::clone(self), hub.clone(), Arc::clone(&live));
        tokio::spawn(async move {
            followed.follow(&hub, &sessions).await;
            sessions.detach(&followed);
        });
        Some(live)
    }

    pub(super) fn detach(&self, live: &Arc<Live>) {
        locked(&self.live).retain(|_, other| !Arc::ptr_eq(other, live));
        live.end();
        self.changed.send_replace(());
        self.feeds.poke(&live.id);
    }
}

fn is_alive(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}
