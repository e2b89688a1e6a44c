//! Submodules: agents and gates see their files, and no pointer lands that others cannot follow.

use std::fs;
use std::path::PathBuf;

use super::{ADD_FILE, Repo, assert_has, world};
use crate::support::World;

pub(super) const ALLOW: [&str; 2] = ["-c", "protocol.file.allow=always"];
const COMMIT_IN_LIB: &str = "RUN: cd lib; echo changed > lib.txt; git commit -qam Changed";

/// `app` with the submodule `lib`, which has the submodule `deep`. Returns `lib`'s upstream, which no
/// sandbox can read.
pub(super) fn with_lib(world: &World) -> (Repo<'_>, PathBuf) {
    let (repo, lib) = (Repo::new(world), world.repo("lib", &[("lib.txt", "lib\n")]));
    for (dir, added) in [(&lib, world.repo("deep", &[("deep.txt", "deep\n")])), (&repo.dir, lib.clone())] {
        world.git(dir, &[&ALLOW[..], &["submodule", "--quiet", "add", added.to_str().unwrap()]].concat());
        world.git(dir, &["commit", "--quiet", "--message", "Add a submodule"]);
    }
    repo.git(&[&ALLOW[..], &["submodule", "--quiet", "update", "--init", "--recursive"]].concat());
    (repo, lib)
}

#[test]
fn the_agent_and_the_gate_see_them_with_no_network_and_clean_up_works() {
    let world = world();
    let (repo, lib) = with_lib(&world);
    fs::remove_dir_all(lib).unwrap();
    repo.install_with(&["git submodule update --init --recursive"]);
    repo.check_with(&["cat lib/lib.txt lib/deep/deep.txt | cmp - seen.txt", r#"[ -z "$(git status -s)" ]"#]);
    let task = repo.verified("one", "RUN: cat lib/lib.txt lib/deep/deep.txt > seen.txt");
    let clone = repo.workspace(&task);
    repo.merge(&task);
    assert_eq!(repo.read("seen.txt"), "lib\ndeep\n");
    repo.arc(&["gc"]).ok();
    assert!(!clone.exists());
    assert_eq!(repo.git(&["status", "--short"]), "");
}

#[test]
fn a_commit_made_inside_one_lands_only_once_it_is_pushed() {
    let world = world();
    let (repo, _) = with_lib(&world);
    repo.add_remote();
    repo.check_with(&["grep changed lib/lib.txt"]);
    let (task, own_lib) = (repo.task("one", COMMIT_IN_LIB), repo.dir.join("lib"));
    let said = repo.start(&task);
    assert_has(&said, "review.rework_pending (the submodule lib points at");
    assert_has(&said, &format!("it is now the branch work/{task} in your lib: push that"));
    repo.arc(&["rework", &task]).ok();
    assert_has(repo.start(&task), "exists only here");

    world.git(&own_lib, &["push", "--quiet", "origin", &format!("work/{task}")]);
    repo.arc(&["rework", &task]).ok();
    assert_has(repo.start(&task), "verify -> review.awaiting_human");
}

#[test]
fn unpushed_work_inside_one_is_never_discarded() {
    let world = world();
    let (repo, _) = with_lib(&world);
    let (task, _) =
        repo.abandoned(&format!("{COMMIT_IN_LIB}\nRUN: echo edit > lib/deep/deep.txt\nFAIL: Stop"));
    repo.arc(&["gc"]).ok();
    let back = repo.restore(&task);
    assert_eq!(world.git(&back.join("lib"), &["log", "--format=%s"]), "Changed\nAdd a submodule\nStart");
    assert_eq!(world.git(&back.join("lib/deep"), &["status", "--short"]), " M deep.txt");
}

#[test]
fn a_pointer_that_the_target_moves_is_fetched_and_not_moved_back() {
    let world = world();
    let (repo, lib) = with_lib(&world);
    let task = repo.verified("one", "RUN: cat lib/lib.txt >> seen.txt");
    world.write(lib.join("lib.txt"), "newer\n");
    world.git(&lib, &["commit", "--quiet", "--all", "--message", "Newer"]);
    let newer = world.git(&lib, &["rev-parse", "HEAD"]);
    repo.git(&["update-index", "--cacheinfo", &format!("160000,{newer},lib")]);
    repo.git(&["commit", "--quiet", "--message", "Move lib"]);

    repo.arc(&["rework", &task, "--note", "Again."]).ok();
    repo.start(&task);
    repo.merge(&task);
    assert_eq!((repo.read("seen.txt"), repo.git(&["rev-parse", "main:lib"])), ("lib\nnewer\n".into(), newer));
}

#[test]
fn a_new_one_lands_only_if_anyone_can_fetch_it() {
    let world = world();
    let repo = Repo::new(&world);
    let public = world.repo("shared/public", &[("p.txt", "p\n")]);
    let add = format!("RUN: git {} submodule add {}", ALLOW.join(" "), public.display());
    repo.check_with(&["test -f public/p.txt"]);

    let ahead = repo.task("ahead", &format!("{add}\nRUN: git -C public commit --allow-empty -m Ahead"));
    assert_has(repo.start(&ahead), "which cannot be fetched from");
    let nested = repo.task("nested", &format!("RUN: git clone {}", public.display()));
    assert_has(repo.start(&nested), "left a repository of its own at public");
    repo.merge(&repo.verified("added", &add));
    // The owner has not fetched it yet.
    repo.verified("next", ADD_FILE);
}

#[test]
fn an_agents_gitmodules_reaches_none_of_the_owners_other_repositories() {
    let world = world();
    let repo = Repo::new(&world);
    let private = world.repo("app/private.local", &[("secret.txt", "secret\n")]);
    let commit = world.git(&private, &["rev-parse", "HEAD"]);
    let task = repo.task(
        "one",
        &format!(
            "RUN: git config -f .gitmodules submodule.x.path private.local; git config -f .gitmodules submodule.x.url {}\n\
             RUN: mkdir private.local; git update-index --add --cacheinfo 160000,{commit},private.local",
            private.display()
        ),
    );
    assert_has(repo.start(&task), "cannot be fetched from");
}
