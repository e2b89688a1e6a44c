//! The program that this process runs, which an upgrade may replace on disk at any time.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::files::Stamp;
use crate::{Context, Result};

#[derive(Debug, Clone)]
pub struct OwnBinary {
    path: PathBuf,
    stamp: Option<Stamp>,
}

impl OwnBinary {
    /// Call this at start-up, while the file is still the one that is running.
    pub fn record() -> Result<Self> {
        let path = std::env::current_exe().context("cannot find radian's own executable")?;
        Ok(Self { stamp: Stamp::of(&path), path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The stamp of the file now at the recorded path, if that is not the one recorded.
    pub fn replacement(&self) -> Option<Stamp> {
        Stamp::of(&self.path).filter(|&stamp| Some(stamp) != self.stamp)
    }

    /// Starts another process of this very build, even if the file has been replaced or removed.
    pub fn command(&self) -> Command {
        // A process that was itself started from a replaced file has no stamp.
        let is_in_place = self.stamp.is_some() && Stamp::of(&self.path) == self.stamp;
        if is_in_place || !cfg!(target_os = "linux") {
            return Command::new(&self.path);
        }
        let mut command = Command::new("/proc/self/exe");
        command.arg0(&self.path);
        command
    }
}
