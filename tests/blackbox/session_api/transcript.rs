//! The `/v1` transcript: what each kind of journal line folds into.

use serde_json::{Value, json};

use super::journal::text_part;
use super::{Journal, column, refused, texts};
use crate::support::World;

/// The entries of the journal that `write` makes.
fn folded(write: impl FnOnce(&mut Journal)) -> Vec<Value> {
    let world = World::new();
    write(&mut Journal::new(&world, "s1", &world.project("app", &[]).dir));
    world.hub().chat("s1").entries()
}

/// An entry with these fields, and the default for every other, in the API's order.
fn entry(kind: &str, text: &str, fields: Value) -> Value {
    let mut entry = json!({
        "kind": kind, "text": text, "is_error": false, "result": null, "error_code": null, "card": "none",
        "tool": null, "compaction": null, "interrupted": false, "images": [], "via": null,
    });
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry
}

#[test]
fn messages_have_every_field_in_order() {
    let image = json!({ "image": { "mime_type": "image/png", "data": "cGF5bG9hZA==", "annotations":
        { "kind": "image", "name": "image 1", "width": 64, "height": 32, "bytes": 1025 } } });
    let file =
        json!({ "text": { "text": "x\ny", "annotations": { "kind": "attachment", "path": "n.txt" } } });
    let summary = json!({ "kind": "compaction_summary", "user_messages": ["One", "Two"] });
    let entries = folded(|journal| {
        let meta = json!({ "id": "inbox-a-0", "source": "user", "origin": { "via": "hub" } });
        journal.message(json!({ "user": { "content": [text_part("Look"), image, file], "meta": meta } }));
        journal.start_turn().message(json!({ "assistant":
            { "content": [text_part("On i")], "reasoning": [text_part("Hm")], "interrupted": true } }));
        journal.add("TurnFinished", json!({ "turn_id": "t", "outcome": "cancelled", "reason": "requested" }));
        journal.user("Ran `ls -l`\na\nb\n\n").add("FromTheFuture", json!({}));
        journal.message(json!({ "user":
            { "content": [text_part("Earlier, in short:\n\nAll went well.")], "meta": { "origin": summary } } }));
        journal.start_turn().add("TurnFailed", json!({ "turn_id": "t", "message": "no credit" }));
        journal.add("HostNotice", json!({ "text": "session closed remotely" }));
    });

    let placeholder = "[image: image 1, 64×32, 2 KB]";
    let images = json!([{ "mime_type": "image/png", "width": 64, "height": 32, "placeholder": placeholder }]);
    let compaction = json!({
        "summary": "All went well.", "user_messages": ["One", "Two"], "revision": null,
        "tokens_before": null, "tokens_after": null, "deterministic": false, "dropped": null,
    });
    let looked = format!("Look\n\n{placeholder}\n\n[file: n.txt, 2 lines]");
    let expected = [
        entry("user", &looked, json!({ "images": images, "via": "hub" })),
        entry("reasoning", "Hm", json!({})),
        entry("assistant", "On i", json!({ "interrupted": true })),
        entry("bash", "ls -l\na\nb", json!({ "exclude_from_context": false })),
        entry("compaction", "All went well.\n\nOne\n\nTwo", json!({ "compaction": compaction })),
        entry("outcome", "Result failed no credit", json!({ "ok": false })),
        entry("notice", "session closed remotely", json!({})),
    ];
    assert_eq!(format!("{:#}", json!(entries)), format!("{:#}", json!(expected)));
}

#[test]
fn a_result_follows_its_call_as_one_card() {
    let entries = folded(|journal| {
        let call = |id, command| json!({ "id": id, "name": "shell", "arguments": { "command": command } });
        journal.message(
            json!({ "assistant": { "content": [], "tool_calls": [call("a", "ls"), call("b", "make")] } }),
        );
        journal.message(json!({ "tool": { "result": { "call_id": "b", "content": [text_part("stopped")],
            "structured": { "exit": 2 }, "is_error": true, "error_code": "cancelled" } } }));
        journal.result("a", "x\ny\n").result("stray", "");
    });

    let kinds = ["assistant", "tool_call", "tool_result", "tool_call", "tool_result", "tool_result"];
    assert_eq!(column(&json!(entries), "kind"), json!(kinds));
    assert_eq!(column(&json!(entries), "card"), json!(["none", "head", "tail", "head", "tail", "solo"]));
    assert_eq!(column(&json!(entries), "result"), json!([null, false, null, true, null, null]));
    assert_eq!((&entries[0]["text"], &entries[1]["tool"]["result_lines"]), (&json!(""), &json!(2)));
    let tool = |result_lines: Value| {
        json!({
            "call_id": "b", "name": "shell", "arguments": { "command": "make" }, "structured": { "exit": 2 },
            "duration_ms": null, "result_lines": result_lines, "is_error": true, "status": null, "trailing_from": null,
        })
    };
    let head = json!({ "result": true, "card": "head", "tool": tool(json!(1)) });
    let tail =
        json!({ "is_error": true, "error_code": "cancelled", "card": "tail", "tool": tool(json!(null)) });
    assert_eq!(
        entries[3..5],
        [entry("tool_call", "shell $ make", head), entry("tool_result", "stopped", tail)]
    );
}

#[test]
fn each_tool_has_its_own_title_and_body() {
    let long = format!("fetch {{\"url\":\"{}…", "u".repeat(111));
    let cases = [
        ("read", json!({ "path": "a.md" }), "read a.md", "said"),
        ("read", json!({ "path": "a.md", "offset": 3, "limit": 2 }), "read a.md:3-4", "said"),
        ("write", json!({ "path": "a.md", "content": "new" }), "write a.md", "new"),
        ("patch", json!({ "path": "a.md", "old": "a\nb", "new": "c" }), "patch a.md", "-a\n-b\n+c\n"),
        ("grep", json!({ "pattern": "fn", "path": "src" }), "grep fn src", "said"),
        ("glob", json!({ "pattern": "*.rs" }), "glob *.rs", "said"),
        ("ask_user", json!({ "questions": [{}] }), "said", "said"),
        ("fetch", json!({ "url": "u".repeat(200) }), &long, "said"),
    ];
    let entries = folded(|journal| {
        for (name, arguments, ..) in &cases {
            journal.call("c", name, arguments.clone()).result("c", "said");
        }
    });

    assert_eq!(texts(&entries, "tool_call"), cases.each_ref().map(|case| case.2));
    assert_eq!(texts(&entries, "tool_result"), cases.each_ref().map(|case| case.3));
}

#[test]
fn open_calls_are_under_way_while_the_journal_is_held_and_cut_short_after() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    journal.start_turn().call("a", "ask_user", json!({ "questions": [{}, {}] }));
    journal.call("b", "shell", json!({ "command": "make" })).started("b");
    journal.call("c", "shell", json!({ "command": "ls" })).started("c");
    let result = json!({ "call_id": "c", "content": [text_part("kept")], "is_error": false });
    journal.add("ToolExecutionSettled", json!({ "call_id": "c", "result": result }));
    let (held, hub) = (journal.hold(), world.hub());
    let chat = hub.chat("s1");

    let notices =
        ["queued: ask_user 2 questions", "running: shell $ make", "running: shell $ ls", "working…"];
    assert_eq!(chat.said("notice"), notices);
    assert_eq!((&chat.entries()[1]["card"], &chat.entries()[1]["result"]), (&json!("solo"), &json!(null)));

    drop(held);
    let results: Value = chat.entries().into_iter().filter(|entry| entry["kind"] == "tool_result").collect();
    let codes = json!(["not_started_after_crash", "outcome_unknown_after_crash", null]);
    assert_eq!((column(&results, "error_code"), &results[2]["text"]), (codes, &json!("kept")));
    assert_eq!(chat.said("notice"), ["working…"]);
}

#[test]
fn a_replacement_counts_only_once_it_is_committed() {
    let world = World::new();
    let mut journal = Journal::new(&world, "s1", &world.project("app", &[]).dir);
    let hub = world.hub();
    let chat = hub.chat("s1");

    journal.user("one").user("two").add("TranscriptReplaced", json!({ "revision": 1, "len": 1 })).index = 0;
    journal.user("draft");
    assert_eq!(chat.said("user"), ["one", "two"]);
    journal.add("TranscriptReplacementAborted", json!({ "revision": 1 })).index = 2;
    journal.user("three");
    assert_eq!(chat.said("user"), ["one", "two", "three"]);
    journal.replace_with("all").user("four");
    assert_eq!(chat.said("user"), ["all", "four"]);
}

#[test]
fn a_corrupt_journal_fails_alone_and_a_torn_last_line_is_ignored() {
    let world = World::new();
    let app = world.project("app", &[]);
    let mut torn = Journal::new(&world, "torn", &app.dir);
    let whole_but_for_its_end = torn.user("kept").line("HostNotice", json!({ "text": "lost" }));
    torn.write(&whole_but_for_its_end.to_string());
    let hub = world.hub();

    let message = |index| json!({ "index": index, "message": { "user": { "content": [] } } });
    let changes = [
        ("data", json!("no message")),
        ("data", message(2)),
        ("seq", json!(3)),
        ("session_id", json!("another")),
        ("schema_version", json!(2)),
        ("event", json!("CriticalAndUnknown")),
        ("ts", json!(null)),
    ];
    for (number, (key, value)) in changes.into_iter().enumerate() {
        let mut journal = Journal::new(&world, &format!("bad{number}"), &app.dir);
        let mut line = journal.user("fine").line("MessageAppended", message(1));
        line[key] = value;
        let chat = hub.chat(&journal.write(&format!("{line}\n")).id);
        for path in [chat.v1("transcript"), chat.api("transcript"), chat.api("stream")] {
            let why = refused(hub.get(&path), 500);
            assert!(why.starts_with(&format!("cannot read session \"{}\": ", chat.id)), "{why}");
            assert!(why.contains(".jsonl:3: "), "{why}");
        }
        assert_eq!(chat.row()["title"], "fine");
    }
    world.write("home/.radian/sessions/noise.jsonl", b"\xff\x00\n");
    refused(hub.get(&hub.chat("noise").v1("transcript")), 500);

    let transcript = hub.get(&hub.chat("torn").v1("transcript")).json();
    assert_eq!(transcript, json!({ "session": "torn", "entries": [entry("user", "kept", json!({}))] }));
    assert_eq!(hub.chat("torn").row()["title"], "kept");
}
