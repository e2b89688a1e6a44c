//! Web Push, to a stand-in for the push service that decrypts what it gets.

use std::process::{Child, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{eventually, open_machine};
use crate::support::{Browser, Lines, Reply, TestHub, TestProject, World, fixture};

/// A signed-in browser that has subscribed, and is then closed.
struct Phone {
    browser: Browser,
    service: Child,
    subscription: String,
    pushes: Lines,
}

impl Phone {
    /// Its push service answers with `statuses` first.
    fn subscribe(world: &World, hub: &TestHub, statuses: &[&str]) -> Self {
        let mut command = world.command(fixture("push-service"));
        let mut service =
            command.args(statuses).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut pushes = Lines::of(service.stdout.take().unwrap());
        let phone =
            Self { browser: hub.sign_in(), service, subscription: pushes.wait_for("endpoint"), pushes };
        assert_eq!(phone.post(hub, "subscribe", &phone.subscription).status, 204);
        phone
    }

    fn post(&self, hub: &TestHub, route: &str, body: &str) -> Reply {
        hub.send("POST", &format!("/api/push/{route}"), &self.browser.headers(), body)
    }

    fn status(&self, hub: &TestHub) -> Value {
        hub.send("GET", "/api/push", &self.browser.headers(), "").json()
    }

    fn next_message(&mut self) -> Value {
        serde_json::from_str::<Value>(&self.pushes.wait_for("message")).unwrap()["message"].take()
    }
}

impl Drop for Phone {
    fn drop(&mut self) {
        drop(self.service.stdin.take());
        self.service.wait().unwrap();
    }
}

/// Puts a task in the inbox, and returns the push that it is due.
fn deliver_for_review(project: &TestProject) -> Value {
    let task = project.queue("secret-title", "RUN: echo hello > secret-file.txt\nSAY: Done.", "off");
    project.arc(&["start", &task]).ok();
    json!({ "kind": "review", "repo": "app", "link": format!("/repos/app/tasks/{}", &task[..6]) })
}

fn records(world: &World) -> String {
    world.read(world.radian_home().join("hub/devices.json"))
}

#[test]
fn each_new_item_is_pushed_once_with_nothing_that_anyone_wrote_and_not_again_after_a_crash() {
    let world = open_machine();
    let project = world.project("app", &[]);
    deliver_for_review(&project);
    let mut hub = world.hub();
    let mut phone = Phone::subscribe(&world, &hub, &[]);

    let session = hub.start_chat("APPROVE: cat /secret/path").id;
    let link = format!("/repos/app/sessions/{session}");
    assert_eq!(phone.next_message(), json!({ "kind": "approval", "repo": "app", "link": link }));
    assert!(phone.pushes.seen[1].contains(phone.status(&hub)["public_key"].as_str().unwrap()));
    eventually("the push was recorded", || records(&world).contains(&link));

    hub.end_with(Signal::KILL);
    let while_down = deliver_for_review(&project);
    let hub = world.hub();
    assert_eq!(phone.next_message(), while_down);
    hub.chat(&session).await_request();
    let later = deliver_for_review(&project);
    assert_eq!(phone.next_message(), later);
    hub.chat(&session).close();
}

#[test]
fn a_push_is_retried_only_where_that_can_help_and_one_device_holds_up_no_other() {
    let world = open_machine();
    let project = world.project("app", &[]);
    let hub = world.hub();
    let [mut busy, mut refusing, mut gone] =
        ["503", "400", "410"].map(|status| Phone::subscribe(&world, &hub, &[status]));

    let first = deliver_for_review(&project);
    let pushed = [busy.next_message(), busy.next_message(), refusing.next_message(), gone.next_message()];
    assert_eq!(pushed.each_ref(), [&first; 4]);
    eventually("the refusal was noted", || {
        refusing.status(&hub)["failure"] == "127.0.0.1 answered 400 Bad Request"
    });
    eventually("the subscription was dropped", || gone.status(&hub)["endpoint"].is_null());

    let second = deliver_for_review(&project);
    assert_eq!([busy.next_message(), refusing.next_message()].each_ref(), [&second; 2]);
}

#[test]
fn a_test_says_how_it_went_and_a_subscription_ends_with_its_device() {
    let world = World::new();
    let hub = world.hub();
    assert!(!world.radian_home().join("hub/push-key").exists());
    let mut phone = Phone::subscribe(&world, &hub, &["403"]);
    assert!(phone.post(&hub, "test", "").expect(502)["error"].as_str().unwrap().contains("403 Forbidden"));
    assert_eq!(phone.post(&hub, "test", "").status, 204);
    assert_eq!(phone.next_message(), json!({ "kind": "test", "repo": null, "link": "/" }));
    assert_eq!(phone.status(&hub)["failure"], Value::Null);
    assert_eq!(crate::hub::mode_of(&world.radian_home().join("hub/push-key")), 0o600);

    phone
        .post(&hub, "subscribe", &phone.subscription.replace(r#""p256dh":"B"#, r#""p256dh":"C"#))
        .expect(422);
    assert_eq!(phone.post(&hub, "unsubscribe", "").status, 204);
    phone.post(&hub, "test", "").expect(409);
    hub.post("/api/push/test", "").expect(409);

    // The same browser, signed in a second time.
    for _ in 0..2 {
        phone.browser = hub.sign_in();
        assert_eq!(phone.post(&hub, "subscribe", &phone.subscription).status, 204);
    }
    assert_eq!(records(&world).matches("p256dh").count(), 1);
    world.radian(&["hub", "devices", "revoke", &phone.browser.device]).ok();
    assert!(!records(&world).contains("p256dh"));
}
