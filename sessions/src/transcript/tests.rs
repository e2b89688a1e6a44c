use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::acp::{Body, Decision};

fn with_log<T>(log: &str, read: impl Fn(&Path) -> hub_core::Result<T>) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log).unwrap();
    read(file.path()).unwrap()
}

fn conversation(lines: &[Value]) -> Vec<Entry> {
    with_log(&lines.iter().map(|line| format!("{line}\n")).collect::<String>(), worker_log::conversation)
}

fn update(update: Value) -> Value {
    json!({"type": "acp", "message": {"method": "session/update", "params": {"update": update}}})
}

fn outline(entries: &[Entry]) -> String {
    let line = |entry: &Entry| {
        let tool = entry
            .tool
            .as_ref()
            .map(|tool| format!(" {} {:?} {:?}", tool.name, entry.card, tool.status.unwrap()));
        format!(
            "{:?}{}: {:?}\n",
            entry.kind,
            tool.unwrap_or_default(),
            hub_core::text::shorten(&entry.text, 70)
        )
    };
    entries.iter().map(line).collect()
}

#[test]
fn what_real_agents_said_folds_into_a_conversation() {
    for agent in ["claude", "codex", "gemini", "opencode"] {
        let path = format!("{}/../tests/fixtures/traces/{agent}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let trace = fs::read_to_string(path).unwrap();
        let messages = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["msg"].take());
        let first_process = messages.take_while(|message| message["method"] != "session/load");
        let log: Vec<_> = first_process.map(|message| json!({"type": "acp", "message": message})).collect();
        insta::assert_snapshot!(agent, outline(&conversation(&log)));
    }
}

#[test]
fn a_card_has_every_field_of_the_api_in_order() {
    let diff = |old, new| json!({"type": "diff", "path": "a.txt", "oldText": old, "newText": new});
    let output = json!({"type": "content", "content": {"type": "text", "text": "no room"}});
    let entries = conversation(&[
        update(json!({"sessionUpdate": "tool_call", "toolCallId": "c1", "kind": "edit", "title": "Edit"})),
        update(json!({
            "sessionUpdate": "tool_call_update", "toolCallId": "c1", "status": "failed", "title": null,
            "content": [diff("a\n", "b\n"), diff("", "c"), output],
        })),
        json!({"type": "Result", "outcome": "completed", "text": "Two\nlines"}),
    ]);
    insta::assert_snapshot!(serde_json::to_string_pretty(&entries).unwrap());
}

#[test]
fn notices_stay_in_their_places() {
    let call = |id| update(json!({"sessionUpdate": "tool_call", "toolCallId": id, "status": "in_progress"}));
    let plan =
        |status| update(json!({"sessionUpdate": "plan", "entries": [{"status": status, "content": "Test"}]}));
    let asked = json!({"id": 4, "method": "session/request_permission", "params": {"toolCall": {"toolCallId": "c1"}}});
    let entries = conversation(&[
        plan("pending"),
        update(json!({"sessionUpdate": "session_info_update", "title": "Tidy"})),
        call("c1"),
        call("c2"),
        json!({"type": "acp", "message": asked}),
        json!({"type": "acp", "answer": {"requestId": 4, "kind": "reject_once", "optionId": "no"}}),
        json!({"type": "acp", "answer": {"requestId": "unknown", "kind": "cancelled"}}),
        plan("completed"),
        update(json!({"sessionUpdate": "usage_update", "used": 5, "size": 9})),
        json!({"type": "step", "command": "make"}),
        json!({"n": 1}),
        json!([1]),
        json!({"type": "Result", "outcome": "cancelled"}),
    ]);
    insta::assert_snapshot!(outline(&entries), @r#"
    Notice: "plan\ncompleted  Test"
    Notice: "context 5/9 · Tidy"
    ToolCall acp Solo Failed: "c1"
    Notice: "permission reject_once"
    ToolCall acp Solo Failed: "c2"
    Notice: "permission cancelled"
    Notice: "step make"
    Notice: "- {\"n\":1}"
    Notice: "[1]"
    Outcome: "Result cancelled"
    "#);
}

#[test]
fn half_a_surrogate_pair_does_not_cost_the_text_around_it() {
    let chunk =
        update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "a@z"}}));
    let entries = with_log(&format!("{chunk}\n").replace('@', r"\ud83d"), worker_log::conversation);
    assert_eq!(entries[0].text.replace('\u{fffd}', ""), "az");
}

#[test]
fn the_last_whole_result_decides() {
    let result = |text: &str| json!({"type": "Result", "outcome": "completed", "text": text});
    let torn = format!("{}\n{}\n{{\"type\":\"Result\",\"te", result("old"), result(" new\n"));
    assert_eq!(with_log(&torn, worker_log::report).as_deref(), Some("new"));
    assert_eq!(with_log(&torn, worker_log::conversation).len(), 2);
    assert_eq!(with_log(&format!("{}\n{}", result("old"), result(" ")), worker_log::report), None);
    assert_eq!(worker_log::conversation("/no/such/file".as_ref()), Ok(Vec::new()));
}

#[test]
fn an_absent_cost_is_unknown_and_a_null_one_is_zero() {
    let cost = |field: &str| {
        with_log(&format!("{{\"type\":\"Result\"{field}}}\n"), worker_log::ending).unwrap().cost_usd
    };
    assert_eq!(
        [cost(""), cost(r#","cost":null"#), cost(r#","cost":{"micros":52000}"#)],
        [None, Some(0.0), Some(0.052)]
    );
}

fn any_event() -> impl Strategy<Value = Event> {
    let speaker = prop::sample::select(&[Speaker::User, Speaker::Assistant, Speaker::Reasoning]);
    let status =
        prop::option::of(prop::sample::select(&[ToolStatus::Running, ToolStatus::Done, ToolStatus::Failed]));
    prop_oneof![
        4 => (speaker, "[a-c]{0,3}").prop_map(|(speaker, text)| Event::Text { speaker, text }),
        4 => ("[x-z]", status, prop::option::of("o?")).prop_map(|(call_id, status, raw_output)| {
            Event::Tool(Box::new(ToolUpdate { call_id, status, raw_output, ..ToolUpdate::default() }))
        }),
        1 => (0..2_u64, "[x-z]").prop_map(|(id, call_id)| Event::PermissionAsked { request: id.into(), call_id }),
        1 => (0..2_u64).prop_map(|id| Event::PermissionAnswered { request: id.into(), decision: Decision::AllowOnce }),
        1 => "[t-u]".prop_map(Event::Title),
        1 => Just(Event::Plan(Vec::new())),
        1 => Just(Event::TurnEnded { outcome: Outcome::Cancelled, text: String::new() }),
        1 => Just(Event::Other),
    ]
}

fn any_json() -> impl Strategy<Value = Value> {
    let word = || {
        let words = "sessionUpdate content type text toolCallId status rawInput entries cost _meta \
                     tool_call agent_message_chunk plan usage_update diff";
        prop::sample::select(words.split_whitespace().collect::<Vec<_>>())
    };
    let leaf =
        prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), word().prop_map(Value::from)];
    leaf.prop_recursive(3, 24, 6, move |inner| {
        let object = prop::collection::vec((word(), inner.clone()), 0..6).prop_map(Value::from_iter);
        prop_oneof![object, prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_follower_of_the_changes_sees_the_same_whole_transcript(events in prop::collection::vec(any_event(), 0..40)) {
        let (mut fold, mut followed, mut said) = (Fold::default(), Vec::new(), String::new());
        for event in events {
            if let Event::Text { text, .. } = &event {
                said += text;
            }
            for index in fold.apply(event).to_vec() {
                followed.resize(followed.len().max(index + 1), Vec::new());
                followed[index] = fold.block(index);
            }
        }
        let entries: Vec<_> = fold.entries().collect();
        prop_assert_eq!(&followed.concat(), &entries);

        let is_message = |it: &&Entry| matches!(it.kind, EntryKind::User | EntryKind::Assistant | EntryKind::Reasoning);
        prop_assert_eq!(entries.iter().filter(is_message).map(|it| it.text.as_str()).collect::<String>(), said);
        for pair in entries.windows(2) {
            prop_assert_eq!(pair[0].card == Card::Head, pair[1].card == Card::Tail);
        }
    }

    #[test]
    fn a_field_of_any_shape_costs_only_itself(junk in any_json()) {
        let call = json!({
            "sessionUpdate": "tool_call", "toolCallId": "c1", "title": "Kept",
            "content": junk, "status": junk, "kind": junk, "rawInput": junk, "rawOutput": junk, "_meta": junk,
        });
        let Some(Body::Update(update)) = Body::parse(&update(call)["message"].to_string()) else {
            return Err(TestCaseError::fail("not an update"));
        };
        let mut fold = Fold::default();
        fold.apply(update.event);
        prop_assert_eq!(&fold.block(0)[0].text, "Kept");
    }
}
