//! `radian hub pair`

use qrcode::{Color, QrCode};

use super::on_terminal;
use crate::support::{Output, World};

fn pair(world: &World, args: &[&str]) -> Output {
    world.radian(&[&["hub", "pair"], args].concat())
}

#[test]
fn it_prints_the_url_and_a_token_that_a_later_hub_accepts() {
    let world = World::new();
    let said = pair(&world, &[]).ok();
    let token = world.token();
    assert_eq!(said, format!("http://127.0.0.1:7341\n{token}"));
    assert_eq!(pair(&world, &[]).ok(), said);

    let hub = world.hub();
    assert_eq!(
        hub.send("GET", "/v1/version", &[("authorization", &format!("Bearer {token}"))], "").status,
        200
    );
}

#[test]
fn the_url_follows_the_bind() {
    let world = World::new();
    let urls = [
        ("::1", "http://127.0.0.1:8000"),
        ("192.0.2.7", "http://192.0.2.7:8000"),
        ("2001:db8::1", "http://[2001:db8::1]:8000"),
    ];
    for (bind, url) in urls {
        world.configure(&format!("hub = {{ bind = '{bind}', port = 8000 }}"));
        assert_eq!(pair(&world, &[]).ok().lines().next(), Some(url));
    }
}

#[test]
fn a_given_url_loses_only_the_slash_that_ends_its_path() {
    let world = World::new();
    let urls = [
        ("https://mac.example.ts.net/", "https://mac.example.ts.net"),
        ("http://[::1]:9/hub/", "http://[::1]:9/hub"),
        ("https://example.com/a%20b/?next=/", "https://example.com/a%20b?next=/"),
        ("https://example.com/x#/", "https://example.com/x#/"),
    ];
    for (given, printed) in urls {
        assert_eq!(pair(&world, &["--url", given]).ok().lines().next(), Some(printed));
    }
}

#[test]
fn a_bad_url_is_a_usage_error_and_makes_no_token() {
    let world = World::new();
    let urls = [
        "",
        "example.com",
        "/hub",
        "ftp://example.com",
        "http://",
        "http:///x",
        "http://[::1",
        "http://a/%zz",
    ];
    for url in urls {
        assert!(pair(&world, &["--url", url]).fails(2).contains("--url"), "{url}");
    }
    assert!(!world.radian_home().exists());
}

/// In a network of its own, whose addresses the test picks.
#[cfg(target_os = "linux")]
#[test]
fn other_addresses_are_offered_unless_the_url_is_loopback() {
    let world = World::new();
    let pair_with = |addresses: &str, bind: &str, args: &[&str]| {
        world.configure(&format!("hub.bind = '{bind}'"));
        let set_up = format!("ip link set lo up; for ip in {addresses}; do ip address add $ip dev lo; done");
        let mut command = world.command("unshare");
        command.args(["--map-root-user", "--net", "sh", "-ec", &format!("{set_up}; exec \"$@\""), "sh"]);
        let output =
            Output::of(command.arg(crate::support::radian_binary()).args(["hub", "pair"]).args(args));
        let warnings = output.stderr.lines().count();
        (output.ok().replace(&world.token(), "TOKEN").replace(":7341", "").replace('\n', " | "), warnings)
    };
    let lan = "169.254.3.3 198.51.100.5 192.0.2.7 2001:db8::1";

    for bind in ["0.0.0.0", "::"] {
        let said = "http://198.51.100.5 | TOKEN | other: http://127.0.0.1 | other: http://192.0.2.7";
        assert_eq!(pair_with(lan, bind, &[]), (said.into(), 0));
        assert_eq!(pair_with("169.254.3.3", bind, &[]), ("http://127.0.0.1 | TOKEN".into(), 1));
    }
    assert_eq!(
        pair_with("192.0.2.7", "127.0.0.1", &["--url", "https://mac.example"]).0,
        "https://mac.example | TOKEN | other: http://127.0.0.1 | other: http://192.0.2.7"
    );
    assert_eq!(pair_with(lan, "127.0.0.1", &[]).0, "http://127.0.0.1 | TOKEN");
    assert_eq!(pair_with(lan, "0.0.0.0", &["--url", "http://localhost"]).0, "http://localhost | TOKEN");
}

#[test]
fn a_terminal_also_gets_a_qr_code_of_the_url_and_the_token() {
    let world = World::new();
    let args = ["hub", "pair", "--url", "http://localhost:1/a?b=c&d"];
    let screen = Output::of(&mut on_terminal(&world, &args)).ok();

    let payload =
        format!("radian://hub?url=http%3A%2F%2Flocalhost%3A1%2Fa%3Fb%3Dc%26d&token={}", world.token());
    assert_qr_code(&screen, &payload);

    let plain = Output::of(&mut on_terminal(&world, &[&args[..], &["--no-qr"]].concat())).ok();
    assert_eq!(Vec::from_iter(plain.lines()), Vec::from_iter(screen.lines().take(2)));
}

pub fn assert_qr_code(screen: &str, payload: &str) {
    let modules = QrCode::new(payload).unwrap().to_colors();
    assert_eq!(dark_modules(screen), Vec::from_iter(modules.iter().map(|&it| it == Color::Dark)));
}

/// Reads half blocks back into modules, row by row, without the quiet zone around them.
fn dark_modules(screen: &str) -> Vec<bool> {
    const QUIET: usize = 4;
    let lines = screen.lines().filter_map(|line| line.strip_prefix("\x1b[30;107m")?.strip_suffix("\x1b[0m"));
    let rows = lines
        .flat_map(|line| ['▀', '▄'].map(|half| Vec::from_iter(line.chars().map(|c| c == half || c == '█'))));
    let rows: Vec<Vec<bool>> = rows.collect();
    let inside = QUIET..rows[0].len() - QUIET;
    rows[inside.clone()].iter().flat_map(|row| row[inside.clone()].to_vec()).collect()
}
