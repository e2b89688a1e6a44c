//! Holding an agent, a check or a hook at a known point.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use crate::support::{Output, PATIENCE, World};

/// Stops the first process that runs its [`line`](Self::line). Later ones go straight through.
pub struct Latch {
    here: PathBuf,
    go: PathBuf,
}

/// A process that waits at a latch, until this is dropped.
pub struct Waiting {
    here: File,
    go: File,
}

impl Latch {
    pub fn new(world: &World, name: &str) -> Self {
        let [here, go] = ["here", "go"].map(|end| world.path(format!("shared/{name}.{end}")));
        Output::of(world.command("mkfifo").args([&here, &go])).ok();
        Self { here, go }
    }

    pub fn line(&self) -> String {
        format!("[ ! -p {0} ] || cat > {0} < {1}", self.here.display(), self.go.display())
    }

    pub fn reached(self) -> Waiting {
        patiently("nothing reached the latch", move || {
            let (here, go) = (File::open(&self.here).unwrap(), File::create(&self.go).unwrap());
            fs::remove_file(&self.here).unwrap();
            Waiting { here, go }
        })
    }
}

impl Waiting {
    pub fn release(self) {
        patiently("the process did not go on", move || {
            let Self { mut here, go } = self;
            drop(go);
            here.read_to_end(&mut Vec::new()).unwrap();
        });
    }

    /// Returns once the process has died without being released.
    pub fn assert_killed(self) {
        patiently("the process is still there", move || {
            let Self { mut here, go: _held } = self;
            here.read_to_end(&mut Vec::new()).unwrap();
        });
    }
}

pub fn patiently<T: Send + 'static>(otherwise: &str, wait: impl FnOnce() -> T + Send + 'static) -> T {
    let (done, result) = mpsc::channel();
    thread::spawn(move || done.send(wait()).is_ok());
    result.recv_timeout(PATIENCE).expect(otherwise)
}
