//! `radian exec --list`

use std::path::Path;

use hub_core::{Result, terminal};
use sessions::catalog::Catalog;
use sessions::journal::SessionsDir;

pub fn list(dir: SessionsDir, workspace: &Path) -> Result<()> {
    for session in Catalog::new(dir).sessions_in(workspace)? {
        let [created, last] =
            [&session.created, &session.last_activity].map(|time| time.as_deref().unwrap_or("-"));
        terminal::say(format_args!("{}\t{created}\t{last}\t{}", session.id, session.messages));
    }
    Ok(())
}
