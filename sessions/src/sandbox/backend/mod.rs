//! The ways to enforce a policy, and the choice between them.

mod bubblewrap;
mod probe;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::{env, fmt, fs};

use hub_core::process::OwnBinary;
use hub_core::{Context, Result, Settings, bail, files};
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use super::config::{BackendName, PermissionsConfig, Profile, SandboxConfig};
use super::entry::Entry;
use super::host::Host;
use super::layout::Layout;
use super::{Policy, Sandbox, Variables};
use bubblewrap::Bubblewrap;

/// A way to confine commands that is known to hold on this machine, or the user's choice of none.
#[derive(Debug, Clone)]
pub struct Backend {
    binary: OwnBinary,
    enforcer: Option<Enforcer>,
}

#[derive(Debug, Clone)]
struct Enforcer {
    name: BackendName,
    host: Arc<Host>,
    allow_unix_sockets: bool,
}

impl Backend {
    /// The first back end that the user's settings allow and that passes a trial.
    pub fn probe(settings: &Settings) -> Result<Self> {
        let binary = settings.binary().clone();
        if settings.section::<PermissionsConfig>()?.profile == Profile::Full {
            return Ok(Self { binary, enforcer: None });
        }
        let config: SandboxConfig = settings.section()?;
        let candidates = match config.backend {
            Some(name) => vec![name],
            None if cfg!(target_os = "macos") => vec![BackendName::Seatbelt],
            None => vec![BackendName::Bubblewrap, BackendName::Landlock],
        };
        let host = Arc::new(Host::survey(settings, &config));
        let mut failures = String::new();
        for name in candidates {
            let enforcer =
                Enforcer { name, host: host.clone(), allow_unix_sockets: config.allow_unix_sockets };
            let backend = Self { binary: binary.clone(), enforcer: Some(enforcer.clone()) };
            match probe::trial(&backend, &enforcer, settings.home()) {
                Ok(()) => return Ok(backend),
                Err(error) => failures += &format!("{name}: {error} ({}); ", probe::remedy(name)),
            }
        }
        bail!(
            Setup,
            "no sandbox works here: {failures}to run agents unconfined instead, set permissions.profile = \"full\" in {}",
            settings.file().path().display()
        )
    }

    /// Creates the policy's folders. Refuses a policy that this back end cannot enforce.
    pub fn confine(&self, policy: Policy) -> Result<Sandbox> {
        files::create_private_dir(&policy.private_dir)?;
        for dir in policy.own_dirs() {
            fs::create_dir_all(&dir).at(&dir)?;
        }
        let Some(enforcer) = &self.enforcer else {
            return self.sandbox(policy, Confinement::Off, env::vars_os().collect());
        };
        let variables = enforcer.host.furnish(&policy)?;
        let confinement = enforcer.confinement(enforcer.host.layout(&policy)?)?;
        self.sandbox(policy, confinement, variables)
    }

    fn sandbox(&self, policy: Policy, confinement: Confinement, mut variables: Variables) -> Result<Sandbox> {
        let temp_dir = policy.temp_dir();
        variables.insert("TMPDIR".into(), temp_dir.clone().into());
        variables.insert("PWD".into(), policy.workspace.clone().into());
        variables.extend(policy.variables);
        let entry = Entry { owner: std::process::id(), workspace: policy.workspace, confinement };
        let entry = serde_json::to_string(&entry).context("cannot describe the sandbox")?;
        Ok(Sandbox { binary: self.binary.clone(), entry, variables, temp_dir })
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.enforcer {
            Some(enforcer) => enforcer.name.fmt(f),
            None => f.write_str("off"),
        }
    }
}

impl Enforcer {
    fn confinement(&self, layout: Layout) -> Result<Confinement> {
        match self.name {
            BackendName::Bubblewrap => {
                Bubblewrap::new(layout, self.allow_unix_sockets).map(Confinement::Bubblewrap)
            }
            _ => bail!(Setup, "it does not exist on this system"),
        }
    }
}

/// A policy in the terms of one back end.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Confinement {
    Off,
    Bubblewrap(Bubblewrap),
}

impl Confinement {
    /// The command that runs `program` confined. It is for the keeper to spawn.
    pub fn command(&self, program: &OsStr, workspace: &Path) -> Result<Command> {
        fs::metadata(workspace).at(workspace)?;
        let mut plain = Command::new(program);
        plain.current_dir(workspace);
        match self {
            Self::Off => Ok(plain),
            Self::Bubblewrap(bubblewrap) => bubblewrap.command(program, workspace),
        }
    }

    /// Signals the process group of the program that `child` runs.
    pub fn signal(&self, child: Pid, signal: Signal) -> rustix::io::Result<()> {
        let to_group = |leader| rustix::process::kill_process_group(leader, signal);
        match self {
            Self::Bubblewrap(_) => to_group(bubblewrap::inner_group(child)).or_else(|_| to_group(child)),
            _ => to_group(child),
        }
    }
}

/// Goes between a wrapper and the program, so that one that is not found exits 127.
const EXEC: [&str; 4] = ["/bin/sh", "-c", "exec \"$@\"", "sandbox"];
