//! What an agent needs inside a sandbox: its program, its variables, the user's settings and login.
//!
//! Its state lives in the private home, where it finds copies of the user's settings. So those
//! apply, and nothing that it writes reaches them.

mod credentials;
mod footprint;

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hub_core::{Result, Settings, digest, files};

use super::{Agent, KnownAgent, program_dir};
use crate::sandbox::{self, LoginMirror, Policy};
pub(crate) use credentials::credentials;
use footprint::{Folder, Footprint, Sharing};

impl Agent {
    /// `base`, with all that this agent needs. It also starts the agent with the sandbox off.
    pub fn policy(&self, settings: &Settings, base: Policy) -> Result<Policy> {
        let policy = self.env.iter().fold(base, |policy, (name, value)| policy.env(name, value));
        if !sandbox::is_on(settings)? {
            return Ok(policy);
        }
        let home = env::home_dir().unwrap_or_else(|| settings.home().root().to_owned());
        let policy = self.with_program(policy, &home);
        let Some(known) = self.known else { return Ok(policy) };

        let footprint = Footprint::of(known);
        let mut policy = self.with_variables(policy, |name| footprint.reads_variable(name));
        for folder in footprint.folders {
            policy = with_settings(policy, folder, &self.users_folder(folder, &home))?;
        }
        let policy = self.with_login(policy, known, settings, &home);
        match known {
            KnownAgent::Claude => self.with_claude_extras(policy, &home),
            KnownAgent::Codex => Ok(self.with_codex_extras(policy, &home)),
            // Under Landlock there are no pseudo-terminals, and it would not do without one by itself.
            KnownAgent::Gemini => Ok(policy.env("GEMINI_PTY_INFO", "child_process")),
            KnownAgent::OpenCode => Ok(policy),
        }
    }

    /// Its folders, and the files on its command line, such as the script that it interprets.
    fn with_program(&self, policy: Policy, home: &Path) -> Policy {
        let files = self.argv.iter().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
        let packages =
            files.clone().filter_map(|file| program_dir(&file)).filter(|dir| dir.ends_with("node_modules"));
        // A program that lies directly in the home or in /tmp does not open all of it.
        let dirs = self.program_dirs.iter().filter(|dir| !home.starts_with(dir) && **dir != env::temp_dir());
        let workspace = policy.workspace().to_owned();
        let paths = files.chain(packages).chain(dirs.cloned());
        paths.filter(|path| !path.starts_with(&workspace)).fold(policy, Policy::readable)
    }

    /// Passes on some of this process's variables, except where the configuration sets them.
    fn with_variables(&self, policy: Policy, is_wanted: impl Fn(&str) -> bool) -> Policy {
        let is_passed = |name: &str| is_wanted(name) && !self.env.contains_key(name);
        let passed = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed));
        passed.fold(policy, |policy, (name, value)| policy.env(name, value))
    }

    fn with_login(&self, policy: Policy, known: KnownAgent, settings: &Settings, home: &Path) -> Policy {
        let Footprint { folders: [folder, ..], login, sharing, .. } = Footprint::of(known) else {
            return policy;
        };
        let original = self.users_folder(folder, home).join(login);
        let in_home = Path::new(folder.usual).join(login);
        // Two configurations of one agent may have two accounts.
        let account = format!("{known}-{}", &digest::sha256(original.as_os_str().as_bytes())[..12]);
        let ledger_dir = settings.home().root().join("logins").join(&account);
        // One level down, since Claude also takes a lock beside the file's folder.
        let (root, relative) = (ledger_dir.join("shared"), Path::new("login").join(login));
        let shared = LoginMirror { original, root, relative, lock: None, ledger_dir };
        match *sharing {
            Sharing::Link => policy.home_link(in_home, shared.path()).login(shared),
            Sharing::Folder { variable, lock } => {
                let folder = shared.root.join("login");
                policy.env(variable, folder).login(LoginMirror { lock: Some(lock.into()), ..shared })
            }
            Sharing::Copy => {
                let (root, ledger_dir) = (policy.home_dir(), policy.private_dir().join(account));
                policy.login(LoginMirror { root, relative: in_home, ledger_dir, ..shared })
            }
        }
    }

    fn with_claude_extras(&self, policy: Policy, home: &Path) -> Result<Policy> {
        let temp_dir = policy.temp_dir();
        // As root, it offers `bypassPermissions` only when told that it is in a sandbox.
        let policy = policy.env("IS_SANDBOX", "1").env("CLAUDE_CODE_TMPDIR", temp_dir);
        // The account and the user's MCP servers, without what it knows of their other projects.
        let profile =
            self.path_variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.into()).join(".claude.json");
        let profile = files::read(&profile)?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let Some(serde_json::Value::Object(mut profile)) = profile else { return Ok(policy) };
        profile.remove("projects");
        Ok(policy.home_file(".claude/.claude.json", serde_json::Value::from(profile).to_string().into()))
    }

    /// The variables that hold the keys of the providers in its settings.
    fn with_codex_extras(&self, policy: Policy, home: &Path) -> Policy {
        let config =
            self.path_variable("CODEX_HOME").unwrap_or_else(|| home.join(".codex")).join("config.toml");
        let config: toml::Table =
            std::fs::read_to_string(config).ok().and_then(|it| it.parse().ok()).unwrap_or_default();
        let providers = config.get("model_providers").and_then(toml::Value::as_table).into_iter().flatten();
        let keys: Vec<_> = providers.filter_map(|(_, provider)| provider.get("env_key")?.as_str()).collect();
        self.with_variables(policy, |name| keys.contains(&name))
    }

    /// Where the user's own agent has this folder.
    fn users_folder(&self, folder: &Folder, home: &Path) -> PathBuf {
        let (variable, beneath) = folder.moved_by;
        let moved = self.path_variable(variable).map(|dir| dir.join(beneath));
        moved.unwrap_or_else(|| home.join(folder.usual))
    }

    fn path_variable(&self, name: &str) -> Option<PathBuf> {
        let value = self.env.get(name).map(PathBuf::from).or_else(|| env::var_os(name).map(PathBuf::from));
        value.filter(|path| path.is_absolute())
    }
}

/// Files are copied, since agents rewrite them. Folders, such as skills, are linked and read-only.
fn with_settings(mut policy: Policy, folder: &Folder, users: &Path) -> Result<Policy> {
    for name in folder.settings.split_whitespace() {
        let (original, inside) = (users.join(name), Path::new(folder.usual).join(name));
        if original.is_dir() {
            policy = policy.readable(&original).home_link(inside, original);
        } else if let Some(contents) = files::read(&original)? {
            policy = policy.home_file(inside, contents);
        }
    }
    let (variable, beneath) = folder.moved_by;
    let inside = policy.home_dir().join(folder.usual.trim_end_matches(beneath));
    Ok(policy.env(variable, inside.components().as_path()))
}
