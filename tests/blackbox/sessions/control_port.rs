//! The control port's framing, verbs and messages.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use super::hosted::{Hosted, NEW, PNG, TOKEN, Wire, fake_world, journal_of};

#[test]
fn the_socket_is_private_and_replaces_those_of_dead_hosts() {
    let world = fake_world();
    let mut dead = world.command("true").spawn().unwrap();
    dead.wait().unwrap();
    let run = world.radian_home().join("run");
    let stale = world.write(run.join(format!("{}.sock", dead.id())), "");
    let living = world.write(run.join(format!("{}.sock", std::process::id())), "");

    let mut host = Hosted::start(&world, &NEW);
    assert_eq!(host.socket, run.join(format!("{}.sock", host.pid())));
    let modes = [&run, &host.socket, &journal_of(&world)]
        .map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o700, 0o600, 0o600]);
    assert_eq!((stale.exists(), living.exists()), (false, true));
    let row = json!({
        "id": "s1", "kind": "main", "holder": "hub", "workspace": world.path("app"), "journal": journal_of(&world),
        "model": {"provider": "fake", "model": "small"}, "state": "idle", "pending": 0,
    });
    assert_eq!(
        host.port.ask(json!({"id": [7], "verb": "list_sessions"})),
        json!({"id": [7], "ok": true, "sessions": [row]})
    );
    host.close();
    assert!(!host.socket.exists());
}

#[test]
fn a_bad_line_is_refused_and_the_connection_lives_on() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    let padded = |length: usize| format!("{{\"verb\":\"cancel\"{}}}\n", " ".repeat(length - 17));
    let mut reply = |line: &[u8]| host.port.ask_raw(line).to_string();
    let refused = |error: &str| json!({"id": null, "ok": false, "error": error}).to_string();
    assert_eq!(
        reply(padded((16 << 20) + 1).as_bytes()),
        refused("the request line is over the 16 MiB limit")
    );
    assert_eq!(reply(padded(16 << 20).as_bytes()), r#"{"id":null,"ok":true}"#);
    assert_eq!(reply(b"\xff\n"), refused("the request line is not UTF-8"));
    assert!(reply(b"{\n").contains("invalid JSON: "));
    assert_eq!(reply(b"[]\n"), refused("a request needs a string `verb`"));
    assert_eq!(
        reply(b"{\"verb\":\"prompt\"}\n"),
        refused("unknown verb `prompt`: the control port has no such verb")
    );
    assert_eq!(reply(b"\n\r\n{\"id\":2,\"verb\":\"cancel\",\"extra\":1}\r\n"), r#"{"id":2,"ok":true}"#);
}

#[test]
fn only_the_current_token_makes_the_owner() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    let needed =
        "this verb needs the owner token: send `token` equal to the content of $RADIAN_HOME/hub/token";
    for verb in ["pending", "answer", "config", "models", "close", "queue", "edit_queue"] {
        assert_eq!(host.port.ask(json!({"verb": verb}))["error"], needed);
        assert_eq!(host.port.ask(json!({"verb": verb, "token": "wrong"}))["error"], needed);
    }
    assert_eq!(host.call("pending", json!({})), json!({"head": null, "length": 0}));
    world.write(world.radian_home().join("hub/token"), "");
    assert_eq!(host.refusal("pending", json!({})), needed);
    assert_eq!(host.port.ask(json!({"verb": "pending", "token": ""}))["error"], needed);
}

#[test]
fn an_input_is_the_users_only_with_the_token() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    let mut inject = |source: Value| host.port.ask(json!({"verb": "inject", "text": "", "source": source}));
    assert_eq!(
        inject(json!("user"))["error"],
        "a client cannot declare the `User` source; only the owner token grants it"
    );
    assert_eq!(inject(json!("x"))["error"], "unknown source `x`: Scheduler (default), Subagent or Mcp");
    assert!(inject(Value::Null)["message_id"].as_str().unwrap().starts_with("inbox-"));
    inject(json!("mcp"));
    host.call("inject", json!({"text": "", "source": "mcp"}));
    let senders = host.records("InboxEnqueued").into_iter();
    let senders: Value =
        senders.map(|it| json!([it["source"], it["message"]["user"]["meta"]["origin"]])).collect();
    assert_eq!(senders, json!([["scheduler", null], ["mcp", null], ["user", {"via": "hub"}]]));
    assert_eq!(host.row()["state"], "idle");
}

#[test]
fn a_malformed_request_is_named_and_changes_nothing() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    let before = world.read(journal_of(&world));
    let answer = |response: Value| ("answer", json!({"request_id": 1, "response": response}));
    let config = |config: Value| ("config", json!({"config": config}));
    let requests = [
        ("followup", json!({})),
        ("steer", json!({"text": "", "images": {}})),
        (
            "followup",
            json!({"text": "", "images": [{"mime": "image/png", "data": PNG}, {"mime": "image/png", "data": "aGk="}]}),
        ),
        ("followup", json!({"text": "", "files": [{"name": "a", "text": "x".repeat(102_401)}]})),
        ("answer", json!({"request_id": -1})),
        ("answer", json!({"request_id": 1})),
        answer(json!(1)),
        answer(json!("yes")),
        answer(json!({"kind": "allow_always", "reason": "x"})),
        answer(json!({"kind": "reject_once", "reason": 1})),
        answer(json!({"answers": [{}]})),
        answer(json!("allow_once")),
        ("config", json!({})),
        config(json!([])),
        config(json!({})),
        config(json!({"mode": 1})),
        config(json!({"model": "large"})),
        config(json!({"model": {"name": "large"}})),
        config(json!({"model": {"provider": "fake"}})),
        config(json!({"model": {"provider": "", "model": "large"}})),
        config(json!({"model": {"provider": "fake", "model": "huge"}})),
        config(json!({"thinking": 1})),
        config(json!({"thinking": "deep"})),
        ("edit_queue", json!({"message_id": "inbox-0"})),
        ("edit_queue", json!({"message_id": "inbox-0", "remove": true})),
    ];
    insta::assert_snapshot!(requests.map(|(verb, keys)| host.refusal(verb, keys)).join("\n"), @r"
    `text` is required
    `images` must be an array
    image 2: not a PNG, JPEG, GIF or WebP image
    file a: 102401 bytes, over the 102400-byte file limit
    `request_id` is required and must be a non-negative integer
    `response` is required
    `response` must be a string or an object
    unknown approval response `yes`: allow_once, allow_always or reject_once
    `allow_always` takes no `reason`
    `reason` must be a string
    `answers` is not a valid answer list: missing field `id`
    no pending request has that id
    `config` is required
    `config` must be an object
    `config` needs `model` or `thinking`
    unknown config key `mode`: only `model` and `thinking` are accepted
    `model` must be an object with `provider` and `model`
    unknown model key `name`: only `provider` and `model` are accepted
    `model.model` is required and must be a string
    `model.provider` and `model.model` must not be empty
    unknown provider/model `fake/huge`: `models` lists the routes this session can switch to
    `thinking` must be a string
    unknown thinking level `deep`: off, minimal, low, medium, high, xhigh, max
    an edit needs either `remove`, or `text` or `position`
    no queued message has that id; it may have been sent already
    ");
    assert_eq!(world.read(journal_of(&world)), before);
}

#[test]
fn the_inbox_holds_64_inputs() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    for _ in 0..64 {
        host.call("inject", json!({"text": "x"}));
    }
    let refusal = host.refusal("followup", json!({"text": "x"}));
    assert_eq!(refusal, "the inbox is full (64 inputs); the message was not accepted");
}

#[test]
fn a_steer_that_cannot_join_goes_first_and_an_injection_waits_for_a_turn() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    host.call("inject", json!({"text": "WAIT:"}));
    host.send("second");
    host.send("SAY: later");
    host.call("steer", json!({"text": "SAY: sooner"}));
    host.call("cancel", json!({}));
    assert_eq!([host.finish(), host.finish(), host.finish()], ["cancelled", "completed", "completed"]);
    insta::assert_snapshot!(host.outline(), @r"
    User: WAIT:
    User: second
    User: SAY: sooner
    Assistant: sooner
    User: SAY: later
    Assistant: later
    ");
}

#[test]
fn the_first_answer_to_an_approval_wins() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    host.send("APPROVE: echo one\nAPPROVE: touch two");
    let first = host.request();
    let head = json!({
        "request_id": 1, "kind": "approval", "call_id": "call1", "tool": "shell", "resource": "echo one",
        "resolved_resource": "echo one", "arguments": {"command": "echo one"}, "reason": null, "approval_id": "p-1",
    });
    assert_eq!(host.call("pending", json!({})), json!({"head": head, "length": 1}));
    let mismatch = host.refusal("answer", json!({"request_id": 1, "response": {"answers": []}}));
    assert_eq!(mismatch, "request 1 is a approval, not a question; nothing changed");
    host.answer(&first, json!({"kind": "allow_once"}));
    let late = host.refusal("answer", json!({"request_id": 1, "response": "reject_once"}));
    assert_eq!(late, "the request is no longer pending: a late answer changes nothing");

    let second = host.request();
    host.answer(&second, json!({"kind": "reject_once", "reason": "not today"}));
    host.finish();
    insta::assert_snapshot!(host.last_turn(), @r"
    ToolCall: shell $ echo one
    ToolResult: one
    ToolCall: shell $ touch two
    ToolResult (denied): not today
    ");
    assert!(!world.path("app/two").exists());
    assert_eq!(
        host.call("queue", json!({}))["prompts"][0]["text"],
        "I rejected `shell touch two`: not today"
    );
}

#[test]
fn allow_always_covers_that_resource_in_the_owners_turns_only() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    host.send("APPROVE: echo a\nAPPROVE: echo a\nAPPROVE: echo b");
    let first = host.request();
    host.answer(&first, json!("allow_always"));
    let next = host.request();
    assert_eq!(next["resource"], "echo b");
    host.answer(&next, json!("allow_once"));
    host.finish();
    assert_eq!(host.last_turn().matches("ToolResult: a").count(), 2);

    host.port.ask(json!({"verb": "followup", "text": "APPROVE: echo a"}));
    assert_eq!(host.request()["resource"], "echo a");
}

#[test]
fn a_question_takes_only_an_answer_that_fits() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    host.send("QUESTION:\nQUESTION:");
    let first = host.request();
    let options = json!([{"id": "red", "label": "Red"}, {"id": "blue", "label": "Blue"}]);
    let question = json!({"id": "colour", "prompt": "Which colour?", "kind": "single", "options": options, "allow_other": false, "required": true});
    assert_eq!(first, json!({"request_id": 1, "kind": "question", "question": {"questions": [question]}}));
    host.answer(&first, json!({"answers": [{"id": "colour", "selected": ["green"]}]}));
    let second = host.request();
    host.answer(&second, json!({"answers": [{"id": "colour", "selected": ["blue"]}], "request_id": "q-2"}));
    host.finish();
    insta::assert_snapshot!(host.last_turn(), @r"
    ToolCall: the answer to `colour` selects an unknown option
    ToolResult (invalid_answer): the answer to `colour` selects an unknown option
    Assistant: decline
    ToolCall: Which colour? → Blue
    ToolResult: Which colour? → Blue
    Assistant: Blue
    ");
}

#[test]
fn changes_made_during_a_turn_apply_before_the_next_as_one() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    host.send("WAIT:");
    host.send("MODEL:");
    let large = json!({"provider": "fake", "model": "large"});
    host.call("config", json!({"config": {"model": large}}));
    host.call("config", json!({"config": {"thinking": "low"}}));
    assert_eq!(host.row()["model"]["model"], "small");
    host.call("cancel", json!({}));
    assert_eq!(
        host.event("ConfigChanged"),
        json!({"revision": 1, "change": {"model": large, "thinking": "low"}})
    );
    host.finish();
    assert_eq!(host.last_turn(), "Assistant: large");
    let models = json!([{"id": "large", "current": true}, {"id": "small", "current": false}]);
    assert_eq!(host.call("models", json!({}))["models"][0], json!({"provider": "fake", "models": models}));
}

#[test]
fn a_subscriber_without_the_token_gets_the_events_but_only_an_outline_of_the_head() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    host.send("APPROVE: true");
    let request = host.request();
    let mut stranger = Wire::to(&host.socket);
    assert_eq!(stranger.ask(json!({"id": 1, "verb": "subscribe"})), json!({"id": 1, "ok": true}));
    let head = json!({"request_id": 1, "kind": "approval", "tool": "shell"});
    assert_eq!(stranger.event("pending"), json!({"head": head, "length": 1}));
    assert_eq!(stranger.ask(json!({"verb": "list_sessions"}))["sessions"][0]["state"], "blocked");

    host.answer(&request, json!("allow_once"));
    host.finish();
    host.close();
    let name = |event: Value| format!("{}/{}", event["source"], event["name"]).replace('"', "");
    let names: Vec<_> = std::iter::from_fn(|| stranger.next_event()).map(name).collect();
    insta::assert_snapshot!(names.join("\n"), @r"
    runtime/PermissionResolved
    runtime/ToolExecutionStarted
    agent/tool_started
    control/pending
    runtime/ToolExecutionSettled
    agent/transcript_appended
    agent/tool_finished
    runtime/TurnFinished
    agent/run_finished
    ");
}

#[test]
fn a_subscriber_that_never_reads_is_dropped_and_holds_nothing_up() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    let mut deaf = UnixStream::connect(&host.socket).unwrap();
    deaf.write_all(b"{\"verb\":\"subscribe\"}\n").unwrap();
    deaf.read_exact(&mut [0]).unwrap();
    for _ in 0..40 {
        host.send("LONG: 60000");
        assert_eq!(host.finish(), "completed");
    }
    let mut heard = String::new();
    deaf.read_to_string(&mut heard).unwrap();
    assert!(heard.matches("TurnFinished").count() < 40);
    assert_eq!(host.row()["state"], "idle");
}

#[test]
fn close_cancels_the_turn_and_abandons_its_requests() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    host.send("SAY: so far\nAPPROVE: touch never");
    host.request();
    let mut other = Wire::to(&host.socket);
    other.ask(json!({"verb": "list_sessions"}));
    host.call("close", json!({}));
    assert_eq!(other.ask(json!({"verb": "close", "token": TOKEN}))["ok"], true);
    assert_eq!(other.ask(json!({"verb": "cancel"}))["error"], "the session has closed");
    assert_eq!(host.event("pending"), json!({"head": null, "length": 0}));
    assert_eq!(host.finish(), "cancelled");
    assert_eq!(host.exit_code(), Some(0));
    assert_eq!(
        host.last_turn(),
        "Assistant: so far\nToolCall: shell $ touch never\nToolResult (cancelled): cancelled"
    );
}
