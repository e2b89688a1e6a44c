//! Nothing in a workspace is lost: it is saved before it is removed, and comes back safe to use.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use super::{ADD_FILE, Latch, Repo, assert_has, world};
use crate::support::Output;

/// Work of every kind that git can hold, and some that it cannot. The attempt then fails.
const MESS: &str = r#"RUN: echo committed > c.txt; git add c.txt; git commit -qm Committed
RUN: git switch -qc side; echo side > side.txt; git add side.txt; git commit -qm Side; git switch -q -
RUN: echo older > a.txt; git stash -q; echo newer > a.txt; git stash -q
RUN: echo staged > a.txt; git add a.txt; echo unstaged > a.txt; rm b.txt
RUN: echo untracked > 'odd name'; echo percent > %x; mkdir empty; ln -s /nowhere link; echo true > run; chmod +x run
RUN: git init -q inner; cd inner; echo inner > i.txt; git add .; git commit -qm Inner; echo more >> i.txt
FAIL: Out of ideas"#;

impl Repo<'_> {
    #[track_caller]
    pub fn restore(&self, task: &str) -> PathBuf {
        let said = self.arc(&["restore", task]).ok();
        said.lines().next().unwrap().strip_prefix(&format!("{task} restored to ")).unwrap().into()
    }

    /// Runs the task's one attempt and cancels it. Returns the task and its clone.
    pub fn abandoned(&self, brief: &str) -> (String, PathBuf) {
        let task = self.task("one", brief);
        self.start(&task);
        self.arc(&["cancel", &task]).ok();
        let clone = self.workspace(&task);
        (task, clone)
    }

    /// Leaves no object that only a reflog or nothing at all keeps.
    pub fn prune(&self) {
        self.git(&["reflog", "expire", "--expire=now", "--all"]);
        self.git(&["gc", "--quiet", "--prune=now"]);
    }
}

#[test]
fn every_kind_of_work_comes_back() {
    let world = world();
    let repo = Repo::new(&world);
    let (task, clone) = repo.abandoned(MESS);
    let status = world.git(&clone, &["status", "--short", "--branch"]);
    assert_has(&status, "MM a.txt\n D b.txt");

    assert_has(repo.arc(&["gc"]).ok(), &format!("{task}  failed.cancelled"));
    assert!(!clone.exists());
    assert_has(repo.arc(&["show", &task]).ok(), &format!("workspace: saved as refs/radian/saved/{task}"));
    assert_eq!(repo.git(&["show", &format!("refs/radian/saved/{task}:odd name")]), "untracked");
    // The commit that the clone began from is now kept by the save alone.
    repo.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    repo.prune();
    repo.git(&["fsck", "--strict"]);

    let back = repo.restore(&task);
    let git = |args: &[&str]| world.git(&back, args);
    assert_eq!(git(&["status", "--short", "--branch"]), status);
    let shown = [":a.txt", "stash@{0}:a.txt", "stash@{1}:a.txt", "side:side.txt", "HEAD:c.txt"];
    assert_eq!(shown.map(|name| git(&["show", name])), ["staged", "newer", "older", "side", "committed"]);
    let files = ["a.txt", "odd name", "%x", "inner/i.txt"].map(|name| world.read(back.join(name)));
    assert_eq!(files, ["unstaged\n", "untracked\n", "percent\n", "inner\nmore\n"]);
    assert_eq!(world.git(&back.join("inner"), &["log", "--format=%s"]), "Inner");
    assert_eq!(fs::read_link(back.join("link")).unwrap().to_str(), Some("/nowhere"));
    assert!(
        back.join("empty").is_dir() && back.join("run").metadata().unwrap().permissions().mode() & 0o100 != 0
    );
    git(&["fsck", "--full"]);
}

#[test]
fn a_merge_that_is_half_resolved_comes_back_so() {
    let world = world();
    let repo = Repo::new(&world);
    let (task, _) = repo.abandoned(
        "RUN: git switch -qc side; echo x > a.txt; git commit -qam X; git switch -q -\n\
         RUN: echo y > a.txt; git commit -qam Y; git merge side\nFAIL: Stuck",
    );
    repo.arc(&["gc"]).ok();
    let back = repo.restore(&task);
    assert_eq!(world.git(&back, &["status", "--short"]), "UU a.txt");
    assert_eq!(world.git(&back, &["rev-parse", "MERGE_HEAD"]), world.git(&back, &["rev-parse", "side"]));
}

#[test]
fn small_ignored_files_are_kept_and_build_output_is_named() {
    let world = world();
    let repo = Repo::new(&world);
    repo.commit(".gitignore", "*.local\ntarget\n");
    let (task, _) = repo.abandoned(
        "RUN: echo note > notes.local; head -c 9000000 /dev/zero > big.local; mkdir target; echo x > target/out\n\
         RUN: git init -q target/fork; cd target/fork; git commit -q --allow-empty -m Unpushed\nFAIL: Done",
    );
    repo.arc(&["gc"]).ok();
    let back = world.path("back");
    let said = repo.arc(&["restore", &task, "--to", back.to_str().unwrap()]).ok();
    assert_has(said, "ignored and not saved: target, big.local");
    assert_eq!(world.read("back/notes.local"), "note\n");
    assert!(!back.join("big.local").exists() && !back.join("target/out").exists());
    assert_eq!(world.git(&back.join("target/fork"), &["log", "--format=%s"]), "Unpushed");
    assert_has(repo.arc(&["restore", &task, "--to", "../back"]).fails(3), "is in the way");
}

#[test]
fn git_obeys_nothing_of_the_agents_in_a_restored_workspace() {
    let world = world();
    let repo = Repo::new(&world);
    let (ran, outside) = (world.write("host/ran", ""), world.write("host/outside", ""));
    let planted = world.program("planted", &format!("echo \"$0\" >> {}", ran.display()));
    let plant = format!(
        "mkdir -p .git/hooks; cp {0} .git/hooks/pre-commit; git config core.fsmonitor {0}",
        planted.display()
    );
    let (task, clone) = repo.abandoned(&format!(
        "RUN: git init -q nested; cd nested; git commit -q --allow-empty -m N; {plant}\n\
         RUN: git clone -q nested moved; cd moved; {plant}; mv .git ../store; echo gitdir: ../store > .git\n\
         RUN: mkdir pointer; echo gitdir: $PWD/nested/.git > pointer/.git; git add nested moved\n\
         RUN: {plant}; ln -sf {} .git/logs/HEAD\nFAIL: Done",
        outside.display()
    ));

    // The clone is still on disk, so a pointer into it would work.
    let back = repo.restore(&task);
    for dir in [".", "nested", "moved", "pointer"].map(|dir| back.join(dir)) {
        world.git(&dir, &["status"]);
        world.git(&dir, &["commit", "--quiet", "--allow-empty", "--message", "Mine"]);
    }
    assert_eq!((world.read(&ran), world.read(outside)), (String::new(), String::new()));
    assert_has(world.read(back.join(".git/config.from-agent")), "fsmonitor");
    assert_eq!(world.git(&back.join("moved"), &["log", "--format=%s"]), "Mine\nN");

    world.git(&clone, &["status"]);
    assert_ne!(world.read(ran), "", "nothing was planted");
}

#[test]
fn a_hub_cleans_up_after_a_merge_and_the_app_brings_it_back() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("integration.style = 'squash'\nworkspace.keep_secs = 0");
    let (task, unstarted) = (repo.verified("one", ADD_FILE), repo.task("two", ADD_FILE));
    let clone = repo.workspace(&task);
    world.write(clone.join("by-owner.txt"), "mine\n");
    let hub = world.hub();
    let url = |task: &str, end: &str| format!("/api/repos/app/items/{task}/{end}");
    let state = |task: &str| hub.get(&url(task, "workspace")).json();
    assert_eq!((&state(&task)["state"], &state(&task)["path"]), (&json!("on_disk"), &json!(clone)));
    assert_eq!(state(&unstarted)["state"], "none");
    hub.post(&url(&unstarted, "restore"), "").expect(409);

    repo.merge(&task);
    crate::hub::eventually("the workspace was removed", || state(&task)["state"] == "saved");
    assert_eq!(repo.git(&["for-each-ref", "refs/heads/work", "refs/radian/pins"]), "");
    repo.prune();
    assert_has(repo.arc(&["diff", &task]).ok(), "+new");

    let restored = hub.post(&url(&task, "restore"), "").json();
    assert_eq!(restored["workspace"]["restored"], json!([restored["path"]]));
    let back = PathBuf::from(restored["path"].as_str().unwrap());
    assert_eq!(world.git(&back, &["status", "--short"]), "?? by-owner.txt");
    assert_ne!(hub.post(&url(&task, "restore"), "").json()["path"], restored["path"]);
}

#[test]
fn only_a_merged_task_goes_by_itself_and_only_after_its_time() {
    let world = world();
    let repo = Repo::new(&world);
    let ((cancelled, its_clone), merged) =
        (repo.abandoned("RUN: echo x > x.txt"), repo.verified("two", ADD_FILE));
    let clone = repo.workspace(&merged);
    repo.merge(&merged);
    repo.pass();
    assert!(clone.exists());
    repo.configure("workspace.keep_secs = 0");
    assert_has(repo.pass(), &format!("{merged} workspace saved and removed"));
    assert!(!clone.exists() && its_clone.exists());

    let shown = repo.arc(&["gc", "--dry-run"]).ok();
    assert!(
        shown
            .lines()
            .any(|line| line.starts_with("would free") && line.contains(&format!("KiB  {cancelled}")))
    );
    assert!(its_clone.exists());
    repo.arc(&["gc"]).ok();
    repo.prune();
    assert_has(repo.arc(&["diff", &cancelled]).ok(), "+x");
    assert_eq!(repo.arc(&["gc"]).ok(), "freed 0.0 KiB");
}

#[test]
fn the_commits_of_a_clone_that_was_deleted_by_hand_are_saved() {
    let world = world();
    let repo = Repo::new(&world);
    let (task, _) = repo.abandoned(ADD_FILE);
    fs::remove_dir_all(world.radian_home().join("work")).unwrap();
    repo.arc(&["gc"]).ok();
    assert_eq!(repo.git(&["for-each-ref", "refs/heads/work", "refs/radian/pins"]), "");
    repo.prune();
    assert_eq!(world.read(repo.restore(&task).join("new.txt")), "new\n");
}

#[test]
fn a_branch_that_the_owner_has_taken_over_stays() {
    let world = world();
    let repo = Repo::new(&world);
    let ((moved, _), (checked_out, _)) = (repo.abandoned(ADD_FILE), repo.abandoned(ADD_FILE));
    repo.git(&["switch", "--quiet", &format!("work/{moved}")]);
    repo.commit("fix.txt", "fix\n");
    repo.git(&["switch", "--quiet", &format!("work/{checked_out}")]);
    repo.arc(&["gc"]).ok();
    assert_eq!(repo.git(&["branch", "--list", "work/*"]).lines().count(), 2);
}

#[test]
fn gc_leaves_a_task_that_waits_on_a_slow_gate_and_it_lands() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "gate"));
    repo.check_with(&[&latch.line(), "test -f new.txt"]);
    let (task, hub) = (repo.queue("one", ADD_FILE, "merge"), world.hub());
    let (mut events, gate) = (hub.events(), latch.reached());
    let said = repo.arc(&["gc"]).ok();
    assert_has(&said, &format!("{task}  review.verifying (not finished)"));
    assert_has(&said, "(a gate is running)");
    assert_has(repo.arc(&["restore", &task]).fails(3), "in use");
    gate.release();
    events.wait_for(&task, "done.merged");
    assert_eq!(repo.read("new.txt"), "new\n");
}

#[test]
fn if_the_save_fails_nothing_is_deleted() {
    let world = world();
    let repo = Repo::new(&world);
    let (task, clone) = repo.abandoned(ADD_FILE);
    let lock = world.write(repo.dir.join(format!(".git/refs/radian/saved/{task}.lock")), "");
    let refs = repo.git(&["for-each-ref"]);
    let failed = repo.arc(&["gc"]);
    assert_has(&failed.stdout, &format!("{task}.lock"));
    failed.fails(1);
    assert_eq!((repo.git(&["for-each-ref"]), world.read(clone.join("new.txt"))), (refs, "new\n".into()));

    fs::remove_file(lock).unwrap();
    repo.arc(&["gc"]).ok();
    assert!(!clone.exists());
}

/// Git's stand-in runs a line before and after each command that changes the owner's repository.
#[test]
fn a_clean_up_that_is_killed_at_any_step_loses_nothing() {
    let world = world();
    let repo = Repo::new(&world);
    let (task, clone) = repo.abandoned(&format!("{ADD_FILE}\nRUN: git stash -qu; echo x > x.txt"));
    let git = which::which("git").unwrap();
    let mut steps = Vec::new();
    for verb in ["fast-import", "update-ref"] {
        let (git, kill) = (git.display(), "kill -9 $PPID");
        steps.extend([(verb, kill.to_owned()), (verb, format!("{git} \"$@\"; {kill}"))]);
    }
    let late = format!("echo late > {}/late.txt; exec {} \"$@\"", clone.display(), git.display());
    for (verb, line) in steps.into_iter().chain([("update-ref", late)]) {
        let script = format!("case \"$*\" in *{verb}*) {line}; exit ;; esac\nexec {} \"$@\"", git.display());
        let stand_in = world.program("git", &script);
        let Output { status, .. } = repo.arc(&["gc"]);
        fs::remove_file(stand_in).unwrap();
        assert!(status != Some(0) && clone.join("x.txt").exists(), "{line}");
        repo.prune();
    }

    repo.arc(&["gc"]).ok();
    let back = repo.restore(&task);
    assert_eq!(world.git(&back, &["show", "stash^3:new.txt", "HEAD:x.txt"]), "new\nx");
    assert_eq!(world.read(back.join("late.txt")), "late\n");
}

#[test]
fn a_save_that_the_git_of_a_killed_one_overtakes_starts_over() {
    let world = world();
    let repo = Repo::new(&world);
    let (task, clone) = repo.abandoned("RUN: echo x > x.txt");
    let earlier = repo.git(&["commit-tree", "main^{tree}", "-m", "An earlier save"]);
    let git = which::which("git").unwrap().display().to_string();
    let overtake = format!("{git} update-ref refs/radian/saved/{task} {earlier}");
    world.program("git", &format!("case \"$*\" in *fast-import*) {overtake} ;; esac\nexec {git} \"$@\""));

    repo.arc(&["gc"]).ok();
    assert!(!clone.exists());
    assert_eq!(world.read(repo.restore(&task).join("x.txt")), "x\n");
}

#[test]
fn a_clone_whose_record_was_deleted_is_saved_with_the_next() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.task("one", "RUN: echo $ARC_ATTEMPT > draft.txt\nFAIL: Again");
    repo.start(&task);
    fs::remove_dir_all(repo.store("attempts")).unwrap();
    repo.start(&task);
    repo.arc(&["cancel", &task]).ok();
    repo.arc(&["gc"]).ok();
    let drafts =
        repo.shell(&format!("cd {}; cat clone.*/draft.txt draft.txt", repo.restore(&task).display()));
    assert_eq!(drafts.ok(), format!("{task}-1\n{task}-2"));
}

#[test]
fn gc_keeps_the_workspace_that_a_retry_goes_on_in() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("limits.max_attempts = 1");
    let task =
        repo.task("one", "RUN: echo try >> tries.txt\nOBEY: [ $(wc -l < tries.txt) = 3 ] || echo FAIL: No");
    repo.start(&task);
    assert_has(repo.start(&task), "failed.exhausted");
    assert_has(repo.arc(&["gc"]).ok(), "failed.exhausted (it can be retried");
    repo.arc(&["retry", &task]).ok();
    assert_has(repo.start(&task), "review.awaiting_human");
}
