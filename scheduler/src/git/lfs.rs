//! Git LFS. A clone reads the owner's objects, and the ones that it adds come home by their hash.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::{Context, Result, bail, digest, err, files};

use super::Repository;
use crate::folders;

const VERSION: &str = "version https://git-lfs.github.com/spec/v1\n";
/// Where a clone has its objects.
pub const IN_CLONE: &str = ".git/lfs/objects";

/// The small file that git holds in place of a large one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pointer {
    oid: String,
    size: u64,
}

/// The owner's LFS objects.
pub struct LargeFiles(PathBuf);

impl Pointer {
    pub const MAX_BYTES: u64 = 1024;

    pub fn of(file: &mut File) -> io::Result<Self> {
        let pointer = Self { oid: digest::sha256_of(&*file)?, size: file.stream_position()? };
        file.rewind().map(|()| pointer)
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok()?.strip_prefix(VERSION)?;
        let value = |key| text.lines().find_map(|line| line.strip_prefix(key));
        let oid = value("oid sha256:").filter(|oid| is_oid(oid))?;
        Some(Self { oid: oid.into(), size: value("size ")?.parse().ok()? })
    }

    pub fn text(&self) -> String {
        format!("{VERSION}oid sha256:{}\nsize {}\n", self.oid, self.size)
    }
}

impl LargeFiles {
    pub fn objects(&self) -> PathBuf {
        self.0.join("objects")
    }

    pub fn find(&self, pointer: &Pointer) -> Option<PathBuf> {
        Some(self.objects().join(relative(&pointer.oid))).filter(|path| path.is_file())
    }

    /// A file of any other size need not be hashed to know that it is not here.
    pub fn sizes(&self) -> HashSet<u64> {
        let within =
            |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
        let objects = within(self.objects()).flat_map(within).flat_map(within);
        objects.filter_map(|path| Some(path.metadata().ok()?.len())).collect()
    }

    /// Stores a clone's object for good. Says whether `file` is the object that `oid` names.
    pub fn take(&self, oid: &str, mut file: impl Read) -> Result<bool> {
        if !is_oid(oid) {
            return Ok(false);
        }
        if self.objects().join(relative(oid)).is_file() {
            return Ok(true);
        }
        let (dir, incoming) = (self.kept(), self.kept().join(format!(".{}", digest::random_hex::<8>())));
        let mut copy = files::append(&incoming)?;
        let mut store = || -> io::Result<bool> {
            io::copy(&mut file, &mut copy).and_then(|_| copy.rewind())?;
            if digest::sha256_of(&copy)? != oid {
                return Ok(false);
            }
            copy.sync_all().and_then(|()| fs::rename(&incoming, dir.join(oid)))?;
            File::open(&dir)?.sync_all().map(|()| true)
        };
        let is_stored = store().at(&dir);
        files::remove(&incoming)?;
        if is_stored? { self.link(oid).map(|()| true) } else { Ok(false) }
    }

    /// Undoes `git lfs prune` for the objects that came from clones.
    pub fn bring_back(&self) -> Result<()> {
        files::list(&self.kept())?.iter().filter(|name| is_oid(name)).try_for_each(|oid| self.link(oid))
    }

    /// Holds a second name for each object that a task made, as no branch may point to it.
    fn kept(&self) -> PathBuf {
        self.0.join("radian")
    }

    fn link(&self, oid: &str) -> Result<()> {
        let path = self.objects().join(relative(oid));
        fs::create_dir_all(path.parent().unwrap_or(&self.0)).at(&path)?;
        fs::hard_link(self.kept().join(oid), &path)
            .or_else(|it| if path.is_file() { Ok(()) } else { Err(it) })
            .at(&path)
    }
}

impl Repository {
    pub fn large_files(&self) -> LargeFiles {
        LargeFiles(self.facts.common_dir.join("lfs"))
    }

    /// Downloads the commit's objects if any is missing. A failure matters only if one of them is
    /// checked out, which then fails too.
    pub(super) fn fetch_large_files(&self, commit: &CommitId, stop: &Stop) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        let listed = self.git(["lfs", "ls-files", "--long", commit.as_str()]).text()?;
        let mut oids = listed.lines().filter_map(|line| line.split(' ').next()).filter(|oid| is_oid(oid));
        if oids.any(|oid| !self.large_files().objects().join(relative(oid)).is_file()) {
            self.git(["lfs", "fetch", remote, commit.as_str()])
                .timeout(Some(TRANSFER))
                .stop_on(stop)
                .run()?;
        }
        Ok(())
    }

    /// Fetches all that the files of `commit` need, in a repository that may be partial or use LFS.
    pub(super) fn fetch_contents(&self, commit: &CommitId, stop: &Stop) -> Result<()> {
        self.fetch_promised(commit, stop)?;
        if self.large_files().objects().exists() {
            self.fetch_large_files(commit, stop).unwrap_or_else(|error| tracing::warn!("{error}"));
        }
        Ok(())
    }

    /// Uploads what the remote needs before it gets `commit`. Git's own hook would, but no hook runs.
    pub fn push_large_files(&self, remote: &str, commit: &CommitId) -> Result<()> {
        let (store, is_installed) = (self.large_files(), self.facts.setting("filter.lfs.process").is_some());
        if !(store.kept().exists() || is_installed && store.objects().exists()) {
            return Ok(());
        }
        let pushed = self.git(["lfs", "push", remote, commit.as_str()]).timeout(Some(TRANSFER)).run();
        pushed.map(drop).map_err(|error| err!(Setup, "cannot upload the LFS objects to `{remote}`: {error}"))
    }

    /// Copies from `clone` each object that the commits of `head` add. A missing one is a refusal.
    pub fn import_large_files(&self, clone: &Path, head: &CommitId, known: &[&CommitId]) -> Result<()> {
        if !folders::exists(&clone.join(".git/lfs")) {
            return Ok(());
        }
        let small = format!("--filter=blob:limit={}", Pointer::MAX_BYTES);
        let list =
            self.git(["rev-list", "--objects", "--no-object-names", &small, "--filter=object:type=blob"]);
        let list = list.args(["--filter-provided-objects", head.as_str(), "--not"]);
        let mut blobs = self.blobs(list.args(known.iter().map(|commit| commit.as_str())).run()?.stdout)?;
        let store = self.large_files();
        while let Some(mut blob) = blobs.next()? {
            let mut bytes = Vec::new();
            blob.read_to_end(&mut bytes).context("cannot read git's output")?;
            let Some(pointer) = Pointer::parse(&bytes).filter(|it| store.find(it).is_none()) else {
                continue;
            };
            let file = folders::open_plain(clone, &Path::new(IN_CLONE).join(relative(&pointer.oid)));
            if !file.map_or(Ok(false), |file| store.take(&pointer.oid, file))? {
                bail!(
                    Refused,
                    "the worker's commits point at the LFS object {}, which the clone lacks",
                    pointer.oid
                );
            }
        }
        Ok(())
    }
}

/// Git LFS gives up on a stalled transfer by itself, and a large one takes as long as it takes.
const TRANSFER: std::time::Duration = std::time::Duration::from_secs(3600);

fn is_oid(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn relative(oid: &str) -> PathBuf {
    [&oid[..2], &oid[2..4], oid].iter().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_a_whole_hash_makes_a_pointer(oid in "[0-9a-f]{64}|[0-9a-f./é]{0,70}", size: u64) {
            let pointer = Pointer { oid: oid.clone(), size };
            prop_assert_eq!(Pointer::parse(pointer.text().as_bytes()), is_oid(&oid).then_some(pointer));
        }
    }
}
