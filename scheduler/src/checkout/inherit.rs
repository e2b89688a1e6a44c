//! Making a fresh checkout look to build tools like an earlier one that has been edited.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};

use hub_core::process::Stop;
use hub_core::{Context, Result, digest};

use crate::config::WorkspaceConfig;
use crate::folders;
use crate::layout::Place;

/// Copies the build folders of `earlier` into `fresh`. Each file that is the same in both gets its
/// earlier time, so only the others are newer than the build. Says whether there was any to copy.
pub fn build(earlier: &Path, place: &Place, config: &WorkspaceConfig, stop: &Stop) -> Result<bool> {
    let (fresh, mut found) = (&place.clone, Found::default());
    found.compare(earlier, fresh, "".as_ref(), config)?;
    if found.build_dirs.is_empty() {
        return Ok(false);
    }
    for dir in &found.build_dirs {
        folders::copy(&earlier.join(dir), &fresh.join(dir), &place.reserve_filler()?, stop)?;
    }
    for (path, was) in &found.alike {
        let (before, path) = (earlier.join(path), fresh.join(path));
        let backdate = || {
            let file = File::open(&path)?;
            let is_same =
                was.is_dir() || File::open(before).and_then(digest::sha256_of)? == digest::sha256_of(&file)?;
            if is_same { file.set_modified(was.modified()?) } else { Ok(()) }
        };
        backdate().at(&path)?;
    }
    Ok(true)
}

#[derive(Default)]
struct Found {
    build_dirs: Vec<PathBuf>,
    /// Files of one size and mode, and folders with the same names in them, as they were.
    alike: Vec<(PathBuf, Metadata)>,
}

impl Found {
    /// Says whether the two have the same names in `dir`.
    fn compare(
        &mut self,
        earlier: &Path,
        fresh: &Path,
        dir: &Path,
        config: &WorkspaceConfig,
    ) -> Result<bool> {
        let (before, now) = (folders::entries(&earlier.join(dir))?, folders::entries(&fresh.join(dir))?);
        let mut shared = 0;
        let mut lacks_some = false;
        for (name, was) in before {
            let is = now.binary_search_by(|(other, _)| other.cmp(&name)).ok().map(|at| &now[at].1);
            shared += usize::from(is.is_some());
            let path = dir.join(&name);
            let is_alike = match is {
                None if was.is_dir()
                    && config.is_build_dir(&name)
                    && !folders::exists(&fresh.join(&path)) =>
                {
                    self.build_dirs.push(path);
                    continue;
                }
                None => {
                    lacks_some = true;
                    continue;
                }
                Some(_) if name == ".git" => false,
                Some(is) if was.is_dir() && is.is_dir() => self.compare(earlier, fresh, &path, config)?,
                Some(is) => {
                    was.is_file()
                        && is.is_file()
                        && was.permissions() == is.permissions()
                        && was.len() == is.len()
                }
            };
            self.alike.extend(is_alike.then_some((path, was)));
        }
        Ok(!lacks_some && shared == now.len())
    }
}
