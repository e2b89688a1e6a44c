//! `radian agent install`, with a stand-in for npm. `scripts/install-test-deps` runs it with the real one.

use std::fs;
use std::process::Stdio;

use crate::support::World;

/// Makes each package that it is asked for, with every program that radian may look for in one.
const NPM: &str = r#"
while [ "$1" != --prefix ]; do shift; done
echo "$3" >> "$HOME/npm-calls"
mkdir -p "$2/node_modules/${3%@*}" && cd "$2/node_modules/${3%@*}" && mkdir bin dist
touch bin/node dist/index.js
[ ! -e "$HOME/after-npm" ] || . "$HOME/after-npm"
"#;

fn machine_with_node(version: &str) -> World {
    let mut world = World::new();
    world.keep_only_programs(&["mkdir", "touch"]);
    world.program("node", &format!("echo {version}"));
    world.program("npm", NPM);
    world
}

fn claude(world: &World) -> serde_json::Value {
    world.radian(&["agent", "list", "--json"]).json()[0].take()
}

#[test]
fn a_machine_with_an_old_node_gets_a_private_one() {
    let world = machine_with_node("v20.19.0");
    let said = world.radian(&["agent", "install", "claude"]).ok();
    assert!(said.starts_with("Claude Code needs Node 22 or newer, and this machine has Node 20"), "{said}");
    let node = world.normalize(claude(&world)["command"][0].as_str().unwrap());
    assert!(node.starts_with("$WORLD/home/.radian/agents/node-22."), "{node}");
}

#[test]
fn installs_at_the_same_time_fetch_the_exact_pin_once() {
    let world = machine_with_node("v24.1.0");
    let start = || world.radian_command().args(["agent", "install", "claude"]).stdout(Stdio::null()).spawn();
    for install in [start(), start(), start()] {
        assert!(install.unwrap().wait().unwrap().success());
    }
    assert_eq!(world.read("home/npm-calls"), "@agentclientprotocol/claude-agent-acp@0.117.1\n");
    assert_eq!(claude(&world)["command"][0], world.path("bin/node").to_str().unwrap());
}

#[test]
fn an_install_that_fails_or_is_killed_is_not_taken_for_finished() {
    let world = machine_with_node("v24.1.0");
    let hook = world.write("home/after-npm", "echo 'npm error: no space left' >&2; exit 1");
    assert!(world.radian(&["agent", "install", "claude"]).fails(3).ends_with("npm error: no space left"));
    assert_eq!(claude(&world)["status"], "not_found");

    world.write(&hook, "kill -9 $PPID");
    assert_eq!(world.radian(&["agent", "install", "claude"]).status, None);
    assert_eq!(claude(&world)["status"], "not_found");

    fs::remove_file(hook).unwrap();
    world.radian(&["agent", "install", "claude"]).ok();
    assert_eq!(claude(&world)["status"], "ready");
    let mut left = hub_core::files::list(&world.radian_home().join("agents")).unwrap();
    left.sort();
    assert_eq!(left, ["claude-0.117.1", "claude-0.117.1.lock"]);
}

#[test]
fn a_missing_agent_node_or_npm_comes_with_its_fix() {
    let world = machine_with_node("v24.1.0");
    let error = |args: &[&str]| world.normalize(&world.radian(args).fails(3));
    insta::assert_snapshot!(error(&["agent", "try"]), @"radian agent: no coding agent was found (PATH is $WORLD/bin); run `radian agent install <name>` with one of claude, codex, gemini, opencode");

    world.program("claude", "");
    insta::assert_snapshot!(error(&["agent", "try"]), @"radian agent: Claude Code needs its ACP adapter (no `claude-agent-acp`; PATH is $WORLD/bin); run `radian agent install claude`");

    world.radian(&["agent", "install", "claude"]).ok();
    world.program("node", "echo v20.19.0");
    insta::assert_snapshot!(error(&["agent", "try"]), @"radian agent: Claude Code needs Node 22 or newer, and this machine has Node 20; run `radian agent install claude`, which adds a private one");

    fs::remove_file(world.path("bin/npm")).unwrap();
    assert!(error(&["agent", "install", "claude"]).contains("npm was not found (PATH is $WORLD/bin)"));
}

#[test]
fn login_runs_the_installed_adapters_own_command() {
    let world = machine_with_node("v24.1.0");
    world.radian(&["agent", "install", "claude"]).ok();
    world.configure("agents.claude.env.CLAUDE_CONFIG_DIR = '/accounts/work'");
    world.program("node", r#"[ $# = 1 ] && echo v24.1.0 || echo "$CLAUDE_CONFIG_DIR ${1##*/} $2 $3 $4""#);
    assert_eq!(world.radian(&["agent", "login", "claude"]).ok(), "/accounts/work index.js --cli auth login");
}
