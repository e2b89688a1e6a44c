//! Where git is set to sign commits, all that lands is signed, with a real SSH key.

use super::{Repo, assert_has, world};
use crate::support::Output;

pub(super) fn require_signing(repo: &Repo<'_>) {
    let (world, key) = (repo.world, repo.world.path("home/.ssh/id_ed25519"));
    std::fs::create_dir(world.path("home/.ssh")).unwrap();
    Output::of(world.command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key)).ok();
    let signers =
        world.write("signers", format!("owner@example.com {}", world.read(key.with_extension("pub"))));
    for setting in [
        ["gpg.format", "ssh"],
        ["user.signingkey", key.to_str().unwrap()],
        ["gpg.ssh.allowedSignersFile", signers.to_str().unwrap()],
        ["commit.gpgsign", "yes"],
    ] {
        repo.git(&[&["config", "--global"][..], &setting].concat());
    }
}

#[test]
fn every_commit_that_lands_is_signed_in_each_style_though_no_agent_sees_the_key() {
    let world = world();
    let repo = Repo::new(&world);
    require_signing(&repo);
    let key = world.path("home/.ssh/id_ed25519");
    for (style, authors) in [("merge", "Ann Ann arc"), ("squash", "arc arc"), ("rebase", "Ann Ann")] {
        repo.configure(&format!("integration.style = '{style}'"));
        let brief = format!(
            "RUN: [ ! -r {} ] && touch $ARC_TASK && git add . && git commit -qm Work --author 'Ann <ann@example.com>'",
            key.display()
        );
        let (range, tasks) = (format!("{}..main", repo.main()), [0, 1].map(|_| repo.verified(style, &brief)));
        repo.merge_all(&tasks).ok();

        let landed = repo.git(&["log", "--reverse", "--topo-order", "--format=%G? %ce %an", &range]);
        let expected = authors.split(' ').map(|author| format!("G owner@example.com {author}"));
        assert_eq!(landed, Vec::from_iter(expected).join("\n"), "{style}");
        assert_eq!(repo.receipt(&tasks[0])["signed"], true);
    }
    let last = repo.git(&["rev-parse", "main"]);
    repo.arc(&["revert", "TK0001-merge"]).ok();
    assert_eq!(repo.git(&["log", "--format=%G?", &format!("{last}..main")]), "G");
}

#[test]
fn a_signer_that_hangs_or_fails_lands_nothing_and_the_work_is_kept() {
    let world = world();
    let repo = Repo::new(&world);
    require_signing(&repo);
    let (main, [task]) = (repo.main(), repo.adding(["a"]));
    for (script, timeout, reason) in [
        ("exec sleep 600", 1, "the signer did not answer within 1 s"),
        ("echo no card >&2; exit 1", 60, "no card"),
    ] {
        repo.configure(&format!("integration.signing_timeout_secs = {timeout}"));
        repo.git(&["config", "gpg.ssh.program", world.program("signer", script).to_str().unwrap()]);
        assert_has(repo.arc(&["merge", &task]).fails(3), reason);
        assert_has(repo.arc(&["list"]).ok(), reason);
        assert_eq!(repo.main(), main);
    }
    repo.git(&["config", "--unset", "gpg.ssh.program"]);
    repo.merge(&task);
    assert_eq!((repo.git(&["log", "-1", "--format=%G?"]), repo.landed_on("main")), ("G".into(), "a".into()));
}

#[test]
fn what_was_built_before_signing_was_required_is_built_again() {
    let world = world();
    let repo = Repo::new(&world);
    let [task] = repo.adding(["a"]);
    repo.write("a.task", "in the way\n");
    repo.arc(&["merge", &task]).fails(3);
    require_signing(&repo);
    std::fs::remove_file(repo.dir.join("a.task")).unwrap();
    repo.merge(&task);
    assert_eq!(repo.git(&["log", "-1", "--format=%G?"]), "G");
}
