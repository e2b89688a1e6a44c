//! What every sandbox gets of this machine and of its user's set-up.

mod paths;
mod tool_settings;
mod variables;

use std::path::PathBuf;

use hub_core::{Result, Settings};

use super::config::{SandboxConfig, UserPath};
use super::layout::Layout;
use super::policy::{Access, Rule};
use super::untrusted_dir::UntrustedDir;
use super::{Policy, Variables};
use tool_settings::ToolSettings;

#[derive(Debug)]
pub(super) struct Host {
    rules: Vec<Rule>,
    /// Hidden whatever the user's settings say.
    radian_paths: [PathBuf; 2],
    variables: Variables,
    tool_settings: ToolSettings,
}

impl Host {
    pub fn survey(settings: &Settings, config: &SandboxConfig) -> Self {
        let home = std::env::home_dir().unwrap_or_else(|| settings.home().root().to_owned());
        let variables = variables::inherited(&home, &config.allow_env);
        let tool_settings = ToolSettings::read(&home);

        let mut rules: Vec<_> = paths::readable(&home).map(|path| Access::Read.to(path)).collect();
        let named = variables::named_paths().chain(tool_settings.named_paths.iter().cloned());
        rules.extend(named.filter(|path| !home.starts_with(path)).map(|path| Access::Read.to(path)));
        rules.extend(paths::credentials(&home).map(|path| Access::Hidden.to(path)));
        for (access, paths) in [
            (Access::Read, &config.readable),
            (Access::Write, &config.writable),
            (Access::Hidden, &config.hidden),
        ] {
            rules.extend(paths.iter().map(|UserPath(path)| access.to(path)));
        }
        let radian_paths = [settings.home().root(), settings.file().path()].map(PathBuf::from);
        Self { rules, radian_paths, variables, tool_settings }
    }

    pub fn layout(&self, policy: &Policy) -> Result<Layout> {
        let radian = self.radian_paths.iter().map(|path| Access::Hidden.to(path));
        let own = policy.own_dirs().map(|dir| Access::Write.to(dir));
        Layout::of(self.rules.iter().cloned().chain(radian).chain(own).chain(policy.rules.iter().cloned()))
    }

    /// Fills the private home, and returns the variables that lead tools to it and to the caches.
    pub fn furnish(&self, policy: &Policy) -> Result<Variables> {
        let home = policy.home_dir();
        self.tool_settings.install(&UntrustedDir(&home), &UntrustedDir(&policy.cache_dir))?;
        let mut variables = variables::caches(&policy.cache_dir);
        variables.extend(self.variables.clone());
        variables.insert("HOME".into(), home.into());
        Ok(variables)
    }
}

/// The folder that a variable names, or else the usual one in the user's home.
pub(crate) fn dir_from_env(name: &str, otherwise: PathBuf) -> PathBuf {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute()).unwrap_or(otherwise)
}

/// Whether a setting holds a URL with a user name or password, or a query that might be a token.
fn embeds_secret(value: &str) -> bool {
    value.contains(['@', '?'])
}
