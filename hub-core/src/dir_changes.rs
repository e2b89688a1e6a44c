//! Asking which of a directory's files have changed, in place of a `stat` of each.
//!
//! Unlike a [`FileWatch`](crate::file_watch::FileWatch), this never lags: the kernel queues a change
//! before the call that made it returns, and the queue is read by the one who asks.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::files::Stamp;

pub struct DirChanges {
    queue: platform::Queue,
    dir: Stamp,
    all_checked_at: Instant,
}

impl DirChanges {
    /// The kernel is not told of a write through a link, or by another machine. One is seen within this time.
    const TRUSTED_FOR: Duration = Duration::from_secs(2);

    /// `None` if the system cannot do it. The caller must then look at every file once.
    pub fn follow(dir: &Path) -> Option<Self> {
        Some(Self { dir: Stamp::of(dir)?, queue: platform::Queue::of(dir)?, all_checked_at: Instant::now() })
    }

    /// Whether `dir` is still the directory that is followed.
    pub fn follows(&self, dir: Stamp) -> bool {
        self.dir.same_file(dir) && self.queue.is_open()
    }

    /// The names that changed since the last call, or `None` if the caller must look at every file.
    pub fn take(&mut self) -> Option<HashSet<String>> {
        let names = self.queue.drain().filter(|_| self.all_checked_at.elapsed() < Self::TRUSTED_FOR);
        if names.is_none() {
            self.all_checked_at = Instant::now();
        }
        names
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use rustix::io::Errno;

    use super::*;

    pub struct Queue(Option<OwnedFd>);

    impl Queue {
        pub fn of(dir: &Path) -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let written = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE;
            let named = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            inotify::add_watch(&queue, dir, written | named).ok()?;
            Some(Self(Some(queue)))
        }

        pub fn is_open(&self) -> bool {
            self.0.is_some()
        }

        /// An event with no name says that some were lost, or that the directory is gone. That closes the queue.
        pub fn drain(&mut self) -> Option<HashSet<String>> {
            let (queue, mut buffer) = (self.0.take()?, [MaybeUninit::uninit(); 4096]);
            let (mut events, mut names) = (inotify::Reader::new(&queue, &mut buffer), HashSet::new());
            loop {
                match events.next() {
                    Err(Errno::AGAIN) => break,
                    event => names.insert(event.ok()?.file_name()?.to_string_lossy().into_owned()),
                };
            }
            self.0 = Some(queue);
            Some(names)
        }
    }

    #[cfg(test)]
    mod tests {
        use std::fs;

        use super::*;

        #[test]
        fn a_change_is_named_once_and_a_removed_directory_is_no_longer_followed() {
            let temp = tempfile::tempdir().unwrap();
            fs::write(temp.path().join("edited"), "1").unwrap();
            let mut queue = Queue::of(temp.path()).unwrap();
            fs::write(temp.path().join("edited"), "2").unwrap();
            assert_eq!(queue.drain(), Some(HashSet::from(["edited".into()])));
            assert_eq!(queue.drain(), Some(HashSet::new()));
            temp.close().unwrap();
            assert_eq!((queue.drain(), queue.is_open()), (None, false));
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::*;

    pub enum Queue {}

    impl Queue {
        pub fn of(_: &Path) -> Option<Self> {
            None
        }

        pub fn is_open(&self) -> bool {
            match *self {}
        }

        pub fn drain(&mut self) -> Option<HashSet<String>> {
            match *self {}
        }
    }
}
