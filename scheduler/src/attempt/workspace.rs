//! Making a task's clone ready for its agent.

use std::cell::Cell;
use std::fs;

use hub_core::files::{self, Durability};
use hub_core::git::CommitId;
use hub_core::{Context, Result, bail, digest, time};
use sessions::sandbox::Backend;

use super::worker::Worker;
use crate::config::BeforeAttempt;
use crate::git::{Fresh, PrivateClone, Upstream};
use crate::layout::Layout;
use crate::model::TaskId;
use crate::records::{Conflicted, Installing, Record};
use crate::{folders, shell};

pub(super) struct Workspace {
    pub clone: PrivateClone,
    pub target: CommitId,
    upstream: Upstream,
    /// The task's branch in the owner's repository, once there is one.
    pub branch_tip: Option<CommitId>,
    pub conflicts: Vec<String>,
    /// What went wrong on the way here that the agent may be able to put right.
    pub troubles: Vec<String>,
}

impl Workspace {
    /// The commits that the owner's repository is sure to have.
    pub fn known(&self) -> Vec<&CommitId> {
        self.branch_tip.iter().chain([&self.target]).collect()
    }
}

/// A commit that this machine remembers for a task.
#[derive(Clone, Copy)]
pub enum Anchor {
    /// The target that the clone last took in. Written only once the clone is complete.
    Base,
    /// Where a worker last put the task's branch.
    LastHead,
}

impl Anchor {
    pub fn read(self, layout: &Layout, task: &TaskId) -> Option<CommitId> {
        fs::read_to_string(self.path(layout, task)).ok()?.trim().parse().ok()
    }

    pub(super) fn write(self, layout: &Layout, task: &TaskId, commit: &CommitId) -> Result<()> {
        files::write(&self.path(layout, task), format!("{commit}\n"), Durability::Synced)
    }

    fn path(self, layout: &Layout, task: &TaskId) -> std::path::PathBuf {
        layout.local(task).join(match self {
            Self::Base => "base_sha",
            Self::LastHead => "last_head",
        })
    }
}

impl Worker<'_> {
    pub(super) fn prepare(&self, backend: &Backend, notes: &mut Vec<String>) -> Result<Workspace> {
        let (layout, id, repository) = (&self.project.layout, &self.task.id, &self.repository);
        let target = repository.fetch_target(&self.stop)?;
        repository.pin(id, &target)?;
        let branch = repository.branch(&id.branch())?;
        if let Some(checkout) = branch.as_ref().and_then(|branch| branch.checked_out_in.as_ref()) {
            bail!(
                Setup,
                "{} is checked out in {}; switch to another branch there",
                id.branch(),
                checkout.display()
            );
        }
        let branch_tip = branch.map(|branch| branch.tip);

        let place = layout.task_place(id);
        let base = Anchor::Base.read(layout, id).filter(|_| place.clone.exists());
        let target = repository.target_after(id, base.as_ref().unwrap_or(&target), &target)?;
        let variables = [
            ("ARC_TASK", id.to_string()),
            ("ARC_ATTEMPT", self.task.current_attempt().to_string()),
            ("ARC_WORKTREE", place.clone.display().to_string()),
        ];
        let (is_new, mut upstream) = (base.is_none(), Upstream::default());
        let clone = if let Some(base) = base {
            upstream = repository.upstream(&place, &base, &target, &self.stop)?;
            PrivateClone::open(backend, repository, place, &variables, &self.stop)?
        } else {
            self.check_branch(branch_tip.as_ref(), None)?;
            let fresh = Fresh {
                repository,
                config: &self.config.workspace,
                place,
                branch: &id.branch(),
                commit: branch_tip.as_ref().unwrap_or(&target),
                target: &target,
                stop: &self.stop,
            };
            self.make_clone(&fresh, backend, &variables, notes)?
        };

        let mut workspace =
            Workspace { clone, target, upstream, branch_tip, conflicts: Vec::new(), troubles: Vec::new() };
        let is_pristine = is_new && workspace.branch_tip.is_none();
        if !is_pristine {
            workspace.clone.recover()?;
            let status = workspace.clone.status()?;
            self.check_branch(workspace.branch_tip.as_ref(), status.head.as_ref())?;
            workspace.conflicts = status.conflicted;
        }
        self.run_set_up(&mut workspace, is_pristine, notes)?;
        Ok(workspace)
    }

    fn make_clone(
        &self,
        fresh: &Fresh<'_>,
        backend: &Backend,
        variables: &[(&str, String)],
        notes: &mut Vec<String>,
    ) -> Result<PrivateClone> {
        let (place, unfinished) = (&fresh.place, fresh.place.dir.join("unfinished"));
        if unfinished.exists() {
            place.filler().wait();
            folders::remove(&place.clone)?;
        } else if place.clone.exists() {
            // Its record is gone, but an agent may have worked there. It is saved with the new one.
            let aside = place.clone.with_extension(digest::random_hex::<4>());
            fs::rename(&place.clone, &aside).at(&place.clone)?;
            notes.push(format!("an earlier clone was moved to {}", aside.display()));
        }
        files::remove(&Anchor::Base.path(&self.project.layout, &self.task.id))?;
        Installing::remove(&self.local_dir())?;
        files::append(&unfinished)?;
        let clone = fresh.make(backend, variables, notes)?;
        files::remove(&unfinished)?;
        let base = self.repository.merge_base(fresh.commit, fresh.target)?;
        Anchor::Base.write(&self.project.layout, &self.task.id, base.as_ref().unwrap_or(fresh.commit))?;
        Ok(clone)
    }

    /// Refuses a branch that someone else moved: delivering would drop their commits.
    fn check_branch(&self, tip: Option<&CommitId>, clone_head: Option<&CommitId>) -> Result<()> {
        let (last_head, branch) =
            (Anchor::LastHead.read(&self.project.layout, &self.task.id), self.task.id.branch());
        // The clone's head counts too: a worker may have died between moving the branch and noting it.
        let ours = [last_head.as_ref(), self.task.head_sha.as_ref(), clone_head];
        if tip.is_some() && !ours.contains(&tip) {
            bail!(
                Setup,
                "{branch} moved outside this task; keep those commits under another name with `git branch -m {branch} <name>`"
            );
        }
        Ok(())
    }

    fn run_set_up(
        &self,
        workspace: &mut Workspace,
        is_pristine: bool,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let (_, profile) = self.config.profile_of(&self.task)?;
        let (default_timeout, logs) = (self.config.gate.command_timeout_secs, Cell::new(0));
        let run = |clone: &PrivateClone, line: &str, timeout| {
            let log = self.dir.join(format!("before/{}.log", logs.replace(logs.get() + 1)));
            let ending =
                clone.run_line(line, &log, time::limit(timeout), self.config.limits.cancel_grace())?;
            shell::refuse_unstarted(line, ending, &log).map(|()| (ending, log))
        };
        let run_steps = |clone: &PrivateClone, steps: &[BeforeAttempt]| {
            for step in steps {
                let BeforeAttempt::Run { run: line, timeout_secs } = step else { continue };
                let (ending, log) = run(clone, line, timeout_secs.unwrap_or(default_timeout))?;
                if !ending.success() {
                    bail!(Failed, "before_attempt `{line}` {ending}; see {}", log.display());
                }
            }
            Ok(())
        };

        if !is_pristine {
            // Even if it is not merged in here, a step or the agent may want to.
            workspace.clone.point_target_at(&self.repository, &workspace.target)?;
        }
        let (early_steps, late_steps) = profile.steps_around_merge();
        run_steps(&workspace.clone, early_steps)?;
        if profile.merges_main() && !is_pristine {
            self.merge_target(workspace)?;
        }
        Conflicted::add(&self.local_dir(), &workspace.conflicts)?;

        if !profile.install.is_empty() {
            self.begin_install(&workspace.clone)?;
        }
        for line in &profile.install {
            let (ending, log) = run(&workspace.clone, line, default_timeout)?;
            if !ending.success() {
                // Mending it may be the very task, so the agent starts all the same.
                notes.push(format!("the install command `{line}` {ending}; see {}", log.display()));
                workspace
                    .troubles
                    .push(format!("The install command {}", shell::describe_failure(line, ending, &log)));
                break;
            }
        }
        self.end_install(&workspace.clone)?;
        run_steps(&workspace.clone, late_steps)
    }

    /// Notes what is untracked, unless an install that never ended already has.
    fn begin_install(&self, clone: &PrivateClone) -> Result<()> {
        match Installing::read(&self.local_dir()) {
            Some(_) => Ok(()),
            None => Installing { untracked_before: clone.untracked()? }.write(&self.local_dir()),
        }
    }

    /// Keeps what the install added, such as dependencies, out of the task's commits.
    fn end_install(&self, clone: &PrivateClone) -> Result<()> {
        let Some(installing) = Installing::read(&self.local_dir()) else { return Ok(()) };
        clone.ignore(clone.untracked()?.difference(&installing.untracked_before))?;
        Installing::remove(&self.local_dir())
    }

    fn merge_target(&self, workspace: &mut Workspace) -> Result<()> {
        let (layout, id) = (&self.project.layout, &self.task.id);
        if !workspace.conflicts.is_empty() {
            return Ok(());
        }
        if let Some(complaint) = workspace.clone.merge(&self.repository, &workspace.target)? {
            workspace.conflicts = workspace.clone.status()?.conflicted;
            if workspace.conflicts.is_empty() {
                let branch = self.config.target_branch();
                workspace.troubles.push(format!(
                    "`{branch}` could not be merged in ({complaint}). Commit your work, then merge it."
                ));
                return Ok(());
            }
        }
        if let Err(error) = workspace.clone.follow(&workspace.upstream, &self.config.workspace) {
            workspace.troubles.push(format!("A submodule is not where the target has it: {error}."));
        }
        Anchor::Base.write(layout, id, &workspace.target)
    }
}
