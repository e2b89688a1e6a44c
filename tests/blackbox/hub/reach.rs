//! `--lan` and `--url`: an address that a phone can reach.

use super::{machine, on_terminal};
use crate::support::{Output, World};

fn link_origin(said: &str) -> &str {
    said.lines().find_map(|line| line.split_once("/sign-in#")).unwrap().0
}

#[test]
fn only_a_link_that_a_phone_can_open_gets_a_qr_code() {
    let world = World::new();
    let screen = |args: &[&str]| {
        Output::of(&mut on_terminal(&world, &[&["hub", "pair", "--web"], args].concat())).ok()
    };
    let (local, remote) = (screen(&[]), screen(&["--url", "https://hub.example"]));
    assert!(
        local.contains("A phone cannot reach") && local.contains("up --lan") && !local.contains('█'),
        "{local}"
    );
    assert!(!remote.contains("cannot reach") && !remote.contains("listens only"), "{remote}");
    super::pair::assert_qr_code(&remote, remote.lines().next().unwrap());
    assert!(screen(&["--url", "http://laptop.local:7341"]).contains("listens only on 127.0.0.1:7341"));
}

#[test]
fn a_url_lasts_through_restarts_and_ends_with_the_hub() {
    let world = machine();
    world.repo("app", &[]);
    let mut hub = world.hub_by(|| {
        let mut command = world.radian_command();
        command.args(["up", "app", "--url", "https://hub.example/"]);
        command
    });
    assert_eq!(link_origin(&hub.stdout.wait_for("/sign-in#")), "https://hub.example");
    world.radian(&["hub", "restart"]).ok();

    let instance = hub.instance();
    for again in
        [&["hub", "pair", "--web"][..], &["up", "app"], &["up", "app", "--url", "https://hub.example"]]
    {
        assert_eq!(link_origin(&world.radian(again).ok()), "https://hub.example");
    }
    assert_eq!(hub.instance(), instance);
    assert_eq!(hub.sign_in().origin, "https://hub.example");
    assert!(world.radian(&["hub", "pair"]).ok().starts_with("https://hub.example\n"));

    drop(hub);
    assert!(link_origin(&world.radian(&["hub", "pair", "--web"]).ok()).starts_with("http://127.0.0.1:"));
    assert!(world.radian(&["up", "app", "--url", "hub.example"]).fails(2).contains("https://"));
}

/// A hub in a network of its own, where two addresses stand in for the machine's and the phone's.
#[cfg(target_os = "linux")]
mod on_a_network {
    use super::*;
    use crate::support::{Certificate, TestHub, radian_binary};

    const MACHINE: &str = "192.168.1.20";
    const PHONE: &str = "192.168.1.99";

    fn start<'w>(world: &'w World, args: &[&str]) -> TestHub<'w> {
        let set_up =
            format!("ip link set lo up; ip address add {MACHINE} dev lo; ip address add {PHONE} dev lo");
        world.hub_by(|| {
            let mut command = world.command("unshare");
            command.args(["--map-root-user", "--net", "sh", "-ec", &format!("{set_up}; exec \"$@\""), "sh"]);
            command.arg(radian_binary()).args(args);
            command
        })
    }

    fn beside(world: &World, hub: &TestHub, words: &[&str]) -> Output {
        let mut command = world.command("nsenter");
        command.args(["--preserve-credentials", "--user", "--net", "--target", &hub.pid().to_string()]);
        Output::of(command.args(words))
    }

    fn from_phone(world: &World, hub: &TestHub) -> String {
        let url = format!("http://{}/health", hub.address.replace("127.0.0.1", MACHINE));
        beside(world, hub, &["curl", "--silent", "--interface", PHONE, &url]).stdout
    }

    #[test]
    fn up_lan_opens_a_hub_that_is_running_on_loopback() {
        let world = machine();
        world.repo("app", &[]);
        let (hub, binary) = (start(&world, &["hub"]), radian_binary());
        let radian = |args: &[&str]| beside(&world, &hub, &[&[binary.to_str().unwrap()], args].concat()).ok();
        let origin = format!("http://{}", hub.address.replace("127.0.0.1", MACHINE));
        assert_eq!(from_phone(&world, &hub), "");

        assert_eq!(link_origin(&radian(&["up", "app", "--lan"])), origin);
        radian(&["hub", "restart"]);
        let said = radian(&["hub", "pair", "--web"]);
        assert!(link_origin(&said) == origin && said.contains(PHONE), "{said}");
        assert!(from_phone(&world, &hub).contains("ok"));
    }

    #[test]
    fn with_tls_another_machine_is_told_to_use_https() {
        let world = World::new();
        crate::hub::tls::use_certificate(&world, &Certificate::new(&world, "hub"));
        let hub = start(&world, &["hub", "--lan"]);
        assert!(from_phone(&world, &hub).starts_with("This hub speaks HTTPS"));
    }
}
