//! Landing on a remote branch, which others may move, guard or cut off.

use std::fs;

use super::{ADD_FILE, Repo, assert_has, world};

#[test]
fn only_the_remote_target_moves() {
    let world = world();
    let repo = Repo::new(&world);
    let remote = repo.add_remote();
    let unpushed = repo.commit("unpushed.txt", "");
    repo.write("new.txt", "mine\n");
    let merged = repo.merge(&repo.verified("one", ADD_FILE));

    assert_eq!(world.git(&remote, &["show-ref"]), format!("{merged} refs/heads/main"));
    assert_eq!(world.git(&remote, &["diff", "--name-only", "main~", "main"]), "new.txt");
    assert_eq!((repo.main(), repo.read("new.txt")), (unpushed, "mine\n".into()));
}

#[test]
fn an_empty_remote_setting_keeps_tasks_local() {
    let world = world();
    let repo = Repo::new(&world);
    let (remote, start) = (repo.add_remote(), repo.main());
    repo.configure("repository.remote = ''");
    assert_eq!(repo.merge(&repo.verified("one", ADD_FILE)), repo.main());
    assert_eq!(world.git(&remote, &["rev-parse", "main"]), start);
}

#[test]
fn a_push_that_loses_a_race_is_checked_again_on_the_winner() {
    let world = world();
    let repo = Repo::new(&world);
    let remote = repo.add_remote();
    let rival = repo.commit("rival.txt", "");
    repo.git(&["push", "--quiet", "origin", "main:rival"]);
    repo.check_with(&[&format!("git rev-parse HEAD > {}", world.path("shared/checked").display())]);
    let task = repo.verified("one", ADD_FILE);
    let overtake = "unset GIT_QUARANTINE_PATH; git update-ref refs/heads/main rival";
    repo.remote_hook("pre-receive", &format!("rm $0; {overtake}"));

    let merged = repo.merge(&task);
    assert_eq!(world.git(&remote, &["rev-parse", "main", "main^"]), format!("{merged}\n{rival}"));
    assert_eq!(world.read("shared/checked").trim(), merged);
}

#[test]
fn a_refused_push_waits_with_the_remotes_words() {
    let world = world();
    let repo = Repo::new(&world);
    repo.add_remote();
    let task = repo.verified("one", ADD_FILE);
    repo.remote_hook("pre-receive", "echo main is frozen; exit 1");
    assert_has(repo.arc(&["merge", &task]).fails(3), "main is frozen");
    assert_eq!(repo.phase(&task), "review.ready_to_merge");
    assert_has(repo.arc(&["list"]).ok(), "main is frozen");

    repo.remote_hook("pre-receive", "true");
    repo.merge(&task);
}

#[test]
fn an_unreachable_remote_costs_no_attempt_and_no_approval() {
    let world = world();
    let repo = Repo::new(&world);
    let (remote, away) = (repo.add_remote(), world.path("away.git"));
    let (verified, new) = (repo.verified("verified", ADD_FILE), repo.task("new", "RUN: touch other.txt"));
    fs::rename(&remote, &away).unwrap();
    assert_has(repo.arc(&["start", &new]).fails(3), "cannot fetch origin/main");
    assert_has(repo.arc(&["merge", &verified]).fails(3), "cannot fetch origin/main");

    fs::rename(&away, &remote).unwrap();
    assert_has(repo.pass(), &format!("{verified} done.merged"));
    assert_has(repo.start(&new), &format!("{new}-1 verify -> review.awaiting_human"));
}
