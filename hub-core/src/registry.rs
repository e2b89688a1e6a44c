//! `repos.toml`: the repositories that the hub manages.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::files::{self, Durability};
use crate::toml_file::TomlFile;
use crate::{Context, Home, Result, bail, err};

crate::string_type! {
    /// A repository's name in the registry: 1 to 48 characters from `a-z`, `0-9` and `-`.
    RepoName, check_name
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Repo {
    pub name: RepoName,
    /// Absolute and canonical.
    pub path: PathBuf,
}

#[derive(Debug, Clone)]
pub struct Registry(Home);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document<R> {
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    repos: Vec<R>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Spanned<RepoName>,
    path: Spanned<PathBuf>,
}

/// Whether an entry whose directory is gone, or is no longer set up, is an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Paths {
    MustExist,
    MayBeGone,
}

impl Registry {
    pub const FILE_NAME: &str = "repos.toml";

    pub fn of(home: &Home) -> Self {
        Self(home.clone())
    }

    pub fn path(&self) -> PathBuf {
        self.0.hub_dir().join(Self::FILE_NAME)
    }

    /// The repositories, in file order.
    pub fn read(&self) -> Result<Vec<Repo>> {
        self.parse(Paths::MustExist)
    }

    /// Like [`Self::read`], but one repository that has vanished does not hide the others.
    pub fn read_tolerantly(&self) -> Result<Vec<Repo>> {
        self.parse(Paths::MayBeGone)
    }

    /// Registers the repository at `path`, by default under its directory's name.
    pub fn add(&self, path: &Path, name: Option<RepoName>) -> Result<Repo> {
        let path = canonical_arc_repository(path)?;
        let name = name.map_or_else(|| directory_name(&path), Ok)?;
        let _lock = self.0.lock_for_edit()?;
        let mut repos = self.read()?;
        let repo = Repo { name, path };
        if let Some(clash) = clash(&repos, &repo) {
            bail!(Failed, "{clash}");
        }
        repos.push(repo.clone());
        self.write(repos).map(|()| repo)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let _lock = self.0.lock_for_edit()?;
        let mut repos = self.read_tolerantly()?;
        let name = find(&repos, name)?.name.clone();
        repos.retain(|repo| repo.name != name);
        self.write(repos)
    }

    fn parse(&self, paths: Paths) -> Result<Vec<Repo>> {
        let Some(file) = TomlFile::read(&self.path())? else { return Ok(Vec::new()) };
        let mut repos = Vec::new();
        for Entry { name, path } in file.parse::<Document<Entry>>()?.repos {
            let (name_span, path_span) = (name.span(), path.span());
            let mut repo = Repo { name: name.into_inner(), path: path.into_inner() };
            if !repo.path.is_absolute() {
                return Err(
                    file.error_at(path_span, format_args!("{} is not an absolute path", repo.path.display()))
                );
            }
            match canonical_arc_repository(&repo.path) {
                Ok(canonical) => repo.path = canonical,
                Err(_) if paths == Paths::MayBeGone => {}
                Err(error) => {
                    let or_remove = format!("{error}, or `radian hub remove {}`", repo.name);
                    return Err(file.error_at(path_span, or_remove));
                }
            }
            if let Some(clash) = clash(&repos, &repo) {
                let same_name = find(&repos, repo.name.as_str()).is_ok();
                return Err(file.error_at(if same_name { name_span } else { path_span }, clash));
            }
            repos.push(repo);
        }
        Ok(repos)
    }

    fn write(&self, repos: Vec<Repo>) -> Result<()> {
        let text = toml::to_string(&Document { repos }).at(&self.path())?;
        files::write(&self.path(), text, Durability::Private)
    }
}

pub fn find<'a>(repos: &'a [Repo], name: &str) -> Result<&'a Repo> {
    let found = repos.iter().find(|repo| repo.name.as_str() == name);
    found.ok_or_else(|| err!(NotFound, "no repository named `{name}` is registered"))
}

fn clash(repos: &[Repo], new: &Repo) -> Option<String> {
    if let Some(other) = repos.iter().find(|other| other.path == new.path) {
        return Some(format!(
            "duplicate path: {} is already registered as `{}`",
            new.path.display(),
            other.name
        ));
    }
    let other = find(repos, new.name.as_str()).ok()?;
    Some(format!(
        "duplicate name: `{}` is already registered for {}; pick another name",
        new.name,
        other.path.display()
    ))
}

fn canonical_arc_repository(path: &Path) -> Result<PathBuf> {
    path.canonicalize().ok().filter(|path| path.join(".radian/arc").is_dir()).ok_or_else(|| {
        let path = path.display();
        err!(Failed, "{path} is not an arc repository: it has no .radian/arc/; run `radian arc init` there")
    })
}

fn directory_name(path: &Path) -> Result<RepoName> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.parse().map_err(|error| err!(Failed, "{error}; pass --name"))
}

fn check_name(name: &str) -> Result<()> {
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    if !(1..=48).contains(&name.len()) || !name.bytes().all(allowed) {
        bail!(Usage, "`{name}` is not a repository name: use 1 to 48 characters from a-z, 0-9 and -");
    }
    Ok(())
}
