//! The ways to enforce a policy, and the choice between them.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod confinement;
#[cfg(target_os = "linux")]
mod kernel;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod mount_points;
#[cfg(target_os = "linux")]
mod placeholder;
mod probe;
mod seatbelt;

use std::sync::Arc;
use std::{env, fmt, fs};

use hub_core::process::OwnBinary;
use hub_core::{Context, Home, Result, Settings, bail, files};

use super::config::{self, BackendName, SandboxConfig};
use super::entry::Entry;
use super::host::Host;
use super::{Policy, Sandbox, Variables};
pub(super) use confinement::Confinement;
#[cfg(target_os = "linux")]
pub(super) use mount_points::MountPoints;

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
        Self::choose(settings, probe::trial)
    }

    /// The same, but a trial that passed within the last minute stands. For the many short steps of tasks.
    pub fn probe_unless_recent(settings: &Settings) -> Result<Self> {
        Self::choose(settings, probe::trial_unless_recent)
    }

    fn choose(settings: &Settings, trial: fn(&Self, &Enforcer, &Home) -> Result<()>) -> Result<Self> {
        let binary = settings.binary().clone();
        if !config::is_on(settings)? {
            return Ok(Self::unconfined(settings));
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
            match trial(&backend, &enforcer, settings.home()) {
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

    /// For the user's own commands. It confines nothing, but what it starts still ends with this process.
    pub fn unconfined(settings: &Settings) -> Self {
        Self { binary: settings.binary().clone(), enforcer: None }
    }

    /// Creates the policy's folders. Refuses a policy that this back end cannot enforce.
    pub fn confine(&self, policy: Policy) -> Result<Sandbox> {
        files::create_private_dir(&policy.private_dir)?;
        let [workspace, others @ ..] = policy.own_dirs();
        fs::create_dir_all(&workspace).at(&workspace)?;
        others.iter().try_for_each(|dir| files::create_private_dir(dir))?;
        let Some(enforcer) = &self.enforcer else {
            return self.sandbox(policy, Confinement::Off, env::vars_os().collect());
        };
        if let Some(login) = &policy.login {
            files::create_private_dir(&login.root)?;
        }
        let variables = enforcer.host.furnish(&policy)?;
        let confinement = enforcer.confinement(&policy)?;
        self.sandbox(policy, confinement, variables)
    }

    fn sandbox(&self, policy: Policy, confinement: Confinement, mut variables: Variables) -> Result<Sandbox> {
        let temp_dir = policy.temp_dir();
        variables.insert("TMPDIR".into(), temp_dir.clone().into());
        variables.insert("PWD".into(), policy.workspace.clone().into());
        variables.extend(policy.variables);
        let entry = Entry {
            owner: std::process::id(),
            workspace: policy.workspace,
            confinement,
            login: policy.login,
        };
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
    fn confinement(&self, policy: &Policy) -> Result<Confinement> {
        Confinement::new(self.name, self.host.layout(policy)?, self.allow_unix_sockets)
    }
}
