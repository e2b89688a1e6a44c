//! Building the commit that would land, without touching any working tree.

use hub_core::git::CommitId;
use hub_core::{Result, bail, text};

use super::committer::Original;
use super::{Committer, Repository, fields, name_some, protected_paths};
use crate::config::Style;
use crate::model::Task;

pub enum Candidate {
    /// The target's next tip.
    Commit(CommitId),
    /// The target has all of the task's commits already.
    OnTarget,
    Conflict(Vec<String>),
}

/// A tree, or the paths that conflict.
type Merged = Result<String, Vec<String>>;

impl Repository {
    /// A candidate that is only to be checked, and so is never signed.
    pub fn candidate(
        &self,
        task: &Task,
        head: &CommitId,
        target: &CommitId,
        style: Style,
    ) -> Result<Candidate> {
        self.committer(None).candidate(task, head, target, style)
    }

    /// A commit that undoes what lies between `from` and `to`, as a child of `to`. Merging it reverts that.
    pub fn undoing(&self, from: &CommitId, to: &CommitId, message: &str) -> Result<CommitId> {
        self.committer(None).commit(&format!("{from}^{{tree}}"), &[to], message)
    }

    fn merge_trees(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merged> {
        let merge = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        let mut merged = self.git(merge).args([ours.as_str(), theirs.as_str()]).synced().output()?;
        let printed = merged.text()?;
        let mut printed = fields(&printed).map(str::to_owned);
        match (merged.ending.code(), printed.next()) {
            (Some(0), Some(tree)) => Ok(Ok(tree)),
            (Some(1), Some(_)) => Ok(Err(printed.collect())),
            (Some(129), _) => {
                bail!(Setup, "this git has no `merge-tree --write-tree`; install git 2.38 or later")
            }
            _ => Err(merged.error()),
        }
    }
}

impl Committer<'_> {
    /// Whatever the style, its tree is that of `head` merged with `target`.
    pub fn candidate(
        &self,
        task: &Task,
        head: &CommitId,
        target: &CommitId,
        style: Style,
    ) -> Result<Candidate> {
        let repository = self.repository;
        let onto = repository.target_after(&task.id, task.base_sha.as_ref().unwrap_or(target), target)?;
        // The task's history then holds commits that were dropped, so only its change may land.
        let style = if onto == *target { style } else { Style::Squash };
        let Some(base) = repository.merge_base(head, &onto)? else {
            bail!(
                Refused,
                "{} shares no history with {}; cancel the task and add it again",
                task.id.branch(),
                repository.target_name()
            );
        };
        if base == *head && onto == *target {
            return Ok(Candidate::OnTarget);
        }
        let is_ahead = base == *target;
        if is_ahead && style == Style::Merge && !self.signs() {
            return Ok(Candidate::Commit(head.clone()));
        }
        let tree = match repository.merge_trees(&onto, head)? {
            Ok(tree) => tree,
            Err(paths) => return Ok(Candidate::Conflict(paths)),
        };

        let with_history = match style {
            Style::Merge => match self.as_it_may_land(head, target)? {
                Some(tip) if !is_ahead => {
                    let subject = format!("Merge {} ({})", task.id.branch(), tip.short());
                    Some(self.commit(&tree, &[target, &tip], &subject)?)
                }
                tip => tip,
            },
            Style::Rebase => match self.originals(head, target)? {
                Some(all) if is_ahead && !self.signs() && all.iter().all(|one| one.parents.len() == 1) => {
                    Some(head.clone())
                }
                Some(all) => self.replay(&all, target, &tree)?,
                None => None,
            },
            Style::Squash => None,
        };
        let squash = || {
            let subject = format!("{} ({})", text::one_line(&task.title), task.id);
            self.commit(&tree, &[target], &text::printable(&subject))
        };
        let commit = with_history.map_or_else(squash, Ok)?;

        // Delivery checked the task's own change, but with a contrived history a merge can hold more.
        let protected = protected_paths(&repository.change(target, &commit).files()?);
        if !protected.is_empty() {
            bail!(
                Refused,
                "merging would change radian's own files: {}; send the task back, or cancel it",
                name_some(&protected)
            );
        }
        repository.pin(&task.id, &commit)?;
        Ok(Candidate::Commit(commit))
    }

    /// `head`, or the tip of a signed copy of its history.
    fn as_it_may_land(&self, head: &CommitId, target: &CommitId) -> Result<Option<CommitId>> {
        if !self.signs() {
            return Ok(Some(head.clone()));
        }
        self.originals(head, target)?.map_or(Ok(None), |originals| self.copy_all(&originals))
    }

    /// Applies each commit in turn, leaving out merges as `git rebase` does. `None` unless that ends
    /// at `wanted`, which it does not where a merge resolved a conflict.
    fn replay(&self, originals: &[Original], target: &CommitId, wanted: &str) -> Result<Option<CommitId>> {
        let repository = self.repository;
        let (mut tree, mut steps) = (repository.tree_of(target)?, Vec::new());
        for original in originals {
            let [parent] = &original.parents[..] else { continue };
            // Two children of one parent merge as a cherry-pick does.
            let so_far = repository.committer(None).commit(&tree, &[parent], "Replayed so far")?;
            let Ok(next) = repository.merge_trees(&so_far, &original.id)? else { return Ok(None) };
            if next != tree {
                steps.push((original, next.clone()));
                tree = next;
            }
        }
        if tree != wanted || steps.is_empty() {
            return Ok(None);
        }
        steps
            .iter()
            .try_fold(target.clone(), |tip, (original, tree)| self.copy(original, tree, &[&tip]))
            .map(Some)
    }
}
