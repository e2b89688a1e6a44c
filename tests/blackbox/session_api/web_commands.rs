//! What the web app follows on `/ws/web`: a session, the list of sessions, and an attempt's conversation.

use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};

use super::{Journal, Replica, column, list, open_machine, texts};
use crate::support::WebLink;

impl Replica {
    #[track_caller]
    fn follow_link(&mut self, link: &mut WebLink, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            let mut reply = link.receive().unwrap();
            match reply["_tag"].as_str() {
                Some("TranscriptChanged") => self.apply("changes", reply["batch"].take()),
                Some("StatusChanged") => self.apply("status", reply["status"].take()),
                _ => panic!("unexpected {reply}"),
            }
        }
    }
}

#[test]
fn a_session_is_followed_from_a_cursor_and_keeps_its_title_and_model_once_it_has_ended() {
    let world = open_machine();
    world.project("app", &[]);
    let hub = world.hub();
    let chat = hub.start_chat("SAY: one");
    let (mut replica, mut link) = (chat.until(|replica| replica.has_said("one")), hub.web_link());
    let watch =
        |cursor: u64| json!({ "_tag": "WatchSession", "repo": "app", "session": chat.id, "cursor": cursor });

    link.send(watch(1));
    assert_eq!(link.receive().unwrap()["_tag"], "CommandFailed");

    let model = json!({ "provider": "fake", "model": "large" });
    chat.post("config", json!({ "config": { "model": model, "thinking": "high" } })).json();
    chat.prompt("SAY: two");
    chat.await_reply("two");
    chat.close();
    link.send(watch(replica.cursor));
    replica.follow_link(&mut link, |replica| replica.status["live"] == "none");
    assert_eq!(replica.entries(), chat.entries());
    let status = ["title", "model", "thinking"].map(|key| replica.status[key].take());
    assert_eq!(status, [json!("SAY: one"), model, json!("high")]);
}

#[test]
fn the_list_has_every_repositorys_sessions_with_the_live_ones_first_up_to_its_limit() {
    let world = open_machine();
    let (app, site) = (world.project("app", &[]), world.project("site", &[]));
    for (id, project, time) in [("old", &app, "2998-01-01T00:00:00Z"), ("new", &site, "2999-01-01T00:00:00Z")]
    {
        let mut journal = Journal::new(&world, id, &project.dir);
        journal.time = time;
        journal.user(id);
    }
    let hub = world.hub();
    let mut link = hub.web_link();

    link.send(json!({ "_tag": "WatchSessions", "limit": 2 }));
    assert_eq!(column(&link.receive().unwrap()["sessions"], "id"), json!(["new", "old"]));

    let chat = hub.start_chat("PERMIT: deploy");
    let change = link.until(|change| change["sessions"][0]["live"] == "hub");
    assert_eq!((&change["sessions_gone"], &change["total"]), (&json!(["old"]), &json!(3)));
    assert_eq!(column(&change["sessions"], "id"), json!([chat.id]));

    let mut link = hub.web_link();
    link.send(json!({ "_tag": "WatchSessions", "repo": "site", "limit": 2 }));
    assert_eq!(column(&link.receive().unwrap()["sessions"], "id"), json!(["new"]));
}

#[test]
fn an_attempt_comes_as_a_page_and_then_as_only_the_text_that_is_new() {
    let world = open_machine();
    let project = world.project("app", &[]);
    let task = project.queue("talk", "SAY: never", "off");
    let path = world.write(project.store(&format!("runs/{task}/attempts/{task}-1/result.jsonl")), "");
    let mut log = File::options().append(true).open(path).unwrap();
    let update = |update: Value| {
        let params = json!({ "sessionId": "s1", "update": update });
        format!("{}\n", json!({ "type": "acp", "message": { "method": "session/update", "params": params } }))
    };
    let say = |text: &str| {
        update(json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } }))
    };
    let plan = |status: &str| {
        update(json!({ "sessionUpdate": "plan", "entries": [{ "content": "Look", "status": status }] }))
    };
    log.write_all(say("a").as_bytes()).unwrap();
    let hub = world.hub();
    let page =
        |query: &str| hub.get(&format!("/api/repos/app/items/{task}/attempts/1/transcript?{query}")).json();
    let watch = |cursor: u64| {
        let mut link = hub.web_link();
        link.send(
            json!({ "_tag": "WatchAttempt", "repo": "app", "task": task, "attempt": 1, "cursor": cursor }),
        );
        link
    };
    let mut first = page("");
    let cursor = first["cursor"].as_u64().unwrap();
    let start = Replica { blocks: list(first["blocks"].take()), cursor, ..Replica::default() };
    let (mut replica, mut link) = (start.clone(), watch(cursor));

    let pending = plan("pending");
    let (torn, rest) = pending.split_at(20);
    log.write_all((say("é") + torn).as_bytes()).unwrap();
    let batch = link.receive().unwrap()["batch"].take();
    assert_eq!(batch["changes"], json!([{ "op": "append", "index": 0, "text": "é" }]));
    replica.apply("changes", batch);

    for more in [rest, &plan("completed"), &say("b")] {
        log.write_all(more.as_bytes()).unwrap();
        let end = log.metadata().unwrap().len();
        let mut late = start.clone();
        replica.follow_link(&mut link, |replica| replica.cursor == end);
        late.follow_link(&mut watch(cursor), |late| late.cursor == end);
        assert_eq!([json!(replica.blocks), json!(late.blocks)], [0, 1].map(|_| page("")["blocks"].take()));
    }
    assert_eq!(texts(&replica.entries(), "notice"), ["plan\ncompleted  Look"]);
    assert_eq!(column(&page("before=2&limit=1")["blocks"], "index"), json!([1]));
    assert_eq!(watch(cursor + 1).receive().unwrap()["_tag"], "CommandFailed");
}
