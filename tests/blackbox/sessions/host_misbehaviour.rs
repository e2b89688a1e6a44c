//! Agents that hang, flood, print garbage or die, and the quirks that real ones have.

use serde_json::{Value, json};
use sessions::transcript::EntryKind;

use super::hosted::{Hosted, NEW, PNG, Sleeper, fake_world};
use crate::support::World;

/// With an agent that can resume, so that its restarts leave no notice.
fn start() -> (World, Hosted) {
    let world = fake_world();
    world.configure("agents.fake.env.FAKE_AGENT_RESUMES = '1'");
    let host = Hosted::start(&world, &NEW);
    (world, host)
}

#[track_caller]
fn assert_recovers(host: &mut Hosted) {
    assert_eq!(host.turn("SAY: back"), "Assistant: back");
}

/// The directive that sends this update.
fn update(session: &str, update: Value) -> String {
    format!(
        "PRINT: {}\n",
        json!({"method": "session/update", "params": {"sessionId": session, "update": update}})
    )
}

#[test]
fn an_agent_that_dies_or_fails_ends_its_turn_with_the_reason() {
    let (_world, mut host) = start();
    insta::assert_snapshot!(host.turn("SAY: half\nDIE: 3"), @r"
    Assistant (interrupted): half
    Outcome: Result failed the agent exited 3 before it answered: fake-agent: out of luck
    ");
    assert_eq!(host.turn("FAIL: no quota"), "Outcome: Result failed the agent failed: no quota");
    assert!(host.turn("LOGIN:").contains("the agent `fake` is not logged in"));
    assert_eq!(host.turn("STOP: max_tokens"), "Outcome: Result incomplete max_tokens");
    assert_recovers(&mut host);
}

#[test]
fn an_agent_that_ignores_cancel_and_sigterm_is_killed() {
    let (_world, mut host) = start();
    host.send("SAY: stuck\nHANG:");
    host.wait_for("stuck");
    host.call("cancel", json!({}));
    assert_eq!(host.finish(), "cancelled");
    assert_eq!(
        host.last_turn(),
        "Assistant (interrupted): stuck\nNotice: the agent did not stop when asked, so it was ended"
    );
    assert_recovers(&mut host);
}

#[test]
fn a_silent_agent_ends_its_turn() {
    let world = fake_world();
    world.configure("control.stall_secs = 1");
    let mut host = Hosted::start(&world, &NEW);
    assert_eq!(host.turn("WAIT:"), "Outcome: Result failed the agent was silent for 1 s");
}

#[test]
fn a_command_that_the_agent_leaves_running_does_not_outlive_a_cancel() {
    let (world, mut host) = start();
    let sleeper = Sleeper::in_workspace(&world);
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "c", "kind": "execute", "status": "in_progress", "title": "x"});
    host.send(&format!("RUN: {} >/dev/null 2>&1 &\n{}WAIT:", Sleeper::COMMAND, update("s1", call)));
    host.wait_for("running: shell $ x");
    sleeper.wait_until_running(true);
    host.call("cancel", json!({}));
    assert_eq!(host.finish(), "cancelled");
    sleeper.wait_until_running(false);
    assert_recovers(&mut host);
}

#[test]
fn the_port_answers_and_cancels_while_an_agent_hangs_in_its_start() {
    let world = fake_world();
    world.configure("agents.fake.env.FAKE_AGENT_START = 'RUN: test ! -e hang || sleep 600'");
    let mut host = Hosted::start(&world, &NEW);
    host.turn("DIE: 1");
    let hang = world.write("app/hang", "");
    host.send("SAY: never");
    assert_eq!(host.row()["state"], "working");
    host.call("cancel", json!({}));
    assert_eq!(host.finish(), "cancelled");
    std::fs::remove_file(hang).unwrap();
    assert!(host.turn("SAY: back").ends_with("Assistant: back"));
}

#[test]
fn a_little_garbage_is_shown_and_a_stream_of_it_ends_the_turn() {
    let (_world, mut host) = start();
    insta::assert_snapshot!(host.turn("PRINT: oops\nLONG: 17000000\nASK: fs/write_text_file"), @r"
    Notice: the agent printed a line that is not ACP: oops
    Notice: skipped a line of 17000156 bytes, over the limit of 16 MiB
    Assistant: -32601
    ");
    let shown = host.turn(&"PRINT: oops\n".repeat(1000));
    assert_eq!(shown.lines().count(), 4);
    assert!(shown.ends_with("Result failed the agent printed 1000 lines that are not ACP"));
    assert_recovers(&mut host);
}

#[test]
fn a_flood_arrives_whole_and_an_endless_one_can_be_cancelled() {
    let (_world, mut host) = start();
    host.turn("FLOOD: 3000");
    let replies = host.entries().into_iter().filter(|entry| entry.kind == EntryKind::Assistant);
    assert_eq!(replies.map(|reply| reply.text.len()).collect::<Vec<_>>(), [1_049_000, 1_049_000, 902_000]);

    host.send("FLOOD: 1000000000");
    host.event("TurnStarted");
    host.event("grew");
    assert_eq!(host.row()["state"], "working");
    host.call("cancel", json!({}));
    assert_eq!(host.finish(), "cancelled");
    host.send("SAY: back");
    assert_eq!(host.finish(), "completed");
}

#[test]
#[cfg(target_os = "linux")]
fn a_gigabyte_in_lines_of_50_mb_ends_the_turn_in_bounded_memory() {
    let (_world, mut host) = start();
    assert!(
        host.turn(&"LONG: 50000000\n".repeat(20)).ends_with("the agent printed over 256 MiB in one turn")
    );
    let status = std::fs::read_to_string(format!("/proc/{}/status", host.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    assert!(peak.trim().parse::<u64>().unwrap() < 80 << 10, "{peak} kB");
    assert_recovers(&mut host);
}

#[test]
fn a_subagent_keeps_to_its_own_call_and_may_outlast_the_turn() {
    let (_world, mut host) = start();
    let state = |state| {
        update(
            "s1",
            json!({"sessionUpdate": "subagent_update", "sessionId": "kid", "title": "Look", "state": {"state": state}}),
        )
    };
    let says = |text| {
        update(
            "kid",
            json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}),
        )
    };
    insta::assert_snapshot!(host.turn(&format!("{}SAY: par\n{}SAY: ent", state("running"), says("one"))), @r"
    ToolCall: subagent Look
    ToolResult: one | [goes on in the background]
    Assistant: parent
    ");
    assert_eq!(host.row()["state"], "working");
    assert_eq!(host.turn(&(says("two") + &state("idle"))), "ToolCall: subagent Look\nToolResult: two");
    assert_eq!(host.row()["state"], "idle");

    host.turn(&state("running"));
    assert_eq!(host.turn(&state("idle")), "ToolCall: subagent Look\nToolResult: [finished]");
}

#[test]
fn what_an_agent_leaves_open_or_cannot_take_is_said() {
    let (_world, mut host) = start();
    let call = json!({"sessionUpdate": "tool_call_update", "toolCallId": "c", "kind": "read", "locations": [{"path": "a.md"}]});
    host.call(
        "followup",
        json!({"text": update("s1", call), "images": [{"mime": "image/png", "data": PNG}]}),
    );
    host.finish();
    insta::assert_snapshot!(host.last_turn(), @r"
    Notice: this agent takes no images, so it was only told that there are some
    ToolCall: read a.md
    ToolResult (unfinished): the agent did not say how this call ended
    ");
}
