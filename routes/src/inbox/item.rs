//! What belongs in the inbox.

use hub_core::registry::{Repo, RepoName};
use hub_core::{Hub, Result, digest};
use scheduler::model::{PlanStatus, without_slug};
use scheduler::views::{self, Lane, PlanCard, RepoSetup, TaskCard};
use serde::Serialize;
use sessions::control::PendingRequest;
use sessions::hub::SessionRequest;
use utoipa::ToSchema;

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct InboxItem {
    /// The same for as long as this very thing waits, across restarts too.
    pub key: String,
    pub repo: RepoName,
    /// The path in the app that shows it. It holds nothing that anyone wrote, so it may leave the machine.
    pub link: String,
    pub about: About,
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schema(as = InboxSubject)]
pub enum About {
    /// An approval or a question in a session.
    Request(SessionRequest),
    Task {
        task: TaskCard,
    },
    /// A draft, or one that was edited by hand.
    Plan {
        plan: PlanCard,
    },
    /// A file that cannot be read, or with `has_stopped`, the error that stopped the repository's loop.
    Problem {
        text: String,
        has_stopped: bool,
    },
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct RepoSummary {
    pub name: RepoName,
    path: String,
    /// Null while its configuration cannot be read.
    setup: Option<RepoSetup>,
    tasks: usize,
    queued: usize,
    /// Being worked on, checked or landed.
    under_way: usize,
}

/// What one repository's store adds to the inbox.
pub(super) struct RepoState {
    pub summary: RepoSummary,
    pub items: Vec<InboxItem>,
}

impl RepoState {
    /// Blocks.
    pub fn read(hub: &Hub, repo: &Repo) -> Self {
        let (name, path) = (repo.name.clone(), repo.path.display().to_string());
        let summary = RepoSummary { name, path, setup: None, tasks: 0, queued: 0, under_way: 0 };
        let mut state = Self { summary, items: Vec::new() };
        let unreadable = state.read_store(hub, repo).err().map(|error| error.to_string());
        let loops = hub.loops().into_iter().filter(|status| status.repo.as_ref() == Some(&repo.name));
        match (loops.filter_map(|status| status.stopped_by).next(), unreadable) {
            (Some(error), _) => state.items.push(InboxItem::of_problem(&repo.name, error, true)),
            (None, error) => state.items.extend(error.map(|it| InboxItem::of_problem(&repo.name, it, false))),
        }
        state
    }

    fn read_store(&mut self, hub: &Hub, repo: &Repo) -> Result<()> {
        let (project, name) = (scheduler::hub::project(hub, repo), &repo.name);
        let views::Cards { plans, tasks, problems } = views::cards(&project)?;
        let count = |lanes: &[Lane]| tasks.iter().filter(|task| lanes.contains(&task.lane)).count();
        (self.summary.tasks, self.summary.queued) = (tasks.len(), count(&[Lane::Todo]));
        self.summary.under_way = count(&[Lane::Doing, Lane::Checking]);

        let tasks = tasks.into_iter().filter(|task| task.lane == Lane::NeedsYou);
        let waits = |plan: &PlanCard| {
            plan.edited
                || plan.status == PlanStatus::Draft
                    && (plan.task_count > 0 || plan.failed_planning().is_some())
        };
        self.items.extend(tasks.map(|task| InboxItem::of_task(name, task)));
        self.items.extend(plans.into_iter().filter(waits).map(|plan| InboxItem::of_plan(name, plan)));
        self.items.extend(problems.into_iter().map(|text| InboxItem::of_problem(name, text, false)));
        self.summary.setup = Some(views::setup(&project)?);
        Ok(())
    }
}

impl InboxItem {
    pub(super) fn of_request(repo: &RepoName, waiting: SessionRequest) -> Self {
        let (PendingRequest::Approval { request_id, .. } | PendingRequest::Question { request_id, .. }) =
            waiting.request;
        Self::new(repo, &format!("/sessions/{}", waiting.session), request_id, About::Request(waiting))
    }

    fn of_task(repo: &RepoName, task: TaskCard) -> Self {
        let occasion = format!("{}-{}", task.attempt, task.phase);
        Self::new(repo, &format!("/tasks/{}", without_slug(task.id.as_str())), occasion, About::Task { task })
    }

    fn of_plan(repo: &RepoName, plan: PlanCard) -> Self {
        Self::new(
            repo,
            &format!("/plans/{}", without_slug(plan.id.as_str())),
            plan.failed_planning().map_or(plan.status.to_string(), |run| format!("planning-{run}")),
            About::Plan { plan },
        )
    }

    fn of_problem(repo: &RepoName, text: String, has_stopped: bool) -> Self {
        let mut item = Self::new(repo, "", digest::sha256(&text), About::Problem { text, has_stopped });
        item.link = "/".into();
        item
    }

    fn new(repo: &RepoName, place: &str, occasion: impl std::fmt::Display, about: About) -> Self {
        let link = format!("/repos/{repo}{place}");
        Self { key: format!("{link}#{occasion}"), repo: repo.clone(), link, about }
    }
}
