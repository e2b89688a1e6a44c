//! Restarting in place, by `exec`: the pid stays, and so does every process that the hub started.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use super::{Hub, Reach, Service};
use crate::files::{self, Stamp};
use crate::lock::Lock;
use crate::plugin::Pass;
use crate::process::{self, Limits, Stop};
use crate::registry::Repo;
use crate::{Context, Error, Result, bail, err, locked, text};

/// A new binary counts as fully written once it has not changed for this long.
const STABLE_AFTER: Duration = Duration::from_secs(1);
const CHECK_TIMEOUT: Duration = Duration::from_secs(20);

/// Event: the file at the hub's own path is not what it was.
pub(super) struct BinaryChanged;

pub(super) struct Restart(Mutex<State>);

#[derive(Default)]
struct State {
    requested: Option<Request>,
    /// The binary that a restart last failed on, so that it is not tried again and again.
    declined: Option<Stamp>,
    /// Why, until the loop that asked for the restart has logged it.
    failure: Option<(Request, Error)>,
}

#[derive(Clone)]
pub(super) struct Request {
    /// The repository whose pass saw the new binary.
    seen_by: Option<Repo>,
    binary: Option<Stamp>,
    reach: Reach,
}

impl Service for Restart {
    fn new(_: &Hub) -> Self {
        Self(Mutex::default())
    }
}

impl Hub {
    /// Restarts the hub shortly, unless the binary and settings now on disk could not start. Blocks.
    pub fn restart(&self, new_reach: Option<Reach>) -> Result<()> {
        let reach = new_reach.unwrap_or_else(|| self.listening().asked.clone());
        rehearse(self, &reach).map_err(|error| err!(Refused, "{error}"))?;
        let binary = self.settings().binary().replacement();
        locked(&self.service::<Restart>().0).requested.get_or_insert(Request {
            seen_by: None,
            binary,
            reach,
        });
        self.stop().request();
        Ok(())
    }
}

impl Restart {
    /// Called after each pass. If a new binary is still being written, says when to look again.
    pub fn follow_binary(&self, hub: &Hub, repo: Option<&Repo>, pass: &mut dyn Pass) -> Option<Duration> {
        let mut state = locked(&self.0);
        if let Some((_, error)) = state.failure.take_if(|(request, _)| request.seen_by.as_ref() == repo) {
            pass.log(&format!(
                "radian arc: cannot restart with the new binary: {error}; going on with the old one"
            ));
        }
        let binary = hub.settings().binary().replacement().filter(|&stamp| Some(stamp) != state.declined)?;
        // The line belongs in a repository's log, so a hub-wide loop acts only when there is none.
        let left_to_others = repo.is_none()
            && hub.loops().iter().any(|other| other.repo.is_some() && other.stopped_by.is_none());
        if left_to_others || hub.stop().is_requested() {
            return None;
        }
        if let Some(wait) = STABLE_AFTER.checked_sub(binary.age()) {
            return Some(wait);
        }
        pass.log("radian arc: the radian binary changed on disk; restarting the loop with it");
        let reach = hub.listening().asked.clone();
        state.requested = Some(Request { seen_by: repo.cloned(), binary: Some(binary), reach });
        hub.stop().request();
        None
    }

    pub fn requested(&self) -> Option<Request> {
        locked(&self.0).requested.clone()
    }

    /// Tells the hub that carries on in place of the one that failed to restart.
    pub fn failed(&self, request: Request, error: Error) {
        *locked(&self.0) =
            State { requested: None, declined: request.binary, failure: Some((request, error)) };
    }
}

/// Replaces this process with the binary on disk, unless that cannot be done or a signal says to stop.
pub(super) fn exec(hub: &Hub, request: &Request, hub_lock: Lock, signalled: &Stop) -> Result<()> {
    let rehearsed = rehearse(hub, &request.reach);
    // The successor would never hear of a signal that this process has already handled.
    if signalled.is_requested() {
        return Ok(());
    }
    rehearsed?;
    drop(hub_lock);
    Err(successor(hub, &request.reach).exec()).at(hub.settings().binary().path())
}

/// After `exec` there is no way back, so first have the successor show that it would start.
fn rehearse(hub: &Hub, reach: &Reach) -> Result<()> {
    let path = hub.settings().binary().path();
    let mut stderr = files::scratch("")?;
    let mut check = successor(hub, reach);
    check.arg("--check").stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr.try_clone().at(path)?);
    let ending =
        process::run(&mut check, &Limits { timeout: Some(CHECK_TIMEOUT), ..Limits::default() }).at(path)?;
    if !ending.success() {
        let said = text::one_line(&files::tail(&mut stderr, 2048).at(path)?);
        bail!(Failed, "`{} hub --check` {ending}: {said}", path.display());
    }
    Ok(())
}

fn successor(hub: &Hub, reach: &Reach) -> Command {
    let mut command = Command::new(hub.settings().binary().path());
    command.arg("hub").args(reach.flags()).envs(hub.settings().as_env());
    command
}
