//! A sandboxed checkout of one commit, for whatever judges it. It lasts as long as the value.

mod builds;
mod inherit;

use std::path::{Path, PathBuf};

use hub_core::git::CommitId;
use hub_core::lock::{self, Lock};
use hub_core::process::Stop;
use hub_core::{Result, digest, files, time};
use sessions::sandbox::Backend;

use self::builds::{Builds, Built};
use crate::config::Config;
use crate::gate::stopped;
use crate::git::{Fresh, PrivateClone, Repository};
use crate::layout::{Layout, Place};
use crate::{Project, folders};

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
}

/// What becomes of a checkout's files afterwards.
enum Folder {
    Read { dir: PathBuf, _lock: Lock },
    Built { builds: Builds, built: Built, _turn: Lock },
}

/// A checkout that is being made.
struct Making<'a> {
    layout: &'a Layout,
    config: &'a Config,
    backend: &'a Backend,
    wanted: &'a Wanted<'a>,
    stop: &'a Stop,
}

impl Checkout {
    pub fn of(
        project: &Project,
        config: &Config,
        backend: &Backend,
        wanted: &Wanted<'_>,
        stop: &Stop,
    ) -> Result<Self> {
        let making = Making { layout: &project.layout, config, backend, wanted, stop };
        if wanted.lines.is_empty() { making.for_reading() } else { making.for_building() }
    }
}

impl Making<'_> {
    fn for_reading(&self) -> Result<Checkout> {
        abandoned_readings(self.layout)?.iter().try_for_each(|dir| remove_reading(dir))?;
        let place = Place::at(self.layout.reading_places().join(digest::random_hex::<4>()));
        let folder =
            Folder::Read { _lock: Lock::wait(&place.dir.with_extension("lock"))?, dir: place.dir.clone() };
        Ok(Checkout { clone: self.fresh(&place, self.wanted.commit)?, _folder: folder })
    }

    fn for_building(&self) -> Result<Checkout> {
        let lock_file = self.layout.commands_lock();
        let turn = self.stop.unless_requested(move || Lock::wait(&lock_file)).ok_or_else(stopped)??;
        let (builds, repository) = (Builds::of(self.layout, self.config, self.stop), self.wanted.repository);
        let (place, commit) = (builds.place(), self.wanted.commit);
        let (is_worth_it, target) = (builds.are_worth_keeping(), repository.known_target()?);
        let mut landed = builds.settle(repository, &target)?;
        if landed.is_none() && is_worth_it && *commit != target {
            self.build_target(&place, &target)?;
            landed = Some(builds.keep_as_landed(&target)?);
        }

        if landed.is_some() {
            builds.lend_cache()?;
        }
        let clone = self.fresh(&place, commit)?;
        if landed.is_some() && builds.lend_output(&self.config.workspace)? {
            clone.refresh()?;
        }
        let built = Built::after(landed, commit);
        Ok(Checkout { clone, _folder: Folder::Built { builds, built, _turn: turn } })
    }

    /// Runs the lines on the target, only for what they build. Whether they pass is of no account.
    fn build_target(&self, place: &Place, target: &CommitId) -> Result<()> {
        let (clone, log) = (self.fresh(place, target)?, place.dir.join("build.log"));
        let (timeout, grace) =
            (time::limit(self.config.gate.command_timeout_secs), self.config.limits.cancel_grace());
        for line in self.wanted.lines {
            if !clone.run_line(line, &log, timeout, grace)?.success() {
                break;
            }
        }
        if self.stop.is_requested() { Err(stopped()) } else { Ok(()) }
    }

    fn fresh(&self, place: &Place, commit: &CommitId) -> Result<PrivateClone> {
        let Wanted { repository, target, branch, variables, .. } = *self.wanted;
        let (config, place, mut notes) = (&self.config.workspace, place.clone(), Vec::new());
        let fresh = Fresh { repository, config, place, branch, commit, target, stop: self.stop };
        let clone = fresh.make(self.backend, variables, &mut notes);
        notes.iter().for_each(|note| tracing::warn!("{note}"));
        clone
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let done = match self {
            Self::Read { dir, .. } => remove_reading(dir),
            Self::Built { builds, built, .. } => builds.put_away(built),
        };
        done.unwrap_or_else(|error| tracing::warn!("{error}"));
    }
}

/// The checkouts whose readers were killed. Each folder is made after its lock is taken.
pub fn abandoned_readings(layout: &Layout) -> Result<Vec<PathBuf>> {
    let dir = layout.reading_places();
    let paths = files::list(&dir)?.into_iter().map(|name| dir.join(name));
    Ok(paths.filter(|path| path.is_dir() && !lock::is_held(&path.with_extension("lock"))).collect())
}

pub fn remove_reading(dir: &Path) -> Result<()> {
    Place::at(dir.into()).filler().wait();
    folders::remove(dir).and_then(|()| files::remove(&dir.with_extension("lock")))
}
