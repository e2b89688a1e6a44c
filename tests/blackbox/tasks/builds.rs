//! Gates reuse what landed code built, and nothing that another task's code has touched.

use super::{ADD_FILE, Repo, world};

#[test]
fn a_second_cargo_gate_builds_only_what_changed() {
    let world = world();
    let manifest = |name: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    let repo = Repo(world.project(
        "app",
        &[
            ("Cargo.toml", &(manifest("app") + "[dependencies]\nbase.path = 'base'")),
            ("src/lib.rs", "pub use base::IT;"),
            ("base/Cargo.toml", &manifest("base")),
            ("base/src/lib.rs", "pub const IT: u8 = 1;"),
            (".gitignore", "target\nCargo.lock\n"),
        ],
    ));
    repo.install_with(&[]);
    repo.check_with(&["cargo check --offline"]);
    let checked = |task: &str| {
        let log = world.read(repo.store(&format!("runs/{task}/attempts/{task}-1/logs/commands-01.log")));
        let crates = log.lines().filter_map(|line| line.trim().strip_prefix("Checking ")?.split(' ').next());
        Vec::from_iter(crates).join(" ")
    };
    assert_eq!(checked(&repo.verified("one", "RUN: echo '// One' >> src/lib.rs")), "app");
    assert_eq!(checked(&repo.verified("two", ADD_FILE)), "");
    // The same size as before, so only its contents tell.
    let broken = repo.task("three", "RUN: echo -n 'pub const NO: u8 = 1;' > base/src/lib.rs");
    super::assert_has(repo.start(&broken), "verify -> review.rework_pending");
    assert_eq!(checked(&broken), "base app");
}

#[test]
fn a_gate_inherits_from_what_landed_and_from_nothing_else() {
    let world = world();
    let repo = Repo::new(&world);
    repo.commit(".gitignore", "node_modules\nstray\n");
    repo.commit("name", "target\n");
    // Each run notes whose marks it finds, and adds its own.
    let marks = "node_modules/marks $npm_config_cache/marks";
    let check = format!(
        "echo $(cat name): $(cat {marks} stray 2> /dev/null) >> {}; \
         mkdir -p node_modules $npm_config_cache; tee -a {marks} stray < name",
        world.path("shared/runs").display()
    );
    repo.check_with(&[&check]);
    let task = |name: &str| {
        let poison = "mkdir -p $npm_config_cache; echo agent >> $npm_config_cache/marks";
        repo.verified(name, &format!("RUN: echo {name} > name; {poison}"))
    };

    task("one");
    task("two");
    repo.merge(&task("three"));
    task("four");
    repo.git(&["reset", "--quiet", "--hard", "HEAD^"]);
    task("five");
    assert!(repo.arc(&["gc"]).ok().contains("the gates' checkout and builds"));
    task("six");
    let expected = [
        "one:",
        "target:",
        "two: target target",
        "three: target target",
        "four: target three target three",
        "target:",
        "five: target target",
        "six:",
    ];
    assert_eq!(Vec::from_iter(world.read("shared/runs").lines()), expected);
}
