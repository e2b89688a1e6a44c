use std::sync::Arc;

use axum::http::HeaderMap;

use crate::Hub;
use crate::http::{Denied, Grant};

/// Another way than the hub token to be the Owner. The gate asks each kind, in the order of their
/// names, about a request that has no bearer token.
pub trait CredentialKind: Sync {
    fn name(&self) -> &'static str;

    /// Runs on an async thread, for every such request, so it must be quick.
    fn admit(&self, hub: &Hub, headers: &HeaderMap) -> Result<Arc<Grant>, Denied>;

    /// The file in the hub's directory that holds these credentials.
    fn file_name(&self) -> &'static str;

    /// That file or the token may have changed: revoke the grants that no longer stand. May block.
    fn refresh(&self, hub: &Hub);
}
