//! The programs that radian is measured beside. Each is `None` unless `scripts/install-bench-deps` got it.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::server::Server;
use crate::store::BRIEF;
use crate::support::{Output, World, cache_dir, free_port};

pub struct VibeKanban<'w> {
    world: &'w World,
    program: PathBuf,
    project: String,
}

impl<'w> VibeKanban<'w> {
    /// A database with one project, which has this many tasks.
    pub fn with_tasks(world: &'w World, count: usize) -> Option<Self> {
        let mut peer = Self { world, program: installed("vibe-kanban")?, project: String::new() };
        // It discards a file that lacks any of these, and its defaults leave analytics on.
        let config = json!({
            "config_version": "v6", "theme": "SYSTEM", "executor_profile": {"executor": "CLAUDE_CODE"},
            "disclaimer_acknowledged": true, "onboarding_acknowledged": true,
            "github_login_acknowledged": true, "telemetry_acknowledged": true, "analytics_enabled": false,
            "notifications": {"sound_enabled": false, "push_enabled": false, "sound_file": "COW_MOOING"},
            "editor": {"editor_type": "VS_CODE"}, "github": {}, "show_release_notes": false,
        });
        world.write("home/.local/share/vibe-kanban/config.json", config.to_string());

        let server = peer.start();
        assert_eq!(server.get("/api/info")["data"]["config"]["analytics_enabled"], false);
        let repo = world.repo("vibe-kanban", &[]);
        let project = json!({"name": "bench", "git_repo_path": repo, "use_existing_repo": true});
        peer.project = server.post("/api/projects", &project)["data"]["id"].as_str().unwrap().to_owned();
        (1..=count).for_each(|number| peer.add_task(&server, &format!("Task {number}")));
        assert_eq!(server.get(&peer.list_path())["data"].as_array().unwrap().len(), count);
        Some(peer)
    }

    pub fn start(&self) -> Server {
        let (port, mut command) = (free_port(), self.world.command(&self.program));
        command.env("BACKEND_PORT", port.to_string()).env("DISABLE_WORKTREE_ORPHAN_CLEANUP", "1");
        // With no program to find, it cannot open a browser.
        Server::start(command.env("PATH", self.world.path("bin")), port, None, "/api/health")
    }

    pub fn add_task(&self, server: &Server, title: &str) {
        let task = json!({"project_id": self.project, "title": title, "description": BRIEF});
        assert_eq!(server.post("/api/tasks", &task)["success"], true);
    }

    pub fn board_path(&self) -> String {
        format!("/projects/{}/tasks", self.project)
    }

    pub fn list_path(&self) -> String {
        format!("/api/tasks?project_id={}", self.project)
    }
}

pub fn sandbox_agent(world: &World) -> Option<Server> {
    let (port, mut command) = (free_port(), world.command(installed("sandbox-agent")?));
    command.args(["server", "--no-token", "--no-telemetry", "--port", &port.to_string()]);
    Some(Server::start(command.env("SANDBOX_AGENT_REQUIRE_PREINSTALL", "1"), port, None, "/v1/health"))
}

pub fn opencode(world: &World, dir: &Path) -> Option<Server> {
    let (port, mut command) = (free_port(), world.command(installed("opencode")?));
    for feature in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"] {
        command.env(format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    command.env("npm_config_offline", "true").current_dir(dir).args(["serve", "--port", &port.to_string()]);
    Some(Server::start(&mut command, port, None, "/global/health"))
}

/// Makes a backlog.md project with this many tasks, and returns the way to run `backlog` in it.
pub fn backlog(world: &World, count: usize) -> Option<impl Fn(&str) -> String> {
    let (program, dir) = (installed("backlog")?, world.repo("backlog", &[]));
    let tasks = dir.join("backlog/tasks");
    let run =
        move |line: &str| Output::of(world.command(&program).current_dir(&dir).args(line.split(' '))).ok();
    run("init bench --defaults --integration-mode none --include-remote false");
    // As `backlog task create` writes them, which would take minutes for so many.
    for n in 1..=count {
        let text = format!(
            "---\nid: TASK-{n}\ntitle: Task {n}\nstatus: To Do\nassignee: []\ncreated_date: '2026-01-01 12:00'\n\
             labels: []\ndependencies: []\nordinal: {n}000\n---\n\n## Description\n\n\
             <!-- SECTION:DESCRIPTION:BEGIN -->\n{BRIEF}\n<!-- SECTION:DESCRIPTION:END -->\n"
        );
        world.write(tasks.join(format!("task-{n} - Task-{n}.md")), text);
    }
    Some(run)
}

fn installed(program: &str) -> Option<PathBuf> {
    Some(cache_dir().join("radian-bench/bin").join(program)).filter(|path| path.is_file())
}
