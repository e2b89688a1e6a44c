//! The limit on how many reviews run at once in a repository.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hub_core::lock::Lock;
use hub_core::process::Stop;
use hub_core::{Context, Result};

use crate::gate::stopped;
use crate::layout::Layout;

/// Takes whichever of `count` slots is free first.
pub(super) fn take(layout: &Layout, count: u32, stop: &Stop) -> Result<Lock> {
    let files = (0..count).map(|number| layout.review_lock(number));
    if let Some(free) = files.clone().find_map(|file| Lock::take(&file, Duration::ZERO).transpose()) {
        return free;
    }
    // A waiter that comes second finds nobody to hand its lock to, and so frees it.
    let (won, first) = mpsc::sync_channel(0);
    for file in files {
        let won = won.clone();
        let waiter = thread::Builder::new().spawn(move || drop(won.send(Lock::wait(&file))));
        waiter.context("cannot start a thread")?;
    }
    stop.unless_requested(move || first.recv().ok()).flatten().ok_or_else(stopped)?
}
