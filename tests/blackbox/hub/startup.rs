//! Starting the hub: its lock, its port and its address.

use std::net::TcpListener;

use hub_core::lock;
use rustix::process::Signal;
use serde_json::json;

use super::machine;
use crate::support::{World, free_port};

#[test]
fn the_hub_first_says_where_it_listens_then_its_status() {
    let world = machine();
    let (first, second) = (world.project("zebra", &[]), world.project("ant", &[]));
    let mut hub = world.hub();
    hub.await_status(&second, "scheduled");

    assert!(hub.address.starts_with("127.0.0.1:"));
    let expected = [
        format!("hub: listening on {}", hub.address),
        "hub: 0 in doing, cap 4".into(),
        format!("zebra  {}  scheduled", first.dir.display()),
        format!("ant  {}  scheduled", second.dir.display()),
    ];
    assert_eq!(hub.stdout.seen, expected);
    assert_eq!(hub.end_with(Signal::TERM), Some(0));
    assert_eq!(hub.stderr.until_end(), [""; 0]);
}

#[test]
fn a_second_hub_names_the_lock_and_its_holder_before_it_tries_the_port() {
    let world = World::new();
    let (mut hub, lock_file) = (world.hub(), world.radian_home().join("hub/hub.lock"));
    assert_eq!(world.read(&lock_file), hub.pid().to_string());

    let second = world.radian(&["hub"]);
    assert_eq!(second.stdout, "");
    let said = second.fails(1);
    assert!(said.contains(&format!("hub.lock (pid {})", hub.pid())) && said.lines().count() == 1, "{said}");
    assert_eq!(world.read(&lock_file), hub.pid().to_string());

    hub.end_with(Signal::KILL);
    assert!(!lock::is_held(&lock_file));
    assert_eq!(world.hub().get("/v1/repos").json(), json!([]));
}

#[test]
fn a_port_in_use_is_named_and_no_repository_is_touched() {
    let world = World::new();
    let project = world.project("app", &[]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    world.configure(&format!("hub.port = {port}"));

    assert!(world.radian(&["hub"]).fails(1).contains(&format!("port {port} is in use")));
    assert!(!project.store("runner.lock").exists());
}

#[test]
fn an_address_that_this_machine_lacks_names_the_setting() {
    let world = World::new();
    world.configure(&format!("hub.bind = '203.0.113.9'\nhub.port = {}", free_port()));
    assert!(world.radian(&["hub"]).fails(1).contains("`hub.bind`"));
}

#[test]
fn an_ipv6_address_is_in_brackets_and_its_loopback_draws_no_warning() {
    let world = World::new();
    world.configure("hub.bind = '::1'");
    let mut hub = world.hub();
    assert!(hub.address.starts_with("[::1]:"), "{}", hub.address);
    assert_eq!(hub.get("/v1/version").status, 200);
    hub.end_with(Signal::TERM);
    assert_eq!(hub.stderr.until_end(), [""; 0]);
}

#[test]
fn a_bind_that_is_not_loopback_draws_one_warning() {
    let world = World::new();
    world.configure("hub.bind = '0.0.0.0'");
    let mut hub = world.hub();
    assert!(hub.stdout.seen[0].starts_with("hub: listening on 0.0.0.0:"));
    assert_eq!(hub.get("/v1/version").status, 200);
    hub.end_with(Signal::TERM);

    let [warning] = hub.stderr.until_end() else { panic!("{:?}", hub.stderr.seen) };
    assert!(["unencrypted", "tailscale serve", "ssh"].iter().all(|word| warning.contains(word)), "{warning}");
}
