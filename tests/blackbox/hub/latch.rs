//! Holds an agent, a gate or a hook still, at a point that the test knows it has reached.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use crate::support::{Output, PATIENCE, World};

/// A named pipe.
pub struct Latch(PathBuf);

/// A process that waits at a latch until this is dropped.
pub struct Waiting(File);

impl Latch {
    pub fn new(world: &World, name: &str) -> Self {
        let path = world.path(format!("{name}.latch"));
        Output::of(world.command("mkfifo").arg(&path)).ok();
        Self(path)
    }

    /// The shell line that waits here.
    pub fn line(&self) -> String {
        format!("cat {}", self.0.display())
    }

    /// A brief for the fake agent: wait here, then make a change.
    pub fn brief(&self) -> String {
        format!("RUN: {}\n{}", self.line(), super::SMALL_CHANGE)
    }

    #[track_caller]
    pub fn reached(&self) -> Waiting {
        let (path, (opened, on_opened)) = (self.0.clone(), mpsc::channel());
        thread::spawn(move || opened.send(File::options().write(true).open(path).unwrap()));
        Waiting(on_opened.recv_timeout(PATIENCE).expect("nothing reached the latch"))
    }
}

impl Waiting {
    pub fn is_alive(&self) -> bool {
        (&self.0).write_all(b"\n").is_ok()
    }
}
