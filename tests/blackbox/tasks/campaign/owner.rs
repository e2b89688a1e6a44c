//! What the owner does with git while the tasks run.

use std::path::PathBuf;

use super::Repo;
use crate::support::Output;

/// Staged, unstaged, untracked, in the way of a task, and ignored.
pub const EDITS: [&str; 5] = ["a.txt", "b.txt", "untracked.txt", "drafts/letter", "notes.local"];

pub struct Owner<'r> {
    repo: &'r Repo<'r>,
    /// The repository whose `main` is the target.
    pub target: PathBuf,
    /// Where the owner commits: the checkout, or with a remote, another clone of it.
    desk: PathBuf,
    /// What the owner has made the target's tip, from before the first task on.
    pub commits: Vec<String>,
    /// What each of the [`EDITS`] but the staged one holds.
    pub edited: String,
}

impl<'r> Owner<'r> {
    pub fn new(repo: &'r Repo<'r>, has_remote: bool) -> Self {
        let (world, mut target, mut desk) = (repo.world, repo.dir.clone(), repo.dir.clone());
        if has_remote {
            (target, desk) = (repo.add_remote(), world.path("desk"));
            world.git(&target, &["config", "core.logAllRefUpdates", "true"]);
            world.git(world.root(), &["clone", "--quiet", "origin.git", "desk"]);
        }
        let commits = repo.git(&["rev-list", "main"]).lines().map(str::to_owned).collect();
        repo.write(EDITS[0], "staged\n");
        repo.git(&["add", EDITS[0]]);
        let mut owner = Self { repo, target, desk, commits, edited: String::new() };
        owner.edit();
        owner
    }

    pub fn has_remote(&self) -> bool {
        self.target != self.repo.dir
    }

    pub fn edit(&mut self) {
        self.edited += "the owner's edit\n";
        EDITS[1..].iter().for_each(|path| self.repo.write(path, &self.edited));
    }

    /// Says whether it got onto the target. Git refuses it if a landing gets in between.
    pub fn commit(&mut self) -> bool {
        let (world, file) = (self.repo.world, format!("owner/{}", self.commits.len()));
        let git = |args: &[&str]| {
            let output = Output::of(world.command("git").current_dir(&self.desk).args(args));
            (output.status == Some(0)).then_some(output.stdout)
        };
        if self.has_remote() {
            git(&["fetch", "--quiet"]).and_then(|_| git(&["reset", "--hard", "origin/main"])).unwrap();
        }
        world.write(self.desk.join(&file), &file);
        let made = git(&["add", &file]).and_then(|_| git(&["commit", "--message", &file, "--only", &file]));
        let is_there = made.is_some() && (!self.has_remote() || git(&["push", "--quiet"]).is_some());
        if is_there {
            self.commits.push(world.git(&self.desk, &["log", "-1", "--format=%H", "--", &file]));
        }
        is_there
    }
}
