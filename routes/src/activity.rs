//! What happened since the owner last looked, and the figures for charts.

use async_trait::async_trait;
use hub_core::http::{self, Response, StatusCode};
use hub_core::plugin::{Call, Endpoint};
use hub_core::time::{PreciseTime, Zone};
use hub_core::{Hub, Plugin, Result, Route, blocking};
use scheduler::activity::{self, Activity, Marks, Source, Stats};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const FAILURES: [StatusCode; 4] = [
    StatusCode::BAD_REQUEST,
    StatusCode::NOT_FOUND,
    StatusCode::UNPROCESSABLE_ENTITY,
    StatusCode::INTERNAL_SERVER_ERROR,
];

struct GetActivity;

inventory::submit! { Plugin::Route(&GetActivity) }

#[async_trait]
impl Route for GetActivity {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("activity", "/api/activity")
            .summary("What happened since `since`, or since the owner last looked. It moves no mark")
            .query::<String>("repo")
            .query::<String>("since")
            .returns::<Activity>()
            .also(&FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        #[derive(Deserialize)]
        struct Query {
            repo: Option<String>,
            since: Option<String>,
        }

        let (Query { repo, since }, hub) = (call.query()?, call.hub);
        blocking(move || {
            let since = since.as_deref().map(activity::parse_since).transpose()?;
            http::json(&activity::activity(hub.settings().home(), &sources(&hub, repo)?, since))
        })
        .await
    }
}

struct MarkSeen;

#[derive(Serialize, Deserialize, ToSchema)]
struct ActivitySeen {
    /// The `until` of the activity that was shown. By default, now.
    #[schema(value_type = Option<String>, format = DateTime)]
    until: Option<PreciseTime>,
    /// By default, all of them.
    repo: Option<String>,
}

inventory::submit! { Plugin::Route(&MarkSeen) }

#[async_trait]
impl Route for MarkSeen {
    fn endpoint(&self) -> Endpoint {
        Endpoint::post("activity-seen", "/api/activity/seen")
            .summary("Moves the mark of when the owner last looked, and answers with what has happened since")
            .takes::<ActivitySeen>()
            .returns::<Activity>()
            .also(&FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        let (ActivitySeen { until, repo }, hub) = (call.json()?, call.hub);
        blocking(move || {
            let (home, sources) = (hub.settings().home(), sources(&hub, repo)?);
            Marks::advance(home, &sources, until.unwrap_or_else(PreciseTime::now))?;
            http::json(&activity::activity(home, &sources, None))
        })
        .await
    }
}

struct GetStats;

inventory::submit! { Plugin::Route(&GetStats) }

#[async_trait]
impl Route for GetStats {
    fn endpoint(&self) -> Endpoint {
        Endpoint::get("stats", "/api/stats")
            .summary("Merges, failures and spend for each of the last `days` in the IANA time zone `tz`")
            .query::<String>("repo")
            .query::<u32>("days")
            .query::<String>("tz")
            .returns::<Stats>()
            .also(&FAILURES)
    }

    async fn handle(&self, call: Call) -> Result<Response> {
        #[derive(Deserialize)]
        struct Query {
            repo: Option<String>,
            days: Option<u32>,
            tz: Option<String>,
        }

        let (Query { repo, days, tz }, hub) = (call.query()?, call.hub);
        blocking(move || {
            let zone = tz.as_deref().map_or_else(|| Ok(Zone::system()), Zone::named)?;
            http::json(&activity::stats(
                hub.settings(),
                &sources(&hub, repo)?,
                days.unwrap_or(Stats::USUAL_DAYS),
                &zone,
            )?)
        })
        .await
    }
}

fn sources(hub: &Hub, repo: Option<String>) -> Result<Vec<Source>> {
    let repos = crate::target::one_or_all(hub, repo)?.into_iter();
    Ok(repos.map(|repo| Source { project: scheduler::hub::project(hub, &repo), name: repo.name }).collect())
}
