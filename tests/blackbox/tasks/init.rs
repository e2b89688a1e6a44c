//! `radian arc init`

use std::path::Path;

use super::{ADD_FILE, assert_has, world};
use crate::support::World;

#[track_caller]
fn init(world: &World, dir: &Path) -> String {
    world.normalize(&world.radian_in(dir, &["arc", "init"]).ok())
}

#[test]
fn it_says_what_it_found_and_a_second_run_changes_nothing() {
    let world = world();
    let dir = world.repo("app", &[("go.mod", ""), ("src/main.go", "")]);
    let said = init(&world, &dir.join("src"));
    let findings = "arc init\n  repository: $WORLD/app\n  config: .radian/arc/config.toml (written, for go)\n  \
        target: main (the local branch, as there is no remote)\n  install: go mod download\n  test: go test ./...\nchecks\n";
    assert!(said.starts_with(findings) && !said.contains("warning"), "{said}");
    assert_eq!(world.git(&dir, &["status", "--porcelain"]), "");

    world.merge_toml("app/.radian/arc/config.toml", "limits.concurrency = 3");
    let files = || ["app/.git/info/exclude", "app/.radian/arc/config.toml"].map(|path| world.read(path));
    let before = files();
    assert_has(init(&world, &dir), "config.toml (kept)");
    assert_eq!(files(), before);
}

#[test]
fn track_shows_git_the_plans_and_tasks_even_after_a_plain_init() {
    let world = world();
    let dir = world.repo("app", &[]);
    world.write("app/.git/info/exclude", "mine");
    init(&world, &dir);
    world.radian_in(&dir, &["arc", "init", "--track"]).ok();
    world.radian_in(&dir, &["arc", "do", "one"]).ok();
    world.write("app/mine", "");
    let seen = ".radian/arc/config.toml\n.radian/arc/plans/PL0001-one.md\n.radian/arc/tasks/TK0001-one.md";
    assert_eq!(world.git(&dir, &["ls-files", "--others", "--exclude-standard"]), seen);
}

#[test]
fn the_target_is_the_remotes_own_branch() {
    let world = world();
    let upstream = world.repo("upstream", &[]);
    world.git(&upstream, &["branch", "--move", "trunk"]);
    world.git(world.root(), &["clone", "--quiet", "--origin", "forge", "upstream", "app"]);
    let dir = world.path("app");
    world.git(&dir, &["switch", "--quiet", "--create", "feature"]);
    world.git(&dir, &["remote", "add", "fork", "../fork"]);
    assert_has(
        world.radian_in(&dir, &["arc", "init"]).fails(1),
        "several remotes (forge, fork) and none is `origin`",
    );
    assert!(!dir.join(".radian").exists());

    world.git(&dir, &["remote", "remove", "fork"]);
    assert_has(init(&world, &dir), "target: trunk (pushed to forge)");
}

#[test]
fn what_a_task_will_miss_is_only_a_warning() {
    let world = world();
    assert_has(world.radian(&["arc", "init"]).fails(1), "is not in a git checkout");
    world.git(world.root(), &["init", "--quiet", "empty"]);
    let said = init(&world, &world.path("empty"));
    assert_has(&said, "warning: target: `main` has no commit");
    assert_has(&said, "warning: tests: none found, so tasks merge untested");

    world.git(&world.path("empty"), &["remote", "add", "origin", "../gone"]);
    assert_has(init(&world, &world.path("empty")), "warning: target: cannot fetch origin/main");
}

#[test]
fn a_linked_worktree_is_a_project_of_its_own() {
    let world = world();
    let (main, linked) = (world.repo("app", &[]), world.path("linked tree"));
    world.git(&main, &["worktree", "add", "--quiet", "-b", "feature", "../linked tree"]);
    assert_has(init(&world, &linked), "target: feature");
    let task = world.radian_in(&linked, &["arc", "do", ADD_FILE]).ok();
    world.radian_in(&linked, &["arc", "start", &task]).ok();
    world.radian_in(&linked, &["arc", "merge", &task]).ok();

    assert_eq!(world.read(linked.join("new.txt")), "new\n");
    assert_eq!(world.git(&linked, &["status", "--porcelain"]), "");
    world.radian_in(&main, &["arc", "list"]).fails(3);
}
