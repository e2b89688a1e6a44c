//! `radian arc init`: setting a repository up, and saying what was found.

mod toolchains;

use std::io::BufRead;
use std::path::{Path, PathBuf};

use hub_core::files::{self, Durability};
use hub_core::git::Git;
use hub_core::process::Stop;
use hub_core::registry::{Registry, Repo, RepoName};
use hub_core::{Context, Result, Settings, bail, err};
use sessions::sandbox::Backend;

use self::toolchains::Commands;
use crate::attempt::agent_for;
use crate::git::GitFacts;
use crate::layout::STORE_DIR;
use crate::model::Slug;
use crate::{Project, Report};

const NEVER_TRACKED: [&str; 10] = [
    "ledger/",
    "runs/",
    "attempts/",
    "gates/",
    "worktrees/",
    "state.lock",
    "runner.lock",
    "worker-brief.md",
    "loop.log",
    "loop.log.1",
];
const TRACKABLE: [&str; 3] = ["config.toml", "plans/", "tasks/"];

/// Sets up the repository that holds `dir`, keeping whatever is there. With `track`, git is left
/// to see the configuration, the plans and the tasks.
pub fn init(settings: Settings, dir: &Path, track: bool, report: Report<'_>) -> Result<Project> {
    let dir = dir.canonicalize().at(dir)?;
    let top = Git::new(&dir, ["rev-parse", "--show-toplevel"]).run();
    let top = top
        .map_err(|error| {
            err!(Failed, "{} is not in a git checkout ({error}); run `git init` first", dir.display())
        })?
        .text()?;
    let project = Project::at(settings, Path::new(&top).canonicalize().at(&dir)?);
    let (layout, facts) = (&project.layout, GitFacts::read(project.root())?);

    let new_config = if layout.config().exists() { None } else { Some(first_config(&layout.root, &facts)?) };
    exclude(&facts.common_dir, track || is_tracked(&layout.root)?)?;
    for folder in ["plans", "tasks", "ledger"].map(|folder| layout.store.join(folder)) {
        std::fs::create_dir_all(&folder).at(&folder)?;
    }
    report("arc init".into());
    report(format!("  repository: {}", layout.root.display()));
    if let Some((text, _)) = &new_config {
        files::write(&layout.config(), text, Durability::Synced)?;
    }
    project.write(|_| Ok(()))?;

    let config = project.config()?;
    let found = new_config.map_or_else(|| "kept".into(), |(_, found)| format!("written{found}"));
    report(format!("  config: {STORE_DIR}/config.toml ({found})"));
    let repository = project.repository(&config)?;
    let place = repository
        .remote()
        .map_or("the local branch, as there is no remote".into(), |remote| format!("pushed to {remote}"));
    report(format!("  target: {} ({place})", config.target_branch()));
    let (_, profile) = config.profile_of_flow("default")?;
    for (what, lines) in [("install", &profile.install), ("test", &profile.commands)] {
        report(format!("  {what}: {}", if lines.is_empty() { "none".into() } else { lines.join("; ") }));
    }
    Ok(project)
}

/// The project that holds `dir`, set up first if it is not.
pub fn open(settings: Settings, dir: &Path, report: Report<'_>) -> Result<Project> {
    Project::discover(settings.clone(), dir).or_else(|_not_set_up| init(settings, dir, false, report))
}

/// Finds the repository in the registry, or adds it under a free name made from its folder's.
pub fn register(project: &Project, report: Report<'_>) -> Result<Repo> {
    let registry = Registry::of(project.settings.home());
    let repos = registry.read()?;
    if let Some(repo) = repos.iter().find(|repo| repo.path == project.root()) {
        return Ok(repo.clone());
    }
    let stem = Slug::from_words(&project.root().file_name().unwrap_or_default().to_string_lossy(), "repo")?;
    let mut names =
        std::iter::once(stem.to_string()).chain((2..).map(|number| format!("{stem:.40}-{number}")));
    let name = names.find(|name| repos.iter().all(|repo| repo.name.as_str() != name));
    let repo = registry.add(project.root(), name.map(RepoName::try_from).transpose()?)?;
    report(format!("added {} {}", repo.name, repo.path.display()));
    Ok(repo)
}

/// Tries what a task will need. Nothing here stops the set-up: each failure is a warning with its fix.
pub fn check(project: &Project, report: Report<'_>) -> Result<()> {
    let config = project.config()?;
    let repository = project.repository(&config)?;
    let target = repository.fetch_target(&Stop::default()).and_then(|tip| {
        repository.rehearse_push(&tip)?;
        Ok(format!("{} is at {}", repository.target_name(), tip.short()))
    });
    let (name, profile) = config.profile_of_flow("default")?;
    let tests = match profile.commands.is_empty() {
        true => Err(err!(
            Setup,
            "none found, so tasks merge untested; set `gate.profiles.{name}.commands` in {STORE_DIR}/config.toml"
        )),
        false => Ok("every task must pass them".to_owned()),
    };
    let sandbox = Backend::probe(&project.settings).map(|backend| backend.to_string());
    let agent =
        config.flow("default").and_then(|flow| agent_for(project, flow)).map(|agent| agent.name.to_string());

    report("checks".into());
    for (what, result) in [("target", target), ("tests", tests), ("sandbox", sandbox), ("agent", agent)] {
        report(result.map_or_else(
            |error| format!("  warning: {what}: {error}"),
            |found| format!("  ok: {what}: {found}"),
        ));
    }
    Ok(())
}

/// The file's text, and a phrase for what kind of project was found.
fn first_config(root: &PathBuf, facts: &GitFacts) -> Result<(String, String)> {
    let remote = match &facts.remotes[..] {
        [] => None,
        [only] => Some(only.as_str()),
        several if several.iter().any(|remote| remote == "origin") => Some("origin"),
        several => bail!(
            Failed,
            "there are several remotes ({}) and none is `origin`; name one in {STORE_DIR}/config.toml, as `remote` under [repository]",
            several.join(", ")
        ),
    };
    let branch_at = |name: &str, prefix: &str| {
        let branch = Git::new(root, ["symbolic-ref", "--quiet", name]).answer().ok()??;
        branch.strip_prefix(prefix).map(str::to_owned)
    };
    let of_remote = remote.and_then(|remote| {
        branch_at(&format!("refs/remotes/{remote}/HEAD"), &format!("refs/remotes/{remote}/"))
    });
    let branch = of_remote.or_else(|| branch_at("HEAD", "refs/heads/")).unwrap_or("main".into());

    let Commands { kinds, install, test } = Commands::detect(root);
    let remote = match remote {
        Some(remote) => format!("remote = {}", toml::Value::from(remote)),
        None => {
            "# With a remote named `origin`, tasks are pushed there. `remote = \"\"` keeps them local.".into()
        }
    };
    let [branch, install, test] = [toml::Value::from(branch), install.into(), test.into()];
    let text = format!(
        "schema_version = 1\n\n\
         [repository]\n{remote}\nmain_branch = {branch}\n\n\
         [limits]\n# How many of this repository's tasks may run at once.\nconcurrency = 3\n\n\
         [gate.profiles.default]\n\
         # Run in the sandbox, before the agent starts and before the checks.\ninstall = {install}\n\
         # All must pass, in a fresh clone, before a task can be merged.\ncommands = {test}\n"
    );
    Ok((text, if kinds.is_empty() { String::new() } else { format!(", for {}", kinds.join(" and ")) }))
}

/// Whether the store came with the checkout, as in a fresh clone of one that was set up with `--track`.
fn is_tracked(root: &PathBuf) -> Result<bool> {
    Ok(!Git::new(root, ["ls-files", "--", &format!("{STORE_DIR}/tasks")]).text()?.is_empty())
}

/// Hides the store from git through `info/exclude`, which is the user's own and is never committed.
fn exclude(common_dir: &Path, track: bool) -> Result<()> {
    let pattern = |name: &&str| format!("/{STORE_DIR}/{name}").into_bytes();
    let mut hidden = Vec::from_iter(NEVER_TRACKED.iter().map(pattern));
    let mut shown = Vec::from_iter(TRACKABLE.iter().map(pattern));
    if !track {
        hidden.append(&mut shown);
    }

    let path = common_dir.join("info/exclude");
    let before = files::read(&path)?.unwrap_or_default();
    let mut lines: Vec<Vec<u8>> = BufRead::split(&before[..], b'\n').collect::<Result<_, _>>().at(&path)?;
    hidden.retain(|pattern| !lines.contains(pattern));
    lines.retain(|line| !shown.contains(line));
    let mut after = [lines, hidden].concat().join(&b'\n');
    after.push(b'\n');
    if after == before { Ok(()) } else { files::write(&path, after, Durability::Synced) }
}
