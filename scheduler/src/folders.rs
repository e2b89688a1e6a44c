//! Whole folders that sandboxed code has written. No link in them is followed.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::path::Path;
use std::process::Command;

use hub_core::process::{self, Limits, Stop, Vacancy};
use hub_core::{Context, Result, bail, files, text};

/// What is directly in `dir`, by name.
pub fn entries(dir: &Path) -> Result<Vec<(OsString, Metadata)>> {
    let read = || -> std::io::Result<Vec<_>> {
        fs::read_dir(dir)?.map(|entry| entry.and_then(|it| Ok((it.file_name(), it.metadata()?)))).collect()
    };
    let mut entries = read().at(dir)?;
    entries.sort_by(|(one, _), (other, _)| one.cmp(other));
    Ok(entries)
}

/// Whether anything is at `path`, if only a link to nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Opens a regular file, provided that no link leads to it from `root`.
pub fn open_plain(root: &Path, relative: &Path) -> Option<File> {
    let path = root.canonicalize().ok()?.join(relative);
    (path.canonicalize().ok()? == path && path.is_file()).then(|| File::open(path).ok())?
}

/// The bytes in a file, or in all the files of a folder. What cannot be read counts as nothing.
pub fn size(path: &Path) -> u64 {
    let of = |path: &Path, metadata: Metadata| match metadata.is_dir() {
        true => size(path),
        false => metadata.len(),
    };
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            entries.filter_map(|entry| Some(of(&entry.path(), entry.metadata().ok()?))).sum()
        }
        other => other.map_or(0, |metadata| metadata.len()),
    }
}

/// Copies `from`, with its links and times, to `to`, which must not exist.
pub fn copy(from: &Path, to: &Path, filler: &Vacancy, stop: &Stop) -> Result<()> {
    let mut said = files::scratch("")?;
    let mut cp = Command::new("cp");
    cp.arg("-a").args([from, to]).stdin(filler.share()?).stderr(said.try_clone().at(to)?);
    let ending = process::run(&mut cp, &Limits { stop: stop.clone(), ..Limits::default() });
    if !ending.context("cannot run cp")?.success() {
        let said = files::tail(&mut said, 400).unwrap_or_default();
        bail!(Failed, "cannot copy {}: {}", from.display(), text::one_line(&said));
    }
    Ok(())
}

/// Removes a folder if it is there, even one in which a tool has left read-only folders.
pub fn remove(dir: &Path) -> Result<()> {
    files::remove_dir(dir).or_else(|_| {
        let _ = process::run(Command::new("chmod").args(["-R", "u+rwX"]).arg(dir), &Limits::default());
        files::remove_dir(dir)
    })
}
