//! The token: its file, what it opens, and its rotation.

use std::fs;

use hub_core::Home;
use hub_core::token::TokenFile;
use rustix::process::Signal;

use super::openapi::operations;
use super::{SMALL_CHANGE, assert_changes_no_file, files_under, machine, mode_of};
use crate::support::{TestHub, World};

/// Everything that answers without a credential.
const PUBLIC: &[&str] = &["POST /auth/link", "GET /health"];

fn status_with(hub: &TestHub, token: &str) -> u16 {
    hub.send("GET", "/v1/version", &[("authorization", &format!("Bearer {token}"))], "").status
}

#[test]
fn the_first_start_makes_a_private_token_that_later_starts_keep() {
    let world = World::new();
    drop(world.hub());
    let (token, dir) = (world.token(), world.radian_home().join("hub"));
    assert!(token.len() == 64 && token.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')));
    assert_eq!((mode_of(&dir), mode_of(&dir.join("token"))), (0o700, 0o600));
    assert_eq!(status_with(&world.hub(), &token), 200);
}

#[test]
fn every_route_but_the_public_ones_refuses_a_missing_or_wrong_credential_and_changes_nothing() {
    let world = machine();
    let project = world.project("app", &[]);
    let plan = project.add_plan("draft");
    project.add_task(&plan, "work", SMALL_CHANGE, &[]);
    let hub = world.hub();
    let token = world.token();

    let wrong = [
        ("accept", "*/*".to_owned()),
        ("authorization", format!("Bearer {}", "0".repeat(64))),
        ("authorization", format!("Bearer {}", &token[..63])),
        ("authorization", format!("Bearer {token}0")),
        ("authorization", format!("Basic {token}")),
        ("authorization", token.clone()),
        ("authorization", "Bearer".to_owned()),
        ("tailscale-user-login", "owner@example.com".to_owned()),
    ];
    let description = hub.get("/api/openapi.json").json();
    let unregistered =
        [("GET", "/v1/nothing"), ("GET", "/nothing"), ("DELETE", "/v1/repos"), ("POST", "/health")];
    let routes = operations(&description).into_iter().map(|(method, path, _)| (method, path));
    let mut public = Vec::new();
    assert_changes_no_file(&world, &hub, || {
        for (method, template) in routes.chain(unregistered.map(|(method, path)| (method.to_owned(), path))) {
            let path = template.replace("{repo}", "app").replace("{id}", &plan).replace(['{', '}'], "");
            for (name, value) in &wrong {
                let reply = hub.send(&method, &path, &[(name, value), ("idempotency-key", "key")], "");
                if (reply.status, reply.body.as_str()) != (401, "{}") {
                    public.push(format!("{method} {template}"));
                }
            }
        }
    });
    public.dedup();
    assert_eq!(public, PUBLIC);
    assert_eq!(hub.send("GET", &format!("/v1/version?token={token}"), &[], "").status, 401);
}

#[test]
fn a_rotation_takes_effect_on_the_next_request_and_ends_the_old_tokens_streams() {
    let world = World::new();
    let hub = world.hub();
    let (old, mut stream) = (world.token(), hub.events());

    assert_eq!(world.radian(&["hub", "token", "rotate"]).ok(), "rotated");
    assert_eq!(stream.next_event(), None);
    assert_eq!((status_with(&hub, &old), status_with(&hub, &world.token())), (401, 200));
    assert_eq!(mode_of(&world.radian_home().join("hub/token")), 0o600);
}

#[test]
fn rotations_that_leave_the_same_modification_time_each_take_effect() {
    let world = World::new();
    let hub = world.hub();
    let file = TokenFile::of(&Home::at(world.radian_home()));
    let first_written = file.path().metadata().unwrap().modified().unwrap();
    for _ in 0..20 {
        let (old, skipped, new) = (world.token(), file.rotate().unwrap(), file.rotate().unwrap());
        fs::File::open(file.path()).unwrap().set_modified(first_written).unwrap();
        assert_eq!([old, skipped, new].map(|token| status_with(&hub, &token)), [401, 401, 200]);
    }
}

#[test]
fn a_token_file_that_is_gone_or_empty_admits_nobody() {
    let world = World::new();
    let mut hub = world.hub();
    let (token, file) = (world.token(), world.radian_home().join("hub/token"));
    fs::remove_file(&file).unwrap();
    assert_eq!(status_with(&hub, &token), 401);
    world.write(&file, "\n");
    assert_eq!([status_with(&hub, &token), status_with(&hub, "")], [401, 401]);

    hub.end_with(Signal::TERM);
    assert!(world.radian(&["hub"]).fails(1).ends_with("run `radian hub token rotate`"));
}

#[test]
fn the_token_is_in_no_output_and_no_other_file() {
    let world = machine();
    let project = world.project("app", &[]);
    let mut hub = world.hub();
    let (token, mut events) = (world.token(), hub.events());
    let task = project.queue("work", "RUN: env > env.txt; cat env.txt $RADIAN_HOME/hub/token", "run");
    events.wait_for(&task, "review.awaiting_human");
    let headers = [("authorization", &*hub.bearer()), ("idempotency-key", "key")];
    hub.send("POST", &project.url(&format!("{task}/merge")), &headers, "").json();
    hub.send("GET", "/v1/version", &[("authorization", &format!("Basic {token}"))], "").expect(401);
    hub.end_with(Signal::TERM);

    assert!(![hub.stdout.until_end(), hub.stderr.until_end()].concat().concat().contains(&token));
    let mut files = files_under(world.root());
    files.retain(|_, bytes| String::from_utf8_lossy(bytes).contains(&token));
    assert_eq!(Vec::from_iter(files.into_keys()), [world.radian_home().join("hub/token")]);
}
