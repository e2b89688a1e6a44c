//! Submodules, LFS and signing together, from a batch through the clean-up to a revert.

use super::super::large_files::use_lfs;
use super::super::submodules::{ALLOW, with_lib};
use super::signing::require_signing;
use super::{assert_has, world};

#[test]
fn what_a_real_repository_holds_survives_each_style_the_clean_up_and_a_revert() {
    for style in ["merge", "squash", "rebase"] {
        let world = world();
        let (repo, lib) = with_lib(&world);
        use_lfs(&repo);
        let url = format!("file://{}", repo.add_remote().display());
        repo.git(&["remote", "set-url", "origin", &url]);
        repo.git(&["lfs", "push", "--all", "origin"]);
        world.write(lib.join("lib.txt"), "newer\n");
        world.git(&lib, &["commit", "--quiet", "--all", "--message", "Newer"]);
        world.git(&repo.dir.join("lib"), &["fetch", "--quiet"]);
        let newer = world.git(&lib, &["rev-parse", "HEAD"]);
        require_signing(&repo);
        repo.configure(&format!("integration.style = '{style}'"));
        repo.check_with(&["test -s lib/lib.txt && ! grep -r sha256: assets"]);

        let (base, tasks) = (
            repo.main(),
            [
                repo.verified("asset", "RUN: echo changed > assets/old.bin"),
                repo.verified("bump", &format!("RUN: git -C lib checkout -q {newer}")),
            ],
        );
        repo.merge_all(&tasks).ok();
        let colleague_sees = |name: &str| {
            world.git(world.root(), &["lfs", "install", "--skip-repo"]);
            world.git(world.root(), &[&ALLOW[..], &["clone", "-q", "--recursive", &url, name]].concat());
            ["assets/old.bin", "lib/lib.txt"].map(|file| world.read(format!("{name}/{file}")))
        };
        assert_eq!(colleague_sees("after"), ["changed\n", "newer\n"], "{style}");

        repo.arc(&["gc"]).ok();
        repo.prune();
        repo.git(&["lfs", "prune"]);
        assert_has(repo.arc(&["diff", &tasks[1]]).ok(), &format!("+Subproject commit {newer}"));
        assert!(!repo.arc(&["receipt", &tasks[0]]).ok().contains("pruned"));
        for task in &tasks {
            assert_has(repo.arc(&["revert", task]).ok(), "done.merged");
        }
        assert_eq!(colleague_sees("reverted"), ["old\n", "lib\n"], "{style}");
        let signatures = repo.git(&["log", "--format=%G?", &format!("{base}..origin/main")]);
        assert!(signatures.lines().all(|signature| signature == "G"), "{signatures}");
    }
}
