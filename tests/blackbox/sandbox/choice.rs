//! Linux's back ends: which is used, what happens when none can be, and where they differ from others.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use super::{inside, world_on};
use crate::support::{Output, World};

on_each_backend!(files_that_radian_inherited_are_closed, it_holds_for_an_unprivileged_user);

const BLOCKED: &str = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1";

fn check(world: &World) -> Output {
    world.radian(&["sandbox", "check"])
}

#[test]
fn bubblewrap_is_the_default_and_only_the_full_profile_turns_it_off() {
    let world = World::new();
    assert_eq!(check(&world).ok(), "bubblewrap");
    assert_eq!(world.radian_home().read_dir().unwrap().count(), 0, "the probe left files behind");
    world.configure("permissions.profile = 'full'");
    assert_eq!(check(&world).ok(), "off");
}

#[test]
fn landlock_serves_where_bubblewrap_is_missing_or_blocked() {
    let mut world = World::new();
    world.keep_only_programs(&["git"]);
    assert_eq!(check(&world).ok(), "landlock");
    world.program("bwrap", BLOCKED);
    assert_eq!(check(&world).ok(), "landlock");
}

#[test]
fn a_failed_probe_names_the_fix_and_runs_nothing() {
    let world = world_on("bubblewrap");
    world.program("bwrap", BLOCKED);
    let said = inside(&world, "touch ran").fails(3);
    for part in ["uid map: Permission denied", "allow it to create user namespaces", "permissions.profile"] {
        assert!(said.contains(part), "{said}");
    }
    assert!(!world.path("work/ran").exists());
}

#[test]
fn a_back_end_that_confines_nothing_fails_the_probe() {
    let world = world_on("bubblewrap");
    world.program("bwrap", r#"until [ "$1" = --chdir ]; do shift; done; cd "$2"; shift 3; exec "$@""#);
    let said = check(&world).fails(3);
    assert!(said.contains("a read-only file was writable"), "{said}");
}

#[test]
fn only_bubblewrap_can_hide_a_file_in_the_workspace() {
    let world = world_on("bubblewrap");
    world.configure(&format!("sandbox.hidden = [{:?}]", world.write("work/app/.env", "secret")));
    assert_eq!(inside(&world, "echo ran; mv app moved || cat app/.env").stdout, "ran\n");
    assert!(!world.path("work/moved").exists());
    world.configure("sandbox.backend = 'landlock'");
    let said = inside(&world, "cat app/.env").fails(3);
    assert!(said.contains("Landlock cannot protect"), "{said}");
}

#[test]
fn a_bad_setting_is_named_with_its_line() {
    let world = World::new();
    world.write(world.config_file(), "[sandbox]\n\nreadable = ['data']\n");
    let said = check(&world).stderr;
    assert!(said.contains("config.toml:3") && said.contains("starts with / or ~/"), "{said}");
}

fn files_that_radian_inherited_are_closed(backend: &str) {
    let world = world_on(backend);
    let line = "cd work; \"$0\" sandbox run sh -c 'echo ran; echo leaked >&7' 7> ../outside";
    let output = Output::of(world.command("sh").args(["-c", line, env!("CARGO_BIN_EXE_radian")]));
    assert_eq!([output.stdout, world.read("outside")], ["ran\n", ""]);
}

/// Tests that run as root drop to `nobody` here.
fn it_holds_for_an_unprivileged_user(backend: &str) {
    const NOBODY: u32 = 65534;
    let world = world_on(backend);
    world.write("home/.radian/hub/token", "secret");
    // The build folder may be closed to other users.
    Output::of(world.command("cp").args([env!("CARGO_BIN_EXE_radian"), "bin/radian"])).ok();
    let mut command = world.command(world.path("bin/radian"));
    if rustix::process::geteuid().is_root() {
        Output::of(world.command("chown").args(["-R", &format!("{NOBODY}:{NOBODY}"), "."])).ok();
        fs::set_permissions(world.root(), fs::Permissions::from_mode(0o755)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    let script = "echo made > made; cat made ../home/.radian/hub/token";
    let output =
        Output::of(command.current_dir(world.path("work")).args(["sandbox", "run", "sh", "-c", script]));
    assert_eq!(output.stdout, "made\n", "{output}");
}
