//! What a request is about: the repository and the item that its path names.

use std::str::FromStr;

use hub_core::plugin::Call;
use hub_core::registry::Repo;
use hub_core::{Error, ErrorKind, Hub, Result, blocking};
use scheduler::Project;
use scheduler::actions::MAX_TEXT_BYTES;

/// Room for the longest brief, however it is escaped.
pub const TEXT_BODY_LIMIT: usize = 4 * MAX_TEXT_BYTES;

/// Runs `work` off the async threads, on the project that `{repo}` names.
pub async fn with_project<T: Send + 'static>(
    call: Call,
    work: impl FnOnce(&Project, &Call) -> Result<T> + Send + 'static,
) -> Result<T> {
    blocking(move || work(&scheduler::hub::project(&call.hub, &call.hub.repo(call.param("repo"))?), &call))
        .await
}

/// The repository that a query names, or else all of them. Blocks.
pub fn one_or_all(hub: &Hub, name: Option<String>) -> Result<Vec<Repo>> {
    name.map_or_else(|| Ok(hub.repos().to_vec()), |name| hub.repo(&name).map(|repo| vec![repo]))
}

/// The `{id}`. One that is malformed names nothing, just as an unknown one does.
pub fn id<T: FromStr<Err = Error>>(call: &Call) -> Result<T> {
    call.param("id").parse().map_err(|error: Error| error.with_kind(ErrorKind::NotFound))
}
