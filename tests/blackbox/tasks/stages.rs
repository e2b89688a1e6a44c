//! The order of stages, which of them must pass, and the `mutation` and `ci` stages.

use serde_json::json;

use super::{ADD_FILE, Latch, Repo, assert_has, world};

/// Gives the default profile these required stages, after `commands`.
fn add_stage(repo: &Repo<'_>, stage: &str, lines: &[&str]) {
    repo.configure(&format!(
        "[gate.profiles.default]\nstages = [{{ stage = 'commands' }}, {{ stage = '{stage}' }}]\n{stage} = {}",
        toml::Value::from(lines.to_vec())
    ));
}

#[test]
fn stages_run_in_the_profiles_order_until_a_required_one_fails() {
    let world = world();
    let repo = Repo::new(&world);
    repo.add_remote();
    let log = |stage| format!("echo {stage} >> {}", world.path("shared/ran").display());
    repo.configure(&format!(
        "[gate.profiles.default]
         stages = [{{ stage = 'mutation', required = false }}, {{ stage = 'commands' }}, {{ stage = 'ci' }}]
         mutation = ['{}; false']\ncommands = ['{}; false']\nci = ['{}']",
        log("mutation"),
        log("commands"),
        log("ci")
    ));
    assert_has(repo.start(&repo.task("one", ADD_FILE)), "review.rework_pending (commands: command_failed");
    assert_eq!(world.read("shared/ran"), "mutation\ncommands\n");
}

#[test]
fn mutation_runs_in_the_sandbox_after_the_install_and_its_output_goes_back() {
    let world = world();
    let repo = Repo::new(&world);
    repo.install_with(&["touch installed.local"]);
    let outside = world.path("app/escaped");
    let line = format!(
        "touch {}; test -e installed.local && echo $(cat new.txt) mutant survived; false",
        outside.display()
    );
    add_stage(&repo, "mutation", &[&line]);
    let task = repo.task("one", ADD_FILE);
    assert_has(repo.start(&task), "review.rework_pending (mutation: command_failed");
    repo.arc(&["rework", &task]).ok();
    assert_has(repo.text(&task, "body"), "    new mutant survived");
    assert!(!outside.exists());
}

#[test]
fn a_task_can_add_a_stage_or_make_one_required() {
    let world = world();
    let repo = Repo::new(&world);
    let plan = repo.add_plan("plan");
    let [plain, added, raised] =
        [("plain", &[][..]), ("added", &["--stage", "mutation"]), ("raised", &["--stage", "mutation"])]
            .map(|(slug, options)| repo.add_task(&plan, slug, ADD_FILE, options));
    repo.arc(&["confirm", &plan]).ok();
    assert_has(repo.arc(&["start", &added]).fails(3), "set `gate.profiles.default.mutation`");
    repo.configure("gate.profiles.default.mutation = ['false']");
    assert_has(repo.start(&added), "mutation: command_failed");

    repo.configure("gate.profiles.default.stages = [{ stage = 'mutation', required = false }]");
    assert_has(repo.start(&plain), "review.awaiting_human");
    assert_eq!(repo.verdict(&plain, 1, "mutation")["result"], "fail");
    assert_has(repo.start(&raised), "mutation: command_failed");
}

#[test]
fn a_stage_that_was_added_after_the_gate_must_pass_too() {
    let world = world();
    let repo = Repo::new(&world);
    let (main, task) = (repo.main(), repo.verified("one", ADD_FILE));
    add_stage(&repo, "mutation", &["false"]);
    assert_has(repo.arc(&["merge", &task]).fails(3), "asks for a stage that it has not passed");
    assert_has(repo.start(&task), "mutation: command_failed");
    assert_eq!(repo.main(), main);
}

#[test]
fn a_flow_picks_its_gate_profile() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&["false"]);
    repo.configure("flows.docs.gate_profile = 'light'\ngate.profiles.light.commands = ['true']");
    let task = repo.arc(&["do", ADD_FILE, "--flow", "docs", "--auto", "off"]).ok();
    assert_has(repo.start(&task), "review.awaiting_human");
    assert_eq!(repo.text(&task, "gate_profile"), "light");
}

#[test]
fn ci_runs_the_owners_script_on_the_host_with_the_candidate_pushed() {
    let world = world();
    let repo = Repo::new(&world);
    let script =
        "echo $PWD $ARC_HOOK $ARC_CANDIDATE_SHA $(git ls-remote $ARC_REMOTE $ARC_BRANCH | cut -f1) > ../ci";
    repo.commit("wait.sh", script);
    let remote = repo.add_remote();
    add_stage(&repo, "ci", &["sh wait.sh"]);
    let task = repo.verified("one", "RUN: echo 'touch ../escaped' > wait.sh");

    repo.commit("b.txt", "moved\n");
    repo.git(&["push", "--quiet", "origin", "main"]);
    assert_has(repo.arc(&["reverify", &task]).ok(), "review.awaiting_human");
    let pushed = world.git(&remote, &["rev-parse", &format!("work/{task}")]);
    assert_eq!(repo.verdict(&task, 2, "ci")["candidate_sha"], json!(pushed));
    assert_ne!(pushed, repo.text(&task, "head_sha"));
    assert_eq!(world.read("ci"), format!("{} ci {pushed} {pushed}\n", repo.dir.display()));

    repo.git(&["switch", "--quiet", "--detach", &format!("work/{task}")]);
    assert_has(repo.arc(&["reverify", &task]).fails(1), "has a task's unmerged commits checked out");
    assert!(!world.path("escaped").exists());
}

#[test]
fn ci_needs_a_remote_and_keeps_what_others_pushed_there() {
    let world = world();
    let repo = Repo::new(&world);
    add_stage(&repo, "ci", &["true"]);
    let task = repo.task("one", ADD_FILE);
    assert_has(repo.arc(&["start", &task]).fails(3), "stage ci needs a remote");

    let (remote, branch) = (repo.add_remote(), format!("work/{task}"));
    let theirs = repo.commit("theirs.txt", "");
    repo.git(&["push", "--quiet", "--force", "origin", &format!("HEAD:refs/heads/{branch}")]);
    assert_has(repo.arc(&["start", &task]).fails(3), "has commits that are not this task's");
    assert_eq!(world.git(&remote, &["rev-parse", &branch]), theirs);
}

#[test]
fn work_that_changes_what_the_forge_runs_is_pushed_only_by_the_owner() {
    let world = world();
    let repo = Repo::new(&world);
    let remote = repo.add_remote();
    add_stage(&repo, "ci", &["true"]);
    let task =
        repo.task("one", "RUN: mkdir -p .github/workflows && echo $ARC_ATTEMPT > .github/workflows/ci.yml");
    let (branch, refusal) =
        (format!("work/{task}"), "what the forge would run, with its secrets (.github/workflows/ci.yml)");
    assert_has(repo.arc(&["start", &task]).fails(3), refusal);
    assert_eq!(world.git(&remote, &["branch", "--list", &branch]), "");

    repo.git(&["push", "--quiet", "--force", "origin", &branch]);
    assert_has(repo.arc(&["reverify", &task]).ok(), "review.awaiting_human");
    repo.arc(&["rework", &task, "--note", "Again."]).ok();
    assert_has(repo.arc(&["start", &task]).fails(3), refusal);
}

#[test]
fn a_ci_line_holds_up_no_other_gate_and_does_not_outlive_its_own() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "ci"));
    repo.add_remote();
    repo.check_with(&["true"]);
    add_stage(&repo, "ci", &[&latch.line()]);
    let hub = world.hub();
    let (mut events, task) = (hub.events(), repo.queue("one", ADD_FILE, "run"));
    let waiting = latch.reached();
    repo.verified("other", ADD_FILE);
    assert!(repo.kill_process_of(&task));
    waiting.assert_killed();
    events.wait_for(&task, "review.awaiting_human");
}

#[test]
fn a_profile_whose_only_check_is_ci_or_mutation_lands_no_untested_combination() {
    for (stage, commit) in [("ci", "$ARC_CANDIDATE_SHA"), ("mutation", "HEAD")] {
        let world = world();
        let repo = Repo::new(&world);
        repo.add_remote();
        let runs = world.path("shared/runs");
        let line = format!(
            "echo >> {}; [ $(git ls-tree --name-only {commit} | grep -c rival) -lt 2 ]",
            runs.display()
        );
        add_stage(&repo, stage, &[&line]);
        let [one, two] = ["one", "two"].map(|name| repo.verified(name, &format!("RUN: touch rival.{name}")));
        assert!(!repo.arc(&["list"]).ok().contains("no checks"));

        repo.merge(&one);
        assert_eq!(world.read(&runs), "\n\n", "the tree that passed was checked again");
        assert_has(repo.arc(&["merge", &two]).ok(), "review.rework_pending (integration: command_failed");
    }
}
