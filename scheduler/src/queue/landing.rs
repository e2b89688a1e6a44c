//! Getting a batch that passed onto the target, and recording that it is there.

use std::path::Path;
use std::time::Duration;

use hub_core::git::CommitId;
use hub_core::process::Vacancy;
use hub_core::time::Time;
use hub_core::{Result, bail};

use super::batch::{Batch, Checked};
use super::records::{Apart, Backoff, Landed, Postponed};
use super::turn::Turn;
use crate::config::Method;
use crate::driver::{Driver, Step};
use crate::gate::FailReason;
use crate::git::{Landing, Rejection, name_some};
use crate::model::{Phase, Stage, Task, Trigger};
use crate::records::{FailedAction, Failure, Record};
use crate::review::leaves_followups;

const HOUR: Duration = Duration::from_secs(3600);
const PROTECTED: Backoff = Backoff { first: HOUR, longest: HOUR };
const REFUSED: Backoff = Backoff { first: Duration::from_secs(10), longest: HOUR };
const PENDING: Backoff = Backoff { first: Duration::from_secs(10), longest: Duration::from_secs(300) };
/// How long a command waits for a landing that may be its task's.
const PATIENCE: Duration = Duration::from_secs(30);

impl Driver<'_> {
    /// The next step of a task whose latest integration passed. `Idle` if it needs another.
    pub(super) fn act_on_pass(
        &mut self,
        task: &Task,
        checked: &Checked,
        turn: &mut Turn<'_>,
    ) -> Result<Step> {
        let (layout, batch) = (&self.project.layout, &checked.batch);
        let was_offered = checked.was_offered(layout, task);
        let Some(members) = self.standing(batch, turn)? else {
            return match was_offered {
                true if self.record_if_landed(task, checked, &turn.vacancy)? => Ok(Step::Moved),
                true => self.requeue(task),
                false => Ok(Step::Idle),
            };
        };
        if !was_offered && batch.base != self.target()? {
            return Ok(Step::Idle);
        }

        let mut slots = Vec::new();
        let others = || members.iter().filter(|member| member.id != task.id);
        for slot in others().map(|other| layout.slot(&other.id)) {
            let Some(vacancy) = slot.reserve(Duration::ZERO)? else { return Ok(Step::Busy(slot)) };
            slots.push(vacancy);
        }
        // One may have been cancelled just before its slot was taken.
        if others().any(|seen| !self.project.store.task(&seen.id).is_ok_and(|now| **now == **seen)) {
            return Ok(Step::Moved);
        }
        let step = self.land(task, &members, checked, turn);
        if let Err(error) = &step {
            for other in others() {
                self.hold(other, error.clone())?;
                turn.stalled.reasons.insert(other.id.clone(), error.clone());
            }
        }
        step
    }

    /// Records a landing that a crash kept from being recorded. The task's slot must be held.
    pub fn notice_landing(&mut self, task: &Task, checked: &Checked) -> Result<()> {
        let vacancy = self.project.layout.queue_slot().reserve(PATIENCE)?;
        let vacancy = vacancy.ok_or_else(|| task.refusal("a landing is under way; try again"))?;
        self.record_if_landed(task, checked, &vacancy).map(drop)
    }

    /// Leaves a task to the next batch.
    pub(super) fn requeue(&mut self, task: &Task) -> Result<Step> {
        Postponed::remove(&self.project.layout.attempt(&task.current_attempt()))?;
        self.move_all(&[task], Phase::ReadyToMerge, Trigger::TargetMoved)
    }

    /// The batch's tasks, if all still want to land and nothing that it was built by has changed.
    fn standing<'t>(&mut self, batch: &Batch, turn: &Turn<'t>) -> Result<Option<Vec<&'t Task>>> {
        let members: Option<Vec<&Task>> = (batch.members.iter())
            .map(|member| {
                let queued = turn.line.find(&member.attempt)?;
                let is_latest = Checked::of(&self.project.layout, &queued.task)?.batch == *batch;
                let belongs = !queued.is_apart || batch.members.len() == 1;
                (is_latest && belongs && self.lacks_a_stage(&queued.task) == Ok(false))
                    .then_some(&**queued.task)
            })
            .collect();
        let stands =
            members.is_some() && batch.config == self.config.digest && (batch.signed || !self.signs()?);
        Ok(members.filter(|_| stands))
    }

    /// Every member's slot must be held.
    fn land(
        &mut self,
        task: &Task,
        members: &[&Task],
        checked: &Checked,
        turn: &mut Turn<'_>,
    ) -> Result<Step> {
        let (layout, batch) = (&self.project.layout, &checked.batch);
        let dirs = Vec::from_iter(batch.members.iter().map(|member| layout.attempt(&member.attempt)));
        let soonest =
            dirs.iter().filter_map(|dir| Postponed::of(dir, &batch.tip)).min_by_key(|one| one.until);
        if let Some(Postponed { text, until, .. }) = soonest.filter(|one| !one.until.remaining().is_zero()) {
            turn.stalled.retry_in(until.remaining());
            bail!(Refused, "{text}; the next try is at {until}, or on `radian arc merge`");
        }
        if members.iter().any(|member| member.phase() == Phase::Integrating) {
            return self.move_all(members, Phase::Integrating, Trigger::Pass);
        }

        self.forget_target();
        let landing = match batch.method {
            _ if batch.tip == batch.base => Landing::Landed,
            Method::Push => self.repository()?.land(&batch.tip, &batch.base, &turn.vacancy, self.stop)?,
            Method::Command | Method::Pr => self.hand_over(task, checked, &turn.vacancy)?,
        };
        let postpone = |text: &str, backoff| {
            dirs.iter().try_for_each(|dir| Postponed::record(dir, &batch.tip, text, backoff))
        };
        match landing {
            Landing::Landed => {
                let commits = batch.members.iter().map(|member| member.commit.clone());
                self.record_landing(members.iter().copied().zip(commits).collect())?
            }
            Landing::LandedAs(commit) => self.record_landing(vec![(task, commit)])?,
            Landing::TargetMoved => {
                dirs.iter().try_for_each(|dir| Postponed::remove(dir))?;
                self.move_all(members, Phase::ReadyToMerge, Trigger::TargetMoved)?;
            }
            Landing::InTheWay { paths, .. } if members.len() > 1 => {
                self.set_apart_those_changing(&paths, batch)?
            }
            Landing::InTheWay { checkout, paths } => bail!(
                Refused,
                "your own changes in {} are in the way: {}; commit, stash or move them, and the task lands",
                checkout.display(),
                name_some(&paths)
            ),
            // A hook may object to what just one of them holds.
            Landing::Rejected(Rejection::Declined, _) if members.len() > 1 => {
                dirs.iter().try_for_each(|dir| Apart {}.write(dir))?
            }
            Landing::Rejected(kind, said) => {
                let (target, advice) =
                    (&batch.target, "set `integration.method = \"pr\"` in .radian/arc/config.toml");
                match kind {
                    Rejection::Protected => postpone(
                        &format!("{target} is protected ({said}); {advice} to land by pull request"),
                        PROTECTED,
                    )?,
                    Rejection::Declined | Rejection::Other => postpone(
                        &format!(
                            "{target} refused the push ({said}); if it takes only pull requests, {advice}"
                        ),
                        REFUSED,
                    )?,
                }
            }
            Landing::Pending(text) => {
                postpone(&text, PENDING)?;
                self.move_all(members, Phase::ReadyToMerge, Trigger::TargetMoved)?;
            }
            Landing::Failed(text) => self.fail_landing(task, &text)?,
        }
        Ok(Step::Moved)
    }

    /// Lets the rest of a batch land, while those that need the owner's files wait.
    fn set_apart_those_changing(&self, paths: &[String], batch: &Batch) -> Result<()> {
        let (repository, mut blocked) = (self.repository()?, Vec::new());
        let is_in_the_way = |changed: &Path| {
            paths.iter().map(Path::new).any(|path| path.starts_with(changed) || changed.starts_with(path))
        };
        for member in &batch.members {
            let changed = repository.change(&member.onto, &member.commit).files()?;
            blocked.extend(changed.iter().any(|file| is_in_the_way(file.path.as_ref())).then_some(member));
        }
        if blocked.is_empty() {
            blocked.extend(&batch.members);
        }
        blocked.iter().try_for_each(|member| Apart {}.write(&self.project.layout.attempt(&member.attempt)))
    }

    fn record_if_landed(&mut self, task: &Task, checked: &Checked, queue: &Vacancy) -> Result<bool> {
        self.forget_target();
        let repository = self.repository()?;
        let target = self.target().or_else(|_| repository.known_target())?;
        let landed = match checked.found_in(&repository, &target)? {
            Some(commit) => Some(commit),
            None => self.merged_by_forge(task, checked, queue),
        };
        let Some(commit) = landed else { return Ok(false) };
        self.record_landing(vec![(task, commit)]).map(|()| true)
    }

    /// In one write. The target must have been seen to hold each commit.
    fn record_landing(&mut self, landed: Vec<(&Task, CommitId)>) -> Result<()> {
        self.project.write(|store| {
            landed.iter().try_for_each(|(seen, commit)| {
                let task = store.task_as_seen(seen)?;
                if task.phase() == Phase::Integrating {
                    task.apply(Trigger::Pass)?;
                }
                task.merged_sha = Some(commit.clone());
                task.followup_pending = leaves_followups(&self.project.layout, &self.config, task);
                task.apply(Trigger::Land)?;
                Landed { at: Time::now() }.write(&self.project.layout.attempt(&task.current_attempt()))
            })
        })?;
        landed.iter().for_each(|(task, commit)| self.say(format!("{} done.merged ({commit})", task.id)));
        Ok(())
    }

    fn fail_landing(&mut self, task: &Task, why: &str) -> Result<()> {
        let failure = Failure {
            action: FailedAction::Merge,
            stage: Some(Stage::Integration),
            reason: Some(FailReason::NotLanded),
            verdict: None,
            text: format!("{}: {why}", Stage::Integration),
            at: Time::now(),
        };
        self.project.update(task, |task| {
            failure.write(&self.project.layout.attempt(&task.current_attempt()))?;
            task.verdict_set_digest = None;
            task.apply(Trigger::Fail)
        })?;
        self.say(format!("{} review.rework_pending ({})", task.id, failure.text));
        Ok(())
    }

    /// Applies `trigger`, in one write, to those of `tasks` that are in `phase`.
    fn move_all(&self, tasks: &[&Task], phase: Phase, trigger: Trigger) -> Result<Step> {
        let mut moving = tasks.iter().filter(|task| task.phase() == phase);
        self.project.write(|store| moving.try_for_each(|task| store.task_as_seen(task)?.apply(trigger)))?;
        Ok(Step::Moved)
    }
}
