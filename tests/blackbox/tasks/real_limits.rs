//! Each real agent reports usage, limits and outages in its own way.

use serde_json::json;
use sessions::agents::KnownAgent::{self, Claude, Codex, Gemini, OpenCode};

use super::outages::seconds_to_retry;
use super::{Repo, assert_has};
use crate::support::World;

/// Four requests of 1,050 tokens each, then silence.
const LONG_TURN: &str = "RUN: touch a\nRUN: touch b\nRUN: touch c\nRUN: touch d\nSLEEP: 600";

fn world_with(agent: KnownAgent) -> World {
    let mut world = World::new();
    world.use_real_agent(agent);
    world
}

fn waits_for_the_reset(world: &World) {
    let repo = Repo::new(world);
    let task = repo.task("one", "RUN: touch a\nLIMIT: 7200");
    assert_has(repo.start(&task), "failed -> todo.retry_wait");
    let shown = repo.show(&task);
    assert_eq!(
        json!([shown["attempt_model_error"]["kind"], shown["retry_count"]]),
        json!(["usage_limit", 0])
    );
    assert!((7000..=7205).contains(&seconds_to_retry(&repo, &task)), "{shown:#}");
}

fn is_stopped_within_a_turn(agent: KnownAgent, option: &str, limit: &str) {
    let world = world_with(agent);
    world.configure("agents.gemini.usd_per_million_tokens = 5");
    let repo = Repo::new(&world);
    let task = repo.task("one", LONG_TURN);
    repo.arc(&["budget", &task, option, limit]).ok();
    assert_has(repo.start(&task), "budget_exceeded -> todo.paused_budget (the task's ");
    assert!(repo.workspace(&task).join("a").exists());
    assert!(repo.show(&task)["metrics"]["total"]["requests"].as_u64() >= Some(2));
}

#[test]
fn claude_meets_the_limit_of_a_subscription() {
    let world = world_with(Claude);
    let config = world.read(world.config_file()).replace("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN");
    world.write(world.config_file(), config);
    waits_for_the_reset(&world);
}

#[test]
fn codex_meets_a_usage_limit() {
    waits_for_the_reset(&world_with(Codex));
}

#[test]
fn gemini_meets_a_usage_limit() {
    waits_for_the_reset(&world_with(Gemini));
}

#[test]
fn opencode_is_not_left_to_wait_out_a_usage_limit() {
    waits_for_the_reset(&world_with(OpenCode));
}

#[test]
fn claude_stops_at_a_cost_budget() {
    is_stopped_within_a_turn(Claude, "--cost", "0.012");
}

#[test]
fn claude_stops_at_a_token_budget() {
    is_stopped_within_a_turn(Claude, "--tokens", "3000");
}

#[test]
fn codex_stops_at_a_token_budget() {
    is_stopped_within_a_turn(Codex, "--tokens", "3000");
}

#[test]
fn gemini_stops_at_a_cost_budget_by_its_price() {
    is_stopped_within_a_turn(Gemini, "--cost", "0.012");
}

#[test]
fn opencode_stops_at_a_token_budget() {
    is_stopped_within_a_turn(OpenCode, "--tokens", "3000");
}

#[test]
fn codex_does_not_start_under_a_cost_budget_with_no_price() {
    let world = world_with(Codex);
    let repo = Repo::new(&world);
    repo.configure("limits.max_cost_usd = 5");
    assert_has(repo.arc(&["start", &repo.task("one", LONG_TURN)]).fails(3), "codex reports no cost");
}

#[test]
fn claude_going_silent_over_a_failing_model_is_an_outage_and_no_stall() {
    let world = world_with(Claude);
    let repo = Repo::new(&world);
    repo.configure("limits.stall_timeout_secs = 8");
    let task = repo.task("one", "FAIL: 529");
    repo.start(&task);
    let shown = repo.show(&task);
    assert_eq!(
        json!([shown["attempt_model_error"]["kind"], shown["retry_count"]]),
        json!(["unavailable", 0])
    );
}

fn spends_no_attempt_on_a_refused_key(agent: KnownAgent) {
    let world = world_with(agent);
    let repo = Repo::new(&world);
    let task = repo.task("one", "FAIL: 401");
    assert_has(repo.arc(&["start", &task]).fails(3), &format!("`radian agent login {agent}`"));
    assert_eq!(repo.show(&task)["attempt"], 0);
}

#[test]
fn claude_spends_no_attempt_on_a_refused_key() {
    spends_no_attempt_on_a_refused_key(Claude);
}

#[test]
fn opencode_spends_no_attempt_on_a_refused_key() {
    spends_no_attempt_on_a_refused_key(OpenCode);
}
