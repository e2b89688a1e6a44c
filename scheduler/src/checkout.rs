//! A sandboxed checkout of one commit, for whatever judges it. It lasts as long as the value.

use std::path::PathBuf;
use std::process::Command;

use hub_core::git::CommitId;
use hub_core::lock::Lock;
use hub_core::process::{self, Limits, Stop};
use hub_core::{Result, digest, err, files};
use sessions::sandbox::Backend;

use crate::Project;
use crate::config::Config;
use crate::git::{PrivateClone, Repository};

pub struct Wanted<'a> {
    pub repository: &'a Repository,
    pub commit: &'a CommitId,
    /// What the target's branch points at in the checkout.
    pub target: &'a CommitId,
    /// The name of the branch that is checked out.
    pub branch: &'a str,
    pub variables: &'a [(&'a str, String)],
    /// The lines that will build and test it, if any will. Such checkouts take turns in a repository,
    /// so asking for a second while holding one waits for ever. Those with no lines run side by side.
    pub lines: &'a [String],
}

pub struct Checkout {
    pub clone: PrivateClone,
    _folder: Folder,
    _turn: Option<Lock>,
}

impl Checkout {
    pub fn of(
        project: &Project,
        _config: &Config,
        backend: &Backend,
        wanted: &Wanted<'_>,
        stop: &Stop,
    ) -> Result<Self> {
        let (layout, repository) = (&project.layout, wanted.repository);
        let lock_file = layout.commands_lock();
        let wait = || {
            let turn = stop.unless_requested(move || Lock::wait(&lock_file));
            turn.ok_or_else(|| err!(Refused, "the gate was stopped"))?
        };
        let turn = (!wanted.lines.is_empty()).then(wait).transpose()?;
        let folder = Folder(layout.gate_places().join(digest::random_hex::<4>()));
        let place = layout.place(&folder.0);
        PrivateClone::create(repository, &place, wanted.branch, wanted.target)?;
        let clone = PrivateClone::open(backend, repository, place, wanted.variables, stop)?;
        clone.check_out(wanted.commit)?;
        Ok(Self { clone, _folder: folder, _turn: turn })
    }
}

/// A checkout holds nothing that git cannot make again.
struct Folder(PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        if files::remove_dir(&self.0).is_err() {
            // Some tools leave read-only folders.
            let _ =
                process::run(Command::new("chmod").args(["-R", "u+rwX"]).arg(&self.0), &Limits::default());
            let _ = files::remove_dir(&self.0).inspect_err(|error| tracing::warn!("{error}"));
        }
    }
}
