//! A task's branch on the remote, where a forge can test it.

use hub_core::git::CommitId;
use hub_core::process::Stop;
use hub_core::{Result, bail};

use super::Repository;
use crate::model::TaskId;

impl Repository {
    /// Where the remote has a branch, if it has.
    pub fn remote_tip(&self, remote: &str, branch: &str, stop: &Stop) -> Result<Option<CommitId>> {
        let name = format!("refs/heads/{branch}");
        let listed =
            self.git(["ls-remote", remote, &name]).timeout(Some(self.remote_timeout)).stop_on(stop).text()?;
        let tip = listed.lines().find_map(|line| line.strip_suffix(&name)?.strip_suffix('\t'));
        tip.map(str::parse).transpose()
    }

    /// Moves the task's branch on the remote from `tip` to `commit`, unless that would drop another's commits.
    pub fn publish(
        &self,
        remote: &str,
        task: &TaskId,
        tip: Option<&CommitId>,
        commit: &CommitId,
        stop: &Stop,
    ) -> Result<()> {
        let (branch, pins) = (task.branch(), format!("refs/radian/pins/{task}"));
        // So that the next push knows this one for the task's own.
        self.pin(task, commit)?;
        if let Some(tip) = tip
            && self.git(["for-each-ref", "--contains", tip.as_str(), &pins]).output()?.text()?.is_empty()
        {
            bail!(
                Refused,
                "{remote}/{branch} has commits that are not this task's; rename or delete that branch there"
            );
        }
        self.push_large_files(remote, commit)?;
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", tip.map_or("", CommitId::as_str));
        self.push_to(remote, commit, &branch).args([lease]).stop_on(stop).run().map(drop)
    }

    /// Whether the owner's checkout holds commits of any task that have not reached the target.
    pub fn has_work_checked_out(&self, target: &CommitId) -> Result<bool> {
        let known = self.known_target()?;
        let count = |more: &[&str]| {
            let unlanded =
                ["rev-list", "--count", "--ignore-missing", "HEAD", "--not", target.as_str(), known.as_str()];
            self.git(unlanded).args(more).args(["--"]).text()
        };
        Ok(count(&[])? != count(&["--branches=work/*"])?)
    }
}
