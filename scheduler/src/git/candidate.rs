//! Building the commit that would land, without touching any working tree.

use hub_core::git::CommitId;
use hub_core::{Result, bail, text};

use super::{Repository, fields, name_some, protected_paths};
use crate::config::Style;
use crate::model::Task;

pub enum Candidate {
    /// The target's next tip.
    Commit(CommitId),
    /// The target has all of the task's commits already.
    OnTarget,
    Conflict(Vec<String>),
}

impl Repository {
    pub fn candidate(
        &self,
        task: &Task,
        head: &CommitId,
        target: &CommitId,
        style: Style,
    ) -> Result<Candidate> {
        let onto = self.target_after(&task.id, task.base_sha.as_ref().unwrap_or(target), target)?;
        // The task's history then holds commits that were dropped, so only its change may land.
        let style = if onto == *target { style } else { Style::Squash };
        let Some(base) = self.merge_base(head, &onto)? else {
            bail!(
                Refused,
                "{} shares no history with {}; cancel the task and add it again",
                task.id.branch(),
                self.target_name()
            );
        };
        if base == *head && onto == *target {
            return Ok(Candidate::OnTarget);
        }
        if base == *target && style == Style::Merge {
            return Ok(Candidate::Commit(head.clone()));
        }

        let merge = [
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            onto.as_str(),
            head.as_str(),
        ];
        let mut merged = self.git(merge).synced().output()?;
        let printed = merged.text()?;
        let mut printed = fields(&printed);
        let tree = match (merged.ending.code(), printed.next()) {
            (Some(0), Some(tree)) => tree,
            (Some(1), Some(_)) => return Ok(Candidate::Conflict(printed.map(str::to_owned).collect())),
            (Some(129), _) => {
                bail!(Setup, "this git has no `merge-tree --write-tree`; install git 2.38 or later")
            }
            _ => return Err(merged.error()),
        };

        let commit = match style {
            Style::Merge => {
                self.commit(tree, &[target, head], &format!("Merge {} ({})", task.id.branch(), head.short()))?
            }
            Style::Squash => {
                let subject = format!("{} ({})", text::one_line(&task.title), task.id);
                self.commit(tree, &[target], &text::printable(&subject))?
            }
            Style::Rebase => bail!(
                Refused,
                "the rebase style is not built yet; set `integration.style` to merge or squash"
            ),
        };
        // Delivery checked the task's own change, but with a contrived history a merge can hold more.
        let protected = protected_paths(&self.change(target, &commit).files()?);
        if !protected.is_empty() {
            bail!(
                Refused,
                "merging would change radian's own files: {}; send the task back, or cancel it",
                name_some(&protected)
            );
        }
        self.pin(&task.id, &commit)?;
        Ok(Candidate::Commit(commit))
    }
}
