//! Which of a clone's files a save holds: all of them, but for bulky ignored ones.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hub_core::{Context, Result, bail, digest};

use crate::config::WorkspaceConfig;
use crate::folders;
use crate::git::{Lent, PrivateClone};

/// Ignored files and folders are kept, smallest first, up to this much in all. So notes and local
/// settings are, and build output is not.
const IGNORED_ALLOWANCE: u64 = 8 << 20;

pub struct Listing {
    pub root: PathBuf,
    /// Files, links and folders, by their path under the root.
    pub entries: Vec<(PathBuf, Metadata)>,
    pub left_out: Vec<PathBuf>,
    /// Whether the index holds anything that `HEAD` does not.
    pub has_staged: bool,
}

struct Lister<'a> {
    clone: &'a PrivateClone,
    listing: Listing,
    ignored: HashSet<PathBuf>,
    /// Ignored, and not yet decided on.
    set_aside: Vec<PathBuf>,
}

impl Listing {
    pub fn of(clone: &PrivateClone, root: &Path, lent: &Lent, config: &WorkspaceConfig) -> Result<Self> {
        let listing = Self { root: root.into(), entries: Vec::new(), left_out: Vec::new(), has_staged: true };
        let mut lister = Lister { clone, listing, ignored: HashSet::new(), set_aside: Vec::new() };
        if folders::exists(&root.join(".git")) {
            let survey = clone.survey("".as_ref())?;
            lister.listing.has_staged = survey.has_staged;
            lister.ignored.extend(survey.ignored);
        }
        lister.add("".into())?;

        let mut allowance = IGNORED_ALLOWANCE;
        while !lister.set_aside.is_empty() {
            let sized = lister.set_aside.drain(..).map(|path| (folders::size(&root.join(&path)), path));
            let mut sized = Vec::from_iter(sized.filter(|(_, path)| !is_unchanged_copy(root, path, lent)));
            sized.sort();
            for (size, path) in sized {
                if size <= allowance && !path.file_name().is_some_and(|name| config.is_build_dir(name)) {
                    allowance -= size;
                    lister.add(path)?;
                } else {
                    lister.add_repositories_with_work(&path)?;
                    lister.listing.left_out.push(path);
                }
            }
        }
        // The owner's secrets stay out of git even where their whole folder is kept.
        lister.listing.entries.retain(|(path, _)| !is_unchanged_copy(root, path, lent));
        Ok(lister.listing)
    }

    /// Fails if anything was written since it was listed, as the owner's editor may have.
    pub fn check_unchanged(&self) -> Result<()> {
        let stamp = |it: &Metadata| (it.ino(), it.len(), it.ctime(), it.ctime_nsec());
        for (path, listed) in &self.entries {
            let path = self.root.join(path);
            if path.symlink_metadata().ok().is_none_or(|now| stamp(&now) != stamp(listed)) {
                bail!(Refused, "{} changed meanwhile", path.display());
            }
        }
        Ok(())
    }
}

impl Lister<'_> {
    fn add(&mut self, path: PathBuf) -> Result<()> {
        let full = self.listing.root.join(&path);
        let found = full.symlink_metadata().at(&full)?;
        self.add_found(path, found)
    }

    fn add_found(&mut self, path: PathBuf, found: Metadata) -> Result<()> {
        if found.is_dir() {
            let entries = folders::entries(&self.listing.root.join(&path))?;
            if path != Path::new("") && entries.iter().any(|(name, _)| name == ".git") {
                // If git cannot read it, nothing in it is ignored.
                self.ignored.extend(self.clone.survey(&path).unwrap_or_default().ignored);
            }
            for (name, found) in entries {
                match path.join(name) {
                    path if self.ignored.contains(&path) => self.set_aside.push(path),
                    path => self.add_found(path, found)?,
                }
            }
        }
        // Sockets and pipes hold nothing.
        if found.is_dir() || found.is_file() || found.is_symlink() {
            self.listing.entries.push((path, found));
        }
        Ok(())
    }

    /// A repository with commits or edits of its own is work, wherever it is.
    fn add_repositories_with_work(&mut self, dir: &Path) -> Result<()> {
        let full = self.listing.root.join(dir);
        if !full.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(());
        }
        if folders::exists(&full.join(".git")) && self.clone.survey(dir).is_ok_and(|survey| survey.has_work) {
            return self.add(dir.into());
        }
        let inner = folders::entries(&full).unwrap_or_default();
        let mut inner = inner.iter().filter(|(name, found)| found.is_dir() && name != ".git");
        inner.try_for_each(|(name, _)| self.add_repositories_with_work(&dir.join(name)))
    }
}

fn is_unchanged_copy(root: &Path, path: &Path, lent: &Lent) -> bool {
    let is_unchanged =
        |copied: &String| Some(digest::sha256_of(folders::open_plain(root, path)?).ok()? == *copied);
    path.to_str().and_then(|path| is_unchanged(lent.copies.get(path)?)) == Some(true)
}
