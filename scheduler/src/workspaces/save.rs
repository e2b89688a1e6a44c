//! Saving a task's workspace as a commit of the owner's repository.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hub_core::git::CommitId;
use hub_core::process::{Stop, Vacancy};
use hub_core::{Context, Result, bail, files};
use sessions::sandbox::Backend;

use super::SaveNotes;
use super::listing::Listing;
use super::names::Saved;
use crate::Project;
use crate::git::lfs::{self, LargeFiles, Pointer};
use crate::git::{Lent, Mode, PrivateClone, Repository, SavedTree};
use crate::layout::Place;
use crate::model::Task;
use crate::records::Record;

/// Proof that a workspace is in git, as it was a moment ago.
pub struct Save {
    listings: Vec<Listing>,
    /// The tip of the task's branch, which the save keeps alive.
    pub branch_tip: Option<CommitId>,
}

impl Save {
    /// The slot proves that nothing of the task's runs there.
    pub fn of(project: &Project, task: &Task, _slot: &Vacancy, stop: &Stop) -> Result<Self> {
        let repository = project.repository(&*project.config()?)?;
        let earlier = repository.saved(&task.id)?;
        match Self::make(project, &repository, task, stop) {
            // The git of a save that was killed has finished meanwhile.
            Err(_) if repository.saved(&task.id)? != earlier => Self::make(project, &repository, task, stop),
            made => made,
        }
    }

    fn make(project: &Project, repository: &Repository, task: &Task, stop: &Stop) -> Result<Self> {
        let (config, place) = (project.config()?, project.layout.task_place(&task.id));
        let branch_tip = repository.branch_tip(&task.id.branch())?;
        let named = [&branch_tip, &task.head_sha, &task.base_sha, &task.merged_sha];
        let kept = repository.kept_for(&task.id, named.into_iter().flatten())?;

        let (lent, mut listings) = (Lent::read(&place.dir).unwrap_or_default(), Vec::new());
        for root in clones(&place)? {
            let backend = Backend::probe_unless_recent(&project.settings)?;
            let place = Place { clone: root.clone(), ..place.clone() };
            let clone = PrivateClone::open(&backend, repository, place, &[], stop)?;
            // A damaged clone's bytes are worth saving all the same.
            clone.stop_borrowing(&kept).unwrap_or_else(|error| tracing::debug!("{error}"));
            listings.push(Listing::of(&clone, &root, &lent, &config.workspace)?);
        }
        if listings.is_empty() && named.iter().all(|commit| commit.is_none()) {
            // No agent ever worked, so only the target was pinned.
            return Ok(Self { listings, branch_tip });
        }

        let large_files = repository.large_files();
        // If someone has deleted the clone, its commits are all there is to keep.
        repository.save(&task.id, &kept, |tree| {
            listings.iter().try_for_each(|listing| {
                // An earlier clone that was moved aside becomes a folder of the later.
                let prefix = listing.root.file_name().filter(|_| listing.root != place.clone);
                Writer::new(tree, listing, &large_files)?.write(Path::new(prefix.unwrap_or_default()), stop)
            })
        })?;
        if !listings.is_empty() {
            let left_out = listings.iter().flat_map(|listing| &listing.left_out);
            let left_out = left_out.map(|path| path.display().to_string()).collect();
            SaveNotes { left_out, problem: None }.write(&project.layout.runs(&task.id))?;
        }
        Ok(Self { listings, branch_tip })
    }

    pub fn check_still_whole(&self) -> Result<()> {
        self.listings.iter().try_for_each(Listing::check_unchanged)
    }
}

fn clones(place: &Place) -> Result<Vec<PathBuf>> {
    let paths = files::list(&place.dir)?.into_iter().map(|name| place.dir.join(name));
    Ok(paths.filter(|path| path.with_extension("") == place.clone).collect())
}

struct Writer<'a> {
    tree: &'a mut SavedTree,
    listing: &'a Listing,
    large_files: &'a LargeFiles,
    /// The clone's LFS objects, which the owner's LFS store has now.
    stored: HashSet<&'a Path>,
    large_sizes: HashSet<u64>,
}

impl<'a> Writer<'a> {
    fn new(tree: &'a mut SavedTree, listing: &'a Listing, large_files: &'a LargeFiles) -> Result<Self> {
        let mut stored = HashSet::new();
        for (path, _) in
            listing.entries.iter().filter(|(path, it)| it.is_file() && path.starts_with(lfs::IN_CLONE))
        {
            let (oid, full) =
                (path.file_name().unwrap_or_default().to_string_lossy(), listing.root.join(path));
            if large_files.take(&oid, File::open(&full).at(&full)?)? {
                stored.insert(path.as_path());
            }
        }
        Ok(Self { tree, listing, large_files, stored, large_sizes: large_files.sizes() })
    }

    fn write(&mut self, prefix: &Path, stop: &Stop) -> Result<()> {
        let listing = self.listing;
        let parents: HashSet<&Path> = listing.entries.iter().filter_map(|(path, _)| path.parent()).collect();
        for (path, found) in &listing.entries {
            if stop.is_requested() {
                bail!(Refused, "the save was stopped");
            }
            // An index is large, and one with nothing staged can be made again.
            let is_spare_index =
                !listing.has_staged && prefix == Path::new("") && path == Path::new(".git/index");
            if is_spare_index || self.stored.contains(path.as_path()) || parents.contains(path.as_path()) {
                continue;
            }
            let full = listing.root.join(path);
            self.write_one(&full, prefix.join(path), found).at(&full)?;
        }
        Ok(())
    }

    fn write_one(&mut self, full: &Path, path: PathBuf, found: &Metadata) -> io::Result<()> {
        if found.is_dir() {
            return self.tree.add(Mode::File, Saved::EmptyFolder(path).encode(), 0, io::empty());
        }
        let path = Saved::File(path).encode();
        if found.is_symlink() {
            let target = fs::read_link(full)?.into_os_string().into_encoded_bytes();
            return self.tree.add(Mode::Link, path, target.len() as u64, &target[..]);
        }
        let mode = if found.permissions().mode() & 0o100 == 0 { Mode::File } else { Mode::Program };
        let mut file = File::open(full)?;
        let pointer = self.large_sizes.contains(&found.len()).then(|| Pointer::of(&mut file)).transpose()?;
        match pointer.filter(|pointer| self.large_files.find(pointer).is_some()).map(|it| it.text()) {
            Some(pointer) => self.tree.add(mode, path, pointer.len() as u64, pointer.as_bytes()),
            None => self.tree.add(mode, path, found.len(), file),
        }
    }
}
