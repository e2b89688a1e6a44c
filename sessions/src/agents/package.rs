//! A pinned npm package, and its place under `$RADIAN_HOME/agents`.

use std::path::{Path, PathBuf};

use hub_core::Home;

pub(super) struct Package {
    pub name: &'static str,
    pub npm_name: String,
    pub version: &'static str,
    /// Inside the package.
    pub program: &'static str,
    /// Dependencies that the package itself leaves loose, as `name@version`.
    pub companions: &'static [&'static str],
}

impl Package {
    /// As npm package names spell it.
    pub const PLATFORM: &str = match (cfg!(target_os = "macos"), cfg!(target_arch = "aarch64")) {
        (false, false) => "linux-x64",
        (false, true) => "linux-arm64",
        (true, false) => "darwin-x64",
        (true, true) => "darwin-arm64",
    };

    /// The package's program, if an install has finished.
    pub fn installed(&self, home: &Home) -> Option<PathBuf> {
        self.program_in(&self.dir(home)).canonicalize().ok()
    }

    /// Each version has a directory of its own, so a new pin never disturbs a running agent.
    pub fn dir(&self, home: &Home) -> PathBuf {
        home.root().join("agents").join(format!("{}-{}", self.name, self.version))
    }

    pub fn program_in(&self, dir: &Path) -> PathBuf {
        dir.join("node_modules").join(&self.npm_name).join(self.program)
    }

    pub fn pin(&self) -> String {
        format!("{}@{}", self.npm_name, self.version)
    }
}
