//! What becomes of a task, by what its agent does.

use std::path::PathBuf;

use serde_json::Value;
use sessions::agents::KnownAgent::{self, Claude, Codex, Gemini, OpenCode};

use crate::support::{Output, World};

struct Task<'a> {
    world: &'a World,
    repo: PathBuf,
    id: String,
}

impl<'a> Task<'a> {
    fn new(world: &'a World, config: &str, directives: &str) -> Self {
        let repo = world.repo("app", &[]);
        world.radian_in(&repo, &["arc", "init"]).ok();
        world.merge_toml(repo.join(".radian/arc/config.toml"), config);
        let said = world.radian_in(&repo, &["arc", "do", &format!("Greet\n\n{directives}")]).ok();
        Self { world, repo, id: said.split_whitespace().next().unwrap().to_owned() }
    }

    fn arc(&self, command: &str) -> Output {
        self.world.radian_in(&self.repo, &["arc", command, &self.id])
    }

    fn show(&self) -> Value {
        self.world.radian_in(&self.repo, &["arc", "show", &self.id, "--json"]).json()
    }

    fn first_log(&self) -> String {
        self.world.read(self.repo.join(format!(".radian/arc/runs/{0}/attempts/{0}-1/result.jsonl", self.id)))
    }
}

fn takes_a_task_to_main(agent: KnownAgent, model: &str, asked_for: &str) {
    let mut world = World::new();
    world.use_real_agent(agent);
    let config =
        format!("flows.default.model = '{model}'\ngate.profiles.default.commands = ['grep hello a.txt']");
    let directives =
        "RUN: echo hello > a.txt && git add a.txt && git commit -qm 'By the agent'\nSAY: Committed.";
    let task = Task::new(&world, &config, directives);

    task.arc("start").ok();
    let log = task.first_log();
    assert!(log.lines().last().unwrap().contains(r#""outcome":"completed","text":"Committed.""#), "{log}");
    assert!(!log.contains("session/request_permission"), "{log}");
    task.arc("merge").ok();
    assert_eq!(world.git(&task.repo, &["log", "--format=%s", "main", "--", "a.txt"]), "By the agent");

    let requests = world.model().requests();
    let last = requests.iter().rfind(|request| request["body"]["tools"].get(0).is_some()).unwrap();
    let asked = format!("{} {}", last["path"], last["body"]["model"]);
    assert!(asked.contains(asked_for), "{asked}");
}

#[test]
fn claude_takes_a_task_to_main() {
    takes_a_task_to_main(Claude, "sonnet", "claude-sonnet");
}

#[test]
fn codex_takes_a_task_to_main() {
    takes_a_task_to_main(Codex, "scripted", "scripted");
}

#[test]
fn gemini_takes_a_task_to_main() {
    takes_a_task_to_main(Gemini, "gemini-3-flash-preview", "flash");
}

#[test]
fn opencode_takes_a_task_to_main() {
    takes_a_task_to_main(OpenCode, "s/two", "two");
}

#[test]
fn a_missing_agent_node_model_or_login_names_its_fix_and_spends_no_attempt() {
    let mut world = World::new();
    world.keep_only_programs(&["git", "sh", "find", "rm"]);
    let task = Task::new(&world, "limits.max_attempts = 1", "RUN: echo hello > a.txt");
    let is_held_for = |fix: &str| {
        let error = task.arc("start").fails(3);
        assert!(error.contains(fix), "{error}");
        let shown = task.show();
        assert_eq!((&shown["state"], &shown["retry_count"]), (&"todo".into(), &0.into()), "{shown:#}");
    };
    let set_flow = |setting: &str| world.merge_toml(task.repo.join(".radian/arc/config.toml"), setting);

    is_held_for("radian agent install <name>");
    world.program("node", "echo v20.19.0");
    std::os::unix::fs::symlink(world.program("adapter.js", ""), world.path("bin/claude-agent-acp")).unwrap();
    is_held_for("has Node 20; run `radian agent install claude`");

    world.use_fake_agent();
    world.configure("agents.fake.env.FAKE_AGENT_START = 'DIE: 1'");
    is_held_for("out of luck");
    world.configure(
        r#"agents.fake.env.FAKE_AGENT_START = 'PRINT: {"id":1,"error":{"code":-32000,"message":"Who?"}}'"#,
    );
    is_held_for("is not logged in (Who?)");
    world.configure("agents.fake.env.FAKE_AGENT_START = ''");
    set_flow("flows.default.model = 'huge'");
    is_held_for("pick one of small, large");

    set_flow("flows.default.model = 'large'");
    task.arc("start").ok();
    assert_eq!(task.show()["state"], "review");
}

fn fails_visibly(directive: &str, reason: &str) {
    let world = World::new();
    world.use_fake_agent();
    let config = "limits = { stall_timeout_secs = 2, cancel_grace_secs = 1 }";
    let task = Task::new(&world, config, &format!("RUN: echo hello > a.txt\n{directive}"));
    let output = task.arc("start");
    let shown = task.show();
    assert!(shown["attempt_failure"].as_str().unwrap().contains(reason), "{output}\n{shown:#}");
    assert_eq!((&shown["state"], &shown["retry_count"]), (&"todo".into(), &1.into()), "{shown:#}");
}

#[test]
fn an_agent_that_dies_fails_its_attempt_with_its_last_words() {
    fails_visibly("DIE: 9", "exited 9 before it answered: fake-agent: out of luck");
}

#[test]
fn an_agent_that_hangs_fails_its_attempt() {
    fails_visibly("HANG:", "silent for 2 s");
}
