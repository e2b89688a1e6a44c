//! The policy of a session that works in the owner's own checkout.
//!
//! The owner's git, agents and hub also work there, unconfined, so whatever tells them to run a
//! program is guarded.

use std::fs;
use std::path::{Path, PathBuf};

use hub_core::git::Git;
use hub_core::{Context, Result, Settings, bail, digest, files};

use super::guard::{Exclusion, Guard, Placeholder};
use super::{Policy, config};
use crate::journal::{SessionId, SessionsDir, canonical};

/// Radian's store, and what each agent reads its hooks, MCP servers and permissions from.
const SETTINGS_FOLDERS: [&str; 5] = [".radian", ".claude", ".codex", ".gemini", ".opencode"];

/// Each with contents that mean the same as no file.
const SETTINGS_FILES: [(&str, &str); 3] =
    [(".mcp.json", "{\"mcpServers\": {}}\n"), ("opencode.json", ""), ("opencode.jsonc", "")];

/// OpenCode does not start unless it finds its ignore file, or can write it.
const OPENCODE_IGNORES: &str = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n";

/// How far submodules, and the folders in their names, are followed.
const MAX_DEPTH: usize = 16;

impl Policy {
    /// For a session in `workspace`, which need not be in a repository. The journals of
    /// `$RADIAN_SESSION_DIR` are hidden; any other folder of journals is for the caller to hide.
    pub fn for_checkout(settings: &Settings, workspace: &Path, session: &SessionId) -> Result<Self> {
        let workspace = workspace.canonicalize().at(workspace)?;
        let name = &digest::sha256(workspace.as_os_str().as_encoded_bytes())[..12];
        let dir = settings.home().root().join("checkouts").join(name);
        let private_dir = dir.join("sessions").join(session.as_str());
        let mut policy = Self::for_clone(workspace.clone(), private_dir, dir.join("cache"));
        if !config::is_on(settings)? {
            return Ok(policy);
        }
        let journals = SessionsDir::new(settings.home(), None);
        for own in [settings.home().root(), journals.path()] {
            if workspace.starts_with(canonical(own)) {
                let own = own.display();
                bail!(
                    Refused,
                    "radian keeps its own files in {own}; start the session in a project's folder"
                );
            }
        }
        // Only what exists can be hidden.
        if !journals.path().exists() {
            files::create_private_dir(journals.path())?;
        }

        policy.guards.extend(SETTINGS_FOLDERS.map(|name| Guard::folder(workspace.join(name))));
        policy.guards.extend(SETTINGS_FILES.map(|(name, empty)| Guard::file(workspace.join(name), empty)));
        policy.guards.push(Guard::file(workspace.join(".opencode/.gitignore"), OPENCODE_IGNORES));
        let repository = Repository::around(&workspace);
        if repository.as_ref().is_none_or(|repository| repository.root != workspace) {
            policy.guards.push(Guard::folder(workspace.join(".git")));
        }
        let policy = match repository {
            Some(repository) => repository.open_to(policy)?,
            None => policy,
        };
        Ok(policy.hidden(journals.path()))
    }
}

struct Repository {
    root: PathBuf,
    git_dir: PathBuf,
    /// Differs from `git_dir` in a linked worktree.
    common_dir: PathBuf,
}

impl Repository {
    /// The one that `folder` is in, unless that is a repository of the whole home.
    fn around(folder: &Path) -> Option<Self> {
        let asked =
            ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let answer = Git::new(&folder.to_owned(), asked).text().ok()?;
        let paths: Vec<_> = answer.lines().map(|line| canonical(line.as_ref())).collect();
        let [root, git_dir, common_dir] = paths.try_into().ok()?;
        let home = std::env::home_dir().map(|home| canonical(&home));
        let holds_home = home.is_some_and(|home| home.starts_with(&root) || home.starts_with(&common_dir));
        (folder.starts_with(&root) && !holds_home).then_some(Self { root, git_dir, common_dir })
    }

    /// Adds what `git commit` needs, and guards the rest.
    fn open_to(&self, mut policy: Policy) -> Result<Policy> {
        if self.root != policy.workspace {
            policy = policy.readable(&self.root);
        }
        let objects = self.common_dir.join("objects");
        let borrowed = files::read_text(&objects.join("info/alternates"))?.unwrap_or_default();
        let borrowed = borrowed.lines().map(|line| objects.join(line)).filter(|dir| dir.ends_with("objects"));
        policy = borrowed.filter(|dir| *dir != objects).fold(policy, Policy::readable);
        self.guard(&mut policy.guards, MAX_DEPTH)?;
        for Guard { path, placeholder } in &mut policy.guards {
            if let Some(Placeholder::File { exclusion, .. }) = placeholder {
                *exclusion = self.exclusion_of(path);
            }
        }
        Ok(policy.writable(&self.common_dir).writable(&self.git_dir))
    }

    fn exclusion_of(&self, path: &Path) -> Option<Exclusion> {
        let path = canonical(path.parent()?).join(path.file_name()?);
        let relative =
            path.strip_prefix(&self.root).ok().filter(|it| it.iter().all(|name| name != ".git"))?;
        let escaped = |c: char| "*?[\\ ".contains(c).then_some('\\').into_iter().chain([c]);
        let pattern = "/".chars().chain(relative.to_str()?.chars().flat_map(escaped)).collect();
        Some(Exclusion { git_dir: self.common_dir.clone(), pattern })
    }

    fn guard(&self, guards: &mut Vec<Guard>, depth: usize) -> Result<()> {
        if self.root.join(".git") != self.git_dir {
            guards.push(Guard::while_there(self.root.join(".git")));
        }
        guard_git_dirs(&self.common_dir, guards, MAX_DEPTH)?;
        if self.git_dir != self.common_dir {
            guards.push(Guard::file(self.git_dir.join("gitdir"), ""));
            guards.extend(per_worktree(&self.git_dir));
            guard_git_dirs(&self.git_dir.join("modules"), guards, MAX_DEPTH)?;
        }
        self.guard_configured(guards)?;

        if !self.root.join(".gitmodules").is_file() || depth == 0 {
            return Ok(());
        }
        for (_, path) in self.settings(&["--file", ".gitmodules"], r"^submodule\..*\.path$")? {
            let folder = canonical(&self.root.join(path));
            if !folder.starts_with(&self.root) || folder == self.root || !folder.is_dir() {
                continue;
            }
            match Self::around(&folder).filter(|submodule| submodule.root == folder) {
                Some(submodule) => submodule.guard(guards, depth - 1)?,
                // Git takes an empty `.git` here for damage, so the whole folder is guarded.
                None if files::list(&folder)?.is_empty() => guards.push(Guard::while_there(folder)),
                None => {}
            }
        }
        Ok(())
    }

    /// The hooks and settings that git's settings lead to, which may be among the working files.
    fn guard_configured(&self, guards: &mut Vec<Guard>) -> Result<()> {
        for (origin, _) in self.settings(&[], ".")? {
            guards.push(Guard::file(origin, ""));
        }
        for (origin, included) in self.settings(&["--type=path"], r"^include(if\..*)?\.path$")? {
            guards.push(Guard::file(origin.with_file_name("").join(included), ""));
        }
        let configured = self.settings(&["--type=path"], r"^core\.hookspath$")?;
        let configured = configured.into_iter().filter(|(_, dir)| !dir.is_empty());
        for dir in configured.map(|(_, dir)| self.root.join(dir)).chain([self.common_dir.join("hooks")]) {
            let hooks = fs::read_dir(&dir).into_iter().flatten().flatten().map(|hook| hook.path());
            guards.extend(hooks.filter(|hook| hook.is_symlink()).map(Guard::folder));
            guards.push(Guard::folder(dir));
        }
        Ok(())
    }

    /// The value of each setting whose name matches, with the file that sets it.
    fn settings(&self, options: &[&str], names: &str) -> Result<Vec<(PathBuf, String)>> {
        let git = Git::new(&self.root, ["config", "--null", "--show-origin"]).args(options);
        let listing = git.args(["--get-regexp", names]).answer()?.unwrap_or_default();
        let fields: Vec<_> = listing.split('\0').collect();
        let settings = fields.chunks_exact(2).filter_map(|pair| {
            let (_name, value) = pair[1].split_once('\n').unwrap_or_default();
            Some((self.root.join(pair[0].strip_prefix("file:")?), value.to_owned()))
        });
        Ok(settings.collect())
    }
}

/// Guards the git directory at `dir`, or those beneath it, with their submodules'.
fn guard_git_dirs(dir: &Path, guards: &mut Vec<Guard>, depth: usize) -> Result<()> {
    if !dir.is_dir() || dir.is_symlink() || depth == 0 {
        return Ok(());
    }
    if !dir.join("config").is_file() {
        return files::list(dir)?
            .iter()
            .try_for_each(|name| guard_git_dirs(&dir.join(name), guards, depth - 1));
    }
    guards.extend(["config", "objects/info/alternates"].map(|name| Guard::file(dir.join(name), "")));
    guards.extend(per_worktree(dir));
    // All of `worktrees`: git inside cannot see the other working trees, and would prune them.
    guards.extend(["hooks", "worktrees"].map(|name| Guard::folder(dir.join(name))));
    for name in files::list(&dir.join("worktrees"))? {
        let worktree = dir.join("worktrees").join(name);
        let pointer = fs::read_to_string(worktree.join("gitdir")).map(|path| worktree.join(path.trim_end()));
        guards.extend(pointer.ok().filter(|pointer| pointer.is_file()).map(Guard::while_there));
    }
    guard_git_dirs(&dir.join("modules"), guards, depth - 1)
}

fn per_worktree(git_dir: &Path) -> [Guard; 2] {
    [Guard::file(git_dir.join("commondir"), ".\n"), Guard::file(git_dir.join("config.worktree"), "")]
}
