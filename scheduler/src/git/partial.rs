//! Partial clones. A sandbox cannot fetch what the owner's repository was only promised.

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::{Result, bail, err, files};

use super::Repository;

impl Repository {
    /// Fetches those of the commit's trees and files that a partial clone lacks.
    pub fn fetch_promised(&self, commit: &CommitId, stop: &Stop) -> Result<()> {
        let named = self.facts.setting("extensions.partialclone").map(str::to_owned);
        let Some(remote) = named.or_else(|| self.facts.flagged("remote", "promisor").pop()) else {
            return Ok(());
        };
        // One round brings missing trees, and the next the files in them.
        for _ in 0..3 {
            let list = ["rev-list", "--objects", "--quiet", "--no-walk", "--missing=print", commit.as_str()];
            let missing = self.git(list).text()?.replace('?', "");
            if missing.is_empty() {
                return Ok(());
            }
            let fetch = self.fetch(&remote, stop).args(["--no-tags", "--filter=blob:none", "--stdin"]);
            let fetch = fetch.env("GIT_CONFIG_PARAMETERS", "'fetch.negotiationAlgorithm=noop'");
            fetch.stdin(files::scratch(&missing)?).run().map_err(|error| {
                err!(
                    Setup,
                    "this partial clone lacks files of {}, and cannot fetch them: {error}",
                    commit.short()
                )
            })?;
        }
        bail!(Setup, "`{remote}` did not send all the files of {}; run `git fetch --refetch`", commit.short())
    }
}
