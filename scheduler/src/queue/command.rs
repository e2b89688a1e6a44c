//! The `command` method: the owner's own shell line lands the candidate.

use hub_core::process::{Deadline, Ending, Launcher, Vacancy};
use hub_core::{Result, bail, files, text};

use super::batch::Checked;
use super::hand_over;
use crate::driver::Driver;
use crate::git::Landing;
use crate::model::Task;
use crate::{hooks, shell};

impl Driver<'_> {
    /// Returns what the command says that it did.
    pub(super) fn run_merge_command(
        &self,
        task: &Task,
        checked: &Checked,
        queue: &Vacancy,
    ) -> Result<Landing> {
        let line = self.config.integration.command.as_deref().unwrap_or_default();
        let (layout, config) = (&self.project.layout, &self.config);
        let limits = hooks::limits(config, self.stop);
        let mut command = Deadline { launcher: &layout.root, limit: limits.timeout }.shell(line);
        command.envs(hooks::variables(layout, config, task)).envs([
            ("ARC_HOOK", "integration"),
            ("ARC_CANDIDATE_SHA", checked.batch.tip.as_str()),
            ("ARC_BASE_SHA", checked.batch.base.as_str()),
            ("ARC_REMOTE", self.repository()?.remote().unwrap_or_default()),
            ("ARC_TITLE", &text::printable(&task.title)),
        ]);
        let log = layout.attempt(&checked.own.attempt).join("merge-command.log");
        files::remove(&log)?;
        let ran = hand_over::run(command, queue, &limits, &log)?;
        shell::refuse_unstarted(line, ran.ending, &log)?;

        let failed = |how: String| Landing::Failed(format!("the merge command {how}; see {}", log.display()));
        Ok(match (ran.ending, ran.answer()) {
            (Ending::Stopped, _) => bail!(Refused, "the merge command was stopped"),
            (ending, _) if !ending.success() => failed(ending.to_string()),
            (_, "pending") => Landing::Pending("the merge command answered `pending`".into()),
            (_, "closed") => Landing::Failed("closed by the merge command".into()),
            (_, answer) => answer.parse().map_or_else(
                |_| failed("did not end with a commit, `pending` or `closed`".into()),
                Landing::LandedAs,
            ),
        })
    }
}
