//! Bringing a saved workspace back, as a repository of the owner's own.

use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use hub_core::git::{CommitId, Git};
use hub_core::lock::Lock;
use hub_core::{Context, Result, bail, digest, err, files};

use super::names::Saved;
use super::save::Save;
use super::{SaveNotes, disarm};
use crate::actions::Owner;
use crate::folders;
use crate::git::lfs::{LargeFiles, Pointer};
use crate::git::{Mode, Repository, name_some};
use crate::model::TaskId;
use crate::records::Record;

impl Owner<'_> {
    /// Writes the task's workspace to a new folder, and returns that. One that is still on disk is saved first.
    pub fn restore(&mut self, id: &TaskId, to: Option<&Path>) -> Result<PathBuf> {
        let (project, layout) = (self.project, &self.project.layout);
        let (task, repository) = (project.store.task(id)?, project.repository(&*project.config()?)?);
        let to = match to {
            Some(to) => std::path::absolute(to).at(to)?,
            None => layout.restored(id).find(|path| !folders::exists(path)).unwrap_or_default(),
        };
        if folders::exists(&to) && fs::read_dir(&to).ok().is_none_or(|mut entries| entries.next().is_some()) {
            bail!(Refused, "{} is in the way; name a new or an empty folder", to.display());
        }
        if layout.task_place(id).clone.exists() {
            let slot = layout.slot(id).reserve(Lock::BRIEFLY)?;
            let slot =
                slot.ok_or_else(|| task.refusal("its workspace is in use; wait, or cancel it first"))?;
            Save::of(project, &task, &slot, self.stop)?;
        }
        let saved =
            repository.saved(id)?.ok_or_else(|| task.refusal("it has no workspace, on disk or saved"))?;

        // It has its name only once it is whole, and safe.
        let partial = to.with_file_name(format!(".restoring-{}", digest::random_hex::<8>()));
        fs::create_dir_all(&partial).at(&partial)?;
        let written = write(&repository, &saved, &partial).and_then(|()| fs::rename(&partial, &to).at(&to));
        written.or_else(|error| folders::remove(&partial).and(Err(error)))?;

        (self.report)(format!("{id} restored to {}", to.display()));
        let left_out = SaveNotes::read(&layout.runs(id)).unwrap_or_default().left_out;
        if !left_out.is_empty() {
            (self.report)(format!("ignored and not saved: {}", name_some(&left_out)));
        }
        Ok(to)
    }
}

fn write(repository: &Repository, saved: &CommitId, root: &Path) -> Result<()> {
    let (large_files, (entries, mut blobs)) = (repository.large_files(), repository.saved_files(saved)?);
    large_files.bring_back()?;
    let mut links = Vec::new();
    for (mode, path) in entries {
        let damaged = || err!(Failed, "{saved} is not a saved workspace");
        let (saved, mut blob) = Saved::decode(&path).zip(blobs.next()?).ok_or_else(damaged)?;
        let path = match saved {
            Saved::EmptyFolder(path) => {
                fs::create_dir_all(root.join(&path)).at(&path)?;
                continue;
            }
            Saved::File(path) => root.join(path),
        };
        fs::create_dir_all(path.parent().unwrap_or(root)).at(&path)?;
        if mode == Mode::Link {
            let mut target = Vec::new();
            blob.read_to_end(&mut target).at(&path)?;
            links.push((target, path));
        } else {
            write_file(&path, mode, blob, &large_files).at(&path)?;
        }
    }
    // Last, so that nothing is written through one.
    links.iter().try_for_each(|(target, path)| symlink(OsStr::from_bytes(target), path).at(path))?;

    disarm::all(root, repository)?;
    let git_dir = root.join(".git");
    if git_dir.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        // The repository may have moved since.
        let objects = repository.objects().into_os_string().into_encoded_bytes();
        files::write(&git_dir.join("objects/info/alternates"), objects, files::Durability::Unsynced)?;
        if !git_dir.join("index").exists() {
            // This fails on a branch with no commit, for which no index is right.
            Git::new(&root.to_owned(), ["read-tree", "HEAD"]).env("GIT_DIR", &git_dir).output()?;
        }
    }
    Ok(())
}

fn write_file(path: &Path, mode: Mode, mut blob: impl Read, large_files: &LargeFiles) -> io::Result<()> {
    let permissions = if mode == Mode::Program { 0o777 } else { 0o666 };
    let mut file = OpenOptions::new().write(true).create_new(true).mode(permissions).open(path)?;
    let mut start = Vec::new();
    blob.by_ref().take(Pointer::MAX_BYTES).read_to_end(&mut start)?;
    let pointer = Pointer::parse(&start).filter(|pointer| pointer.text().as_bytes() == start);
    match pointer.and_then(|pointer| large_files.find(&pointer)) {
        Some(large) => io::copy(&mut fs::File::open(large)?, &mut file),
        None => io::copy(&mut start.chain(blob), &mut file),
    }
    .map(drop)
}
