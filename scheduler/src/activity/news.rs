//! What happened since the owner last looked.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use hub_core::git::CommitId;
use hub_core::registry::RepoName;
use hub_core::text::{one_line, shorten};
use hub_core::time::PreciseTime;
use hub_core::{Home, Result};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Marks, Source};
use crate::model::{Phase, PlanId, Spend, State, Task, TaskId};
use crate::records::{AttemptResult, Record};
use crate::rework::Setback;
use crate::store::Move;
use crate::views::{self, Lane};

/// How far back the first look goes.
const FIRST_LOOK: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_LISTED: usize = 200;
const MAX_REASON_CHARS: usize = 300;

#[derive(Serialize, ToSchema)]
pub struct Activity {
    /// The earliest, if repositories were last looked at at different times.
    #[schema(value_type = String, format = DateTime)]
    pub since: PreciseTime,
    /// Move the mark to this, so that nothing that happens meanwhile is missed.
    #[schema(value_type = String, format = DateTime)]
    pub until: PreciseTime,
    pub merged: NewsList,
    /// They ran out of retries or cannot be recovered, and still stand so.
    pub failed: NewsList,
    /// A check, a review, a conflict or the owner sent them back to their agent.
    pub sent_back: NewsList,
    /// All others that need the owner now, however long they have.
    pub waiting: NewsList,
    /// How many tasks are being worked on, checked or landed now.
    pub under_way: usize,
    pub queued: usize,
    /// By the turns that ended in this time.
    pub spent: Spend,
    /// Some of those turns reported no cost.
    pub cost_incomplete: bool,
    /// One for each repository that could not be read.
    pub problems: Vec<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct NewsList {
    pub count: usize,
    /// The newest first, and at most 200.
    pub tasks: Vec<TaskNews>,
}

#[derive(Serialize, ToSchema)]
pub struct TaskNews {
    pub repo: RepoName,
    pub id: TaskId,
    pub plan: PlanId,
    pub title: String,
    /// As it is now.
    pub phase: Phase,
    /// Null for a task that has waited since before `since`.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<PreciseTime>,
    /// Why it failed, was sent back or waits.
    pub reason: Option<String>,
    pub merged_sha: Option<CommitId>,
    /// Of the task's whole life.
    pub cost_usd: Option<f64>,
}

/// What the history says of one task since the mark.
#[derive(Default, Clone, Copy)]
struct Story {
    last_moved: Option<PreciseTime>,
    /// When, and at which attempt.
    sent_back: Option<(PreciseTime, u32)>,
}

/// Since `since`, or else since each repository's mark.
pub fn activity(home: &Home, sources: &[Source], since: Option<PreciseTime>) -> Activity {
    let (marks, first_look) = (Marks::read(home), PreciseTime::ago(FIRST_LOOK));
    let start_of = |source| since.or(marks.of(source)).unwrap_or(first_look);
    let mut activity = Activity {
        since: sources.iter().map(start_of).min().or(since).unwrap_or(first_look),
        until: PreciseTime::now(),
        merged: NewsList::default(),
        failed: NewsList::default(),
        sent_back: NewsList::default(),
        waiting: NewsList::default(),
        under_way: 0,
        queued: 0,
        spent: Spend::default(),
        cost_incomplete: false,
        problems: Vec::new(),
    };
    for source in sources {
        if let Err(error) = activity.add(source, start_of(source)) {
            activity.problems.push(format!("{}: {error}", source.name));
        }
    }
    for list in [&mut activity.merged, &mut activity.failed, &mut activity.sent_back, &mut activity.waiting] {
        list.tasks.sort_by_key(|news| Reverse(news.at));
        list.tasks.truncate(MAX_LISTED);
    }
    activity
}

impl Activity {
    fn add(&mut self, source: &Source, since: PreciseTime) -> Result<()> {
        let project = &*source.project;
        project.config()?;
        project.store.await_writer();
        let stories = self.read_stories(source, since)?;
        let cards = views::cards(project)?.tasks;
        let snapshot = project.store.snapshot()?;
        let (mut merged, mut failed, mut sent_back, mut waiting) = Default::default();
        for (card, task) in
            cards.into_iter().filter_map(|card| snapshot.task(&card.id).map(|task| (card, &**task)))
        {
            let story = stories.get(&task.id).copied().unwrap_or_default();

            if let Some((at, attempt)) = story.sent_back {
                Vec::push(&mut sent_back, (Some(at), task, Why::SentBack(attempt)));
            }
            let (list, why) = match (card.lane, story.last_moved) {
                (_, Some(_)) if task.phase() == Phase::Merged => (&mut merged, None),
                (Lane::NeedsYou, Some(_)) if task.state() == State::Failed => (&mut failed, card.setback),
                (Lane::NeedsYou, _) => (&mut waiting, card.setback.or(card.waits_for)),
                (lane, _) => {
                    self.under_way += usize::from(matches!(lane, Lane::Doing | Lane::Checking));
                    self.queued += usize::from(lane == Lane::Todo);
                    continue;
                }
            };
            Vec::push(list, (story.last_moved, task, Why::Known(why)));
        }
        self.merged.extend(source, merged);
        self.failed.extend(source, failed);
        self.sent_back.extend(source, sent_back);
        self.waiting.extend(source, waiting);
        Ok(())
    }

    fn read_stories(&mut self, source: &Source, since: PreciseTime) -> Result<HashMap<TaskId, Story>> {
        let (mut stories, until) = (HashMap::<TaskId, Story>::new(), self.until);
        source.project.store.with_history(|digests| {
            for digest in digests.iter().filter(|digest| digest.at > since && digest.at <= until) {
                for step in &digest.moves {
                    let story = stories.entry(step.task.clone()).or_default();
                    story.last_moved = Some(digest.at);
                    story.sent_back =
                        is_sent_back(step).then_some((digest.at, step.attempt)).or(story.sent_back);
                    self.cost_incomplete |= step.cost_incomplete;
                }
                self.spent = self.spent + digest.spent();
            }
        })?;
        Ok(stories)
    }
}

/// A reason that takes a file to read is left until its task is known to be listed.
enum Why {
    Known(Option<String>),
    SentBack(u32),
}

impl NewsList {
    fn extend(&mut self, source: &Source, mut found: Vec<(Option<PreciseTime>, &Task, Why)>) {
        self.count += found.len();
        found.sort_by_key(|(at, ..)| Reverse(*at));
        self.tasks.extend(found.into_iter().take(MAX_LISTED).map(|(at, task, why)| {
            let reason = match why {
                Why::Known(reason) => reason.map(|reason| reason.replace('\n', "; ")),
                Why::SentBack(attempt) => why_sent_back(source, task, attempt),
            };
            TaskNews {
                repo: source.name.clone(),
                id: task.id.clone(),
                plan: task.plan.clone(),
                title: task.title.clone(),
                phase: task.phase(),
                at,
                reason: reason.map(|reason| shorten(&one_line(&reason), MAX_REASON_CHARS).into_owned()),
                merged_sha: task.merged_sha.clone(),
                cost_usd: task.lifetime_cost_usd(),
            }
        }));
    }
}

fn is_sent_back(step: &Move) -> bool {
    step.to == Phase::Ready && step.from.is_some_and(|from| from.state() == State::Review)
}

fn why_sent_back(source: &Source, task: &Task, attempt: u32) -> Option<String> {
    let (layout, mut then) = (&source.project.layout, task.clone());
    then.attempt = attempt;
    let ended = || AttemptResult::read(&layout.attempt(&then.current_attempt()))?.reason;
    Setback::of(layout, &then).map(|setback| setback.summary()).or_else(ended)
}
