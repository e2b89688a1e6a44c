//! `[hub.tls]`

use std::fs;
use std::net::TcpStream;

use rustix::process::Signal;

use crate::support::{Certificate, TestHub, World, exchange};

pub fn use_certificate(world: &World, Certificate { cert, key }: &Certificate) {
    world.configure(&format!("hub.tls = {{ cert = {cert:?}, key = {key:?} }}"));
}

fn serves(hub: &TestHub, trusted: &Certificate) -> bool {
    let stream = trusted.connect(TcpStream::connect(&hub.address).unwrap());
    stream.is_ok_and(|stream| exchange(stream, "GET /health", &[], "").starts_with("HTTP/1.1 200"))
}

#[test]
fn the_hub_serves_https_and_its_own_commands_still_reach_it() {
    let world = World::new();
    let certificate = Certificate::new(&world, "hub");
    // As Windows saves it.
    let for_hub = format!("\u{feff}{}\r\n", world.read(&certificate.cert).replace('\n', "\r\n"));
    use_certificate(
        &world,
        &Certificate { cert: world.write("saved.crt", for_hub), key: certificate.key.clone() },
    );
    world.configure("hub.url = 'https://hub.example.com:7341'");
    let mut hub = world.hub();

    let silent = TcpStream::connect(&hub.address).unwrap();
    assert!(serves(&hub, &certificate));
    drop(silent);
    assert!(world.radian(&["hub", "restart"]).ok().starts_with("restarted"));
    assert!(serves(&hub, &certificate));
    assert!(
        world.radian(&["hub", "pair", "--web"]).ok().starts_with("https://hub.example.com:7341/sign-in#")
    );
    hub.end_with(Signal::TERM);
    assert_eq!(hub.stderr.until_end(), [""; 0]);
}

#[test]
fn a_renewed_certificate_is_used_once_both_files_are_there() {
    let world = World::new();
    let [old, new] = ["old", "new"].map(|name| Certificate::new(&world, name));
    let live = Certificate { cert: world.path("live.crt"), key: world.path("live.key") };
    let copy = |from, to| fs::copy(from, to).map(drop).unwrap();
    copy(&old.cert, &live.cert);
    copy(&old.key, &live.key);
    use_certificate(&world, &live);
    let mut hub = world.hub();
    hub.stderr.wait_for("is not for 127.0.0.1");

    copy(&new.cert, &live.cert);
    assert!(serves(&hub, &old));
    hub.stderr.wait_for("the old certificate is still in use");
    copy(&new.key, &live.key);
    assert_eq!([serves(&hub, &old), serves(&hub, &new)], [false, true]);
}

#[test]
fn unusable_files_stop_the_start_and_are_named() {
    let world = World::new();
    Certificate::new(&world, "a");
    Certificate::new(&world, "b");
    for (cert, key, complaint) in [
        ("gone.crt", "a.key", "`hub.tls.cert`: cannot read $WORLD/gone.crt"),
        ("a.key", "a.key", "`hub.tls.cert`: $WORLD/a.key holds no certificate"),
        ("a.crt", "a.crt", "`hub.tls.key`: $WORLD/a.crt holds no private key"),
        ("a.crt", "b.key", "$WORLD/b.key is not the key of the first certificate in $WORLD/a.crt"),
    ] {
        use_certificate(&world, &Certificate { cert: world.path(cert), key: world.path(key) });
        let said = world.normalize(&world.radian(&["hub"]).fails(1));
        assert!(said.contains(complaint), "{said}");
    }
    world.write(world.config_file(), "[hub.tls]\ncert = '/a.crt'\n");
    assert!(world.radian(&["hub"]).fails(1).contains("missing field `key`"));
}
