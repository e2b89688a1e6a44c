//! Being told by the OS that a file changed. It is only a hint: the caller then reads the truth.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::{Context, Result, locked};

const ANY_FILE: &str = "*";

/// Watches a set of files, through their directories so that a replaced file stays watched.
/// Clones share one watch.
#[derive(Clone, Default)]
pub struct FileWatch {
    shared: Arc<Shared>,
    os: Arc<Mutex<Option<RecommendedWatcher>>>,
}

#[derive(Default)]
struct Shared {
    files: Mutex<BTreeSet<PathBuf>>,
    changed: Mutex<BTreeSet<PathBuf>>,
    signal: Notify,
    next_rescan: Mutex<Option<Instant>>,
}

impl FileWatch {
    /// Where the OS cannot notify, or drops an event, a change is still seen within this time.
    const RESCAN: Duration = Duration::from_secs(5);

    /// Watches exactly these files from now on. Blocks.
    pub fn watch(&self, files: BTreeSet<PathBuf>) {
        let dirs = |files: &BTreeSet<PathBuf>| {
            files.iter().filter_map(|file| file.parent()).map(Path::to_owned).collect()
        };
        let wanted: BTreeSet<PathBuf> = dirs(&files);
        let earlier: BTreeSet<PathBuf> = dirs(&std::mem::replace(&mut *locked(&self.shared.files), files));
        let mut os = locked(&self.os);
        if os.is_none() {
            *os =
                self.connect().inspect_err(|error| tracing::warn!("{error}; changes will be seen late")).ok();
        }
        let Some(os) = os.as_mut() else { return };
        for dir in earlier.difference(&wanted) {
            let _ = os.unwatch(dir);
        }
        for dir in &wanted {
            // A directory that is not there yet is picked up by a later call.
            let _ = os.watch(dir, RecursiveMode::NonRecursive);
        }
    }

    /// Watches every file in `dir`, and nothing else, from now on. Blocks.
    pub fn watch_dir(&self, dir: &Path) {
        // macOS reports changes under a directory's real path.
        self.watch([dir.canonicalize().unwrap_or_else(|_| dir.to_owned()).join(ANY_FILE)].into());
    }

    /// The files that may have changed: every so often all of them, however busy some are.
    pub async fn changed(&self) -> BTreeSet<PathBuf> {
        let Shared { files, changed, signal, next_rescan } = &*self.shared;
        let rescan = *locked(next_rescan).get_or_insert_with(|| Instant::now() + Self::RESCAN);
        tokio::select! {
            biased;
            () = tokio::time::sleep_until(rescan) => {
                *locked(next_rescan) = None;
                locked(files).clone()
            }
            () = signal.notified() => std::mem::take(&mut *locked(changed)),
        }
    }

    fn connect(&self) -> Result<RecommendedWatcher> {
        let shared = Arc::clone(&self.shared);
        let on_event = move |event: notify::Result<notify::Event>| {
            let files = locked(&shared.files);
            let changed: Vec<PathBuf> = match event {
                Ok(event) if !event.need_rescan() => event
                    .paths
                    .into_iter()
                    .filter(|path| files.contains(path) || files.contains(&path.with_file_name(ANY_FILE)))
                    .collect(),
                _ => files.iter().cloned().collect(),
            };
            if !changed.is_empty() {
                locked(&shared.changed).extend(changed);
                shared.signal.notify_one();
            }
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        RecommendedWatcher::new(on_event, config).context("cannot watch files")
    }
}
