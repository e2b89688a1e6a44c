//! Giving a clone the repository's commit hooks. They run only there, in the sandbox.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use hub_core::{Context, Result};

use super::Repository;
use super::settings::Settings;
use crate::folders;

const ON_COMMIT: [&str; 5] =
    ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit"];

/// How the names of git's other hooks begin. Those deploy and push, and a task has no use for them.
const OTHERS: &str = "pre-push pre-re pre-apply pre-auto post-checkout post-merge post-re post-update \
    post-apply post-index applypatch update reference-transaction proc-receive push-to sendemail fsmonitor";

pub fn install(repository: &Repository, clone: &Path, settings: &mut Settings) -> Result<()> {
    let Repository { root, facts, .. } = repository;
    let in_home = |path: &str| Some(std::env::home_dir()?.join(path.strip_prefix("~/")?));
    let named = facts.setting("core.hookspath").map(|path| in_home(path).unwrap_or_else(|| root.join(path)));
    let dir = named.unwrap_or_else(|| facts.common_dir.join("hooks"));
    if let Ok(relative) = dir.strip_prefix(root)
        && !relative.starts_with(".git")
        && !relative.starts_with("..")
    {
        // The clone has its own copy of that folder, or its install makes one.
        settings.add("core.hooksPath", &relative.to_string_lossy());
        return Ok(());
    }
    if !ON_COMMIT.iter().any(|name| dir.join(name).exists()) {
        return Ok(());
    }
    copy(&dir, &clone.join(".git/hooks"), &|name| {
        !name.ends_with(".sample") && name != ".git" && !OTHERS.split(' ').any(|it| name.starts_with(it))
    })
}

/// Hooks read the scripts beside them, so those come too.
fn copy(from: &Path, to: &Path, is_wanted: &dyn Fn(&str) -> bool) -> Result<()> {
    fs::create_dir(to).at(to)?;
    for (name, found) in folders::entries(from)?.iter().filter(|(name, _)| is_wanted(&name.to_string_lossy()))
    {
        let (from, to) = (from.join(name), to.join(name));
        match fs::read_link(&from).ok().filter(|link: &PathBuf| link.is_relative()) {
            // Such as `../../scripts/lint`, which then means the clone's own.
            Some(link) => symlink(link, &to).at(&to)?,
            None if found.is_dir() => copy(&from, &to, &|_| true)?,
            None if from.is_file() => drop(fs::copy(&from, &to).at(&from)?),
            None => {}
        }
    }
    Ok(())
}
