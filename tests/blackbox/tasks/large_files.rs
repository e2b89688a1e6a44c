//! Git LFS, and other filters that a repository requires.

use std::fs;

use super::{ADD_FILE, Repo, assert_has, world};
use crate::support::World;

fn with_lfs(world: &World) -> Repo<'_> {
    let repo = Repo::new(world);
    use_lfs(&repo);
    repo
}

pub(super) fn use_lfs(repo: &Repo<'_>) {
    repo.git(&["lfs", "install", "--local"]);
    repo.commit("assets/.gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n");
    repo.commit("assets/old.bin", "old\n");
}

#[test]
fn content_reaches_the_clone_and_the_gate_and_new_objects_reach_the_remote() {
    let world = world();
    let repo = with_lfs(&world);
    let url = format!("file://{}", repo.add_remote().display());
    repo.git(&["remote", "set-url", "origin", &url]);
    repo.git(&["lfs", "push", "--all", "origin"]);
    // As if someone else had pushed it.
    fs::remove_dir_all(repo.dir.join(".git/lfs/objects")).unwrap();
    repo.check_with(&["grep -x old assets/old.bin", "grep -x 'old and new' assets/new.bin"]);
    let task = repo.verified("one", "RUN: echo $(cat assets/old.bin) and new > assets/new.bin");
    let merged = repo.merge(&task);

    assert_has(repo.git(&["show", &format!("{merged}:assets/new.bin")]), "oid sha256:");
    world.git(world.root(), &["lfs", "install", "--skip-repo"]);
    world.git(world.root(), &["clone", "--quiet", &url, "colleague"]);
    assert_eq!(world.read("colleague/assets/new.bin"), "old and new\n");
}

#[test]
fn content_that_never_landed_comes_back_after_a_prune() {
    let world = world();
    let repo = with_lfs(&world);
    let (task, _) = repo.abandoned(
        "RUN: echo stashed > assets/old.bin; git stash -q; echo staged > assets/new.bin; git add .\n\
         RUN: echo loose > assets/loose.bin\nFAIL: Stop",
    );
    repo.arc(&["gc"]).ok();
    assert_has(repo.git(&["show", &format!("refs/radian/saved/{task}:assets/new.bin")]), "oid sha256:");
    repo.git(&["lfs", "prune"]);

    world.git(world.root(), &["lfs", "install", "--skip-repo"]);
    let back = repo.restore(&task);
    let read = |name: &str| world.read(back.join(format!("assets/{name}.bin")));
    assert_eq!(["old", "new", "loose"].map(read), ["old\n", "staged\n", "loose\n"]);
    world.git(&back, &["checkout", "stash", "--", "assets/old.bin"]);
    assert_eq!(read("old"), "stashed\n");
}

#[test]
fn a_pointer_to_nothing_is_refused() {
    let world = world();
    let repo = with_lfs(&world);
    let task = repo.task("one", "RUN: echo x > $TMPDIR/x; git lfs pointer --file $TMPDIR/x > assets/x.bin");
    assert_has(repo.start(&task), "which the clone lacks");
}

#[test]
fn a_missing_filter_is_named_and_leaves_no_clone() {
    let world = world();
    let repo = with_lfs(&world);
    repo.commit(".gitattributes", "b.txt filter=crypt\n");
    let task = repo.task("one", ADD_FILE);
    let start = || {
        let said = repo.arc(&["start", &task]).fails(3);
        assert_eq!(repo.shell("find $RADIAN_HOME/work -name clone").ok(), "");
        said
    };
    repo.git(&["config", "filter.lfs.process", "git-lfs-missing filter-process"]);
    let said = start();
    assert_has(&said, "the `lfs` filter, which assets/old.bin needs, does not work");
    assert_has(&said, "git-lfs-missing");

    repo.git(&["lfs", "install", "--local", "--force"]);
    repo.git(&["config", "filter.crypt.smudge", "no-such-crypt"]);
    repo.git(&["config", "filter.crypt.required", "true"]);
    assert_has(start(), "add \"crypt\" to `workspace.without_filters`");
    repo.configure("workspace.without_filters = ['crypt']");
    assert_has(repo.start(&task), &format!("{task}-1 completed"));
}
