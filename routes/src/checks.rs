//! An attempt's checks and their output, live.

use std::time::Duration;

use hub_core::file_watch::FileWatch;
use hub_core::plugin::{CommandEntry, Tab, WebCommand};
use hub_core::{Plugin, Result, blocking};
use scheduler::model::{Stage, TaskId};
use scheduler::views::{self, LogText, StageChecks};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::board::next_change;

/// However fast a check prints, a browser gets at most one tail in this time.
const LOG_PACE: Duration = Duration::from_millis(200);

#[derive(Deserialize, ToSchema)]
struct WatchChecks {
    repo: String,
    task: String,
    attempt: u32,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "_tag")]
enum ChecksReply {
    /// Each holds all there is.
    ChecksChanged { stages: Vec<StageChecks> },
}

inventory::submit! { Plugin::Command(&CommandEntry::of::<WatchChecks>()) }

impl WebCommand for WatchChecks {
    const TAG: &str = "WatchChecks";
    type Reply = ChecksReply;

    async fn run(self, tab: Tab<ChecksReply>) -> Result<()> {
        let attempt = self.task.parse::<TaskId>()?.attempt(self.attempt);
        let (mut events, records, mut sent) = (tab.hub.bus().subscribe(), FileWatch::default(), None);
        loop {
            let (hub, repo, attempt, watch) =
                (tab.hub.clone(), self.repo.clone(), attempt.clone(), records.clone());
            let stages = blocking(move || {
                let project = scheduler::hub::project(&hub, &hub.repo(&repo)?);
                watch.watch(views::check_records(&project, &attempt));
                views::checks(&project, &attempt)
            })
            .await?;
            if sent.replace(stages.clone()).as_ref() != Some(&stages) {
                tab.send(&ChecksReply::ChecksChanged { stages }).await?;
            }
            tokio::select! {
                () = next_change(&mut events, &self.repo) => {}
                _ = records.changed() => {}
            }
        }
    }
}

#[derive(Deserialize, ToSchema)]
struct WatchCheckLog {
    repo: String,
    task: String,
    attempt: u32,
    stage: Stage,
    /// Among the stage's lines, from 0.
    index: usize,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "_tag")]
enum LogReply {
    CheckPrinted { log: LogText },
}

inventory::submit! { Plugin::Command(&CommandEntry::of::<WatchCheckLog>()) }

impl WebCommand for WatchCheckLog {
    const TAG: &str = "WatchCheckLog";
    type Reply = LogReply;

    async fn run(self, tab: Tab<LogReply>) -> Result<()> {
        let hub = tab.hub.clone();
        let (mut tail, watch) = blocking(move || {
            let project = scheduler::hub::project(&hub, &hub.repo(&self.repo)?);
            let attempt = self.task.parse::<TaskId>()?.attempt(self.attempt);
            let (tail, watch) =
                (views::check_log(&project, &attempt, self.stage, self.index)?, FileWatch::default());
            watch.watch([tail.path().to_owned()].into());
            Ok((tail, watch))
        })
        .await?;
        loop {
            let news;
            (news, tail) = blocking(move || Ok((tail.read_on()?, tail))).await?;
            if let Some(log) = news {
                tab.send(&LogReply::CheckPrinted { log }).await?;
                tokio::time::sleep(LOG_PACE).await;
            }
            watch.changed().await;
        }
    }
}
