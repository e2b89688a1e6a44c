//! Making a restored workspace safe to run git in. Whatever could make git run a program, or write
//! outside the folder, is renamed to `<name>.from-agent`, where the owner can still read it.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use hub_core::{Context, Result, digest};

use crate::folders::{self, exists};
use crate::git::Repository;

/// Settings, hooks, the way to another folder's settings, and the to-do lists that hold `exec` lines.
const OBEYED: [&str; 7] =
    ["config", "config.worktree", "hooks", "commondir", "rebase-merge", "rebase-apply", "sequencer"];

pub fn all(root: &Path, repository: &Repository) -> Result<()> {
    let root = root.canonicalize().at(root)?;
    Disarmer { root: &root, repository }.visit(&root, false)
}

struct Disarmer<'a> {
    root: &'a Path,
    repository: &'a Repository,
}

impl Disarmer<'_> {
    fn visit(&self, dir: &Path, is_in_git_dir: bool) -> Result<()> {
        // Git takes any folder with these for a repository, whatever its name.
        let has = |name| exists(&dir.join(name));
        let is_git_dir = has("HEAD") && (has("objects") || has("commondir"));
        for (name, found) in folders::entries(dir)? {
            let path = dir.join(&name);
            if found.is_dir() {
                self.visit(&path, is_in_git_dir || is_git_dir || name.eq_ignore_ascii_case(".git"))?;
            } else if found.is_symlink() && (is_in_git_dir || is_git_dir) {
                // Under any name, git might take a link for a ref or a log, and write through it.
                let target = fs::read_link(&path).at(&path)?.into_os_string().into_encoded_bytes();
                fs::remove_file(&path).and_then(|()| fs::write(&path, target)).at(&path)?;
                set_aside(&path)?;
            } else if name.eq_ignore_ascii_case(".git") && !self.points_inside(&path, dir) {
                set_aside(&path)?;
            }
        }
        if is_git_dir { self.disarm(dir) } else { Ok(()) }
    }

    fn disarm(&self, git_dir: &Path) -> Result<()> {
        let is_sha256 = read(&git_dir.join("config")).contains("objectformat = sha256");
        OBEYED
            .iter()
            .map(|name| git_dir.join(name))
            .filter(|path| exists(path))
            .try_for_each(|path| set_aside(&path))?;
        let alternates = git_dir.join("objects/info/alternates");
        if !read(&alternates).lines().all(|line| self.repository.is_own_folder(line.as_ref())) {
            set_aside(&alternates)?;
        }

        let mut config =
            "[core]\n\trepositoryformatversion = 1\n\tlogallrefupdates = true\n[extensions]\n".to_owned();
        config.extend(is_sha256.then_some("\tobjectformat = sha256\n"));
        config.extend(git_dir.join("reftable").is_dir().then_some("\trefstorage = reftable\n"));
        fs::write(git_dir.join("config"), config).at(git_dir)
    }

    /// Whether a `.git` file names, by a relative path, a folder that is disarmed too.
    fn points_inside(&self, file: &Path, dir: &Path) -> bool {
        let named = read(file)
            .strip_prefix("gitdir: ")
            .map(|path| PathBuf::from(path.trim_end_matches(['\n', '\r'])));
        let real =
            named.filter(|path| path.is_relative()).and_then(|path| dir.join(path).canonicalize().ok());
        real.is_some_and(|real| real.starts_with(self.root))
    }
}

/// The start of a regular file, or else nothing.
fn read(path: &Path) -> String {
    let mut bytes = Vec::new();
    if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        let _ = fs::File::open(path).and_then(|file| file.take(1 << 20).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn set_aside(path: &Path) -> Result<()> {
    let mut aside = path.with_added_extension("from-agent");
    if exists(&aside) {
        aside.add_extension(digest::random_hex::<4>());
    }
    fs::rename(path, aside).at(path)
}
