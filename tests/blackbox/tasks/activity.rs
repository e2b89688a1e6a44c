//! What happened since the owner last looked, and the figures behind the charts.

use hub_core::time::{PreciseTime, Zone};
use serde_json::{Value, json};

use super::{ADD_FILE, Repo, assert_has, world};

fn ids(list: &Value) -> Vec<&str> {
    list["tasks"].as_array().unwrap().iter().map(|news| news["id"].as_str().unwrap()).collect()
}

#[test]
fn a_look_tells_what_happened_once_and_what_waits_every_time() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_attempts = 1");
    let merged = repo.verified("merged", &format!("{ADD_FILE}\nCOST: 0.5\nTOKENS: 999"));
    repo.merge(&merged);
    let failed = repo.task("failed", "COST: 0.25\nFAIL: no luck");
    (0..2).for_each(|_| drop(repo.start(&failed)));
    let [sent_back, waiting] =
        ["back", "waits"].map(|slug| repo.verified(slug, &format!("RUN: touch {slug}")));
    repo.arc(&["reject", &sent_back, "--note", "Wrong \u{1b}[31mname."]).ok();
    repo.arc(&["rework", &sent_back]).ok();
    repo.arc(&["reset-budget", &merged]).ok();

    let news = repo.arc(&["activity", "--json"]).json();
    let lists = ["merged", "failed", "sent_back", "waiting"].map(|list| ids(&news[list]));
    assert_eq!(lists, [&merged, &failed, &sent_back, &waiting].map(|task| vec![task.as_str()]));
    assert_eq!(
        json!([news["spent"]["cost_usd"], news["spent"]["tokens"], news["queued"]]),
        json!([1.0, 1002, 1])
    );

    let first = repo.arc(&["activity"]).ok();
    for part in [
        ": 1 merged, 1 failed, 1 sent back, 1 waiting for you\nspent at least $1.00, 1002 tokens",
        &format!("{failed}  failed  $0.50  (the agent failed: no luck)"),
        "name.",
    ] {
        assert_has(&first, part);
    }
    assert!(!first.contains('\u{1b}'), "{first:?}");
    assert_has(
        repo.arc(&["activity"]).ok(),
        ": 0 merged, 0 failed, 0 sent back, 2 waiting for you\nspent $0.00",
    );
    assert_has(repo.arc(&["activity", "--since", "2h"]).ok(), ": 1 merged, 1 failed");
    assert_has(repo.arc(&["activity", "--since", "lately"]).fails(2), "such as 12h");
}

#[test]
fn the_app_and_the_terminal_share_the_mark_and_nothing_after_a_look_is_missed() {
    let world = world();
    let (app, other) = (Repo::new(&world), Repo(world.project("other", &[])));
    let [early, late] = [&app, &other].map(|repo| repo.verified("one", ADD_FILE));
    app.merge(&early);
    let hub = world.hub();
    let shown = hub.get("/api/activity").json();
    assert_eq!(json!([shown["merged"]["tasks"][0]["repo"], shown["waiting"]["count"]]), json!(["app", 1]));
    assert_eq!(hub.get("/api/activity?repo=other").json()["merged"]["count"], 0);

    other.merge(&late);
    let rest = hub.post("/api/activity/seen", &json!({"until": shown["until"]}).to_string()).json();
    assert_eq!(json!([rest["merged"]["count"], rest["merged"]["tasks"][0]["repo"]]), json!([1, "other"]));
    assert_has(app.arc(&["activity"]).ok(), ": 0 merged");
    assert_has(world.radian(&["arc", "activity"]).ok(), &format!("other  {late}"));

    // A device that was asleep must not bring back what has been seen since.
    let stale = hub.post("/api/activity/seen", &json!({"until": shown["until"]}).to_string()).json();
    assert_eq!(stale["merged"]["count"], 0);
    assert_eq!(hub.get("/api/activity?since=1d").json()["merged"]["count"], 2);

    world.write(other.store("config.toml"), "broken");
    let partial = hub.get("/api/activity?since=1d").json();
    assert_eq!(partial["merged"]["count"], 1);
    assert_has(&partial["problems"][0], "other: ");
}

#[test]
fn stats_count_each_day_in_the_callers_time_zone() {
    let world = world();
    world.configure("budget.daily_cost_usd = 10");
    let repo = Repo::new(&world);
    for (slug, cost) in [("old", 1.0), ("new", 0.25)] {
        repo.merge(&repo.verified(slug, &format!("RUN: touch {slug}\nCOST: {cost}")));
        if slug == "old" {
            // Move all of it to 23:30 UTC, three days ago.
            let day = Zone::named("UTC").unwrap().day_of(PreciseTime::now()).plus(-3);
            let log = world.read(repo.store("ledger/changes.jsonl"));
            let stamp = format!("{{\"at\":\"{day}T23:30:00");
            let lines = log.lines().map(|line| format!("{stamp}{}\n", &line[stamp.len()..]));
            world.write(repo.store("ledger/changes.jsonl"), lines.collect::<String>());
        }
    }

    let hub = world.hub();
    let first_busy_day = |zone: &str| {
        let stats = hub.get(&format!("/api/stats?days=7&tz={zone}")).json();
        let days = stats["days"].as_array().unwrap();
        let busy = Vec::from_iter(days.iter().filter(|day| day["merged"] == 1));
        assert_eq!(json!([days.len(), busy[0]["cost_usd"], busy[1]["cost_usd"]]), json!([7, 1.0, 0.25]));
        assert_eq!(stats["today"]["limits"][0]["max"], 10.0);
        busy[0]["day"].as_str().unwrap().parse::<hub_core::time::Day>().unwrap()
    };
    assert_eq!(first_busy_day("America/New_York").plus(1), first_busy_day("Asia/Tokyo"));
    hub.get("/api/stats?tz=Mars/Olympus").expect(422);
    hub.get("/api/stats?days=0").expect(422);

    let chart = repo.arc(&["stats", "--days", "5"]).ok();
    assert_has(&chart, "1 ████████████████       0      $1.00        1 ████████████████\n");
    assert_has(&chart, "$0.25        1 ████\n");
    assert_has(&chart, "2 merged, 0 failed; $1.25, 2 tokens");
}

#[test]
fn an_attempt_reports_its_tokens_and_how_long_it_queued() {
    let world = world();
    let repo = Repo::new(&world);
    let usage = r#""usage":{"inputTokens":70,"cachedReadTokens":900,"outputTokens":30,"totalTokens":1000}"#;
    let answer = format!(r#"PRINT: {{"jsonrpc":"2.0","id":3,"result":{{"stopReason":"end_turn",{usage}}}}}"#);
    let task = repo.queue("one", &format!("{ADD_FILE}\nTOKENS: 400\nTOKENS: 500\n{answer}"), "run");
    let log = world.read(repo.store("ledger/changes.jsonl"));
    let stamp = format!("{{\"at\":\"{}", PreciseTime::ago(std::time::Duration::from_secs(3600)));
    world.write(repo.store("ledger/changes.jsonl"), format!("{stamp}{}", &log[stamp.len()..]));
    repo.settle(&task);

    let metrics = &repo.show(&task)["metrics"];
    let total = ["input_uncached", "cache_read", "output", "requests", "unreported_runs"]
        .map(|key| &metrics["total"][key]);
    assert_eq!(json!(total), json!([70, 900, 30, 2, 0]));
    assert!((3600..3700).contains(&metrics["attempts"][0]["queue_wait_secs"].as_u64().unwrap()));
}
