//! One short command that shows whether a back end holds.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use hub_core::files::{Durability, Stamp};
use hub_core::process::{self, Launcher, Limits};
use hub_core::{Context, Home, Result, bail, files, text};

use super::{Backend, Enforcer};
use crate::sandbox::Policy;
use crate::sandbox::config::BackendName;

const TIMEOUT: Duration = Duration::from_secs(30);

const REMEMBERED_FOR: Duration = Duration::from_secs(60);

/// Shell built-ins only. In a PID namespace, 1 and 2 are the sandbox's own processes.
const CHECKS: &str = r#"
fail() { echo "$1"; exit 1; }
true > written || fail "the workspace is not writable"
{
    true >> ../read-only && fail "a read-only file was writable"
    true < ../hidden && fail "a hidden file was readable"
    [ "$OWNER" -gt 2 ] && kill -0 "$OWNER" && fail "a process outside could be signalled"
} 2> /dev/null
exit 0
"#;

/// A pass is remembered for these very programs and settings. A failure never is.
pub(super) fn trial_unless_recent(backend: &Backend, enforcer: &Enforcer, home: &Home) -> Result<()> {
    let programs = [which::which_global("bwrap").ok(), Some(backend.binary.path().into())];
    let stamps = programs.map(|program| Stamp::of(&program?));
    let tried = format!("{stamps:?} {}\n", enforcer.allow_unix_sockets);
    let memory = home.root().join(format!(".probed-{}", enforcer.name));
    if Stamp::of(&memory).is_some_and(|stamp| stamp.age() < REMEMBERED_FOR)
        && fs::read_to_string(&memory).is_ok_and(|passed| passed == tried)
    {
        return Ok(());
    }
    trial(backend, enforcer, home)?;
    files::write(&memory, tried, Durability::Unsynced)
}

pub(super) fn trial(backend: &Backend, enforcer: &Enforcer, home: &Home) -> Result<()> {
    fs::create_dir_all(home.root()).at(home.root())?;
    let dir = tempfile::Builder::new().prefix(".probe-").tempdir_in(home.root()).at(home.root())?;
    let [workspace, read_only, hidden] =
        ["workspace", "read-only", "hidden"].map(|name| dir.path().join(name));
    fs::create_dir(&workspace).at(&workspace)?;
    files::append(&hidden)?;
    files::append(&read_only)?;

    let policy = Policy::for_clone(workspace.clone(), dir.path().into(), workspace.clone());
    let policy = policy.readable(read_only).env("OWNER", std::process::id().to_string());
    let confinement = enforcer.confinement(&policy)?;
    let mut command = backend.sandbox(policy, confinement, Default::default())?.command("/bin/sh".as_ref());
    let mut run = || {
        let mut log = tempfile::tempfile_in(dir.path())?;
        command.args(["-c", CHECKS]).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let ending = process::run(&mut command, &Limits { timeout: Some(TIMEOUT), ..Limits::default() })?;
        files::tail(&mut log, 1024).map(|said| (ending, said))
    };
    let (ending, said) = run().context("cannot run a trial command")?;
    if !ending.success() || !workspace.join("written").exists() {
        bail!(Setup, "a trial command {ending}: {}", text::one_line(&said));
    }
    Ok(())
}

pub(super) fn remedy(name: BackendName) -> &'static str {
    match name {
        BackendName::Bubblewrap => "install the bubblewrap package, and allow it to create user namespaces",
        BackendName::Landlock => "it needs Linux 6.12 or later, with Landlock enabled",
        BackendName::Seatbelt => "it needs macOS, with radian itself outside any sandbox",
    }
}
