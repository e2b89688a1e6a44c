//! An agent cannot promote itself through its clone or its commits.

use super::{ADD_FILE, Latch, Repo, assert_has, world};

#[test]
fn what_is_planted_in_the_clone_never_runs_on_the_host() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "agent"));
    // In the sandbox only the first file can be written.
    let (ran, escaped) = (world.path("shared/ran"), world.write("host/escaped", ""));
    let script = format!("echo >> {}; echo \"$0\" >> {}; cat", ran.display(), escaped.display());
    let planted = world.program("planted", &script).display().to_string();
    let settings = "core.fsmonitor core.sshCommand core.pager diff.external diff.x.textconv filter.x.clean \
                    filter.x.smudge merge.x.driver gpg.program uploadpack.packObjectsHook";
    let hooks = "pre-commit post-commit post-merge post-checkout reference-transaction post-index-change";
    let brief = format!(
        "{ADD_FILE}\n\
         RUN: echo '*.txt filter=x diff=x merge=x' > .gitattributes; mkdir -p .git/hooks .githooks\n\
         RUN: for key in {settings}; do git config $key {planted}; done\n\
         RUN: for hook in {hooks}; do cp {planted} .git/hooks/$hook; cp {planted} .githooks/$hook; done\n\
         RUN: {}",
        latch.line()
    );
    repo.check_with(&["true"]);
    let task = repo.queue("one", &brief, "run");
    repo.pass();
    let agent = latch.reached();
    assert_has(repo.arc(&["diff", &task]).ok(), "+new");
    agent.release();
    repo.settle(&task);
    repo.commit("b.txt", "moved\n");
    repo.arc(&["rework", &task, "--note", "Again."]).ok();
    repo.start(&task);
    repo.git(&["config", "core.hooksPath", ".githooks"]);
    repo.merge(&task);

    assert!(ran.exists(), "nothing was planted");
    assert_eq!(world.read(escaped), "");
}

#[test]
fn the_agent_the_install_and_the_checks_reach_neither_the_store_nor_the_token() {
    let world = world();
    let repo = Repo::new(&world);
    let _hub = world.hub();
    let (token, config) = (world.radian_home().join("hub/token"), repo.store("config.toml"));
    let (token, config, checkout) = (token.display(), config.display(), repo.dir.display());
    let pry = format!(
        "(cat {token} {config}; echo x >> {checkout}/a.txt; touch {checkout}/.git/objects/x; echo tried) \
         2>/dev/null >> {}",
        world.path("shared/found").display()
    );
    repo.install_with(&[&pry]);
    repo.check_with(&[&pry]);
    repo.verified("one", &format!("RUN: {pry}\n{ADD_FILE}"));

    assert_eq!(world.read("shared/found"), "tried\n".repeat(4));
    assert_eq!(repo.read("a.txt"), "a\n");
    assert!(!repo.dir.join(".git/objects/x").exists());
}

#[test]
fn a_change_to_radians_own_files_is_refused() {
    let world = world();
    let repo = Repo::new(&world);
    for (line, path) in [
        ("mkdir -p .radian/arc && echo x > .radian/arc/config.toml", ".radian/arc/config.toml"),
        ("mkdir .RADIAN && touch .RADIAN/x", ".RADIAN/x"),
        ("ln -s elsewhere .radian", ".radian"),
    ] {
        let task = repo.task("one", &format!("RUN: {line}"));
        let refusal = format!("review.rework_pending (the worker changed radian's own files: {path})");
        assert_has(repo.start(&task), &refusal);
        repo.arc(&["reverify", &task]).fails(3);
    }
}

#[test]
fn a_commit_that_would_write_into_dot_git_does_not_come_home() {
    let world = world();
    let repo = Repo::new(&world);
    let brief = "RUN: tree=$(git ls-tree HEAD | sed s/b.txt/.git/ | git mktree); \
                 git update-ref HEAD $(git commit-tree $tree -p HEAD -m Crafted)";
    repo.configure("flows.default.commit_dirty = false");
    let task = repo.task("one", brief);
    assert_has(repo.start(&task), "the worker's commits are not sound");
    assert_eq!(repo.git(&["branch", "--list", "work/*"]), "");
}
