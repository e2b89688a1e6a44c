//! Landing on a local branch, beside whatever its owner is doing.

use super::{ADD_FILE, Latch, Repo, assert_has, world};

#[test]
fn the_owners_staged_unstaged_untracked_and_ignored_files_survive() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.verified("one", ADD_FILE);
    repo.write("a.txt", "staged\n");
    repo.git(&["add", "a.txt"]);
    let own = ["a.txt", "b.txt", "untracked.txt", "ignored.local"];
    own.iter().for_each(|name| repo.write(name, "mine\n"));
    let status = repo.git(&["status", "--porcelain", "--ignored"]);

    assert_eq!(repo.merge(&task), repo.main());
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), status);
    assert_eq!(own.map(|name| repo.read(name)), ["mine\n"; 4]);
    assert_eq!((repo.git(&["show", ":a.txt"]), repo.read("new.txt")), ("staged".into(), "new\n".into()));
}

#[test]
fn a_task_waits_for_edits_that_are_in_its_way_and_names_them() {
    let world = world();
    let repo = Repo::new(&world);
    repo.git(&["config", "merge.autoStash", "true"]);
    for file in ["a.txt", "untracked.txt", "ignored.local"] {
        let task = repo.verified("one", &format!("RUN: echo agent > {file} && git add --force {file}"));
        let main = repo.main();
        repo.write(file, "mine\n");
        assert_has(repo.arc(&["merge", &task]).fails(3), &format!("are in the way: {file};"));
        assert_has(repo.pass(), &format!("{task} review.ready_to_merge: your own changes"));
        assert_eq!((repo.main(), repo.read(file)), (main, "mine\n".into()));

        repo.git(&["stash", "--quiet", "--all", "--", file]);
        assert_has(repo.pass(), &format!("{task} done.merged"));
        assert_eq!(repo.read(file), "agent\n");
    }
}

#[test]
fn a_branch_that_cannot_follow_the_files_leaves_none_of_them_in_the_checkout() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.verified("one", &format!("{ADD_FILE}\nRUN: echo agent > a.txt"));
    repo.write("b.txt", "mine\n");
    let lock = world.write(repo.dir.join(".git/refs/heads/main.lock"), "");
    assert_has(repo.arc(&["merge", &task]).fails(1), "main.lock");
    assert_eq!(repo.git(&["status", "--porcelain"]), " M b.txt");

    std::fs::remove_file(lock).unwrap();
    assert_eq!(repo.merge(&task), repo.main());
}

#[test]
fn merges_at_the_same_moment_all_land_and_leave_the_checkout_clean() {
    let world = world();
    let repo = Repo::new(&world);
    let tasks = ["x", "y", "z"].map(|name| repo.verified(name, &format!("RUN: touch {name}")));
    std::thread::scope(|scope| tasks.iter().for_each(|task| drop(scope.spawn(|| repo.merge(task)))));
    assert_eq!(repo.git(&["ls-tree", "--name-only", "main", "x", "y", "z"]), "x\ny\nz");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_target_that_is_not_checked_out_moves_alone() {
    let world = world();
    let repo = Repo::new(&world);
    repo.git(&["switch", "--quiet", "--create", "mine"]);
    let own = repo.commit("own.txt", "");
    assert_eq!(repo.merge(&repo.verified("one", ADD_FILE)), repo.main());
    assert_eq!(
        (repo.git(&["rev-parse", "HEAD"]), repo.git(&["status", "--porcelain"])),
        (own, String::new())
    );
    assert_eq!(repo.git(&["log", "--format=%s", "main"]).lines().count(), 2);
}

#[test]
fn the_files_follow_in_whichever_worktree_has_the_target() {
    let world = world();
    let repo = Repo::new(&world);
    repo.git(&["worktree", "add", "--quiet", "-b", "develop", "../develop"]);
    repo.configure("integration.target_branch = 'develop'");
    let (main, merged) = (repo.main(), repo.merge(&repo.verified("one", ADD_FILE)));
    assert_eq!((repo.main(), repo.git(&["rev-parse", "develop"])), (main, merged));
    assert_eq!(world.read("develop/new.txt"), "new\n");
}

#[test]
fn a_task_waits_while_the_owner_rebases_the_target() {
    let world = world();
    let repo = Repo::new(&world);
    let (main, task) = (repo.commit("b.txt", "second\n"), repo.verified("one", ADD_FILE));
    repo.shell("git rebase --exec false HEAD~").fails(1);
    repo.arc(&["merge", &task]).fails(1);
    assert_eq!((repo.phase(&task).as_str(), repo.main()), ("review.ready_to_merge", main));

    repo.git(&["rebase", "--abort"]);
    assert_eq!(repo.merge(&task), repo.main());
}

#[test]
fn squash_lands_one_commit_named_after_the_task() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("integration.style = 'squash'");
    let task = repo.verified("one", &format!("RUN: echo x > a.txt && git commit -qam First\n{ADD_FILE}"));
    repo.merge(&task);
    assert_eq!(repo.git(&["log", "--format=%s"]), format!("one ({task})\nStart"));
    assert_eq!(repo.arc(&["diff", &task]).ok().matches("diff --git").count(), 2);
}

#[test]
fn an_amend_and_gc_neither_break_a_running_task_nor_are_undone_by_it() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    repo.check_with(&["test ! -e secret.txt"]);
    repo.commit("secret.txt", "committed by mistake\n");
    let task =
        repo.queue("one", &format!("RUN: {}\nRUN: git fsck && echo new > new.txt", latch.line()), "run");
    repo.pass();
    let agent = latch.reached();
    repo.git(&["rm", "--quiet", "secret.txt"]);
    repo.git(&["commit", "--quiet", "--amend", "--allow-empty", "--message", "Amended"]);
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["gc", "--quiet", "--prune=now"]);
    agent.release();

    assert_has(repo.settle(&task), "verify -> review.awaiting_human");
    repo.merge(&task);
    assert_eq!(repo.git(&["log", "--format=%s"]), format!("one ({task})\nAmended\nStart"));
    assert_eq!(repo.read("new.txt"), "new\n");
}

#[test]
fn a_commit_that_the_owner_dropped_does_not_come_back_with_a_task() {
    let world = world();
    let repo = Repo::new(&world);
    repo.commit("dropped.txt", "");
    let task = repo.verified("one", ADD_FILE);
    repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    repo.merge(&task);
    assert_eq!(repo.git(&["diff", "--name-only", "main~", "main"]), "new.txt");
    assert!(!repo.dir.join("dropped.txt").exists());
}

#[test]
fn a_reworked_task_does_not_bring_a_dropped_commit_back_either() {
    let world = world();
    let repo = Repo::new(&world);
    repo.commit("dropped.txt", "");
    let task = repo.verified("one", ADD_FILE);
    repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    repo.commit("b.txt", "moved\n");
    repo.arc(&["rework", &task, "--note", "RUN: cp b.txt copy.txt"]).ok();
    repo.start(&task);
    repo.merge(&task);
    assert_eq!(repo.git(&["log", "--format=%s", "--full-history", "--", "dropped.txt"]), "");
    assert_eq!([repo.read("new.txt"), repo.read("copy.txt")], ["new\n", "moved\n"]);
}

#[test]
fn a_conflict_with_an_amended_first_commit_is_resolved_like_any_other() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.verified("one", "RUN: grep -q '^<<<' a.txt && echo both > a.txt || echo agent > a.txt");
    repo.write("a.txt", "owner\n");
    repo.git(&["commit", "--quiet", "--all", "--amend", "--message", "Amended"]);
    assert_has(repo.arc(&["merge", &task]).ok(), "conflict with main");
    repo.start(&task);
    repo.merge(&task);
    assert_eq!(repo.git(&["log", "--format=%s"]), format!("one ({task})\nAmended"));
    assert_eq!(repo.read("a.txt"), "both\n");
}
