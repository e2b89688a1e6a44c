//! The quirks of the four real agents, in the sandbox, against the scripted model.

use sessions::agents::KnownAgent::{self, Claude, Codex, Gemini, OpenCode};

use crate::support::World;

fn world_with(agent: KnownAgent) -> World {
    let mut world = World::new();
    world.use_real_agent(agent);
    world
}

fn forget_variable(world: &World, name: &str) {
    let config = world.read(world.config_file());
    let kept: Vec<_> = config.lines().filter(|line| !line.starts_with(name)).collect();
    world.write(world.config_file(), kept.join("\n"));
}

#[test]
fn opencode_does_not_hang_on_a_subagents_permission_or_a_question() {
    let mut world = world_with(OpenCode);
    world.configure("agents.opencode.env.OPENCODE_ENABLE_QUESTION_TOOL = '1'");
    let said = world.radian(&["agent", "try", "SPAWN: RUN: echo from-$((6*7))\nASK: Which?"]).ok();
    assert!(said.starts_with("No tool for ASK"), "{said}");
    assert!(world.model().requests().iter().any(|request| request.to_string().contains("from-42")));
}

#[test]
fn a_model_error_that_codex_passes_off_as_a_reply_fails_the_turn() {
    let error = world_with(Codex).radian(&["agent", "try", "FAIL: 400"]).fails(1);
    assert!(error.contains("the agent failed") && error.contains("scripted failure"), "{error}");
}

fn without_a_key_names_its_login(agent: KnownAgent, key: &str, login: &str) {
    let world = world_with(agent);
    forget_variable(&world, key);
    let error = world.radian(&["agent", "try"]).fails(3);
    assert!(error.contains("is not logged in") && error.contains(login), "{error}");
}

#[test]
fn claude_without_a_key_names_its_login() {
    without_a_key_names_its_login(Claude, "ANTHROPIC_API_KEY", "`radian agent login claude`");
}

#[test]
fn codex_without_a_key_names_its_login() {
    without_a_key_names_its_login(Codex, "OPENAI_API_KEY", "`radian agent login codex`");
}

#[test]
fn gemini_without_a_key_names_its_login() {
    without_a_key_names_its_login(Gemini, "GEMINI_API_KEY", "`radian agent login gemini`");
}

#[test]
fn gemini_with_a_refused_key_names_its_login() {
    let error = world_with(Gemini).radian(&["agent", "try", "FAIL: 401"]).fails(3);
    assert!(error.contains("`radian agent login gemini`"), "{error}");
}
