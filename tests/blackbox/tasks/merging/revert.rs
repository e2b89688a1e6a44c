//! Undoing a merged task.

use super::{Repo, assert_has, world};

#[test]
fn one_task_of_a_batch_is_reverted_in_each_style_after_its_checks() {
    let two_commits = "RUN: touch b.task && git add . && git commit -qm First\nRUN: echo b > a.txt";
    for style in ["merge", "squash", "rebase"] {
        let world = world();
        let repo = Repo::new(&world);
        repo.configure(&format!("integration.style = '{style}'"));
        let ([a, c], b) = (repo.adding(["a", "c"]), repo.verified("b", two_commits));
        repo.merge_all(&[a, b.clone(), c]).ok();
        repo.check_with(&[&repo.noting("")]);

        let (said, revert) = (repo.arc(&["revert", &b]).ok(), "TK0004-revert-b");
        assert_eq!(said, format!("{revert} reverts {b}\n{revert} done.merged ({})", repo.main()));
        assert_eq!([repo.landed_on("main"), repo.read("a.txt"), repo.runs().concat()], ["a c", "a\n", "a c"]);
        assert_eq!([&repo.receipt(&b)["revert"], &repo.receipt(revert)["reverts"]], [revert, &b]);
        assert_has(
            repo.arc(&["revert", &b]).fails(3),
            &format!("`{revert}` is `done.merged`; it reverts `{b}` already"),
        );

        repo.arc(&["revert", revert]).ok();
        assert_eq!(repo.landed_on("main"), "a b c");
    }
}

#[test]
fn a_hub_lands_a_revert_by_itself_also_of_a_fast_forward() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.verified("one", "RUN: echo x > a.txt && git commit -qam First\nRUN: rm b.txt");
    let (mut hub, url) = (world.hub(), format!("/api/repos/app/items/{task}/revert"));
    assert_has(&hub.post(&url, "").expect(409)["error"], "only a `done.merged` task is reverted");
    let before = repo.main();
    repo.merge(&task);

    assert_eq!(hub.post(&url, "").json()["task"], "TK0002-revert-one");
    hub.stdout.wait_for("TK0002-revert-one done.merged");
    assert_eq!(repo.git(&["diff", &before, "main"]), "");
    assert_eq!(repo.receipt("TK0002-revert-one")["approval"]["by"], "owner");
}

#[test]
fn a_revert_that_fails_a_check_or_conflicts_moves_nothing_and_an_agents_mending_needs_approval() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.verified("one", "RUN: echo task > a.txt");
    let main = repo.merge(&task);
    repo.check_with(&["! grep -x a a.txt"]);
    assert_has(
        repo.arc(&["revert", &task]).ok(),
        "TK0002-revert-one review.rework_pending (commands: command_failed",
    );
    repo.arc(&["cancel", "TK0002-revert-one"]).ok();
    assert_eq!(repo.main(), main);

    let (main, revert) = (repo.commit("a.txt", "later\n"), "TK0003-revert-one");
    let said = repo.arc(&["revert", &task]).ok();
    assert_has(
        said,
        &format!("{revert} conflict with main -> todo.ready (automatic rework)\nnothing is reverted yet"),
    );
    assert_has(repo.text(revert, "body"), "conflicts with `main` in a.txt");
    let file = format!("tasks/{revert}.md");
    repo.edit(&file, "Undo the task", "RUN: grep -q '^<<<' a.txt && echo mended > a.txt\nUndo the task");
    repo.arc(&["adopt", revert]).ok();
    repo.settle(revert);
    assert_eq!((repo.phase(revert).as_str(), repo.main()), ("review.awaiting_human", main));
    repo.merge(revert);
    assert_eq!(repo.read("a.txt"), "mended\n");
}
