//! `[hub]` in the user's configuration.

use rustix::process::Signal;

use super::{SMALL_CHANGE, machine};
use crate::support::World;

#[test]
fn a_bad_value_stops_the_start_and_is_named_with_its_line_and_its_range() {
    let world = World::new();
    let mistakes = [
        ("port", &["0", "65536", "-1", "'7341'"][..], "1 to 65535"),
        ("concurrency", &["0", "1.5"], "1 or more"),
        ("interval_secs", &["4", "3601"], "5 to 3600"),
        ("session_idle_secs", &["59", "86401"], "60 to 86400"),
        ("bind", &["'localhost'", "''", "'127.0.0.1:7341'", "7"], "an IP address"),
        ("hooks.after_pending", &["'true'"], "a sequence"),
    ];
    for (key, values, allowed) in mistakes {
        for value in values {
            world.write(world.config_file(), format!("[hub]\n{key} = {value}\n"));
            let said = world.radian(&["hub"]).fails(1);
            assert!(
                said.contains(&format!("config.toml:2: hub.{key}: ")) && said.contains(allowed),
                "{said}"
            );
        }
    }
}

#[test]
fn both_ends_of_each_range_are_allowed() {
    let world = World::new();
    for (port, interval, idle) in [(1, 5, 60), (65535, 3600, 86400)] {
        world.configure(&format!(
            "hub = {{ port = {port}, concurrency = 1, interval_secs = {interval}, session_idle_secs = {idle} }}"
        ));
        assert_eq!(world.radian(&["hub", "--check"]).ok(), "ok");
    }
}

#[test]
fn an_unknown_key_is_named_and_skipped() {
    let world = World::new();
    world.configure("hub.colour = 'red'\nhub.hooks.before_lunch = []");
    let mut hub = world.hub();
    assert_eq!(hub.get("/v1/version").status, 200);
    hub.end_with(Signal::TERM);

    let said = hub.stderr.until_end().join("\n");
    assert!(said.contains("`hub.colour`") && said.contains("`hub.hooks.before_lunch`"), "{said}");
}

#[test]
fn a_file_that_does_not_parse_stops_only_the_commands_that_need_it() {
    let world = World::new();
    world.write(world.config_file(), "[hub]\nport 7000\n");
    for args in [&["hub"][..], &["hub", "pair"]] {
        assert!(world.radian(args).fails(1).contains("config.toml:2: "));
    }
    world.radian(&["hub", "token", "rotate"]).ok();
    world.radian(&["hub", "list"]).ok();
}

#[test]
fn a_pasted_no_break_space_is_pointed_out() {
    let world = World::new();
    world.write(world.config_file(), "[hub]\nport =\u{a0}7000\n");
    let said = world.radian(&["hub"]).fails(1);
    assert!(said.contains("config.toml:2: ") && said.contains("U+00A0"), "{said}");
}

#[test]
fn the_config_flag_names_a_file_that_must_exist() {
    let world = World::new();
    world.write("other.toml", "\u{feff}[hub]\r\nport = 9000\r\n");
    assert!(
        world.radian(&["--config", "other.toml", "hub", "pair"]).ok().starts_with("http://127.0.0.1:9000\n")
    );
    assert!(world.radian(&["--config", "ohter.toml", "hub", "pair"]).fails(1).contains("no file ohter.toml"));
}

#[test]
fn a_change_takes_effect_at_the_next_start() {
    let world = machine();
    let project = world.project("app", &[]);
    let mut hub = world.hub();
    world.configure("hub.concurrency = 9");
    let mut events = hub.events();
    events.wait_for(&project.queue("work", SMALL_CHANGE, "run"), "review.awaiting_human");
    assert_eq!(hub.stdout.wait_for("1 in doing"), "hub: 1 in doing, cap 4");

    world.radian(&["hub", "restart"]).ok();
    hub.stdout.wait_for("hub: 0 in doing, cap 9");
}

#[test]
fn a_file_that_breaks_under_a_running_hub_holds_tasks_and_refuses_a_restart() {
    let world = machine();
    let project = world.project("app", &[]);
    let task = project.queue("work", SMALL_CHANGE, "off");
    let plan = super::plan_of(&project, &task);
    let mut hub = world.hub();
    let (good, instance, mut events) = (world.read(world.config_file()), hub.instance(), hub.events());

    world.write(world.config_file(), "[hub\n");
    hub.post(&project.url(&format!("{plan}/auto")), r#"{"level": "run"}"#).json();
    assert!(hub.stdout.wait_for(&format!("{task} todo.ready: ")).contains("config.toml:1: "));
    assert!(world.radian(&["hub", "restart"]).fails(1).contains("config.toml:1: "));
    assert_eq!(hub.instance(), instance);

    world.write(world.config_file(), good);
    project.arc(&["priority", &plan, "P1"]).ok();
    events.wait_for(&task, "review.awaiting_human");
    assert_eq!(project.show(&task)["attempt"], 1);
}
