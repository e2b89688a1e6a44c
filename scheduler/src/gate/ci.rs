//! The `ci` stage: push the candidate, and let the owner's lines wait for the forge's word on it.
//!
//! Those lines and the forge both run outside the sandbox, so neither may be the work's to change.

use std::path::Path;

use hub_core::git::CommitId;
use hub_core::process::{Launcher, Limits, Stop};
use hub_core::{Result, bail, err, time};
use sessions::sandbox::{Backend, Policy};

use super::{Checks, Verdict, head_of};
use crate::git::{Repository, name_some};
use crate::{hooks, shell};

/// Where forges read what to run on a push, and with which secrets.
#[rustfmt::skip]
const CI_SETTINGS: [&str; 17] = [
    ".github/workflows", ".github/actions", ".gitlab-ci.yml", ".gitlab/ci", ".forgejo/workflows", ".gitea/workflows",
    ".circleci", ".buildkite", ".builds", ".woodpecker", ".woodpecker.yml", ".woodpecker.yaml", ".drone.yml",
    ".travis.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml", "Jenkinsfile",
];

impl Checks<'_> {
    /// Like [`Self::run`], but on the host and in the repository's root.
    pub fn run_ci(
        &self,
        repository: &Repository,
        candidate: CommitId,
        dir: &Path,
        verdict: &mut Verdict,
        stop: &Stop,
    ) -> Result<()> {
        let (project, task) = (self.project, self.task);
        let candidate = verdict.candidate_sha.insert(candidate).clone();
        if self.lines.is_empty() {
            return Ok(());
        }
        let remote = remote_for_ci(repository)?;
        self.check_checkout(repository)?;
        self.publish(repository, remote, &candidate, stop)?;

        let own = [("ARC_CANDIDATE_SHA", candidate.as_str()), ("ARC_REMOTE", remote), ("ARC_HOOK", "ci")];
        let place = crate::layout::Place::at(project.layout.gate_places().with_file_name("host"));
        let policy = Policy::for_clone(project.root().into(), place.private, place.cache);
        // Nothing is confined, but the lines end with this process, however that ends.
        let host = Backend::unconfined(&project.settings).confine(policy)?;
        let limits = Limits {
            timeout: time::limit(self.config.gate.command_timeout_secs),
            grace: self.config.limits.cancel_grace(),
            stop: stop.clone(),
        };
        self.run_lines(dir, verdict, |line, log| {
            self.check_checkout(repository)?;
            let mut command = host.shell(line);
            command.envs(hooks::variables(&project.layout, self.config, task)).envs(own);
            shell::run_logged(command, log, &limits)
        })
    }

    /// A line such as `./scripts/wait-for-ci` runs what is checked out, which must be the owner's.
    fn check_checkout(&self, repository: &Repository) -> Result<()> {
        if !repository.has_work_checked_out(self.target)? {
            return Ok(());
        }
        // Not a refusal: nothing that a gate watches changes when the owner switches back.
        bail!(
            Failed,
            "{} has a task's unmerged commits checked out, and the ci lines run there outside the sandbox; switch to another branch",
            self.project.root().display()
        )
    }

    fn publish(
        &self,
        repository: &Repository,
        remote: &str,
        candidate: &CommitId,
        stop: &Stop,
    ) -> Result<()> {
        let (task, head, branch) = (self.task, head_of(self.task)?, self.task.id.branch());
        let settings_in = |from: &CommitId, to: &CommitId| -> Result<Vec<String>> {
            let paths = repository.change(from, to).files()?.into_iter().map(|file| file.path);
            Ok(paths.filter(|path| is_ci_setting(path)).collect())
        };
        let (published, changed) =
            (repository.remote_tip(remote, &branch, stop)?, settings_in(self.target, candidate)?);
        // What is on the forge already got there by the owner's hand, or passed this very test.
        let is_published = |tip: &CommitId| {
            [head, candidate].iter().any(|ours| {
                settings_in(tip, ours).is_ok_and(|differing| changed.iter().all(|it| !differing.contains(it)))
            })
        };
        if !changed.is_empty() && !published.as_ref().is_some_and(is_published) {
            bail!(
                Refused,
                "the work changes what the forge would run, with its secrets ({}); read that with `radian arc diff {}`, and allow it with `git push --force {remote} {branch}`",
                name_some(&changed),
                task.id
            );
        }
        repository.publish(remote, &task.id, published.as_ref(), candidate, stop)
    }
}

/// With no remote there is no forge, and merges would change the very scripts that the lines run.
pub(super) fn remote_for_ci(repository: &Repository) -> Result<&str> {
    repository.remote().ok_or_else(|| {
        err!(Setup, "stage ci needs a remote to push to; add one, or take the stage out of the task or its gate profile")
    })
}

/// A link in place of a folder on the way counts too.
fn is_ci_setting(path: &str) -> bool {
    let path = Path::new(path);
    CI_SETTINGS.iter().map(Path::new).any(|setting| path.starts_with(setting) || setting.starts_with(path))
}
