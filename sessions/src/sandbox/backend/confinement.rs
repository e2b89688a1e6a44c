//! A policy in the terms of one back end.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use hub_core::process::Launcher;
use hub_core::{Context, Result, bail};
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use super::seatbelt::Seatbelt;
#[cfg(target_os = "linux")]
use super::{bubblewrap::Bubblewrap, landlock::Landlock};
use crate::sandbox::config::BackendName;
#[cfg(target_os = "linux")]
use crate::sandbox::guard::Guard;
use crate::sandbox::layout::Layout;

/// Goes between a wrapper and the program, so that one that is not found exits 127.
pub(super) const EXEC: [&str; 4] = ["/bin/sh", "-c", "exec \"$@\"", "sandbox"];

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::sandbox) enum Confinement {
    Off,
    #[cfg(target_os = "linux")]
    Bubblewrap(Bubblewrap),
    #[cfg(target_os = "linux")]
    Landlock(Landlock),
    Seatbelt(Seatbelt),
}

impl Confinement {
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn new(name: BackendName, layout: Layout, allow_unix_sockets: bool) -> Result<Self> {
        Ok(match name {
            #[cfg(target_os = "linux")]
            BackendName::Bubblewrap => Self::Bubblewrap(Bubblewrap::new(layout, allow_unix_sockets)?),
            #[cfg(target_os = "linux")]
            BackendName::Landlock => Self::Landlock(Landlock::new(&layout, allow_unix_sockets)?),
            BackendName::Seatbelt if cfg!(target_os = "macos") => Self::Seatbelt(Seatbelt::new(layout)),
            _ => bail!(Setup, "it does not exist on this system"),
        })
    }

    /// The command that runs `program` confined. It is for the keeper to spawn.
    pub fn command(&self, program: &OsStr, workspace: &Path) -> Result<Command> {
        // Left to the spawn, a missing folder would read as a missing program.
        fs::metadata(workspace).at(workspace)?;
        match self {
            Self::Off => Ok(workspace.to_owned().command(program)),
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(bubblewrap) => bubblewrap.command(program, workspace),
            #[cfg(target_os = "linux")]
            Self::Landlock(landlock) => landlock.command(program, workspace),
            Self::Seatbelt(seatbelt) => Ok(seatbelt.command(program, workspace)),
        }
    }

    /// The paths that must exist for as long as a command runs.
    #[cfg(target_os = "linux")]
    pub fn mount_points(&self) -> &[Guard] {
        match self {
            Self::Bubblewrap(bubblewrap) => &bubblewrap.guards,
            _ => &[],
        }
    }

    /// Signals the process group of the program that `child` runs.
    pub fn signal(&self, child: Pid, signal: Signal) -> rustix::io::Result<()> {
        let to_group = |leader| rustix::process::kill_process_group(leader, signal);
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(_) => {
                to_group(super::bubblewrap::inner_group(child)).or_else(|_| to_group(child))
            }
            _ => to_group(child),
        }
    }
}
