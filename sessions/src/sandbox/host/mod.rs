//! What every sandbox gets of this machine and of its user's set-up.

mod paths;
mod tool_settings;
mod variables;

use std::path::PathBuf;

use hub_core::config::{HubConfig, UserPath};
use hub_core::{Result, Settings, bail};

use super::config::SandboxConfig;
use super::layout::Layout;
use super::policy::{Access, HomeItem, Rule};
use super::untrusted_dir::UntrustedDir;
use super::{Policy, Variables};
use crate::journal::canonical;
use tool_settings::ToolSettings;

#[derive(Debug)]
pub(super) struct Host {
    home: PathBuf,
    /// The system, toolchains and certificates.
    readable: Vec<PathBuf>,
    /// Credentials, then the user's own rules.
    rules: Vec<Rule>,
    /// Hidden whatever the user's settings say.
    radian_paths: Vec<PathBuf>,
    variables: Variables,
    tool_settings: ToolSettings,
}

impl Host {
    pub fn survey(settings: &Settings, config: &SandboxConfig) -> Self {
        let home = std::env::home_dir().unwrap_or_else(|| settings.home().root().to_owned());
        let variables = variables::inherited(&home, &config.allow_env);
        let tool_settings = ToolSettings::read(&home);

        let named = variables::named_paths().chain(tool_settings.named_paths.iter().cloned());
        let readable = paths::readable(&home).chain(named.filter(|path| !home.starts_with(path))).collect();
        let mut rules: Vec<_> = paths::credentials(&home).map(|path| Access::Hidden.to(path)).collect();
        for (access, paths) in [
            (Access::Read, &config.readable),
            (Access::Write, &config.writable),
            (Access::Hidden, &config.hidden),
        ] {
            rules.extend(paths.iter().map(|UserPath(path)| access.to(path)));
        }
        let mut radian_paths = vec![settings.home().root().to_owned(), settings.file().path().to_owned()];
        radian_paths.extend(settings.section::<HubConfig>().ok().and_then(|hub| Some(hub.tls?.key.0)));
        Self { home, readable, rules, radian_paths, variables, tool_settings }
    }

    pub fn layout(&self, policy: &Policy) -> Result<Layout> {
        if canonical(&self.home).starts_with(canonical(&policy.workspace)) {
            bail!(
                Refused,
                "{} holds your home, so it cannot be a workspace; use a project's folder",
                policy.workspace.display()
            );
        }
        // A virtual environment on the PATH may be the workspace's own.
        let readable = self.readable.iter().filter(|path| !path.starts_with(&policy.workspace));
        let mut rules: Vec<_> = readable.map(|path| Access::Read.to(path)).collect();
        rules.extend(self.rules.iter().cloned());
        rules.extend(self.radian_paths.iter().map(|path| Access::Hidden.to(path)));
        rules.extend(policy.own_dirs().map(|dir| Access::Write.to(dir)));
        rules.extend(policy.rules.iter().cloned());
        Ok(Layout { allows_nesting: policy.allows_nesting, ..Layout::of(rules, &policy.guards)? })
    }

    /// Fills the private home, and returns the variables that lead tools to it and to the caches.
    pub fn furnish(&self, policy: &Policy) -> Result<Variables> {
        let home = policy.home_dir();
        self.tool_settings.install(&UntrustedDir(&home), &UntrustedDir(&policy.cache_dir))?;
        for (relative, item) in &policy.home_items {
            match item {
                HomeItem::File(contents) => UntrustedDir(&home).write(relative, contents)?,
                HomeItem::Link(target) => UntrustedDir(&home).link(relative, target)?,
            }
        }
        let mut variables = variables::caches(&policy.cache_dir);
        variables.extend(self.variables.clone());
        variables.insert("HOME".into(), home.into());
        Ok(variables)
    }
}

/// The folder that a variable names, or else the usual one in the user's home.
fn dir_from_env(name: &str, otherwise: PathBuf) -> PathBuf {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute()).unwrap_or(otherwise)
}

/// Whether a setting holds a URL with a user name or password, or a query that might be a token.
fn embeds_secret(value: &str) -> bool {
    value.contains(['@', '?'])
}
