//! Features join from outside, and crates depend one way.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{eventually, machine};
use crate::support::Output;

/// A crate may depend only on those of earlier layers.
const LAYERS: [&[&str]; 6] = [
    &["hub-core", "protocol"],
    &["devices", "sessions"],
    &["scheduler"],
    &["runner", "team"],
    &["routes"],
    &["radian"],
];

#[test]
fn the_example_adds_a_watcher_a_loop_and_a_route_that_work_together() {
    let example = Path::new(env!("CARGO_BIN_EXE_radian")).with_file_name("examples/checklist");
    assert!(example.exists(), "{example:?} is not built; run `cargo build --examples`");
    let world = machine();
    world.project("app", &[("CHECKLIST.md", "- [ ] one\n- [ ] two\n")]);

    let (ours, plain) = (
        Output::of(world.command(&example).args(["hub", "plugins"])).ok(),
        world.radian(&["hub", "plugins"]).ok(),
    );
    let added = ours.lines().filter(|line| !plain.contains(line)).map(hub_core::text::one_line);
    assert_eq!(
        Vec::from_iter(added),
        [
            "loop checklist one per repository",
            "route checklist GET /api/repos/{repo}/checklist (owner)",
            "watcher checklist"
        ]
    );

    let hub = world.hub_by(|| {
        let mut command = world.command(&example);
        command.arg("hub");
        command
    });
    let await_count = |repo: &str, done: u32, open: u32| {
        let (path, expected) =
            (format!("/api/repos/{repo}/checklist"), json!({"done": done, "open": open}).to_string());
        eventually("the boxes were counted", || hub.get(&path).body == expected);
    };
    await_count("app", 0, 2);
    world.project("later", &[]);
    await_count("later", 0, 0);
    for repo in ["app", "later"] {
        world.write(format!("{repo}/CHECKLIST.md"), "- [x] one\n- [ ] two\n");
        await_count(repo, 1, 1);
    }
    assert_eq!(hub.send("GET", "/api/repos/app/checklist", &[], "").status, 401);
    assert!(hub.get("/api/openapi.json").json()["paths"]["/api/repos/{repo}/checklist"]["get"].is_object());
}

#[test]
fn each_crate_depends_only_on_earlier_layers() {
    let manifest = |dir: &str| -> toml::Table {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(dir).join("Cargo.toml");
        fs::read_to_string(path).unwrap().parse().unwrap()
    };
    let layer_of = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name));
    let root = manifest(".");
    let members =
        root["workspace"]["members"].as_array().unwrap().iter().map(|dir| manifest(dir.as_str().unwrap()));

    for manifest in members.chain([root.clone()]) {
        let name = manifest["package"]["name"].as_str().unwrap();
        let layer = layer_of(name).unwrap_or_else(|| panic!("give `{name}` a place in LAYERS"));
        let tables = manifest.iter().filter(|(key, _)| key.ends_with("dependencies"));
        for dependency in tables.flat_map(|(_, table)| table.as_table().unwrap().keys()) {
            assert!(
                layer_of(dependency).is_none_or(|other| other < layer),
                "`{name}` depends on `{dependency}`"
            );
            let is_domain = ["protocol", "devices", "sessions", "scheduler"].contains(&name);
            assert!(!(is_domain && dependency == "axum"), "`{name}` must leave serving HTTP to `routes`");
        }
    }
}
