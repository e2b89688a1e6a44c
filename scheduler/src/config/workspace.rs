//! `[workspace]`: what a clone gets besides the commit's files, and how long it stays.

use std::ffi::OsStr;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkspaceConfig {
    /// Git pathspecs of the owner's ignored files that a build needs.
    pub copy: Vec<String>,
    /// Names of folders, at any depth, that hold only what a build can make again.
    build_dirs: Vec<String>,
    pub commit_hooks: bool,
    pub hook_timeout_secs: u64,
    pub without_filters: Vec<String>,
    /// From a task's merge to the clean-up of its workspace.
    pub keep_secs: u64,
}

impl WorkspaceConfig {
    pub fn build_dirs(&self) -> &[String] {
        &self.build_dirs
    }

    pub fn is_build_dir(&self, name: &OsStr) -> bool {
        self.build_dirs.iter().any(|dir| name == dir.as_str())
    }
}

impl Default for WorkspaceConfig {
    fn default() -> Self {
        Self {
            copy: Vec::new(),
            build_dirs: vec!["target".into(), "node_modules".into()],
            commit_hooks: true,
            hook_timeout_secs: 3600,
            without_filters: Vec::new(),
            keep_secs: 600,
        }
    }
}
