//! Installing a pinned adapter from npm.
//!
//! npm works in a directory beside the final one, which appears by a rename once it is complete.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use hub_core::files::{self, Durability};
use hub_core::lock::Lock;
use hub_core::{Context, Home, Result, Settings, bail, err};

use super::node::Node;
use super::package::Package;
use super::{KnownAgent, searched_path};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// Installs the agent's adapter, and a private Node if the machine's is too old for it.
/// What is already installed is left alone.
pub fn install(settings: &Settings, agent: KnownAgent, progress: &mut dyn FnMut(&str)) -> Result<()> {
    let home = settings.home();
    if let Some(Err(lack)) = agent.oldest_node().map(|oldest| Node::find(home, oldest)) {
        progress(&format!("{} {lack}; it gets a private one", agent.title()));
        install_package(home, &Node::package(), progress)?;
    }
    install_package(home, &agent.package(), progress)
}

fn install_package(home: &Home, package: &Package, progress: &mut dyn FnMut(&str)) -> Result<()> {
    let (dir, pin) = (package.dir(home), package.pin());
    let lock_file = dir.with_added_extension("lock");
    let _lock = match Lock::take(&lock_file, Lock::BRIEFLY)? {
        Some(lock) => lock,
        None => {
            progress(&format!("waiting for another install of {pin}"));
            Lock::wait(&lock_file)?
        }
    };
    if package.installed(home).is_some() {
        progress(&format!("{pin} is already installed"));
        return Ok(());
    }

    let npm = which::which("npm").map_err(|_| {
        err!(
            Setup,
            "npm was not found ({}); install Node from https://nodejs.org and try again",
            searched_path()
        )
    })?;
    progress(&format!("installing {pin} in {}", dir.display()));
    let staging = fresh_staging_dir(&dir)?;
    let fetched = fetch(&npm, package, staging.path(), progress);
    fetched.map_err(|error| err!(Setup, "cannot install {pin}: {error}"))?;
    // A directory without its program is damaged, and nothing can be running from it.
    files::remove_dir(&dir)?;
    fs::rename(staging.path(), &dir).at(&dir)?;
    progress(&format!("installed {pin}"));
    Ok(())
}

/// Has a new name each time, since the npm of a killed install may still be writing to the last one.
fn fresh_staging_dir(dir: &Path) -> Result<tempfile::TempDir> {
    let parent = dir.parent().unwrap_or(dir);
    let prefix = format!(".{}.partial-", dir.file_name().unwrap_or_default().display());
    for leftover in files::list(parent)?.iter().filter(|name| name.starts_with(&prefix)) {
        let _ = files::remove_dir(&parent.join(leftover));
    }
    tempfile::Builder::new().prefix(&prefix).tempdir_in(parent).at(parent)
}

fn fetch(npm: &Path, package: &Package, dir: &Path, progress: &mut dyn FnMut(&str)) -> Result<()> {
    files::write(&dir.join("package.json"), "{\"private\":true}\n", Durability::Unsynced)?;
    let mut log = files::append(&dir.join("npm.log"))?;
    // npm stays in our process group, so that Ctrl-C reaches it.
    let mut child = Command::new(npm)
        .args(["install", "--save-exact", "--ignore-scripts", "--include=optional", "--global=false"])
        .args(["--no-engine-strict", "--no-audit", "--no-fund", "--loglevel=error", "--prefix"])
        .arg(dir)
        .arg(package.pin())
        .args(package.companions)
        .current_dir(dir)
        .stdin(Stdio::null())
        .stdout(log.try_clone().at(dir)?)
        .stderr(log.try_clone().at(dir)?)
        .spawn()
        .at(npm)?;
    let (exited, on_exit) = mpsc::channel();
    thread::Builder::new().spawn(move || exited.send(child.wait())).context("cannot start a thread")?;
    let started = Instant::now();
    let status = loop {
        match on_exit.recv_timeout(PROGRESS_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => {
                let megabytes = size_of_tree(dir.to_owned()) / 1_000_000;
                progress(&format!("  {megabytes} MB after {} s", started.elapsed().as_secs()));
            }
            waited => break waited.at(npm)?.at(npm)?,
        }
    };
    if !status.success() {
        let said = files::tail(&mut log, 2000).at(dir)?;
        bail!(Setup, "npm failed ({status}); fix what it reports and try again:\n{}", said.trim_end());
    }
    if !package.program_in(dir).is_file() {
        bail!(Setup, "the package has no {}; check which registry npm uses", package.program);
    }
    // Without this a power cut could keep the rename and lose the files.
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&log).at(dir)?;
    Ok(())
}

fn size_of_tree(dir: PathBuf) -> u64 {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size_of_tree(entry.path()),
        other => other.map_or(0, |metadata| metadata.len()),
    };
    entries.map(size).sum()
}
