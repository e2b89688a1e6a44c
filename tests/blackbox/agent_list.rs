//! `radian agent list`

use sessions::agents::KnownAgent;

use crate::support::World;

fn bare_machine() -> World {
    let mut world = World::new();
    world.keep_only_programs(&[]);
    world
}

#[test]
fn each_agent_that_cannot_run_comes_with_its_fix() {
    let world = bare_machine();
    world.write("home/.codex/auth.json", "{}");
    world.program("node", "echo v18.20.0");
    let script = world.program("adapter.js", "");
    std::os::unix::fs::symlink(script, world.path("bin/claude-agent-acp")).unwrap();
    world.program("opencode", "");
    world.configure("agents.mine.command = ['my-agent', '--acp']");

    insta::assert_snapshot!(world.normalize(&world.radian(&["agent", "list"]).ok()), @r"
    claude    needs a newer Node; run `radian agent install claude`
    codex     adapter not installed; run `radian agent install codex`
    gemini    not found; run `radian agent install gemini`
    opencode  ready (default)
    mine      bad command: [agents.mine] in $WORLD/home/.radian/config/config.toml: the agent's program `my-agent` was not found (PATH is $WORLD/bin); install it or correct the command
    ");
}

#[test]
fn the_configured_default_wins_over_the_first_agent_found() {
    let world = World::new();
    world.install_adapter(KnownAgent::Claude);
    let defaults = || {
        let agents = world.radian(&["agent", "list", "--json"]).json();
        let agents = agents.as_array().unwrap().iter().filter(|agent| agent["default"] == true);
        agents.map(|agent| format!("{} {}", agent["name"], agent["status"])).collect::<Vec<_>>()
    };
    assert_eq!(defaults(), [r#""claude" "ready""#]);
    world.use_fake_agent();
    assert_eq!(defaults(), [r#""fake" "ready""#]);
}

#[test]
fn a_configured_command_replaces_a_known_agents_own() {
    let world = bare_machine();
    let program = world.program("wrapper", "");
    world.configure("agents.codex.command = ['wrapper', '--fast']");
    let codex = &world.radian(&["agent", "list", "--json"]).json()[1];
    assert_eq!(codex["command"], serde_json::json!([program, "--fast"]));
}

#[test]
fn a_mistake_in_the_configuration_is_named_with_its_line() {
    let world = bare_machine();
    world.write(world.config_file(), "[agents.mine]\ncommand = 'my-agent --acp'\n");
    let error = world.radian(&["agent", "list"]).fails(1);
    assert!(error.contains("config.toml:2") && error.contains("agents.mine.command"), "{error}");
}
