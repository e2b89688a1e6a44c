use async_trait::async_trait;

use crate::{Hub, Result};

/// An async task that turns outside change into typed events on the hub's bus.
///
/// A watcher only makes loops run sooner. They decide from stored state, so a missed event costs
/// time and never correctness.
#[async_trait]
pub trait Watcher: Sync {
    fn name(&self) -> &'static str;

    /// Runs until the hub stops and drops it. After an error it is started again, with backoff.
    async fn watch(&self, hub: Hub) -> Result<()>;
}
