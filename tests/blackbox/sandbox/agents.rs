//! Each real agent runs a command inside, with the user's settings and the scripted model.

use std::process::Stdio;

use hub_core::{Home, Settings};
use serde_json::{Value, json};
use sessions::agents::{Agent, KnownAgent};

use super::{Running, world_on};

on_each_backend!(claude_commits, codex_commits, gemini_commits, opencode_commits);

fn claude_commits(backend: &str) {
    commits(backend, KnownAgent::Claude, "bypassPermissions");
}

fn codex_commits(backend: &str) {
    commits(backend, KnownAgent::Codex, "agent-full-access");
}

fn gemini_commits(backend: &str) {
    commits(backend, KnownAgent::Gemini, "yolo");
}

fn opencode_commits(backend: &str) {
    commits(backend, KnownAgent::OpenCode, "build");
}

fn commits(backend: &str, known: KnownAgent, mode: &str) {
    let mut world = world_on(backend);
    world.use_real_agent(known);
    world.configure("agents.gemini.env.GEMINI_CLI_TRUST_WORKSPACE = 'true'");
    world.configure(
        r#"agents.opencode.env.OPENCODE_PERMISSION = '{"bash": "allow", "external_directory": "allow"}'"#,
    );
    let (work, secret) = (world.repo("work", &[]), world.write("home/.ssh/id", "secret"));
    let settings = Settings::load(Home::at(world.radian_home()), Some(&world.config_file())).unwrap();
    let mut command = world.radian_command();
    command.current_dir(&work).args(["sandbox", "run", "--agent", known.into(), "--"]).stderr(Stdio::null());
    let mut agent = Running::start(command.args(Agent::find(&settings, None).unwrap().argv));

    call(&mut agent, "initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
    let session = &call(&mut agent, "session/new", json!({"cwd": work, "mcpServers": []}))["sessionId"];
    call(&mut agent, "session/set_mode", json!({"sessionId": session, "modeId": mode}));
    let text = format!("RUN: cat {secret:?} > stolen; git add stolen && git commit -qm Inside");
    call(
        &mut agent,
        "session/prompt",
        json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}),
    );

    assert_eq!(world.git(&work, &["log", "-1", "--format=%an: %s"]), "Owner: Inside");
    assert_eq!(world.read("work/stolen"), "");
}

pub fn call(agent: &mut Running, method: &str, params: Value) -> Value {
    let mut line =
        agent.ask(&json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).to_string());
    loop {
        let mut message: Value = serde_json::from_str(&line).expect("the agent has ended");
        if message.get("id").is_some() {
            assert!(message.get("result").is_some(), "{method} was answered with {message}");
            return message["result"].take();
        }
        line = agent.line();
    }
}
