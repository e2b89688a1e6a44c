//! The policy of a session on the owner's checkout, through `radian sandbox run --session`.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use hub_core::{Home, Settings};
use serde_json::json;
use sessions::agents::{Agent, KnownAgent};

use super::agents::call;
use super::{Running, shell, world_on};
use crate::support::{Output, World};

const SETTINGS: &str = ".radian/config.toml .claude/settings.local.json .mcp.json .codex/config.toml \
                        .gemini/settings.json .opencode/plugin/x.js opencode.json opencode.jsonc";
const IN_GIT_DIR: &str = "config config.worktree commondir hooks/pre-commit objects/info/alternates";

/// Prints each of its arguments that can be written, in any of the usual ways.
const WRITABLE: &str = r#"writable() { for path; do
    (echo x >> "$path" || { rm -rf "$path" && mkdir -p "$(dirname "$path")" && echo x > "$path"; }) 2>/dev/null &&
        echo "$path"
done; true; }
"#;

fn session(world: &World, dir: impl AsRef<Path>, script: &str) -> Command {
    let mut command = shell(world, &["--session"], &format!("{WRITABLE}{script}"));
    command.current_dir(world.path(dir));
    command
}

fn inside(world: &World, dir: impl AsRef<Path>, script: &str) -> Output {
    Output::of(&mut session(world, dir, script))
}

fn in_git_dir(dir: &str) -> String {
    IN_GIT_DIR.split(' ').map(|name| format!("{dir}/{name} ")).collect()
}

fn listing(world: &World) -> String {
    Output::of(world.command("sh").args(["-c", "find work | sort; cat work/.git/info/exclude"])).ok()
}

fn checkout(files: &[(&str, &str)]) -> World {
    let world = world_on("bubblewrap");
    world.repo("work", files);
    world
}

#[test]
fn everyday_git_works_and_sees_no_litter() {
    let world = checkout(&[]);
    let script = "git status --porcelain; echo new > file; git add -A; git commit -qm Inside
                  git switch -qc side; echo more >> file; git stash -q; git stash pop -q; git gc -q";
    let output = inside(&world, "work", script);
    assert_eq!((output.stderr.clone(), output.ok()), (String::new(), String::new()));
    let work = world.path("work");
    assert_eq!(world.git(&work, &["show", "--format=%an: %s", "--name-only"]), "Owner: Inside\n\nfile");
    assert_eq!(world.git(&work, &["status", "--porcelain", "--ignored"]), " M file");
}

#[test]
fn settings_cannot_be_created_and_nothing_is_left_in_their_place() {
    let world = checkout(&[]);
    let before = listing(&world);
    let script = format!("writable README.md {SETTINGS} {} .git/worktrees/x/commondir", in_git_dir(".git"));
    assert_eq!(inside(&world, "work", &script).ok(), "README.md");
    assert_eq!(listing(&world), before);
}

#[test]
fn settings_can_be_read_but_not_changed_or_moved() {
    let files: Vec<_> = SETTINGS.split_whitespace().map(|path| (path, "kept")).collect();
    let world = checkout(&files);
    let script = format!(
        "writable {SETTINGS}; for path in .git .git/hooks .git/objects .claude .mcp.json; do ! mv $path $path.moved; done
         ! ln .git/config linked; cat .mcp.json"
    );
    assert_eq!(inside(&world, "work", &script).ok(), "kept");
    assert_eq!(world.git(&world.path("work"), &["status", "--porcelain"]), "");
}

#[test]
fn hooks_and_settings_that_git_is_pointed_at_are_protected() {
    let world = checkout(&[("tools/hook.sh", "")]);
    let work = world.path("work");
    world.git(&work, &["config", "core.hooksPath", "tools/git/hooks"]);
    world.git(&work, &["config", "include.path", "../team.gitconfig"]);
    symlink("../../tools/hook.sh", work.join(".git/hooks/pre-push")).unwrap();
    let script =
        "git status --porcelain; writable tools/git/hooks/pre-commit team.gitconfig tools/hook.sh tools/other
                  ! mv tools moved";
    assert_eq!(inside(&world, "work", script).ok(), "tools/other");
}

#[test]
fn submodules_and_linked_worktrees_are_protected() {
    let world = checkout(&[]);
    let (work, library) = (world.path("work"), world.repo("library", &[]));
    let add = [
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        library.to_str().unwrap(),
        "vendor/lib",
    ];
    world.git(&work, &add);
    world.git(&work, &["commit", "-qm", "Add a submodule"]);
    world.git(&work, &["worktree", "add", "-q", "nested"]);
    world.git(&work, &["worktree", "add", "-q", "../linked"]);
    let commit = "git commit -q --allow-empty -m Inside; git worktree prune 2>/dev/null";

    let pointers = "vendor/lib/.git nested/.git .git/worktrees/linked/commondir";
    let script =
        format!("writable {pointers} {}; cd vendor/lib; {commit}", in_git_dir(".git/modules/vendor/lib"));
    assert_eq!(inside(&world, "work", &script).ok(), "");
    assert_eq!(world.git(&work.join("vendor/lib"), &["log", "-1", "--format=%s"]), "Inside");

    let own = "../work/.git/worktrees/linked";
    let paths = format!(".git vendor/lib/.git {own}/commondir {own}/gitdir {own}/config.worktree");
    let script = format!("git status --porcelain; writable {paths} {}; {commit}", in_git_dir("../work/.git"));
    assert_eq!(inside(&world, "linked", &script).ok(), "");
    assert_eq!(world.git(&work, &["log", "-1", "--format=%s", "linked"]), "Inside");
    assert_eq!(world.git(&work, &["worktree", "list"]).lines().count(), 3);
}

#[test]
fn a_folder_of_a_repository_can_commit_and_only_read_the_rest() {
    let world = checkout(&[("app/file", "")]);
    let script = "writable file ../README.md ../.git/config .git/config; git commit -qam Inside";
    assert_eq!(inside(&world, "work/app", script).ok(), "file");
    assert_eq!(world.git(&world.path("work"), &["show", "--format=", "--name-only"]), "app/file");
}

#[test]
fn a_plain_folder_works_even_in_a_home_that_is_a_repository() {
    let world = world_on("bubblewrap");
    world.repo("home", &[("diary", "secret"), ("notes/file", "")]);
    for dir in ["work", "home/notes"] {
        let script =
            format!("writable file .git/config .claude/settings.json; ! cat {:?}", world.path("home/diary"));
        assert_eq!(inside(&world, dir, &script).ok(), "file");
    }
}

#[test]
fn the_home_and_radians_own_folder_are_no_workspace() {
    let mut world = world_on("bubblewrap");
    symlink(world.home(), world.path("link")).unwrap();
    world.set_env("HOME", world.path("link"));
    for dir in ["home", "."] {
        assert!(inside(&world, dir, "true").fails(3).contains("holds your home"));
    }
    assert!(inside(&world, "home/.radian/config", "true").fails(3).contains("radian keeps its own files"));
}

#[test]
fn radians_files_stay_hidden_even_in_the_workspace() {
    let mut world = checkout(&[]);
    world.set_env("RADIAN_HOME", world.path("work/.radian"));
    world.set_env("RADIAN_SESSION_DIR", world.path("work/journals"));
    let secrets = ".radian/hub/token .radian/run/1.sock journals/s1.jsonl";
    secrets.split(' ').for_each(|path| drop(world.write(format!("work/{path}"), "secret")));
    assert_eq!(inside(&world, "work", &format!("! cat {secrets}; echo ran")).ok(), "ran");
}

#[test]
fn protection_outlasts_another_session_and_the_owners_own_changes() {
    let world = checkout(&[]);
    let script = "echo ready; read -r go
                  for path in .git/config .claude .radian .mcp.json; do
                      while [ -w $path ] || [ ! -e $path ]; do sleep 0.02; done
                  done
                  writable .git/config .claude/settings.json .git/commondir; git config answer.is; read -r go";
    let mut running = Running::start(&mut session(&world, "work", script));
    assert_eq!(running.line(), "ready");

    inside(&world, "work", "true").ok();
    let work = world.path("work");
    assert_eq!(world.git(&work, &["status", "--porcelain"]), "");
    world.git(&work, &["config", "answer.is", "42"]);
    world.git(&work, &["clean", "-qfdx"]);
    assert_eq!(running.ask(""), "42");

    world.write("work/.radian/made-by-the-owner", "");
    world.write("work/.mcp.json", "{}");
    running.process.kill().unwrap();
    running.rest();
    assert_eq!(world.git(&work, &["status", "--porcelain", "--ignored"]), "?? .mcp.json\n?? .radian/");
    assert!(!work.join(".claude").exists() && !work.join(".git/commondir").exists());
}

#[test]
fn a_link_in_place_of_settings_is_refused() {
    let world = checkout(&[("shared/settings.json", "")]);
    symlink("shared", world.path("work/.claude")).unwrap();
    assert!(
        inside(&world, "work", "true")
            .fails(3)
            .contains(".claude, since code inside could replace that link")
    );
}

#[test]
fn landlock_refuses_and_names_the_fix() {
    let world = world_on("landlock");
    assert!(inside(&world, "work", "true").fails(3).contains("a session needs bubblewrap; install it"));
}

#[test]
fn each_agent_starts_among_the_placeholders() {
    for known in [KnownAgent::Claude, KnownAgent::Codex, KnownAgent::Gemini, KnownAgent::OpenCode] {
        let mut world = checkout(&[]);
        world.use_real_agent(known);
        let (work, config) = (world.path("work"), world.config_file());
        let settings = Settings::load(Home::at(world.radian_home()), Some(&config)).unwrap();
        let mut command = world.radian_command();
        command.current_dir(&work).args(["sandbox", "run", "--session", "--agent", known.into(), "--"]);
        let mut agent =
            Running::start(command.args(Agent::find(&settings, None).unwrap().argv).stderr(Stdio::null()));
        call(&mut agent, "initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
        let session = &call(&mut agent, "session/new", json!({"cwd": work, "mcpServers": []}))["sessionId"];
        call(
            &mut agent,
            "session/prompt",
            json!({"sessionId": session, "prompt": [{"type": "text", "text": "Hi"}]}),
        );
    }
}
