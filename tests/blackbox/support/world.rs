use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use hub_core::files::{self, Durability};
use tempfile::TempDir;
use toml::{Table, Value};

use super::{Output, ScriptedModel, leaks};

/// One user's machine: a private home, a cleared environment and the real binary.
/// A test fails if it leaves a process behind.
pub struct World {
    root: PathBuf,
    env: BTreeMap<OsString, OsString>,
    pub(super) model: Option<ScriptedModel>,
    _dir: TempDir,
}

impl World {
    pub fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("radian-").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let mut world = Self { root, env: BTreeMap::new(), model: None, _dir: dir };
        for dir in ["bin", "tmp"] {
            fs::create_dir(world.path(dir)).unwrap();
        }
        let inherited = env::var_os("PATH").unwrap();
        let path = [world.path("bin")].into_iter().chain(env::split_paths(&inherited));
        world.set_env("PATH", env::join_paths(path).unwrap());
        world.set_env("HOME", world.home());
        world.set_env("RADIAN_HOME", world.radian_home());
        world.set_env("TMPDIR", world.path("tmp"));
        world.set_env("GIT_CONFIG_NOSYSTEM", "1");
        // rustup's `cargo` finds its toolchain through the real home.
        let rustup = env::var_os("RUSTUP_HOME").or_else(|| Some(env::home_dir()?.join(".rustup").into()));
        world.set_env("RUSTUP_HOME", rustup.unwrap());
        world.write(
            "home/.gitconfig",
            "[user]\nname = Owner\nemail = owner@example.com\n[init]\ndefaultBranch = main\n",
        );
        world
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// An absolute `path` stays as it is.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    pub fn radian_home(&self) -> PathBuf {
        self.path("home/.radian")
    }

    pub fn config_file(&self) -> PathBuf {
        self.radian_home().join("config/config.toml")
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.into(), value.as_ref().into());
    }

    /// Leaves on the `PATH` only these programs of the real machine, and what [`Self::program`] adds.
    pub fn keep_only_programs(&mut self, names: &[&str]) {
        for name in names {
            symlink(which::which(name).unwrap(), self.path("bin").join(name)).unwrap();
        }
        self.set_env("PATH", self.path("bin"));
    }

    /// Puts a shell script first on the `PATH`.
    pub fn program(&self, name: &str, script: &str) -> PathBuf {
        // Written by another process: a file that this one has open when another test forks cannot be run.
        let source = self.write(format!("tmp/{name}.sh"), format!("#!/bin/sh\n{script}\n"));
        let path = self.path("bin").join(name);
        Output::of(Command::new("cp").arg(source).arg(&path)).ok();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Writes a file, and the directories above it.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Merges `toml` into the user's configuration.
    pub fn configure(&self, toml: &str) {
        self.merge_toml(self.config_file(), toml);
    }

    /// Merges `toml` into a file, table by table.
    pub fn merge_toml(&self, path: impl AsRef<Path>, toml: &str) {
        let mut table = fs::read_to_string(self.path(&path)).unwrap_or_default().parse().unwrap();
        merge(&mut table, toml.parse().unwrap());
        // In one step, as a hub or a worker may be reading it.
        files::write(&self.path(path), table.to_string(), Durability::Unsynced).unwrap();
    }

    /// Any program, with this world's environment, in its root.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    pub fn radian_command(&self) -> Command {
        self.command(super::radian_binary())
    }

    pub fn radian(&self, args: &[&str]) -> Output {
        self.radian_in(&self.root, args)
    }

    pub fn radian_in(&self, dir: &Path, args: &[&str]) -> Output {
        Output::of(self.radian_command().current_dir(dir).args(args))
    }

    /// Runs git, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn git(&self, dir: &Path, args: &[&str]) -> String {
        Output::of(self.command("git").current_dir(dir).args(args)).ok()
    }

    /// A repository on `main`, with one commit that holds a README and these files.
    pub fn repo(&self, name: &str, files: &[(&str, &str)]) -> PathBuf {
        let dir = self.path(name);
        for (path, contents) in [("README.md", "# Sample\n")].iter().chain(files) {
            self.write(dir.join(path), contents);
        }
        self.git(&dir, &["init", "--quiet"]);
        self.git(&dir, &["add", "--all"]);
        self.git(&dir, &["commit", "--quiet", "--message", "Start"]);
        dir
    }

    pub fn assert_no_process(&self) {
        leaks::assert_none(&self.root);
    }

    /// `text` with this world's root written as `$WORLD`, for comparing.
    pub fn normalize(&self, text: &str) -> String {
        text.replace(self.root.to_str().unwrap(), "$WORLD")
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.model = None;
        if thread::panicking() {
            leaks::end(&self.root);
        } else {
            leaks::assert_none(&self.root);
        }
    }
}

fn merge(into: &mut Table, from: Table) {
    for (key, value) in from {
        match (into.get_mut(&key), value) {
            (Some(Value::Table(into)), Value::Table(from)) => merge(into, from),
            (_, value) => drop(into.insert(key, value)),
        }
    }
}
