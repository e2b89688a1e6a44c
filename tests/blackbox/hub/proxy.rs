//! The nginx site of the manual, as it is printed there.

use serde_json::{Value, json};
use tungstenite::Message;
use tungstenite::client::IntoClientRequest;

use crate::support::{Certificate, Nginx, World, exchange};

const MANUAL: &str = include_str!("../../../docs/phone.md");
const ORIGIN: &str = "https://hub.example.com";

#[test]
fn a_browser_signs_in_and_opens_its_link_through_the_documented_site() {
    let world = World::new();
    world.configure(&format!("hub.url = '{ORIGIN}'"));
    let (hub, certificate) = (world.hub(), Certificate::new(&world, "proxy"));
    let site = MANUAL.split_once("```nginx").unwrap().1.split_once("```").unwrap().0;
    let site = site
        .replace("listen 443", "listen $SOCKET")
        .replace("127.0.0.1:7341", &hub.address)
        .replace("/etc/ssl/hub.example.com/fullchain.pem", certificate.cert.to_str().unwrap())
        .replace("/etc/ssl/hub.example.com/privkey.pem", certificate.key.to_str().unwrap());
    let nginx = Nginx::start(&world, &site);
    let connect = || certificate.connect(nginx.connect()).unwrap();
    assert!(exchange(connect(), "GET /sign-in", &[("accept", "text/html")], "").contains("<title>radian"));

    let said = world.radian(&["hub", "pair", "--web"]).ok();
    let secret = said.lines().next().unwrap().strip_prefix(&format!("{ORIGIN}/sign-in#")).unwrap();
    let answer =
        exchange(connect(), "POST /auth/link", &[("origin", ORIGIN)], &json!({ "link": secret }).to_string());
    let cookie = answer.split_once("set-cookie: ").unwrap().1.split(';').next().unwrap();
    let signed_in: Value = serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap();
    let key = signed_in["key"].as_str().unwrap();

    let headers = [("origin", ORIGIN), ("cookie", cookie), ("x-radian-key", key)];
    assert!(exchange(connect(), "GET /auth/me", &headers, "").starts_with("HTTP/1.1 200"));

    let mut upgrade = "wss://hub.example.com/ws/web".into_client_request().unwrap();
    let subprotocols = format!("radian, key.{key}");
    for (name, value) in [("origin", ORIGIN), ("cookie", cookie), ("sec-websocket-protocol", &subprotocols)] {
        upgrade.headers_mut().insert(name, value.parse().unwrap());
    }
    let (mut link, _) = tungstenite::client(upgrade, connect()).unwrap();
    link.send(Message::text(json!({ "_tag": "WebHello", "protocolVersion": 3 }).to_string())).unwrap();
    assert!(link.read().unwrap().to_text().unwrap().contains("WebWelcome"));
    world.radian(&["hub", "devices", "revoke", signed_in["device"].as_str().unwrap()]).ok();
    assert!(matches!(link.read().unwrap(), Message::Close(Some(close)) if u16::from(close.code) == 4401));
}
