//! Tasks that are checked together, and those among them that cannot land.

use serde_json::json;

use super::{Latch, Repo, assert_has, world};

#[test]
fn approved_tasks_are_checked_once_and_land_in_one_move_each_with_a_receipt() {
    let world = world();
    let repo = Repo::new(&world);
    let check = repo.noting("");
    repo.check_with(&[&check]);
    let (base, [a, b, c]) = (repo.main(), repo.adding(["a", "b", "c"]));
    assert_has(repo.arc(&["receipt", &a]).fails(1), "it gets its receipt when it lands");
    assert_has(repo.arc(&["merge", &a, &repo.task("idle", "Wait.")]).fails(3), "is `todo.ready`");
    assert_eq!(repo.phase(&a), "review.awaiting_human");
    repo.runs();

    let said = repo.arc(&["merge", &c, &a, &b, &a]).ok();
    let commits = repo.git(&["rev-parse", "main~2", "main~", "main"]);
    let lines = [&c, &a, &b]
        .into_iter()
        .zip(commits.lines())
        .map(|(task, commit)| format!("{task} done.merged ({commit})"));
    assert_eq!(said, Vec::from_iter(lines).join("\n"));
    assert_eq!((repo.runs(), repo.git(&["rev-parse", "main@{1}"])), (vec!["a b c".into()], base.clone()));
    assert_eq!(repo.arc(&["diff", &a]).ok().matches("diff --git").count(), 1);

    let (receipt, tree) = (repo.receipt(&a), repo.git(&["rev-parse", "main^{tree}"]));
    assert_eq!(
        [&receipt["with"], &receipt["base"], &receipt["tree"]],
        [&json!([c, b]), &json!(base), &json!(tree)]
    );
    assert_eq!(
        [&receipt["approval"]["by"], &receipt["approval"]["commit"]],
        ["owner", &repo.text(&a, "head_sha")]
    );
    let integration = &receipt["stages"][1];
    assert_eq!([&integration["tree"], &integration["checks"][0]["line"]], [&tree, &check]);
    let text = repo.arc(&["receipt", &a]).ok();
    assert_has(&text, &format!("with: {c}, {b}\n"));
    assert_has(&text, &format!("integration: passed on {}, tree {tree}\n  echo ", &repo.main()[..7]));

    let hub = world.hub();
    assert_eq!(hub.get(&format!("/api/repos/app/items/{a}/receipt")).json(), receipt);
    let api = hub.get("/api/openapi.json").json();
    assert_eq!(crate::hub::fit(&api, &api["components"]["schemas"]["Receipt"], &receipt), Ok(()));
}

#[test]
fn of_two_that_fail_only_together_the_later_goes_back_and_the_rest_land() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&[&repo.noting(""), "! [ -e a.task -a -e c.task ] || { echo a and c clash; false; }"]);
    let tasks = repo.adding(["a", "b", "c", "d"]);
    repo.runs();

    let said = repo.merge_all(&tasks).ok();
    assert_has(said, &format!("{} review.rework_pending (integration: command_failed", tasks[2]));
    assert_eq!(repo.runs(), ["a b c d", "a b", "a b c", "a b d"]);
    assert_eq!(repo.landed_on("main"), "a b d");
    repo.arc(&["rework", &tasks[2]]).ok();
    assert_has(repo.text(&tasks[2], "body"), "a and c clash");
}

#[test]
fn a_conflict_within_a_batch_goes_back_once_the_other_side_is_on_the_target() {
    let world = world();
    let repo = Repo::new(&world);
    let resolve = "RUN: grep -q '^<<<' a.txt && echo both > a.txt || echo second > a.txt";
    let (first, second) =
        (repo.verified("first", "RUN: echo first > a.txt"), repo.verified("second", resolve));
    let [other] = repo.adding(["other"]);

    assert_has(
        repo.arc(&["merge", &first, &second, &other]).ok(),
        &format!("{second} conflict with main -> todo.ready"),
    );
    assert_eq!(repo.receipt(&first)["with"], json!([other]));
    let receipt = repo.arc(&["receipt", &first]).ok();
    assert_has(&receipt, "warning: no checks ran");
    assert_has(&receipt, &format!("integration: passed on {}", &repo.main()[..7]));
    repo.start(&second);
    repo.merge(&second);
    assert_eq!(repo.read("a.txt"), "both\n");
}

#[test]
fn a_batch_passes_the_checks_of_each_members_profile() {
    let world = world();
    let repo = Repo::new(&world);
    repo.check_with(&[&repo.noting("full")]);
    repo.configure(&format!(
        "flows.docs.gate_profile = 'light'\ngate.profiles.light.commands = [{:?}]",
        repo.noting("light")
    ));
    let docs = repo.arc(&["do", "RUN: touch docs.task", "--flow", "docs", "--auto", "off"]).ok();
    repo.start(&docs);
    let [a, b] = repo.adding(["a", "b"]);
    repo.runs();

    repo.merge_all(&[docs, a, b]).ok();
    assert_eq!(repo.runs(), ["light a b docs", "full a b docs"]);
}

#[test]
fn a_task_that_keeps_the_checks_from_starting_holds_only_itself() {
    let world = world();
    let repo = Repo::new(&world);
    let tasks = repo.adding(["a", "b", "c"]);
    repo.configure("integration.key_commands = ['! [ -e b.task ] || no-such-runner']");
    assert_has(repo.merge_all(&tasks).fails(3), &format!("{}: set-up fault", tasks[1]));
    assert_eq!(
        (repo.landed_on("main").as_str(), repo.phase(&tasks[1]).as_str()),
        ("a c", "review.integrating")
    );
}

#[test]
fn the_owners_edit_holds_only_the_task_that_needs_the_file() {
    let world = world();
    let repo = Repo::new(&world);
    let tasks = repo.adding(["a", "b", "c"]);
    repo.write("a.task", "mine\n");
    assert_has(repo.merge_all(&tasks).fails(3), "are in the way: a.task;");
    assert_eq!((repo.landed_on("main").as_str(), repo.read("a.task").as_str()), ("b c", "mine\n"));

    std::fs::remove_file(repo.dir.join("a.task")).unwrap();
    assert_has(repo.pass(), &format!("{} done.merged", tasks[0]));
}

#[test]
fn those_approved_during_a_batch_say_their_place_and_form_the_next_and_a_dependent_task_follows() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "key"));
    repo.configure(&format!("integration.key_commands = [{:?}, {:?}]", latch.line(), repo.noting("")));
    let plan = repo.add_plan("two");
    let a = repo.add_task(&plan, "a", "RUN: touch a.task", &[]);
    let after = repo.add_task(&plan, "after", "RUN: cp a.task after.task", &["--after", &a]);
    repo.arc(&["confirm", &plan]).ok();
    repo.start(&a);
    let [b, c] = repo.adding(["b", "c"]);
    let mut hub = world.hub();

    repo.let_merge(&a);
    let check = latch.reached();
    for task in [&c, &b] {
        repo.let_merge(task);
        hub.stdout.wait_for(&format!("{task} approved"));
    }
    assert_has(repo.arc(&["list"]).ok(), "a  (1 of 3 in the merge queue, being checked)");
    assert_has(repo.arc(&["show", &b]).ok(), "next: 3 of 3 in the merge queue, waiting for the next batch");
    let queue = hub.get("/api/repos/app/merge-queue").json();
    assert_eq!(queue[1], json!({ "task": c, "place": 2, "checking": false, "held": null }));
    assert_eq!(repo.phase(&after), "todo.ready");

    check.release();
    hub.stdout.wait_for(&format!("{after} done.merged"));
    assert_eq!(repo.runs(), ["a", "a b c", "a after b c"]);
    assert_eq!(repo.receipt(&b)["approval"]["by"], "auto");
}

#[test]
fn a_batch_is_no_larger_than_its_limit() {
    let world = world();
    let repo = Repo::new(&world);
    repo.configure(&format!("integration = {{ max_batch = 2, key_commands = [{:?}] }}", repo.noting("")));
    repo.merge_all(&repo.adding(["a", "b", "c"])).ok();
    assert_eq!(repo.runs(), ["a b", "a b c"]);
}

#[test]
fn approvals_from_the_app_wait_for_nothing_and_gather_behind_a_running_batch() {
    let world = world();
    let (repo, latch) = (Repo::new(&world), Latch::new(&world, "key"));
    repo.configure(&format!("integration.key_commands = [{:?}, {:?}]", latch.line(), repo.noting("")));
    let ([a, b, c], hub) = (repo.adding(["a", "b", "c"]), world.hub());
    let mut events = hub.events();
    let approve = |task: &str| {
        let body = json!({ "commit": repo.text(task, "head_sha") }).to_string();
        hub.post(&format!("/api/repos/app/items/{task}/approve"), &body).json();
    };

    approve(&a);
    let check = latch.reached();
    [&a, &b, &c, &b].into_iter().for_each(|task| approve(task));
    check.release();
    events.wait_for(&c, "done.merged");
    assert_eq!(
        (repo.runs(), &repo.receipt(&c)["approval"]["by"]),
        (vec!["a".into(), "a b c".into()], &json!("owner"))
    );
}
