//! `radian up`

use std::fs::File;
use std::net::TcpListener;

use serde_json::json;

use super::{SMALL_CHANGE, column, machine, on_terminal};
use crate::support::{Output, TestHub, TestProject, World};

fn up<'w>(world: &'w World, dir: &str) -> TestHub<'w> {
    world.hub_by(|| {
        let mut command = world.radian_command();
        command.arg("up").current_dir(world.path(dir));
        command
    })
}

#[test]
fn it_takes_a_plain_checkout_to_a_working_hub_and_can_be_run_again() {
    let world = machine();
    let project = TestProject { world: &world, name: "app".into(), dir: world.repo("app", &[("src/a", "")]) };
    let mut hub = up(&world, "app/src");
    hub.stdout.wait_for("radian arc do");
    assert!(hub.stdout.seen.contains(&"  ok: agent: fake".to_owned()), "{:#?}", hub.stdout.seen);
    let mut events = hub.events();
    let task = project.queue("work", SMALL_CHANGE, "run");
    events.wait_for(&task, "review.awaiting_human");
    drop(hub);

    project.check_with(&["true"]);
    let config = world.read(project.store("config.toml"));
    let hub = up(&world, "app");
    assert_eq!(column(&hub.get("/v1/repos").json(), "name"), json!(["app"]));
    assert_eq!(hub.get(&project.url(&task)).json()["phase"], "awaiting_human");
    assert_eq!(world.read(project.store("config.toml")), config);
}

#[test]
fn with_a_hub_running_it_registers_any_folder_under_a_free_name_and_returns() {
    let world = machine();
    let (hub, long) = (world.hub(), "x".repeat(60));
    let names = [
        ("My App (v2)", "my-app-v2".to_owned()),
        ("other/my_app.v2", "my-app-v2-2".to_owned()),
        ("日本語", "ri-ben-yu".to_owned()),
        ("+++", "repo".to_owned()),
        ("it's $HOME", "it-s-home".to_owned()),
        (&long, "x".repeat(48)),
        (&format!("other/{long}"), "x".repeat(40) + "-2"),
    ];
    for (folder, name) in &names {
        let dir = world.repo(folder, &[]);
        let said = world.radian(&["up", folder]).ok();
        assert!(
            said.contains(&format!("already running (pid {}), and schedules `{name}`", hub.pid())),
            "{said}"
        );
        let cd = said.lines().find(|line| line.starts_with("  cd ")).unwrap();
        assert_eq!(
            Output::of(world.command("sh").arg("-c").arg(format!("{cd}; pwd"))).ok(),
            dir.to_str().unwrap()
        );
    }
    assert_eq!(column(&hub.get("/v1/repos").json(), "name"), json!(names.map(|(_, name)| name)));
}

#[test]
fn a_folder_that_is_no_checkout_or_a_broken_configuration_sets_nothing_up() {
    let world = machine();
    assert!(world.radian(&["up", "tmp"]).fails(1).contains("run `git init` first"));
    assert!(world.radian(&["up", "nowhere"]).fails(1).contains("nowhere"));
    let dir = world.repo("app", &[]);
    world.configure("hub.port = 0");
    assert!(world.radian(&["up", "app"]).fails(1).contains("hub.port"));
    assert!(!dir.join(".radian").exists() && !world.path("tmp/.radian").exists());
    assert_eq!(world.radian(&["hub", "list"]).ok(), "");
}

#[test]
fn the_adapter_of_an_agent_that_is_found_is_installed_only_with_consent() {
    let mut world = World::new();
    world.keep_only_programs(&["git", "script", "sh"]);
    world.configure("permissions.profile = 'full'");
    world.write("home/.codex/auth.json", "{}");
    world.program("node", "echo v24.1.0");
    let calls = world.path("npm-calls");
    world.program("npm", &format!("echo \"$@\" >> {}; exit 1", calls.display()));
    world.repo("app", &[]);
    // With its port taken, `up` ends where it would start the hub.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    world.configure(&format!("hub.port = {}", taken.local_addr().unwrap().port()));
    let answer = |answer: &str| {
        let typed = File::open(world.write("tmp/typed", answer)).unwrap();
        let screen = Output::of(on_terminal(&world, &["up", "app"]).stdin(typed)).stdout;
        assert!(
            screen.contains("Codex is on this machine. Install its ACP adapter from npm? [Y/n]"),
            "{screen}"
        );
    };

    let unattended = world.radian(&["up", "app"]).stdout;
    assert!(
        unattended.contains("radian agent install codex") && !unattended.contains("[Y/n]"),
        "{unattended}"
    );
    answer("n\n");
    assert!(!calls.exists());
    answer("\n");
    assert_eq!(world.read(&calls).matches("codex-acp@").count(), 1);
    world.radian(&["up", "app", "--yes"]);
    assert_eq!(world.read(&calls).matches("codex-acp@").count(), 2);
}
