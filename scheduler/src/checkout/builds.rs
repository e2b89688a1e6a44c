//! The builds that gates keep for each other.
//!
//! A check runs a task's code, which can write anything into a build folder or a tool's cache. So a gate
//! works on a copy, and only ever of what a tree that landed left behind: code that its own candidate
//! is built on anyway.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::time::Time;
use hub_core::{Context, Result, files};
use serde::{Deserialize, Serialize};

use super::inherit;
use crate::config::{Config, WorkspaceConfig};
use crate::folders;
use crate::git::Repository;
use crate::layout::{Layout, Place};
use crate::records::Record;

/// Build folders only ever grow, so now and then a gate starts from nothing.
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);
/// With one of these, a build is worth keeping before any has been seen.
const MANIFESTS: [&str; 2] = ["Cargo.toml", "package.json"];

/// Only the holder of the repository's turn may use this.
pub struct Builds {
    dir: PathBuf,
    root: PathBuf,
    build_dirs: Vec<String>,
    stop: Stop,
}

/// Written into a build's folder once it is complete, and removed before anything else is.
#[derive(Serialize, Deserialize)]
pub struct Built {
    commit: CommitId,
    /// When the first of the builds that it was copied from began.
    since: Time,
}

impl Record for Built {
    const FILE: &'static str = "built.json";
}

impl Built {
    pub fn after(earlier: Option<Self>, commit: &CommitId) -> Self {
        Self { commit: commit.clone(), since: earlier.map_or_else(Time::now, |earlier| earlier.since) }
    }
}

impl Builds {
    pub fn of(layout: &Layout, config: &Config, stop: &Stop) -> Self {
        let build_dirs = config.workspace.build_dirs().to_vec();
        Self { dir: layout.gate_places(), root: layout.root.clone(), build_dirs, stop: stop.clone() }
    }

    /// Always the same, as build output holds absolute paths.
    pub fn place(&self) -> Place {
        Place::at(self.dir.join("checks"))
    }

    pub fn are_worth_keeping(&self) -> bool {
        [self.last(), self.landed()].iter().any(|dir| dir.exists())
            || MANIFESTS.iter().any(|name| self.root.join(name).exists())
    }

    /// Clears the place. The last gate's build becomes the one to copy if its tree is the target's
    /// now, and otherwise goes. Returns the one to copy.
    pub fn settle(&self, repository: &Repository, target: &CommitId) -> Result<Option<Built>> {
        self.place().filler().wait();
        discard(&self.place().dir)?;
        let has_landed = |last: &Built| {
            repository.tree_of(&last.commit).is_ok_and(|tree| repository.tree_of(target) == Ok(tree))
        };
        let last = Built::read(&self.last()).filter(has_landed);
        match last {
            Some(last) => drop(self.promote(&self.last(), Built::after(Some(last), target))?),
            None => discard(&self.last())?,
        }
        let landed = Built::read(&self.landed()).filter(|landed| {
            Time::now().since(landed.since) < MAX_AGE
                && repository.contains(target, &landed.commit) == Ok(true)
        });
        if landed.is_none() {
            discard(&self.landed())?;
        }
        Ok(landed)
    }

    /// For a place in which nothing but the target's own code has run.
    pub fn keep_as_landed(&self, target: &CommitId) -> Result<Built> {
        self.promote(&self.place().dir, Built::after(None, target))
    }

    pub fn lend_cache(&self) -> Result<()> {
        let place = self.place();

        let (cache, filler) = (Place::at(self.landed()).cache, place.reserve_filler()?);
        self.or_discard(folders::copy(&cache, &place.cache, &filler, &self.stop))
    }

    /// Says whether there was any.
    pub fn lend_output(&self, config: &WorkspaceConfig) -> Result<bool> {
        self.or_discard(inherit::build(&Place::at(self.landed()).clone, &self.place(), config, &self.stop))
    }

    /// Keeps what the checks built, in case their tree lands.
    pub fn put_away(&self, built: &Built) -> Result<()> {
        let place = self.place();
        // Every sandbox gets cargo's settings.
        let has_cached =
            files::list(&place.cache)?.len() > 1 || files::list(&place.cache.join("cargo"))?.len() > 1;
        let has_built = self.build_dirs.iter().any(|name| folders::exists(&place.clone.join(name)));
        if self.stop.is_requested() || !(has_cached || has_built) {
            return discard(&place.dir);
        }
        self.shelve(&place.dir, &self.last(), built)
    }

    fn promote(&self, dir: &Path, built: Built) -> Result<Built> {
        self.shelve(dir, &self.landed(), &built).map(|()| built)
    }

    fn shelve(&self, from: &Path, to: &Path, built: &Built) -> Result<()> {
        discard(to)?;
        folders::remove(&Place::at(from.into()).private)?;
        built.write(from)?;
        fs::rename(from, to).at(from)
    }

    /// A build that cannot be copied must not fail every gate from now on.
    fn or_discard<T>(&self, copied: Result<T>) -> Result<T> {
        if copied.is_err() && !self.stop.is_requested() {
            discard(&self.landed())?;
        }
        copied
    }

    fn last(&self) -> PathBuf {
        self.dir.join("last")
    }

    fn landed(&self) -> PathBuf {
        self.dir.join("landed")
    }
}

fn discard(dir: &Path) -> Result<()> {
    Built::remove(dir).and_then(|()| folders::remove(dir))
}
