//! The web app's files.

use crate::support::World;

const NAVIGATION: [(&str, &str); 1] = [("accept", "text/html,*/*")];

#[test]
fn a_navigation_gets_the_page_under_a_strict_policy_and_nothing_else_does() {
    let world = World::new();
    let hub = world.hub();
    for path in ["/", "/repos/app/tasks/TK0001", "/../../Cargo.toml"] {
        let page = hub.send("GET", path, &NAVIGATION, "");
        assert!(page.body.starts_with("<!doctype html>"), "{page:?}");
        let policy = page.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"), "{policy}");
        assert_eq!(hub.send("GET", path, &[], "").status, 401);
    }
    for path in ["/v1/nothing", "/api/nothing", "/api", "/ws/web"] {
        assert_eq!(hub.send("GET", path, &NAVIGATION, "").status, 401, "{path}");
    }
    assert_eq!(hub.send("POST", "/", &NAVIGATION, "").status, 401);
}

#[test]
fn the_page_is_revalidated_and_its_script_is_kept_for_good() {
    let world = World::new();
    let hub = world.hub();
    let page = hub.send("GET", "/", &NAVIGATION, "");
    assert_eq!(page.headers["cache-control"], "no-cache");
    let tag = page.headers["etag"].to_str().unwrap();
    assert_eq!(hub.send("GET", "/", &[NAVIGATION[0], ("if-none-match", tag)], "").status, 304);

    let path = page.body.split('"').find(|word| word.ends_with(".js")).unwrap();
    let script = hub.send("GET", path, &[], "");
    assert_eq!(script.headers["content-type"], "text/javascript; charset=utf-8");
    assert!(script.headers["cache-control"].to_str().unwrap().contains("immutable"));
}
