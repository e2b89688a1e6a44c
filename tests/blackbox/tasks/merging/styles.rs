//! What the rebase style makes of a task's commits.

use super::{Repo, world};

const TWO_COMMITS: &str = "RUN: echo x > a.txt && git commit -qam First --author 'Ann <ann@example.com>'\n\
                           RUN: touch new.txt && git add . && git commit -qm Second -m Why";

#[test]
fn rebase_replays_each_commit_and_keeps_its_author() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("integration.style = 'rebase'");
    let ([first], task) = (repo.adding(["first"]), repo.verified("two", TWO_COMMITS));
    let own = |tip: &str| repo.git(&["log", "-2", "--format=%an %ae %ad %B", tip]);
    repo.merge_all(&[first.clone(), task.clone()]).ok();

    assert_eq!(repo.git(&["rev-parse", "main~2"]), repo.text(&first, "head_sha"));
    assert_eq!(own("main"), own(&format!("work/{task}")));
    assert_eq!(repo.git(&["log", "--merges", "--oneline"]), "");
    assert_eq!(repo.arc(&["diff", &task]).ok().matches("diff --git").count(), 2);
}

#[test]
fn rebase_leaves_out_a_reworks_merge_and_squashes_one_that_resolved_a_conflict() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure("integration.style = 'rebase'");
    let reworked =
        repo.verified("reworked", "RUN: echo $ARC_ATTEMPT >> new.txt && git add . && git commit -qm Work");
    repo.commit("b.txt", "moved\n");
    repo.arc(&["rework", &reworked, "--note", "Once more."]).ok();
    repo.start(&reworked);
    repo.merge(&reworked);
    assert_eq!(repo.git(&["log", "--format=%s"]), "Work\nWork\nb.txt\nStart");

    let task = repo.verified("one", "RUN: grep -q '^<<<' a.txt && echo both > a.txt || echo agent > a.txt");
    let owner = repo.commit("a.txt", "owner\n");
    repo.arc(&["merge", &task]).ok();
    repo.start(&task);
    repo.merge(&task);
    assert_eq!(repo.git(&["log", "-1", "--format=%P %s"]), format!("{owner} one ({task})"));
    assert_eq!(repo.read("a.txt"), "both\n");
}
