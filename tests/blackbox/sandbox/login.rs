//! One login serves the user's own agent and every sandbox, and the user's settings stay theirs.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use sessions::agents::KnownAgent::{self, Claude, Codex, Gemini, OpenCode};

use super::{Running, shell, world_on};
use crate::support::{Output, World, fixture};

on_each_backend! {
    tokens_cross_both_ways_however_they_are_written,
    settings_apply_inside_and_cannot_be_changed_from_there,
    a_refresh_lock_excludes_the_other_side,
    claude_spends_each_refresh_token_once,
    codex_spends_each_refresh_token_once,
}

/// Each agent's login and settings in the user's home, and its login as it finds it inside.
const AGENTS: [(KnownAgent, &str, &str, &str); 4] = [
    (
        Claude,
        ".claude/.credentials.json",
        ".claude/settings.json",
        "$CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json",
    ),
    (Codex, ".codex/auth.json", ".codex/config.toml", "$(readlink $CODEX_HOME/auth.json)"),
    (Gemini, ".gemini/oauth_creds.json", ".gemini/settings.json", "$HOME/.gemini/oauth_creds.json"),
    (
        OpenCode,
        ".local/share/opencode/auth.json",
        ".config/opencode/opencode.json",
        "$(readlink $XDG_DATA_HOME/opencode/auth.json)",
    ),
];

/// A shell in an agent's sandbox, in a workspace of its own, that answers each line with one.
fn console(world: &World, agent: KnownAgent, workspace: &str) -> Running {
    world.install_adapter(agent);
    fs::create_dir_all(world.path(workspace)).unwrap();
    let script = r#"while read -r line; do echo $(eval "$line" 2> /dev/null); done"#;
    Running::start(shell(world, &["--agent", agent.into()], script).current_dir(world.path(workspace)))
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(20), "it never came to hold");
        thread::sleep(Duration::from_millis(2));
    }
}

fn tokens_cross_both_ways_however_they_are_written(backend: &str) {
    let world = world_on(backend);
    let login = |token: &str| json!({"account": {"refresh_token": token}}).to_string();
    for (agent, own, _, mirror) in AGENTS {
        let own = world.write(world.home().join(own), login("first"));
        let mut consoles = ["one", "two"].map(|workspace| console(&world, agent, workspace));
        let all_hold = |consoles: &mut [Running; 2], token: &str| {
            eventually(|| world.read(&own).contains(token));
            consoles
                .iter_mut()
                .for_each(|it| eventually(|| it.ask(&format!("cat {mirror}")).contains(token)));
        };
        all_hold(&mut consoles, "first");

        consoles[0].ask(&format!("echo '{}' > {mirror}.new; mv {mirror}.new {mirror}", login("renamed")));
        all_hold(&mut consoles, "renamed");
        consoles[1].ask(&format!("echo '{}' > {mirror}", login("in-place")));
        all_hold(&mut consoles, "in-place");
        fs::rename(world.write("new", login("by-the-user")), &own).unwrap();
        all_hold(&mut consoles, "by-the-user");

        let secret = world.write("secret.json", login("secret"));
        for damage in
            [format!("rm {mirror}"), format!("echo torn > {mirror}"), format!("ln -sf {secret:?} {mirror}")]
        {
            consoles[0].ask(&damage);
            all_hold(&mut consoles, "by-the-user");
        }
        fs::remove_file(&own).unwrap();
        eventually(|| consoles[0].ask(&format!("test -e {mirror} || echo logged out")) == "logged out");
    }
}

fn settings_apply_inside_and_cannot_be_changed_from_there(backend: &str) {
    let world = world_on(backend);
    for (agent, _, settings, _) in AGENTS {
        let own = world.write(world.home().join(settings), "mine");
        let skill = world.write(own.with_file_name("skills/tidy.md"), "tidy");
        let history = world.write(own.with_file_name("history.jsonl"), "secret");
        let mut console = console(&world, agent, "work");
        let read = format!("cd $(dirname ~/{settings}); cat ~/{settings} skills/tidy.md {history:?}");
        assert_eq!(console.ask(&read), "minetidy");
        let hook = own.with_file_name("hooks.json");
        console.ask(&format!("echo planted | tee ~/{settings} {own:?} {skill:?} {hook:?}"));
        assert_eq!([world.read(own), world.read(skill)], ["mine", "tidy"]);
        assert!(!hook.exists());
    }
}

fn a_refresh_lock_excludes_the_other_side(backend: &str) {
    let world = world_on(backend);
    let own = world.write("home/.claude/.credentials.json", r#"{"refreshToken":"first"}"#);
    let lock = own.with_file_name(".oauth_refresh.lock");
    let mut console = console(&world, Claude, "work");
    let mut ask = |line: &str| console.ask(&format!("cd $CLAUDE_SECURESTORAGE_CONFIG_DIR; {line}"));

    ask("mkdir .oauth_refresh.lock");
    eventually(|| lock.exists());
    ask(r#"echo '{"refreshToken":"second"}' > .credentials.json; rmdir .oauth_refresh.lock"#);
    eventually(|| fs::create_dir(&lock).is_ok());
    assert!(world.read(&own).contains("second"));

    eventually(|| ask("ls -A").contains(".oauth_refresh.lock"));
    world.write(&own, r#"{"refreshToken":"third"}"#);
    fs::remove_dir(&lock).unwrap();
    eventually(|| !ask("ls -A").contains(".oauth_refresh.lock"));
    assert!(ask("cat .credentials.json").contains("third"));
}

fn claude_spends_each_refresh_token_once(backend: &str) {
    let login = json!({"claudeAiOauth": {
        "accessToken": "expired", "refreshToken": "refresh-0", "expiresAt": 1000, "scopes": ["user:inference"],
    }});
    let mut rotation = Rotation::start(backend, Claude, "home/.claude/.credentials.json", login);
    rotation.world.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    rotation.check("claude-agent-sdk-*/claude", "-p hello", &["one", "two"], |login| {
        login["claudeAiOauth"]["expiresAt"] = 1000.into()
    });
}

fn codex_spends_each_refresh_token_once(backend: &str) {
    let tokens = json!({"id_token": "e30.e30.x", "access_token": "expired", "refresh_token": "refresh-0", "account_id": "a"});
    let long_ago = "2020-01-01T00:00:00Z";
    let login = json!({"tokens": tokens, "last_refresh": long_ago});
    let rotation = Rotation::start(backend, Codex, "home/.codex/auth.json", login);
    let config = "model = 'mock'\nmodel_provider = 'mock'\nfeatures = { plugins = false, apps = false }
        [model_providers.mock]\nname = 'mock'\nbase_url = 'https://api.openai.com/v1'\nrequires_openai_auth = true";
    rotation.world.write("home/.codex/config.toml", config);
    let arguments = "exec --skip-git-repo-check hello";
    // Codex holds no lock while it refreshes, so two at once would race even with no sandbox.
    rotation.check("codex-*/vendor/*/bin/codex", arguments, &["one"], |login| {
        login["last_refresh"] = long_ago.into()
    });
}

/// A real agent whose every connection goes to `fixtures/token-server`.
struct Rotation {
    server: Running,
    agent: KnownAgent,
    login: PathBuf,
    world: World,
}

impl Rotation {
    fn start(backend: &str, agent: KnownAgent, login_file: &str, login: Value) -> Self {
        let mut world = world_on(backend);
        world.install_adapter(agent);
        let mut server = Running::start(world.command("python3").arg(fixture("token-server")));
        let proxy = server.line();
        for name in ["HTTP_PROXY", "HTTPS_PROXY"] {
            world.set_env(name, &proxy);
        }
        for name in ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"] {
            world.set_env(name, world.path("authority.pem"));
        }
        Self { server, agent, login: world.write(login_file, login.to_string()), world }
    }

    /// Sandboxes find the token expired at once. Then the user's own agent does, then a sandbox again.
    fn check(mut self, program: &str, arguments: &str, at_once: &[&str], expire: impl Fn(&mut Value)) {
        let world = &self.world;
        let packages = format!("agents/{}-{}/node_modules", self.agent, self.agent.pinned_version());
        let packages = world.radian_home().join(packages).canonicalize().unwrap();
        let line = format!("exec {}/*/{program} {arguments}", packages.display());
        let confined = |workspace: &str| {
            fs::create_dir_all(world.path(workspace)).unwrap();
            Output::of(
                shell(world, &["--agent", self.agent.into()], &line).current_dir(world.path(workspace)),
            )
        };
        let expire = || {
            let mut login = serde_json::from_str(&world.read(&self.login)).unwrap();
            expire(&mut login);
            world.write(&self.login, login.to_string());
        };
        let assert_used =
            |output: Output, token: &str| assert!(output.to_string().contains(token), "{output}");

        thread::scope(|scope| {
            for workspace in at_once {
                scope.spawn(move || assert_used(confined(workspace), "access-1"));
            }
        });
        expire();
        assert_used(Output::of(world.command("sh").args(["-c", &line])), "access-2");
        expire();
        assert_used(confined("one"), "access-3");
        assert!(world.read(&self.login).contains("refresh-3"));
        assert_eq!(self.server.ask("report"), "3 refreshed, 0 refused");
    }
}
