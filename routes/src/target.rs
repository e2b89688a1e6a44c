//! The repository and the item that a path names.

use std::str::FromStr;

use hub_core::plugin::Call;
use hub_core::{Error, ErrorKind, Result, blocking};
use scheduler::Project;

/// Runs `work` off the async threads, on the project that `{repo}` names.
pub async fn with_project<T: Send + 'static>(
    call: Call,
    work: impl FnOnce(&Project, &Call) -> Result<T> + Send + 'static,
) -> Result<T> {
    blocking(move || work(&scheduler::hub::project(&call.hub, &call.hub.repo(call.param("repo"))?), &call))
        .await
}

/// The `{id}`. One that is malformed names nothing, just as an unknown one does.
pub fn id<T: FromStr<Err = Error>>(call: &Call) -> Result<T> {
    call.param("id").parse().map_err(|error: Error| error.with_kind(ErrorKind::NotFound))
}
