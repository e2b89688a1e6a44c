//! The `pr` method: the candidate lands as a pull request, through GitHub's `gh`.
//!
//! GitHub is never asked to merge later by itself, as the target may have moved by then.

use std::path::PathBuf;
use std::time::Duration;

use hub_core::git::CommitId;
use hub_core::process::{Deadline, Launcher, Limits, Vacancy};
use hub_core::{Context, Result, bail, err, files, text};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::batch::Checked;
use super::hand_over::{self, Ran};
use super::records::PullRequest;
use crate::config::Style;
use crate::driver::Driver;
use crate::git::{Landing, Repository};
use crate::model::Task;
use crate::records::Record;

/// GitHub takes no longer title.
const MAX_TITLE_CHARS: usize = 256;

pub(super) struct Forge<'a> {
    task: &'a Task,
    checked: &'a Checked,
    queue: &'a Vacancy,
    repository: Repository,
    root: PathBuf,
    target_branch: String,
    /// The attempt's folder.
    dir: PathBuf,
    limits: Limits,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    url: String,
    is_cross_repository: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Viewed {
    state: State,
    merge_commit: Option<MergeCommit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum State {
    Open,
    Closed,
    Merged,
}

#[derive(Deserialize)]
struct MergeCommit {
    oid: CommitId,
}

impl<'a> Forge<'a> {
    pub fn new(
        driver: &Driver<'_>,
        task: &'a Task,
        checked: &'a Checked,
        queue: &'a Vacancy,
    ) -> Result<Self> {
        let (layout, config) = (&driver.project.layout, &driver.config);
        let timeout = Some(Duration::from_secs(config.limits.git_remote_timeout_secs.get().into()));
        Ok(Self {
            task,
            checked,
            queue,
            repository: driver.repository()?,
            root: layout.root.clone(),
            target_branch: config.target_branch().to_owned(),
            dir: layout.attempt(&checked.own.attempt),
            limits: Limits { timeout, stop: driver.stop.clone(), ..Limits::default() },
        })
    }

    /// What became of the attempt's pull request, unless it has none or that is open.
    pub fn ended(&self) -> Option<Landing> {
        let url = PullRequest::read(&self.dir)?.url;
        self.view(&url).unwrap_or_else(|error| Some(Landing::Pending(error.to_string())))
    }

    /// Makes the candidate the head of a pull request, and asks for that to be merged now.
    pub fn offer(&self) -> Landing {
        // No trouble with the forge is the task's fault, and each may pass.
        self.try_offer().unwrap_or_else(|error| Landing::Pending(error.to_string()))
    }

    fn try_offer(&self) -> Result<Landing> {
        let (tip, style) =
            (&self.checked.batch.tip, self.checked.verdict.integration_style.unwrap_or(Style::Merge));
        if self.checked.batch.signed && style == Style::Rebase {
            bail!(
                Setup,
                "commits must be signed here, and GitHub's rebase drops signatures; set `integration.style` to merge or squash"
            );
        }
        files::remove(&self.log())?;
        let Some(remote) = self.repository.remote() else {
            bail!(Setup, "a pull request needs a remote; add one, or set `integration.method` to push");
        };
        let (id, stop) = (&self.task.id, &self.limits.stop);
        let published = self.repository.remote_tip(remote, &id.branch(), stop)?;
        if published.as_ref() != Some(tip) {
            self.repository.publish(remote, id, published.as_ref(), tip, stop)?;
        }
        let url = match PullRequest::read(&self.dir) {
            Some(known) => known.url,
            None => {
                let opened = PullRequest { url: self.open(remote)? };
                opened.write(&self.dir).map(|()| opened.url)?
            }
        };
        let merged = self.gh("merge", &[&url, &format!("--{style}"), "--match-head-commit", tip.as_str()]);
        let why = merged.err().map(|error| format!(" ({error})")).unwrap_or_default();
        Ok(self
            .view(&url)?
            .unwrap_or_else(|| Landing::Pending(format!("waiting for {url} to be merged{why}"))))
    }

    /// The address of the branch's open pull request, which an earlier attempt may have made.
    fn open(&self, remote: &str) -> Result<String> {
        let (remote, branch) = (self.repository.url_of(remote)?, self.task.id.branch());
        let between = ["--repo", &remote, "--head", &branch, "--base", &self.target_branch];
        let listed: Vec<Listed> = self
            .ask("list", &[&between[..], &["--state", "open", "--json", "url,isCrossRepository"]].concat())?;
        // Anyone can open one from a fork's branch of the same name.
        if let Some(own) = listed.into_iter().find(|listed| !listed.is_cross_repository) {
            return Ok(own.url);
        }
        let title = text::shorten(&text::printable(&self.task.title), MAX_TITLE_CHARS).into_owned();
        let body = format!("The radian task `{}`.", self.task.id);
        let created = self.gh("create", &[&between[..], &["--title", &title, "--body", &body]].concat())?;
        let url = Some(created.answer()).filter(|url| url.starts_with("http"));
        url.map(str::to_owned)
            .ok_or_else(|| err!(Failed, "gh pr create printed no address; see {}", self.log().display()))
    }

    fn view(&self, url: &str) -> Result<Option<Landing>> {
        Ok(match self.ask("view", &[url, "--json", "state,mergeCommit"])? {
            Viewed { state: State::Merged, merge_commit: Some(commit) } => {
                Some(Landing::LandedAs(commit.oid))
            }
            Viewed { state: State::Merged, .. } => {
                Some(Landing::Pending(format!("{url} names no commit yet")))
            }
            Viewed { state: State::Closed, .. } => {
                Some(Landing::Failed(format!("{url} was closed without being merged")))
            }
            Viewed { state: State::Open, .. } => None,
        })
    }

    fn ask<T: DeserializeOwned>(&self, verb: &str, args: &[&str]) -> Result<T> {
        serde_json::from_str(&self.gh(verb, args)?.stdout)
            .context(format_args!("cannot read what gh pr {verb} printed"))
    }

    fn gh(&self, verb: &str, args: &[&str]) -> Result<Ran> {
        let mut command =
            Deadline { launcher: &self.root, limit: self.limits.timeout }.command("gh".as_ref());
        command.args(["pr", verb]).args(args);
        command.envs([("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("CLICOLOR_FORCE", "0")]);
        command.env_remove("GH_FORCE_TTY");
        let ran = hand_over::run(command, self.queue, &self.limits, &self.log())?;
        if let Some(126 | 127) = ran.ending.code() {
            bail!(
                Setup,
                "cannot run gh ({}); the `pr` method needs GitHub's `gh`, signed in",
                text::one_line(&ran.stderr)
            );
        }
        if !ran.ending.success() {
            bail!(
                Failed,
                "gh pr {verb} {}: {}",
                ran.ending,
                text::shorten(&text::one_line(&ran.stderr), 1000)
            );
        }
        Ok(ran)
    }

    fn log(&self) -> PathBuf {
        self.dir.join("merge-command.log")
    }
}
