//! Files that people edit: each is adopted, or named with its line, and affects nothing else.

use super::{ADD_FILE, Repo, assert_has, world};

#[test]
fn an_edited_task_is_flagged_and_left_alone_until_it_is_adopted() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.queue("one", ADD_FILE, "merge");
    let path = repo.store(&format!("tasks/{task}.md"));
    let edited = world.read(&path).replace("echo new", "echo edited").replace('\n', "\r\n");
    world.write(&path, format!("\u{feff}{edited}"));

    assert_has(repo.arc(&["list"]).ok(), "one  (changed outside arc)");
    assert_has(repo.pass(), "no transition");
    let refusal = format!(
        "radian arc: `{task}` changed outside arc; run `radian arc adopt {task}` to accept the change"
    );
    assert_eq!(repo.arc(&["cancel", &task]).fails(3), refusal);
    assert_eq!(repo.arc(&["adopt", &task]).ok(), format!("adopted {task} (task)"));
    repo.settle(&task);
    assert_eq!(repo.read("new.txt"), "edited\n");
}

#[test]
fn an_edit_of_a_guarded_field_is_not_adopted() {
    let world = world();
    let repo = Repo::new(&world);
    let task = repo.verified("one", ADD_FILE);
    for (folder, id, from, to, fields) in [
        (
            "tasks",
            &*task,
            "state: review\nphase: awaiting_human",
            "state: done\nphase: merged",
            "`state`, `phase`",
        ),
        ("tasks", &task, "attempt: 1", "attempt: 0", "`attempt`"),
        ("tasks", &task, "after: []", "after: []\nflow: other", "`flow`"),
        ("plans", "PL0001-one", "auto: off", "auto: merge", "`auto`"),
    ] {
        let path = format!("{folder}/{id}.md");
        repo.edit(&path, from, to);
        assert_has(repo.arc(&["adopt", id]).fails(3), &format!("only arc changes {fields};"));
        assert_has(repo.pass(), "no transition");
        repo.edit(&path, to, from);
    }
    repo.merge(&task);
}

#[test]
fn a_fresh_clone_of_a_tracked_store_is_adopted() {
    let world = world();
    let origin = world.repo("origin", &[]);
    world.radian_in(&origin, &["arc", "init", "--track"]).ok();
    let task = world.radian_in(&origin, &["arc", "do", ADD_FILE]).ok();
    world.git(&origin, &["add", "--all"]);
    world.git(&origin, &["commit", "--quiet", "--message", "Plan"]);
    world.git(world.root(), &["clone", "--quiet", "origin", "clone"]);

    let clone = world.path("clone");
    let arc = |args: &[&str]| world.radian_in(&clone, &[&["arc"], args].concat());
    arc(&["init"]).ok();
    assert_eq!(arc(&["list"]).ok().matches("(changed outside arc)").count(), 2);
    assert_eq!(arc(&["adopt", "--all"]).ok().lines().count(), 2);
    assert_eq!(world.git(&clone, &["status", "--porcelain"]), "");
    assert_has(arc(&["start", &task]).ok(), "review.awaiting_human");

    arc(&["do", "more"]).ok();
    assert_has(world.git(&clone, &["status", "--porcelain"]), "?? .radian/arc/tasks/TK0002-more.md");
}

#[test]
fn a_broken_task_or_plan_is_named_with_its_line_and_stops_no_other() {
    let world = world();
    let repo = Repo::new(&world);
    let [broken, _, sound] = ["broken", "orphan", "sound"].map(|slug| repo.queue(slug, ADD_FILE, "merge"));
    repo.edit("tasks/TK0001-broken.md", "attempt: 0", "attempt: soon");
    repo.edit("plans/PL0002-orphan.md", "auto: merge", "auto: merge\nowner: me");
    repo.write(".radian/arc/tasks/TK0050-stray.md", "Just some notes.\n");

    let listed = repo.arc(&["list", "--json"]);
    for problem in [
        "tasks/TK0001-broken.md:9: `attempt`:",
        "plans/PL0002-orphan.md:7: unknown field `owner`",
        "tasks/TK0050-stray.md:1: the file must start with `---`",
    ] {
        assert_has(&listed.stderr, problem);
    }
    assert_eq!(listed.json().as_array().unwrap().len(), 3);
    assert_has(repo.arc(&["show", &broken]).fails(1), "TK0001-broken.md:9:");
    assert_has(repo.arc(&["adopt", &broken]).fails(1), "TK0001-broken.md:9:");
    repo.start(&sound);
    let pass = repo.pass();
    assert_has(&pass, &format!("{sound} done.merged"));
    assert!(!pass.contains("started"), "{pass}");
}

#[test]
fn a_broken_configuration_is_named_with_its_line_and_key() {
    let world = world();
    let repo = Repo::new(&world);
    for (text, problem) in [
        ("[limits]\nconcurency = 2", "2: limits.concurency: unknown field"),
        (
            "[limits]\nconcurrency = 0",
            "2: limits.concurrency: invalid value: integer `0`, expected 1 or more",
        ),
        ("\nschema_version = 2", "2: schema_version:"),
        ("[gate]\nprofile = 'none'", "2: gate.profile: [gate.profiles] has no such profile"),
        ("[gate.profiles.default]\ncommands = 'make'", "2: gate.profiles.default.commands: invalid type"),
        (
            "[gate.profiles.default]\nkey_commands = []",
            "2: gate.profiles.default.key_commands: unknown field",
        ),
        (
            "[repository]\nremote = '--upload-pack=x'",
            "2: repository.remote: this is not a name that git allows",
        ),
        ("[ids]\ntask_prefix = 'PL'", "2: ids.task_prefix: it must differ"),
        ("[flows.a]\nagent = 'x'\nacp = ['y']", "1: flows.a: give only one of"),
        ("[hooks]\nafter_lunch = []", "2: hooks: unknown variant `after_lunch`"),
        ("\n\n[limits", "3: "),
        ("", "1: the file is empty"),
    ] {
        repo.write(".radian/arc/config.toml", text);
        assert_has(repo.arc(&["list"]).fails(1), &format!(".radian/arc/config.toml:{problem}"));
    }
}
