//! Shallow and partial clones, ignored files that a build needs, and what a checkout must not do.

use super::{ADD_FILE, Repo, assert_has, world};
use crate::support::TestProject;

#[test]
fn a_shallow_or_partial_clone_works_as_the_target_moves() {
    for option in ["--depth=1", "--filter=blob:none", "--filter=tree:0"] {
        let world = world();
        let upstream = Repo::new(&world);
        upstream.commit("a.txt", "second\n");
        let remote = upstream.add_remote();
        world.git(&remote, &["config", "uploadpack.allowFilter", "true"]);
        world.git(
            world.root(),
            &["clone", "--quiet", option, &format!("file://{}", remote.display()), "thin"],
        );
        let repo = Repo(TestProject { world: &world, name: "thin".into(), dir: world.path("thin") });
        repo.arc(&["init"]).ok();
        repo.check_with(&["test -s docs/c.txt"]);
        let push = |text: &str| {
            upstream.commit("docs/c.txt", text);
            upstream.git(&["push", "--quiet", "origin", "main"]);
        };

        push("one\n");
        let task = repo.verified("one", "RUN: git log > /dev/null && cat docs/c.txt >> seen.txt");
        push("two\n");
        repo.arc(&["rework", &task, "--note", "Again."]).ok();
        repo.start(&task);
        push("three\n");
        repo.merge(&task);
        assert_eq!(world.git(&remote, &["show", "main:seen.txt"]), "one\ntwo", "{option}");
        repo.arc(&["gc"]).ok();
        assert_eq!(world.git(&repo.restore(&task), &["status", "--short"]), "", "{option}");
    }
}

#[test]
fn ignored_files_are_copied_in_by_a_setting_and_stay_out_of_git() {
    let world = world();
    let repo = Repo::new(&world);
    for path in ["env.local", "certs/dev/key.local", "other.local"] {
        repo.write(path, "hunter2\n");
    }
    repo.configure("workspace.copy = ['env.local', 'certs/*.local', '.radian']");
    repo.check_with(&["test -f env.local -a -f certs/dev/key.local -a ! -e other.local -a ! -e .radian"]);
    let task = repo.verified("one", "RUN: rm .gitignore; cat env.local certs/dev/key.local | wc -l > count");
    assert_eq!(repo.git(&["diff", "--name-only", "main", &format!("work/{task}")]), ".gitignore\ncount");
    assert_eq!(repo.git(&["show", &format!("work/{task}:count")]).trim(), "2");
    repo.arc(&["cancel", &task]).ok();
    repo.arc(&["gc"]).ok();
    assert!(!repo.shell("git cat-file --batch --batch-all-objects").ok().contains("hunter2"));

    let forced = repo.task("two", "RUN: git add --force env.local");
    assert_has(repo.start(&forced), "committed env.local, which is a copy of your ignored file");
}

#[test]
fn a_copy_is_never_written_through_a_link_in_the_commit() {
    let world = world();
    let repo = Repo::new(&world);
    repo.write("certs/key.local", "key\n");
    let outside = world.write("host/other", "").with_file_name("");
    repo.configure("workspace.copy = ['certs']");
    repo.check_with(&["true"]);
    let task = repo.task("one", &format!("RUN: rm -r certs; ln -s {} certs", outside.display()));
    assert_has(repo.arc(&["start", &task]).fails(3), "`certs` is a link or a file");
    assert!(!outside.join("key.local").exists());
}

#[test]
fn no_attribute_makes_a_checkout_run_one_of_the_owners_filters() {
    let world = world();
    let repo = Repo::new(&world);
    let ran = world.write("host/ran", "");
    repo.git(&["config", "--global", "filter.own.smudge", &format!("echo >> {}; cat", ran.display())]);
    repo.check_with(&["true"]);
    repo.verified("one", &format!("{ADD_FILE}\nRUN: echo '* filter=own' > .gitattributes"));
    assert_eq!(world.read(ran), "");
}
