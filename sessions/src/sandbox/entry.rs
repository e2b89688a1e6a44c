//! The radian process that stands between the owner of a command and the command.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;

use hub_core::{Context, Result, bail};
use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use super::LoginMirror;
use super::backend::Confinement;
use super::supervisor::{self, Supervisor};

/// The first argument that makes the binary call [`enter`] with the rest.
pub const ENTER_COMMAND: &str = "sandbox-enter";

/// All that the process needs: it reads no configuration.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    pub owner: u32,
    pub workspace: PathBuf,
    pub confinement: Confinement,
    pub login: Option<LoginMirror>,
}

/// Runs a command of a [`Sandbox`](super::Sandbox), and returns its exit code.
///
/// This forks, so call it before the process starts a thread.
pub fn enter(arguments: &[OsString]) -> Result<u8> {
    let [entry, program, arguments @ ..] = arguments else { bail!(Usage, "this is for radian's own use") };
    let entry: Entry = serde_json::from_slice(entry.as_encoded_bytes()).context("bad sandbox entry")?;
    let Some(owner) = entry.owner.try_into().ok().and_then(Pid::from_raw) else {
        bail!(Usage, "{} is not a process id", entry.owner)
    };

    // SIGKILL to the launched group leaves nobody in it to clean up, so a keeper stands outside it.
    let launched = rustix::process::getpid();
    match supervisor::fork_keeper()? {
        Some(keeper) => Ok(Supervisor::under(owner)?.relay_to(keeper)),
        None => entry.keep(Supervisor::under(launched)?, program, arguments),
    }
}

impl Entry {
    fn keep(&self, supervisor: Supervisor, program: &OsStr, arguments: &[OsString]) -> Result<u8> {
        self.login.iter().for_each(LoginMirror::sync_or_warn);
        #[cfg(target_os = "linux")]
        let mut mount_points = super::backend::MountPoints::prepare(self.confinement.mount_points())?;
        let mut command = self.confinement.command(program, &self.workspace)?;
        let child = match supervisor::spawn(command.args(arguments)) {
            Ok(child) => child,
            Err(error) => {
                tracing::error!("cannot run {}: {error}", command.get_program().display());
                return Ok(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 });
            }
        };
        // Only now may the keeper have a second thread.
        self.login.iter().for_each(LoginMirror::follow);
        #[cfg(target_os = "linux")]
        mount_points.maintain(child);
        let code = supervisor.keep(child, |signal| self.confinement.signal(child, signal));
        self.login.iter().for_each(LoginMirror::sync_or_warn);
        Ok(code)
    }
}
