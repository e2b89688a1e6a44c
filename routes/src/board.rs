//! A repository's plans and tasks, live.

use hub_core::bus::Subscription;
use hub_core::plugin::{CommandEntry, Tab, WebCommand};
use hub_core::{Plugin, Result, blocking};
use scheduler::hub::{Affected, affected};
use scheduler::views::{self, PlanCard, TaskCard};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::web_channel::Tracker;

#[derive(Deserialize, ToSchema)]
struct WatchBoard {
    repo: String,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "_tag")]
enum BoardReply {
    /// The first holds all there is, and each later one what has changed.
    BoardChanged {
        plans: Vec<PlanCard>,
        plans_gone: Vec<String>,
        tasks: Vec<TaskCard>,
        tasks_gone: Vec<String>,
    },
}

inventory::submit! { Plugin::Command(&CommandEntry::of::<WatchBoard>()) }

impl WebCommand for WatchBoard {
    const TAG: &str = "WatchBoard";
    type Reply = BoardReply;

    async fn run(self, tab: Tab<BoardReply>) -> Result<()> {
        let mut events = tab.hub.bus().subscribe();
        let mut sent_plans = Tracker::new(|plan: &PlanCard| plan.id.as_str());
        let mut sent_tasks = Tracker::new(|task: &TaskCard| task.id.as_str());
        let mut is_first = true;
        loop {
            let (hub, repo) = (tab.hub.clone(), self.repo.clone());
            let cards =
                blocking(move || views::cards(&scheduler::hub::project(&hub, &hub.repo(&repo)?))).await?;
            let (plans, plans_gone) = sent_plans.delta_to(cards.plans);
            let (tasks, tasks_gone) = sent_tasks.delta_to(cards.tasks);
            if std::mem::take(&mut is_first)
                || plans.len() + plans_gone.len() + tasks.len() + tasks_gone.len() > 0
            {
                tab.send(&BoardReply::BoardChanged { plans, plans_gone, tasks, tasks_gone }).await?;
            }
            next_change(&mut events, &self.repo).await;
        }
    }
}

/// Waits until the repository's board may be different. All events up to then are spent.
pub async fn next_change(events: &mut Subscription, repo: &str) {
    while let Ok(event) = events.next().await {
        match affected(&event) {
            Affected::One(other) if other.as_str() != repo => {}
            Affected::None => {}
            Affected::One(_) | Affected::All => break,
        }
    }
    events.skip_to_now();
}
