//! A browser's sign-in: its link, what it opens, and how it ends.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{column, eventually, files_under, mode_of};
use crate::support::{Browser, TestHub, World};

const IPHONE: &str =
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Safari/604.1";

fn link(world: &World, args: &[&str]) -> String {
    let said = world.radian(&[&["hub", "pair", "--web"], args].concat()).ok();
    said.lines().next().unwrap().to_owned()
}

fn status_of(hub: &TestHub, browser: &Browser) -> u16 {
    hub.send("GET", "/v1/version", &browser.headers(), "").status
}

fn refusal_of(hub: &TestHub, link: &str) -> String {
    hub.offer_link(link, &[]).expect(403)["error"].as_str().unwrap().to_owned()
}

/// Stands in for the passing of time.
fn backdate(world: &World, pointer: &str, time: &str) {
    let file = world.radian_home().join("hub/devices.json");
    let mut records: Value = serde_json::from_str(&world.read(&file)).unwrap();
    *records.pointer_mut(pointer).unwrap() = time.into();
    hub_core::files::write_json(&file, &records, hub_core::files::Durability::Private).unwrap();
}

#[test]
fn a_link_from_before_the_hub_started_signs_in_once_and_the_sign_in_survives_a_crash() {
    let world = World::new();
    let link = link(&world, &[]);
    assert!(link.starts_with("http://127.0.0.1:7341/sign-in#"), "{link}");
    let mut hub = world.hub();
    let reply = hub.offer_link(&link, &[("origin", "http://127.0.0.1:7341"), ("user-agent", IPHONE)]);
    let browser = Browser::from_reply("http://127.0.0.1:7341", &reply);

    let cookie = reply.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with(&format!("kndl_sign_in=chs_{}.", browser.device)), "{cookie}");
    assert!(cookie.ends_with("; Path=/; Max-Age=2592000; HttpOnly; SameSite=Lax"), "{cookie}");
    assert!(refusal_of(&hub, &link).contains("already been used"));

    hub.end_with(Signal::KILL);
    let hub = world.hub();
    let me = hub.send("GET", "/auth/me", &browser.headers(), "");
    assert_eq!((&me.json()["login"], me.headers["set-cookie"].to_str().unwrap()), (&json!("owner"), cookie));
    hub.sign_in();
    let listed = hub.send("GET", "/api/devices", &browser.headers(), "").json();
    assert_eq!(column(&listed, "name"), json!(["Safari on iPhone", "Unknown device"]));
    assert_eq!(column(&listed, "current"), json!([true, false]));
    assert!(
        world.radian(&["hub", "devices"]).ok().starts_with(&format!("{}  Safari on iPhone", browser.device))
    );
}

#[test]
fn the_cookie_counts_only_with_its_key_and_only_from_its_origin() {
    let world = World::new();
    let hub = world.hub();
    let (browser, other) = (hub.sign_in(), hub.sign_in());
    let [cookie, key, origin] = browser.headers();
    let (foreign, forged) =
        (("origin", "http://127.0.0.1:1"), format!("kndl_sign_in=chs_{}.x", browser.device));
    let subprotocols = format!("radian, key.{}", browser.key);

    let cases: [(&[(&str, &str)], u16); 11] = [
        (&[cookie, key, origin], 200),
        (&[cookie, key], 200),
        (&[cookie, ("sec-websocket-protocol", &subprotocols), origin], 200),
        (&[cookie, key, origin, ("host", "proxy.example"), ("authorization", "Basic cHJveHk=")], 200),
        (&[cookie, origin], 401),
        (&[key, origin], 401),
        (&[cookie, ("x-radian-key", &other.key), origin], 401),
        (&[("cookie", &forged), key, origin], 401),
        (&[cookie, key, foreign], 403),
        (&[cookie, foreign], 403),
        (&[cookie, key, ("origin", "null")], 403),
    ];
    for (headers, status) in cases {
        let body = hub.send("POST", "/api/devices/links", headers, "").expect(status);
        assert_eq!(body == json!({}), status == 401, "{headers:?}");
    }
}

#[test]
fn a_websocket_with_the_cookie_is_refused_from_a_foreign_origin_and_without_the_key() {
    let world = World::new();
    let hub = world.hub();
    let browser = hub.sign_in();
    let ([cookie, _, origin], subprotocols) = (browser.headers(), format!("radian, key.{}", browser.key));
    let (key, foreign) = (("sec-websocket-protocol", &*subprotocols), ("origin", "https://evil.example"));

    let upgrades = [&[cookie, key, origin][..], &[cookie, key, foreign], &[cookie, origin], &[origin]];
    assert_eq!(upgrades.map(|headers| hub.upgrade(headers).err()), [None, Some(403), Some(401), Some(401)]);
}

#[test]
fn a_link_is_for_one_origin_and_a_refusal_does_not_spend_it() {
    let world = World::new();
    let hub = world.hub();
    let link = link(&world, &["--url", "https://Hub.example:443/"]);
    let refused = hub.offer_link(&link, &[("origin", "http://hub.example")]).expect(403);
    assert!(refused["error"].as_str().unwrap().contains("is for https://hub.example."), "{refused}");

    let reply = hub.offer_link(&link, &[("origin", "https://hub.example")]);
    assert!(reply.headers["set-cookie"].to_str().unwrap().ends_with("; Secure"));
    let browser = Browser::from_reply("https://hub.example", &reply);
    let minted = hub.send("POST", "/api/devices/links", &browser.headers(), "{}").json();
    assert!(minted["url"].as_str().unwrap().starts_with("https://hub.example/sign-in#"), "{minted}");
    assert_eq!(
        (&minted["loopback"], &hub.post("/api/devices/links", "").json()["loopback"]),
        (&json!(false), &json!(true))
    );

    hub.post("/api/devices/links", r#"{"origin": "https://hub.example/radian"}"#).expect(400);
    assert!(
        world.radian(&["hub", "pair", "--web", "--url", "https://a.example/x"]).fails(2).contains("root")
    );
}

#[test]
fn a_lost_answer_does_not_cost_the_link() {
    let world = World::new();
    let hub = world.hub();
    let link = link(&world, &[]);
    let offer = |attempt| hub.offer_link(&link, &[("idempotency-key", attempt)]);
    let origin = format!("http://{}", hub.address);
    let [lost, kept] = ["mine"; 2].map(|attempt| Browser::from_reply(&origin, &offer(attempt)));
    assert_eq!([status_of(&hub, &lost), status_of(&hub, &kept), offer("another's").status], [401, 200, 403]);

    world.radian(&["hub", "devices", "revoke", &kept.device]).ok();
    assert_eq!(offer("mine").status, 403);
}

#[test]
fn two_hubs_on_one_host_do_not_sign_each_other_out() {
    let worlds = [World::new(), World::new()];
    let hubs = worlds.each_ref().map(World::hub);
    let mut browsers = hubs.each_ref().map(TestHub::sign_in);
    let cookies =
        browsers.iter().flat_map(|browser| browser.cookie.split("; ").filter_map(|it| it.split_once('=')));
    let jar = std::collections::BTreeMap::from_iter(cookies);
    let jar = Vec::from_iter(jar.iter().map(|(name, value)| format!("{name}={value}"))).join("; ");
    for (hub, browser) in hubs.iter().zip(&mut browsers) {
        browser.cookie = format!("another_app=a=b; bare; {jar}");
        assert_eq!(status_of(hub, browser), 200);
    }
}

#[test]
fn each_way_to_end_a_sign_in_ends_its_streams_and_no_others() {
    let world = World::new();
    let hub = world.hub();
    let bystander = hub.sign_in();
    let ways: [&dyn Fn(&Browser); 3] = [
        &|browser| {
            let reply = hub.send("POST", "/auth/sign-out", &browser.headers(), "");
            assert_eq!(reply.status, 204);
            assert!(
                reply.headers["set-cookie"]
                    .to_str()
                    .unwrap()
                    .starts_with("kndl_sign_in=; Path=/; Max-Age=0;")
            );
        },
        &|browser| assert_eq!(hub.post(&format!("/api/devices/{}/revoke", browser.device), "").status, 204),
        &|browser| drop(world.radian(&["hub", "devices", "revoke", &browser.device]).ok()),
    ];
    for end in ways {
        let browser = hub.sign_in();
        let mut stream = hub.stream_with("/v1/events", &browser.headers());
        end(&browser);
        assert_eq!(stream.next_event(), None);
        assert_eq!([status_of(&hub, &browser), status_of(&hub, &bystander)], [401, 200]);
        assert!(world.radian(&["hub", "devices", "revoke", &browser.device]).fails(1).contains("no device"));
    }

    let (unspent, mut stream) = (link(&world, &[]), hub.stream_with("/v1/events", &bystander.headers()));
    world.radian(&["hub", "token", "rotate"]).ok();
    assert_eq!(stream.next_event(), None);
    assert_eq!(status_of(&hub, &bystander), 401);
    assert!(refusal_of(&hub, &unspent).contains("expired"));
    assert_eq!(hub.get("/api/devices").json(), json!([]));
}

#[test]
fn links_and_idle_devices_expire_and_use_is_noted() {
    let world = World::new();
    let hub = world.hub();
    let old = link(&world, &[]);
    backdate(&world, "/links/0/expires", "2020-01-01T00:00:00Z");
    assert!(refusal_of(&hub, &old).contains("radian hub pair --web"));

    let browser = hub.sign_in();
    let yesterday = std::time::SystemTime::now() - std::time::Duration::from_secs(24 * 3600);
    let yesterday = jiff::Timestamp::try_from(yesterday).unwrap().strftime("%FT%TZ").to_string();
    backdate(&world, "/devices/0/last_used", &yesterday);
    assert_eq!(status_of(&hub, &browser), 200);
    eventually("the use was noted", || hub.get("/api/devices").json()[0]["last_used"] != yesterday);
    backdate(&world, "/devices/0/last_used", "2020-01-01T00:00:00Z");
    assert_eq!(status_of(&hub, &browser), 401);
}

#[test]
fn a_damaged_file_is_named_and_signs_nobody_out_but_a_rotation_still_does() {
    let world = World::new();
    let hub = world.hub();
    let (browser, token) = (hub.sign_in(), world.radian_home().join("hub/token"));
    eventually("the token settled", || hub_core::files::Stamp::of(&token).unwrap().settled().is_some());
    assert_eq!(status_of(&hub, &browser), 200);
    world.write(world.radian_home().join("hub/devices.json"), "{");
    assert!(world.radian(&["hub", "devices"]).fails(1).contains("delete that file"));
    assert_eq!(status_of(&hub, &browser), 200);
    world.radian(&["hub", "token", "rotate"]).ok();
    assert_eq!(status_of(&hub, &browser), 401);
}

#[test]
fn wrong_links_are_limited_without_locking_the_owner_out() {
    let world = World::new();
    let hub = world.hub();
    let statuses = Vec::from_iter((0..31).map(|_| hub.offer_link("#wrong", &[]).status));
    assert_eq!(statuses, [&[403; 30][..], &[429]].concat());
    assert_eq!(status_of(&hub, &hub.sign_in()), 200);
}

#[test]
fn no_secret_of_a_sign_in_is_stored_or_logged() {
    let world = World::new();
    let mut hub = world.hub();
    let keyed = |key| [("authorization", hub.bearer()), ("idempotency-key", String::from(key))];
    let (first, second) = (keyed("first"), keyed("second"));
    let [first, second] =
        [&first, &second].map(|headers| headers.each_ref().map(|(name, value)| (*name, &**value)));
    let link = hub.send("POST", "/api/devices/links", &first, "").json()["url"].as_str().unwrap().to_owned();
    let browser = Browser::from_reply("", &hub.offer_link(&link, &second));
    hub.end_with(Signal::TERM);

    let mut written = [hub.stdout.until_end(), hub.stderr.until_end()].concat().concat();
    written.extend(files_under(world.root()).values().map(|bytes| String::from_utf8_lossy(bytes)));
    for secret in [link.rsplit('#').next().unwrap(), browser.cookie.rsplit('.').next().unwrap(), &browser.key]
    {
        assert!(!written.contains(secret));
    }
    assert_eq!(mode_of(&world.radian_home().join("hub/devices.json")), 0o600);
}
