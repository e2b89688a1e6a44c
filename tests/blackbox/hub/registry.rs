//! `repos.toml`, and `radian hub add`, `remove` and `list`.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::json;

use super::{column, machine, mode_of};
use crate::support::{Output, World};

const REGISTRY: &str = "home/.radian/hub/repos.toml";

/// Folders that hold a store and nothing else, which is all that the registry asks.
fn world_with(folders: &[&str]) -> World {
    let world = World::new();
    for folder in folders {
        fs::create_dir_all(world.path(folder).join(".radian/arc")).unwrap();
    }
    world
}

fn list(world: &World) -> String {
    world.normalize(&world.radian(&["hub", "list"]).ok())
}

#[test]
fn repositories_are_added_listed_in_file_order_and_removed() {
    let world = world_with(&["zebra", "Some Folder"]);
    assert_eq!(list(&world), "");
    assert_eq!(world.radian(&["hub", "list", "--json"]).json(), json!([]));

    let add = |args: &[&str]| world.normalize(&world.radian(&[&["hub", "add"], args].concat()).ok());
    assert_eq!(add(&["./zebra/../zebra/"]), "added zebra $WORLD/zebra");
    assert_eq!(add(&["Some Folder", "--name", "ant-2"]), "added ant-2 $WORLD/Some Folder");
    assert_eq!(list(&world), "zebra  $WORLD/zebra\nant-2  $WORLD/Some Folder");
    assert_eq!(
        world.radian(&["hub", "list", "--json"]).json(),
        json!([{"name": "zebra", "path": world.path("zebra")}, {"name": "ant-2", "path": world.path("Some Folder")}])
    );

    assert_eq!(world.radian(&["hub", "remove", "zebra"]).ok(), "removed zebra");
    let file = world.normalize(&world.read(REGISTRY));
    assert_eq!(file, "[[repos]]\nname = \"ant-2\"\npath = \"$WORLD/Some Folder\"\n");
    assert!(world.path("zebra/.radian/arc").is_dir());
}

#[test]
fn the_file_is_private_and_is_replaced_rather_than_rewritten() {
    let world = world_with(&["a", "b"]);
    world.radian(&["hub", "add", "a"]).ok();
    let (path, opened) = (world.path(REGISTRY), fs::File::open(world.path(REGISTRY)).unwrap());
    world.radian(&["hub", "add", "b"]).ok();

    assert_ne!(opened.metadata().unwrap().ino(), path.metadata().unwrap().ino());
    assert_eq!((mode_of(&path), mode_of(path.parent().unwrap())), (0o600, 0o700));
}

#[test]
fn without_radian_home_the_registry_is_under_the_home_folder() {
    let world = world_with(&["a"]);
    Output::of(world.radian_command().env_remove("RADIAN_HOME").args(["hub", "add", "a"])).ok();
    assert!(world.read(REGISTRY).contains("name = \"a\""));
}

#[test]
fn a_refused_command_says_why_and_changes_nothing() {
    let world = world_with(&["one", "two", "Not A Name"]);
    symlink(world.path("one"), world.path("link")).unwrap();
    world.radian(&["hub", "add", "one"]).ok();
    let (before, too_long) = (world.read(REGISTRY), "x".repeat(49));

    let refusals: [(&[&str], i32, &str); 13] = [
        (&["add", "two", "--name", "one"], 1, "`one` is already registered"),
        (&["add", "one", "--name", "other"], 1, "$WORLD/one is already registered"),
        (&["add", "link"], 1, "$WORLD/one is already registered"),
        (&["add", "tmp"], 1, "tmp is not an arc repository"),
        (&["add", "nowhere"], 1, "nowhere is not an arc repository"),
        (&["add", "Not A Name"], 1, "pass --name"),
        (&["remove", "two"], 1, "no repository named `two`"),
        (&["add", "two", "--name", "Two"], 2, "--name"),
        (&["add", "two", "--name", ""], 2, "--name"),
        (&["add", "two", "--name", &too_long], 2, "1 to 48 characters"),
        (&["add"], 2, "<PATH>"),
        (&["remove"], 2, "<NAME>"),
        (&["list", "--verbose"], 2, "--verbose"),
    ];
    for (args, code, words) in refusals {
        let said = world.normalize(&world.radian(&[&["hub"], args].concat()).fails(code));
        assert!(said.contains(words), "{args:?}: {said}");
        assert_eq!(world.read(REGISTRY), before);
    }
    world.radian(&["hub", "add", "two", "--name", &too_long[1..]]).ok();
}

#[test]
fn a_broken_registry_is_named_with_its_line_by_every_command_that_reads_it() {
    let world = world_with(&["one", "two", "three"]);
    let entry = |name: &str, path: PathBuf| format!("[[repos]]\nname = {name:?}\npath = {path:?}\n");
    let second_entries = [
        ("[[repos]]\nname = two\n".to_owned(), ":5: "),
        ("[[repos]]\nname = 'two'\n".to_owned(), ":4: repos[1]: missing field `path`"),
        (entry("Two", world.path("two")), ":5: repos[1].name: `Two` is not a repository name"),
        (entry("one", world.path("two")), ":5: duplicate name"),
        (entry("two", world.path("one")), ":6: duplicate path"),
        (entry("two", "two".into()), ":6: two is not an absolute path"),
        (entry("two", world.path("tmp")), ":6: $WORLD/tmp is not an arc repository"),
    ];
    for (second, problem) in second_entries {
        let text = entry("one", world.path("one")) + &second;
        world.write(REGISTRY, &text);
        for args in [&["hub"][..], &["hub", "--check"], &["hub", "list"], &["hub", "add", "three"]] {
            let said = world.normalize(&world.radian(args).fails(1));
            assert!(said.contains(&format!("$WORLD/{REGISTRY}{problem}")), "{args:?}: {said}");
        }
        assert_eq!(world.read(REGISTRY), text);
    }
}

#[test]
fn a_registry_saved_on_windows_is_read() {
    let world = world_with(&["one"]);
    world.write(REGISTRY, format!("\u{feff}[[repos]]\r\nname = 'one'\r\npath = {:?}\r\n", world.path("one")));
    assert_eq!(list(&world), "one  $WORLD/one");
}

#[test]
fn a_repository_that_was_deleted_can_still_be_removed() {
    let world = world_with(&["gone"]);
    world.radian(&["hub", "add", "gone"]).ok();
    fs::remove_dir_all(world.path("gone")).unwrap();

    assert!(world.radian(&["hub", "list"]).fails(1).ends_with("`radian hub remove gone`"));
    world.radian(&["hub", "remove", "gone"]).ok();
    assert_eq!(list(&world), "");
}

#[test]
fn commands_at_the_same_time_lose_no_entry() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let world = world_with(&names);
    let add = |name| world.radian_command().args(["hub", "add", name]).stdout(Stdio::null()).spawn().unwrap();
    assert!(names.map(add).iter_mut().all(|add| add.wait().unwrap().success()));
    assert_eq!(list(&world).lines().count(), names.len());
}

#[test]
fn a_closed_pipe_is_a_normal_stop() {
    let world = world_with(&["one"]);
    world.radian(&["hub", "add", "one"]).ok();
    for args in [&["list"][..], &["list", "--json"], &["pair"], &["plugins"]] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = Output::of(world.radian_command().arg("hub").args(args).stdout(closed));
        assert_eq!(output.fails(0), "", "{args:?}");
    }
}

#[test]
fn a_running_hub_keeps_its_repositories_while_the_file_is_broken() {
    let world = machine();
    let project = world.project("app", &[]);
    let (mut hub, good) = (world.hub(), world.read(REGISTRY));
    let mut events = hub.events();

    // By rename, as an editor saves: a file that is empty for a moment is an empty registry.
    fs::rename(world.write("tmp/edited", format!("{good}oops\n")), world.path(REGISTRY)).unwrap();
    assert!(hub.stderr.wait_for("repos.toml:4: ").ends_with("the hub keeps the repositories that it had"));
    assert_eq!(column(&hub.get("/v1/repos").json(), "name"), json!(["app"]));
    events.wait_for(&project.queue("work", super::SMALL_CHANGE, "run"), "review.awaiting_human");
    assert_eq!(world.read(REGISTRY), format!("{good}oops\n"));

    world.write(REGISTRY, good.replace("\"app\"", "\"renamed\""));
    hub.stdout.wait_for(&format!("renamed  {}  scheduled", project.dir.display()));
}
