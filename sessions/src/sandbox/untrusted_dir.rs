//! Files in a folder that confined code can write, reached without following any link in it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use hub_core::{Context, Result, digest};
use rustix::fs::{self, AtFlags, Mode, OFlags};
use rustix::io::Errno;

const MAX_FILE: u64 = 16 << 20;
const NO_FOLLOW: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

pub(super) struct UntrustedDir<'a>(pub &'a Path);

impl UntrustedDir<'_> {
    /// The contents of a regular file, if that is what is there.
    pub fn read(&self, relative: &Path) -> Option<Vec<u8>> {
        let (dir, name) = self.parent_of(relative).ok()?;
        // Without NONBLOCK, opening a planted FIFO would never return.
        let file = File::from(fs::openat(dir, name, NO_FOLLOW | OFlags::NONBLOCK, Mode::empty()).ok()?);
        file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE)?;
        let mut bytes = Vec::new();
        file.take(MAX_FILE).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    /// Makes the file hold `bytes`, atomically.
    pub fn write(&self, relative: &Path, bytes: &[u8]) -> Result<()> {
        if self.read(relative).as_deref() == Some(bytes) {
            return Ok(());
        }
        self.replace(relative, |dir, temporary| {
            let flags = NO_FOLLOW | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
            File::from(fs::openat(dir, temporary, flags, Mode::RUSR | Mode::WUSR)?).write_all(bytes)
        })
    }

    pub fn link(&self, relative: &Path, target: &Path) -> Result<()> {
        self.replace(relative, |dir, temporary| Ok(fs::symlinkat(target, dir, temporary)?))
    }

    pub fn contains(&self, relative: &Path) -> bool {
        self.parent_of(relative)
            .is_ok_and(|(dir, name)| fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW).is_ok())
    }

    /// Whether this call made the folder.
    pub fn create_dir(&self, relative: &Path) -> bool {
        self.parent_of(relative).is_ok_and(|(dir, name)| fs::mkdirat(dir, name, Mode::RWXU).is_ok())
    }

    /// Removes a file or an empty folder, if it can.
    pub fn remove(&self, relative: &Path) {
        if let Ok((dir, name)) = self.parent_of(relative) {
            let remove = |flags| fs::unlinkat(&dir, name, flags);
            let _ = remove(AtFlags::empty()).or_else(|_| remove(AtFlags::REMOVEDIR));
        }
    }

    fn replace(&self, relative: &Path, create: impl Fn(&OwnedFd, &str) -> io::Result<()>) -> Result<()> {
        let replace = || -> io::Result<()> {
            let (dir, name) = self.parent_of(relative)?;
            let temporary = format!(".radian-{}", digest::random_hex::<8>());
            create(&dir, &temporary)?;
            match fs::renameat(&dir, &temporary, &dir, name) {
                Err(Errno::ISDIR) => {
                    fs::renameat(&dir, name, &dir, format!("{temporary}-in-the-way"))?;
                    Ok(fs::renameat(&dir, &temporary, &dir, name)?)
                }
                renamed => Ok(renamed?),
            }
        };
        replace().context(format_args!("cannot write {}", self.0.join(relative).display()))
    }

    /// Opens the folder that holds `relative`, making real folders of whatever is on the way.
    fn parent_of<'p>(&self, relative: &'p Path) -> io::Result<(OwnedFd, &'p Path)> {
        let mut names = relative.iter().map(Path::new);
        let last = names.next_back().ok_or(Errno::INVAL)?;
        let mut dir = fs::open(self.0, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        for name in names {
            let open = || fs::openat(&dir, name, NO_FOLLOW | OFlags::DIRECTORY, Mode::empty());
            dir = open().or_else(|_| {
                // If either fails, so does the second try.
                let _ = fs::unlinkat(&dir, name, AtFlags::empty());
                let _ = fs::mkdirat(&dir, name, Mode::RWXU);
                open()
            })?;
        }
        Ok((dir, last))
    }
}
