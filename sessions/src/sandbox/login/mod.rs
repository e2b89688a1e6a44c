//! Keeps one login valid for the user's own agent and for every sandbox.
//!
//! Agents replace their login file by renaming, which needs its folder to be writable, and that
//! folder also holds their settings and hooks. So confined agents work on a mirror of the file,
//! and the keeper of each carries new tokens across, in both directions, as they appear.

mod mirror;
mod tokens;

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use notify::{EventKind, RecursiveMode, Watcher};

pub(crate) use mirror::LoginMirror;

/// For when the system has no file watches left.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

impl LoginMirror {
    /// A login that cannot be mirrored must not end the command: the agent reports what it lacks.
    pub(super) fn sync_or_warn(&self) {
        if let Err(error) = self.sync() {
            tracing::warn!("cannot share the agent's login: {error}");
        }
    }

    /// Syncs on every change to either side, until the process exits.
    pub(super) fn follow(&self) {
        if !self.original.exists() {
            return;
        }
        let mirror = self.clone();
        let following = thread::Builder::new().spawn(move || {
            let (changed, changes) = mpsc::sync_channel(1);
            let watcher = mirror.watch(changed.clone());
            let patience = if watcher.is_ok() { Duration::MAX } else { POLL_INTERVAL };
            loop {
                mirror.sync_or_warn();
                let _ = changes.recv_timeout(patience);
            }
        });
        if let Err(error) = following {
            tracing::warn!("cannot follow the agent's login: {error}");
        }
    }

    fn watch(&self, changed: mpsc::SyncSender<()>) -> notify::Result<impl Watcher + use<>> {
        let files = [self.original.canonicalize()?, self.original.clone(), self.path()];
        let names: Vec<_> =
            files.iter().chain(&self.lock).filter_map(|it| Some(it.file_name()?.to_owned())).collect();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let is_ours = |path: &std::path::PathBuf| names.iter().any(|name| path.ends_with(name));
            let is_noise = event.is_ok_and(|event| {
                matches!(event.kind, EventKind::Access(_))
                    || !(event.need_rescan() || event.paths.iter().any(is_ours))
            });
            if !is_noise {
                let _ = changed.try_send(());
            }
        })?;
        for dir in files.iter().filter_map(|file| file.parent()) {
            watcher.watch(dir, RecursiveMode::NonRecursive)?;
        }
        Ok(watcher)
    }
}
