//! Making a new clone. Until its sandbox first opens, nothing but git has written there, so this is
//! the one time that the host works in it. The commit may be an agent's, so its links are not followed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use hub_core::files::{self, Durability};
use hub_core::git::{CommitId, Git};
use hub_core::process::{Stop, Vacancy};
use hub_core::{Context, Result, bail, digest, err};
use serde::{Deserialize, Serialize};
use sessions::sandbox::Backend;

use super::settings::{LFS, Settings, required_filters};
use super::{PrivateClone, Repository, commit_hooks, fields};
use crate::config::WorkspaceConfig;
use crate::folders;
use crate::layout::Place;
use crate::records::Record;

pub struct Fresh<'a> {
    pub repository: &'a Repository,
    pub config: &'a WorkspaceConfig,
    pub place: Place,
    pub branch: &'a str,
    pub commit: &'a CommitId,
    /// The target's name points at this, for the agent to compare with.
    pub target: &'a CommitId,
    pub stop: &'a Stop,
}

/// What a clone has from the owner besides the repository's objects. It is kept beside the clone,
/// out of the sandbox's reach, and a plain repository has none.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Lent {
    /// Folders of submodules' objects.
    pub readable: BTreeSet<PathBuf>,
    /// The ignored files that were copied in, each with its SHA-256.
    pub copies: BTreeMap<String, String>,
}

impl Record for Lent {
    const FILE: &'static str = "lent.json";
    const DURABILITY: Durability = Durability::Synced;
}

impl Fresh<'_> {
    /// Makes the clone, in a folder that must not exist. A failure leaves none of it.
    /// The owner is told of anything that is missing from it in `notes`.
    pub fn make(
        &self,
        backend: &Backend,
        variables: &[(&str, String)],
        notes: &mut Vec<String>,
    ) -> Result<PrivateClone> {
        let dir = &self.place.clone;
        fs::create_dir_all(&self.place.dir).and_then(|()| fs::create_dir(dir)).at(dir)?;
        self.fill(backend, variables, notes).or_else(|error| folders::remove(dir).and(Err(error)))
    }

    fn fill(
        &self,
        backend: &Backend,
        variables: &[(&str, String)],
        notes: &mut Vec<String>,
    ) -> Result<PrivateClone> {
        let (repository, place) = (self.repository, &self.place);
        repository.fetch_promised(self.commit, self.stop)?;
        let filler = place.reserve_filler()?;
        self.init(&filler)?;
        self.git(["reset", "--quiet", "--hard", self.commit.as_str()]).stdin(filler.share()?).run()?;

        let filtered = self.filtered_files()?;
        let mut settings = Settings::default();
        settings.add_filters(&repository.facts, &Vec::from_iter(filtered.keys().cloned()));
        if self.config.commit_hooks {
            commit_hooks::install(repository, &place.clone, &mut settings)?;
        }
        self.append("config", &settings.0)?;
        let submodules = match folders::exists(&place.clone.join(".gitmodules")) {
            true => repository.submodules(self.commit, self.target, self.stop)?,
            false => Vec::new(),
        };
        let lent = Lent { readable: submodules.iter().flat_map(|it| it.borrows()).collect(), ..self.copy()? };
        match lent.readable.is_empty() && lent.copies.is_empty() {
            true => Lent::remove(&place.dir)?,
            false => lent.write(&place.dir)?,
        }
        for path in filtered.values().flatten() {
            files::remove(&place.clone.join(path))?;
        }

        // The sandbox gets only the folders that exist when it opens.
        let uses_lfs = filtered.get(LFS).is_some_and(|paths| !paths.is_empty());
        let unfetched =
            uses_lfs.then(|| repository.fetch_large_files(self.commit, self.stop).err()).flatten();
        let clone = PrivateClone::open(backend, repository, place.clone(), variables, self.stop)?;
        for (filter, paths) in filtered.iter().filter(|(_, paths)| !paths.is_empty()) {
            if let Err(error) = clone.check_out_files(paths) {
                return Err(filter_failure(
                    filter,
                    &paths[0],
                    &unfetched.filter(|_| filter == LFS).unwrap_or(error),
                ));
            }
        }
        notes.extend(clone.fill_submodules(&submodules, self.config)?);
        Ok(clone)
    }

    fn init(&self, filler: &Vacancy) -> Result<()> {
        let (facts, git_dir) = (&self.repository.facts, self.place.clone.join(".git"));
        let init = self.git(["init", "--quiet", "--template=", "--initial-branch", self.branch]);
        let init =
            init.args(["--object-format", &facts.object_format]).env("GIT_DEFAULT_REF_FORMAT", "files");
        init.stdin(filler.share()?).run()?;

        let write = |name: &str, bytes: &[u8]| files::write(&git_dir.join(name), bytes, Durability::Unsynced);
        write("objects/info/alternates", facts.common_dir.join("objects").as_os_str().as_encoded_bytes())?;
        let target = format!("refs/heads/{}", self.repository.target_branch);
        write(&target, format!("{}\n", self.target).as_bytes())?;
        if let Some(shallow) = files::read(&facts.common_dir.join("shallow"))? {
            write("shallow", &shallow)?;
        }
        self.append("config", &Settings::plain(facts).0)
    }

    /// Each filter that the clone needs, with the files that it applies to.
    fn filtered_files(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let mut names = required_filters(&self.repository.facts, self.config);
        let mut attributes = Vec::new();
        if let Some(file) = folders::open_plain(&self.place.clone, ".gitattributes".as_ref()) {
            file.take(1 << 20).read_to_end(&mut attributes).at(&self.place.clone)?;
        }
        let uses_lfs = String::from_utf8_lossy(&attributes)
            .lines()
            .any(|line| !line.starts_with('#') && line.split_whitespace().any(|word| word == "filter=lfs"));
        if uses_lfs && !self.config.without_filters.iter().chain(&names).any(|name| name == LFS) {
            names.push(LFS.into());
        }
        let with_files = |name: String| {
            let list = self.git(["ls-files", "-z", &format!(":(attr:filter={name})")]);
            let listed = list.env("GIT_LITERAL_PATHSPECS", "0").text()?;
            let is_file = |path: &&str| folders::open_plain(&self.place.clone, path.as_ref()).is_some();
            Ok((name, fields(&listed).filter(is_file).map(str::to_owned).collect()))
        };
        names.into_iter().map(with_files).collect()
    }

    /// Copies in the ignored files that `workspace.copy` names, and keeps them ignored.
    fn copy(&self) -> Result<Lent> {
        let mut lent = Lent::default();
        if self.config.copy.is_empty() {
            return Ok(lent);
        }
        let list =
            self.repository.git(["ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--"]);
        let listed =
            list.args(&self.config.copy).env("GIT_LITERAL_PATHSPECS", "0").text().map_err(|error| {
                err!(Setup, "{error}; correct `workspace.copy` in .radian/arc/config.toml")
            })?;
        for path in fields(&listed).filter(|path| !Path::new(path).starts_with(".radian")) {
            let (from, to) = (self.repository.root.join(path), self.place.clone.join(path));
            if from.is_file() && !folders::exists(&to) {
                self.make_way_for(path)?;
                fs::copy(&from, &to).at(&from)?;
                lent.copies.insert(path.into(), File::open(&to).and_then(digest::sha256_of).at(&to)?);
            }
        }
        self.append("info/exclude", &super::clone::patterns(lent.copies.keys())).map(|()| lent)
    }

    fn make_way_for(&self, path: &str) -> Result<()> {
        let mut dir = self.place.clone.clone();
        for name in Path::new(path).parent().into_iter().flatten() {
            dir.push(name);
            match dir.symlink_metadata() {
                Ok(found) if found.is_dir() => {}
                Ok(_) => bail!(
                    Refused,
                    "`workspace.copy` names {path}, but in {} `{}` is a link or a file",
                    self.commit.short(),
                    name.display()
                ),
                Err(_) => fs::create_dir(&dir).at(&dir)?,
            }
        }
        Ok(())
    }

    fn append(&self, name: &str, text: &str) -> Result<()> {
        let path = self.place.clone.join(".git").join(name);
        files::append(&path)?.write_all(text.as_bytes()).at(&path)
    }

    /// With none of the owner's settings, so that no attribute in the commit can name a program.
    fn git<const N: usize>(&self, args: [&str; N]) -> Git {
        let git = Git::new(&self.place.clone, args).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let git = git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_COUNT", "0");
        git.env("GIT_CONFIG_PARAMETERS", "'core.attributesFile=/dev/null'").stop_on(self.stop)
    }
}

fn filter_failure(filter: &str, path: &str, error: &hub_core::Error) -> hub_core::Error {
    let remedy = match filter {
        LFS => "install git-lfs, and see that `git lfs fetch` works in your checkout".to_owned(),
        _ => format!("install its program, or add \"{filter}\" to `workspace.without_filters`"),
    };
    err!(Setup, "the `{filter}` filter, which {path} needs, does not work ({error}); {remedy}")
}
