//! `loop.log`: what a repository's loop did, each line with its time.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use hub_core::files::{self, Stamp};
use hub_core::registry::RepoName;
use hub_core::time::Time;
use hub_core::{terminal, text};

const ROTATE_AT: u64 = 1 << 20;

pub struct LoopLog {
    pub repo: RepoName,
    pub store_dir: PathBuf,
}

impl LoopLog {
    /// Also prints the line. A log that cannot be written stops nothing.
    pub fn write(&self, line: &str) {
        let line = line.replace('\n', " ");
        terminal::say(format_args!("[{}] {line}", self.repo));
        let path = self.store_dir.join("loop.log");
        if Stamp::of(&path).is_some_and(|stamp| stamp.size() >= ROTATE_AT) {
            let _ = fs::rename(&path, self.store_dir.join("loop.log.1"));
        }
        if self.store_dir.is_dir()
            && let Ok(mut file) = files::append(&path)
        {
            let _ = file.write_all(format!("{} {}\n", Time::now(), text::printable(&line)).as_bytes());
        }
    }
}
