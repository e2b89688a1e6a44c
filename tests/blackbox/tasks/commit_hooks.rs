//! The repository's commit hooks run for a task's commits, and only in the sandbox.

use std::fs;

use super::{ADD_FILE, Latch, Repo, assert_has, world};

impl Repo<'_> {
    fn git_hook(&self, path: &str, script: &str) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::rename(self.world.program("hook", script), path).unwrap();
    }
}

#[test]
fn they_run_for_the_agents_commits_and_for_radians_and_never_on_the_host() {
    for dir in [".git/hooks", ".githooks", "../company-hooks"] {
        let world = world();
        let repo = Repo::new(&world);
        let escaped = world.write("host/escaped", "");
        // The pattern matches only if radian's own settings for git stay out of the hook.
        let script =
            format!("git diff --cached --name-only -- '*.txt' >> \"$1\"; echo >> {} || :", escaped.display());
        repo.git_hook(&format!("{dir}/commit-msg"), &script);
        repo.shell("git add . && git commit -qn --allow-empty -m Hooks").ok();
        if dir != ".git/hooks" {
            repo.git(&["config", "core.hooksPath", dir]);
        }
        let task = repo.verified("one", &format!("RUN: echo x >> a.txt; git commit -qam Own\n{ADD_FILE}"));
        repo.git(&[
            "-c",
            "core.hooksPath=/dev/null",
            "commit",
            "--quiet",
            "--allow-empty",
            "--message",
            "Moved",
        ]);
        repo.merge(&task);
        let subjects = repo.git(&["log", "-2", "--format=%s", &format!("work/{task}")]);
        assert_eq!(subjects, format!("{task}: worker changes new.txt\nOwn a.txt"), "{dir}");
        assert_eq!(world.read(escaped), "", "{dir}");
    }
}

#[test]
fn a_failing_one_is_shown_and_goes_back_to_the_agent_with_the_work_kept() {
    let world = world();
    let repo = Repo::new(&world);
    repo.git_hook(
        ".git/hooks/pre-commit",
        "[ $(wc -l < new.txt) = 2 ] || { echo new.txt is too short; exit 1; }",
    );
    let task = repo.task("one", "RUN: echo new >> new.txt");
    assert_has(
        repo.start(&task),
        "review.rework_pending (`git commit` was refused by git or a hook: new.txt is too short)",
    );
    assert_has(repo.text(&task, "rework_reason"), "new.txt is too short");

    repo.arc(&["auto", &repo.text(&task, "plan"), "merge"]).ok();
    assert_has(repo.settle(&task), "automatic rework");
    assert_has(repo.text(&task, "body"), "    new.txt is too short");
    assert_eq!(repo.read("new.txt"), "new\nnew\n");
}

/// The one limit on a hook is shown to be the setting, which is an hour unless it is changed.
#[test]
fn a_slow_one_is_ended_by_its_own_limit_and_by_no_other() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "hook"));
    repo.git_hook(".git/hooks/pre-commit", &format!("touch .git/index.lock; {}; sleep 600", latch.line()));
    repo.configure("workspace.hook_timeout_secs = 2");
    let task = repo.queue("one", ADD_FILE, "run");
    repo.pass();
    repo.arc(&["pause", &repo.text(&task, "plan")]).ok();
    latch.reached().assert_killed();
    assert_has(repo.settle(&task), "took longer than `workspace.hook_timeout_secs`");
    assert!(!repo.workspace(&task).join(".git/index.lock").exists());

    repo.git_hook(".git/hooks/pre-commit", "sleep 2.5");
    repo.configure(
        "workspace.hook_timeout_secs = 3600\ngate.command_timeout_secs = 1\n\
         [limits]\nstall_timeout_secs = 2\nmax_wall_time_secs = 2\ngit_remote_timeout_secs = 1",
    );
    repo.verified("two", ADD_FILE);
}

#[test]
fn they_can_be_turned_off() {
    let world = world();
    let repo = Repo::new(&world);
    repo.git_hook(".git/hooks/pre-commit", "exit 1");
    repo.configure("workspace.commit_hooks = false");
    repo.verified("one", ADD_FILE);
}
