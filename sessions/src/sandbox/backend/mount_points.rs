//! Keeps guarded paths read-only for as long as a command runs under bubblewrap.
//!
//! Linux drops a mount when the file under it is replaced or removed from outside, as `git config`
//! and `git clean` do. The new file is then mounted on in its turn.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use hub_core::{Context, Result, files, locked};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::mount::{MountFlags, mount_bind, mount_remount};
use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::move_into_link_name_space;

use super::placeholder::Held;
use crate::sandbox::guard::Guard;
use crate::sandbox::supervisor;

/// Git replaces a working file by removing it first, and a placeholder must not get in between.
const REPLACING: Duration = Duration::from_millis(100);

/// Dropping it removes the placeholders that no other command needs.
pub(in crate::sandbox) struct MountPoints {
    held: Arc<Mutex<Vec<Held>>>,
    changes: Option<File>,
}

impl MountPoints {
    /// Makes sure that there is something to mount on.
    pub fn prepare(guards: &[Guard]) -> Result<Self> {
        let held = guards.iter().map(Held::take).collect::<Result<_>>()?;
        let watch = || -> io::Result<File> {
            let changes = inotify::init(CreateFlags::CLOEXEC)?;
            let events = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::CLOSE_WRITE;
            for folder in guards.iter().filter_map(|guard| guard.path.parent()).filter(|it| it.is_dir()) {
                inotify::add_watch(&changes, folder, events)?;
            }
            Ok(changes.into())
        };
        let changes = (!guards.is_empty()).then(watch).transpose();
        let changes = changes.context("cannot watch the protected files (see the fs.inotify sysctls)")?;
        Ok(Self { held: Arc::new(Mutex::new(held)), changes })
    }

    /// Ends the command if a path cannot be protected again.
    pub fn maintain(&mut self, bwrap: Pid) {
        let (Some(mut changes), held) = (self.changes.take(), Arc::clone(&self.held)) else { return };
        thread::spawn(move || {
            let mut maintain = || -> Result<()> {
                while changes.read(&mut [0; 4096]).context("cannot watch the protected files")? > 0 {
                    restore(&mut locked(&held), bwrap)?;
                }
                Ok(())
            };
            if let Err(error) = maintain() {
                tracing::error!("{error}; the command was ended");
                let _ = kill_process(bwrap, Signal::KILL);
            }
        });
    }
}

impl Drop for MountPoints {
    fn drop(&mut self) {
        let mut all = std::mem::take(&mut *locked(&self.held));
        // A placeholder in a folder goes before the folder.
        all.sort_by(|one, other| other.guard.path.cmp(&one.guard.path));
    }
}

fn restore(all: &mut [Held], bwrap: Pid) -> Result<()> {
    let mut pause = Some(REPLACING);
    // Those that are there go first, as they need not wait.
    all.sort_by_cached_key(|held| (!held.guard.path.exists(), held.guard.path.clone()));
    for held in all {
        held.notice_use()?;
        if held.is_in_place() {
            continue;
        }
        let path = held.guard.path.clone();
        pause.take_if(|_| !path.exists()).into_iter().for_each(thread::sleep);
        *held = Held::take(&held.guard)?;
        if held.is_there() {
            files::unless_missing(mount_inside(bwrap, &path))
                .context(format_args!("cannot protect {} again", path.display()))?;
        }
    }
    Ok(())
}

/// Only a process with one thread can enter a namespace, so a child does. The supervisor reaps it.
/// `NotFound` means that the path or the sandbox is gone.
#[allow(unsafe_code)]
fn mount_inside(bwrap: Pid, path: &Path) -> io::Result<()> {
    let init = supervisor::children(bwrap).first().copied().ok_or(io::ErrorKind::NotFound)?;
    let mounts = File::open(format!("/proc/{init}/ns/mnt"))?;
    // SAFETY: this request takes no argument, and returns a new descriptor that nothing else owns.
    let users = match unsafe { libc::ioctl(mounts.as_raw_fd(), libc::NS_GET_USERNS) } {
        -1 => return Err(io::Error::last_os_error()),
        users => unsafe { OwnedFd::from_raw_fd(users) },
    };
    let mut flags = MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV;
    flags.set(MountFlags::NOEXEC, statvfs(path)?.f_flag.contains(StatVfsMountFlags::NOEXEC));
    let path = CString::new(path.as_os_str().as_bytes())?;
    let mount = || {
        move_into_link_name_space(users.as_fd(), None)?;
        move_into_link_name_space(mounts.as_fd(), None)?;
        mount_bind(&*path, &*path).and_then(|()| mount_remount(&*path, flags, c""))
    };
    // SAFETY: the child makes only system calls, so it needs no lock that another thread held.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            // A file that is gone again will be seen to in its turn.
            if mount().is_err_and(|error| error != rustix::io::Errno::NOENT) {
                let _ = kill_process(bwrap, Signal::KILL);
            }
            unsafe { libc::_exit(0) }
        }
        _ => Ok(()),
    }
}
