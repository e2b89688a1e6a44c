//! Submodules. A clone borrows each from the owner's copy of it, and fetches those that the owner lacks.
//!
//! `.gitmodules` may be an agent's. Only an entry that the target has too leads to one of the owner's
//! repositories, or to a fetch with the owner's credentials. Any other is fetched in the sandbox.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::{Result, bail, err, files};

use super::settings::{Settings, required_filters};
use super::{GitFacts, PrivateClone, Repository, fields};
use crate::config::WorkspaceConfig;

/// Where a commit goes that the remote sent when it was asked for by name.
const FETCHED: &str = "refs/radian/fetched";

const FILL: &str = r#"
path=$1 commit=$2 url=$3 format=$4 objects=$5 shallow=$6
mkdir -p "./$path" && cd "./$path" || exit
if [ ! -e .git ]; then
    trap 'rm -rf .git' EXIT
    git init --quiet --template= --object-format "$format" && cat >> .git/config || exit
    [ -z "$shallow" ] || printf %s "$shallow" > .git/shallow
fi
if [ -n "$objects" ]; then
    echo "$objects" > "$(git rev-parse --git-path objects/info/alternates)"
    git checkout --quiet --detach "$commit" || exit
else
    git fetch --quiet --no-tags --depth=1 -- "$url" "$commit" && git checkout --quiet --detach "$commit" || exit
    trap - EXIT
    git submodule --quiet update --init --recursive --depth=1 || exit
fi
trap - EXIT
"#;

/// An entry of `.gitmodules`, with the commit that its path points at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declared {
    name: String,
    pub path: String,
    url: String,
    pub commit: CommitId,
    is_optional: bool,
}

pub struct Submodule {
    /// Its path is from the top of the clone.
    pub declared: Declared,
    /// The owner's copy, which has its commit.
    lender: Option<Repository>,
    /// Whether the target has it otherwise, or not at all.
    is_changed: bool,
}

impl Submodule {
    pub fn borrows(&self) -> impl Iterator<Item = PathBuf> {
        self.lender.iter().flat_map(Repository::borrowed)
    }
}

impl Repository {
    /// The submodules of `commit`, at any depth, outer ones first.
    pub fn submodules(&self, commit: &CommitId, target: &CommitId, stop: &Stop) -> Result<Vec<Submodule>> {
        let declared = self.declared(commit)?;
        let trusted = if commit == target { declared.clone() } else { self.declared(target)? };
        let mut submodules = Vec::new();
        for declared in declared {
            let (lender, mut inner) = (self.lender(&declared, &trusted), Vec::new());
            match &lender {
                Some(lender) => {
                    lender.lend(&declared, stop)?;
                    inner = lender.submodules(&declared.commit, &declared.commit, stop)?;
                }
                None if declared.is_optional && trusted.contains(&declared) => continue,
                None => {}
            }
            for Submodule { declared: inner, .. } in &mut inner {
                inner.path = format!("{}/{}", declared.path, inner.path);
            }
            submodules.push(Submodule { is_changed: !trusted.contains(&declared), declared, lender });
            submodules.append(&mut inner);
        }
        Ok(submodules)
    }

    /// Refuses a pointer at `path` to a commit that only `clone` has, after saving that commit as `branch`
    /// in the owner's copy. Returns false if the owner has no copy to ask.
    pub fn check_pointer(
        &self,
        clone: &PrivateClone,
        (base, head): (&CommitId, &CommitId),
        path: &str,
        branch: &str,
        stop: &Stop,
    ) -> Result<bool> {
        let trusted = self.declared(base)?;
        let Some(declared) = self.declared(head)?.into_iter().find(|it| it.path == path) else {
            bail!(Refused, "the worker left a repository of its own at {path}, whose files would not land");
        };
        let Some(lender) = self.lender(&declared, &trusted) else { return Ok(false) };
        let (commit, must_be_pushed) = (&declared.commit, self.remote.is_some());
        if !lender.publishes(commit, must_be_pushed)? {
            // Offline, the refusal below is the right answer too.
            let _ = lender.update(commit, stop);
        }
        if lender.publishes(commit, must_be_pushed)? {
            return Ok(true);
        }
        let before = trusted.iter().filter(|it| it.name == declared.name).map(|it| &it.commit);
        let saved = clone.pack_in(path, commit, &Vec::from_iter(before)).and_then(|pack| {
            lender.import(pack)?;
            let tip = lender.branch_tip(branch)?;
            tip.iter().try_for_each(|tip| lender.pin(&"replaced", tip))?;
            lender.move_branch(branch, tip.as_ref(), commit)
        });
        let next = match (saved, must_be_pushed) {
            (Ok(()), true) => format!("it is now the branch {branch} in your {path}: push that"),
            (Ok(()), false) => format!("it is now the branch {branch} in your {path}: merge that there"),
            (Err(_), _) => "`radian arc restore` gives you the clone: publish the commit".to_owned(),
        };
        let commit = commit.short();
        bail!(
            Refused,
            "the submodule {path} points at {commit}, which exists only here; {next}, then rework the task"
        )
    }

    pub(super) fn declared(&self, commit: &CommitId) -> Result<Vec<Declared>> {
        // Git fails if there is no such file, and if it is not one that git could use.
        let mut read =
            self.git(["config", "--blob", &format!("{commit}:.gitmodules"), "--list", "-z"]).output()?;
        let listed = if read.ending.success() { read.text()? } else { String::new() };
        let settings = Vec::from_iter(fields(&listed).filter_map(|setting| setting.split_once('\n')));
        let is_inside = |path: &str| {
            !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let paths = settings.iter().filter_map(|&(key, path)| {
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
            (is_inside(name) && is_inside(path)).then_some((name, path.trim_end_matches('/')))
        });
        let paths = Vec::from_iter(paths);
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let tree = self.git(["ls-tree", "--full-tree", "-z", commit.as_str(), "--"]);
        let tree = tree.args(paths.iter().map(|(_, path)| path)).text()?;
        let links = fields(&tree).filter_map(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'));
        let declare = |(commit, path): (&str, &str)| {
            let (name, _) = paths.iter().rfind(|(_, named)| *named == path)?;
            let key = |last| format!("submodule.{name}.{last}");
            let value =
                |last| settings.iter().rfind(|(found, _)| *found == key(last)).map(|(_, value)| *value);
            Some(Declared {
                name: (*name).into(),
                path: path.into(),
                url: value("url").unwrap_or_default().into(),
                commit: commit.parse().ok()?,
                is_optional: self.facts.setting(&key("update")).or(value("update")) == Some("none"),
            })
        };
        Ok(links.filter_map(declare).collect())
    }

    /// The owner's copy of a submodule.
    fn lender(&self, declared: &Declared, trusted: &[Declared]) -> Option<Self> {
        let trusted = trusted.iter().find(|it| it.name == declared.name && it.url == declared.url)?;
        let checkout = Some(self.root.join(&trusted.path)).filter(|dir| dir.join(".git").exists());
        let root = checkout.unwrap_or_else(|| self.facts.common_dir.join("modules").join(&trusted.name));
        let facts = GitFacts::read(&root).ok().filter(|facts| facts.common_dir != self.facts.common_dir)?;
        let remote = facts.remotes.iter().find(|name| *name == "origin").or(facts.remotes.first()).cloned();
        Some(Self { root, facts: Arc::new(facts), remote, ..self.clone() })
    }

    /// Gets all that a checkout of a submodule's commit needs, and keeps it from being pruned.
    fn lend(&self, Declared { path, commit, .. }: &Declared, stop: &Stop) -> Result<()> {
        if !self.has_commit(commit)? {
            self.update(commit, stop).map_err(|error| {
                err!(Setup, "the submodule {path} needs {}, which cannot be fetched: {error}", commit.short())
            })?;
        }
        self.pin(&"lent", commit)?;
        self.fetch_contents(commit, stop)
    }

    fn update(&self, wanted: &CommitId, stop: &Stop) -> Result<()> {
        let remote = self.remote.as_ref().ok_or_else(|| err!(Setup, "your copy of it has no remote"))?;
        self.fetch(remote, stop).run()?;
        if !self.has_commit(wanted)? {
            self.fetch(remote, stop).args([format!("{wanted}:{FETCHED}/{wanted}")]).run()?;
        }
        Ok(())
    }

    /// Whether others can get `commit`. If nothing is pushed, a branch of the owner's will do.
    fn publishes(&self, commit: &CommitId, must_be_pushed: bool) -> Result<bool> {
        if !self.has_commit(commit)? {
            return Ok(false);
        }
        let list = self.git(["for-each-ref", "--format=%(refname)", "--contains", commit.as_str()]);
        let list =
            list.args(["refs/remotes", "refs/tags", FETCHED]).args((!must_be_pushed).then_some("refs/heads"));
        Ok(list.text()?.lines().any(|name| !name.starts_with("refs/heads/work/")))
    }
}

impl PrivateClone {
    /// Checks each submodule out, keeping any edits in it. Returns a note for each that stays empty
    /// because the owner's is empty too, and it cannot be fetched.
    pub fn fill_submodules(&self, submodules: &[Submodule], config: &WorkspaceConfig) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for Submodule { declared: Declared { path, commit, url, .. }, lender, is_changed } in submodules {
            let (mut settings, mut objects, mut shallow) = (Settings::default(), PathBuf::new(), None);
            if let Some(Repository { facts, .. }) = lender {
                settings = Settings::plain(facts);
                settings.add_filters(facts, &required_filters(facts, config));
                (objects, shallow) =
                    (facts.common_dir.join("objects"), files::read_text(&facts.common_dir.join("shallow"))?);
            }
            settings.add("remote.origin.url", url);
            settings.add("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*");
            let format = if commit.as_str().len() == 64 { "sha256" } else { "sha1" };
            let fill = self.script("checkout", FILL).args([path, commit.as_str(), url, format]);
            let fill = fill.args([objects]).args([shallow.unwrap_or_default()]);
            let Err(error) = fill.stdin(files::scratch(&settings.0)?).run() else { continue };
            let commit = commit.short();
            match (lender, is_changed) {
                (Some(_), _) => bail!(Setup, "cannot check the submodule {path} out at {commit}: {error}"),
                (None, true) => bail!(
                    Refused,
                    "the submodule {path} points at {commit}, which cannot be fetched from {url} without credentials ({error}); push it, or add the submodule yourself"
                ),
                (None, false) => notes.push(format!(
                    "the submodule {path} is empty ({error}); run `git submodule update --init --recursive` in your checkout"
                )),
            }
        }
        Ok(notes)
    }
}
