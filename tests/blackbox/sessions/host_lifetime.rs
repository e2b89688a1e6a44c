//! A host's start, its end, and what a resume brings back.

use std::fs::OpenOptions;
use std::io::Write;

use rustix::process::Signal;
use serde_json::json;

use super::hosted::{Hosted, NEW, RESUME, Sleeper, TOKEN, fake_world, host_command, journal_of};
use crate::support::{Output, fixture, radian_binary};

#[test]
fn a_refused_start_says_why_and_leaves_no_journal() {
    let world = fake_world();
    let refusal = |args: &[&str]| world.normalize(&Output::of(&mut host_command(&world, args)).fails(2));
    assert_eq!(
        refusal(&["--model", "huge"]),
        "radian: unknown provider/model `fake/huge`: the agent does not offer the model `huge`; pick one of small, large"
    );
    assert!(
        refusal(&["--provider", "nobody", "--model", "m"])
            .starts_with("radian: unknown provider/model `nobody/m`")
    );
    assert_eq!(
        refusal(&["--session-id", "a/b"]),
        r#"radian: session id "a/b" must be 1-128 characters of [A-Za-z0-9._-]"#
    );
    assert_eq!(refusal(&RESUME), r#"radian: no session "s1" in $WORLD/home/.radian/sessions"#);
    world.configure("agents.fake.env.FAKE_AGENT_START = 'DIE: 3'");
    assert!(refusal(&NEW).ends_with("It exited 3 before it answered: fake-agent: out of luck"));
    assert_eq!(hub_core::files::list(&world.radian_home().join("sessions")).unwrap(), [""; 0]);
}

#[test]
fn a_hub_held_host_needs_its_port_whatever_the_configuration_says() {
    let world = fake_world();
    world.configure("control.enabled = false");
    let in_the_way = world.write(world.radian_home().join("run"), "");
    let refusal = Output::of(&mut host_command(&world, &NEW)).fails(2);
    assert!(refusal.starts_with("radian: a hub-held session needs its control port: "), "{refusal}");
    std::fs::remove_file(in_the_way).unwrap();
    Hosted::start(&world, &NEW).close();
    assert!(Output::of(&mut host_command(&world, &NEW)).fails(2).ends_with("continue it with `--resume s1`"));
}

#[test]
fn the_configuration_gives_the_model_and_the_approval_policy() {
    let world = fake_world();
    world.configure("model.model = 'large'\npermissions.approval = 'never'");
    let mut host = Hosted::start(&world, &NEW);
    insta::assert_snapshot!(host.turn("MODEL:\nAPPROVE: echo ran"), @r"
    Assistant: large
    ToolCall: shell $ echo ran
    ToolResult (denied): denied by the approval policy `never`
    ");
    host.close();
    let mut host = Hosted::start(&world, &["--resume", "s1", "--yes"]);
    assert!(host.turn("APPROVE: echo ran").ends_with("ToolResult: ran"));
}

#[test]
fn the_agent_is_confined_unless_the_profile_is_full() {
    let world = fake_world();
    let read_token = format!("RUN: cat {}", world.radian_home().join("hub/token").display());
    let mut host = Hosted::start(&world, &NEW);
    assert!(host.turn(&read_token).contains("No such file"));
    host.close();
    assert!(
        Hosted::start(&world, &["--resume", "s1", "--profile", "full"]).turn(&read_token).ends_with(TOKEN)
    );
}

#[test]
fn an_idle_host_exits_but_not_while_a_request_waits() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &["--session-id", "s1", "--hub-idle-secs", "2"]);
    host.send("APPROVE: true");
    let request = host.request();
    // Started later, so by its exit the first has been waiting for longer than the limit.
    assert_eq!(Hosted::start(&world, &["--hub-idle-secs", "2"]).exit_code(), Some(0));
    host.answer(&request, json!("allow_once"));
    assert_eq!(host.finish(), "completed");
    assert_eq!(host.exit_code(), Some(0));
    assert!(!host.socket.exists());
}

#[test]
fn sigterm_cancels_the_turn_and_ends_its_command() {
    let world = fake_world();
    let sleeper = Sleeper::in_workspace(&world);
    let mut host = Hosted::start(&world, &NEW);
    host.send(&format!("RUN: {} >/dev/null 2>&1 &\nWAIT:", Sleeper::COMMAND));
    sleeper.wait_until_running(true);
    host.signal(Signal::TERM);
    assert_eq!(host.finish(), "cancelled");
    assert_eq!(host.exit_code(), Some(0));
    sleeper.wait_until_running(false);
}

#[test]
fn after_kill_9_a_resume_closes_the_turn_and_runs_the_edited_queue() {
    let world = fake_world();
    world.configure("agents.fake.env.FAKE_AGENT_RESUMES = '1'");
    let mut host = Hosted::start(&world, &NEW);
    host.call("config", json!({"config": {"model": {"provider": "fake", "model": "large"}}}));
    host.send("COST: 1.5\nSAY: so far\nAPPROVE: true");
    let abandoned = host.request();
    let [_, reworded, removed, moved] =
        ["APPROVE: true", "SAY: old", "SAY: gone", "MODEL:"].map(|text| host.send(text));
    host.call("edit_queue", json!({"message_id": reworded, "text": "COST: 0.25\nSAY: new", "position": 0}));
    host.call("edit_queue", json!({"message_id": removed, "remove": true}));
    host.call("edit_queue", json!({"message_id": moved, "position": 0}));
    host.signal(Signal::KILL);
    assert_eq!(host.exit_code(), None);
    OpenOptions::new().append(true).open(journal_of(&world)).unwrap().write_all(b"{\"torn").unwrap();

    let mut host = Hosted::start(&world, &RESUME);
    while host.row()["state"] != "blocked" {
        host.next_event();
    }
    let late =
        host.refusal("answer", json!({"request_id": abandoned["request_id"], "response": "allow_once"}));
    assert!(late.starts_with("the request is no longer pending"));
    assert_eq!(host.call("pending", json!({}))["head"]["request_id"], 2);
    assert_eq!(host.records("UsageReported").pop().unwrap()["usage"]["cost_usd"], 1.75);
    host.close();
    insta::assert_snapshot!(host.outline(), @r"
    User: COST: 1.5 | SAY: so far | APPROVE: true
    Assistant: so far
    ToolCall: shell $ true
    ToolResult (not_started_after_crash): the session ended before this call started
    Outcome: Result failed the session's process ended in the middle of this turn
    User: MODEL:
    Assistant: large
    User: COST: 0.25 | SAY: new
    Assistant: new
    User: APPROVE: true
    ToolCall: shell $ true
    ToolResult (cancelled): cancelled
    ");
}

#[test]
fn text_that_was_streamed_before_a_crash_reaches_an_agent_that_cannot_resume() {
    let world = fake_world();
    let mut host = Hosted::start(&world, &NEW);
    host.send("THINK: hm\nCOUNT: 3\nWAIT:");
    host.wait_for("1 2 3");
    drop(host);

    let mut host = Hosted::start(&world, &RESUME);
    assert!(host.last_turn().starts_with("Reasoning: hm\nAssistant (interrupted): 1 2 3\nOutcome"));
    assert!(
        host.turn("PROMPT:")
            .starts_with("Notice: fake could not load this session, so it was given the earlier")
    );
    let prompt = host.entries().pop().unwrap().text;
    assert!(
        prompt.contains(r"User:\n> THINK: hm\n> COUNT: 3\n> WAIT:\nAssistant:\n> 1 2 3 \n</earlier"),
        "{prompt}"
    );
    assert!(!host.turn("PROMPT:").contains("earlier"));
}

#[test]
fn the_cost_is_counted_once_whether_or_not_a_resumed_agent_remembers_it() {
    let world = fake_world();
    world.configure("agents.fake.env.FAKE_AGENT_RESUMES = '1'");
    let totals = [(NEW, 4), (RESUME, 5), (RESUME, 2), (RESUME, 3)].map(|(opening, reported)| {
        let mut host = Hosted::start(&world, &opening);
        host.turn(&format!("COST: {reported}"));
        host.close();
        host.records("UsageReported").pop().unwrap()["usage"]["cost_usd"].take()
    });
    assert_eq!(totals, [4.0, 5.0, 7.0, 8.0]);
}

#[test]
fn another_agent_can_take_the_conversation_over() {
    let world = fake_world();
    world.configure(&format!("agents.other.command = [{:?}]", fixture("fake-agent")));
    let mut host = Hosted::start(&world, &NEW);
    host.turn("SAY: first");
    let listed = json!({"provider": "other", "models": [{"id": "default", "current": false}]});
    assert!(host.call("models", json!({}))["models"].as_array().unwrap().contains(&listed));
    host.call("config", json!({"config": {"model": {"provider": "other", "model": "default"}}}));
    assert!(host.turn("SAY: second").starts_with("Notice: other could not load this session"));
    host.close();
    assert_eq!(Hosted::start(&world, &RESUME).row()["model"], json!({"provider": "other", "model": "small"}));
}

#[test]
fn a_journal_that_fills_up_says_so_and_keeps_its_history() {
    let world = fake_world();
    let mut limited = world.command("sh");
    limited.args(["-c", "ulimit -f 200; exec \"$@\"", "sh"]).arg(radian_binary());
    limited.args(host_command(&world, &NEW).get_args());
    let mut host = Hosted::spawn(&world, limited);
    host.turn("SAY: kept");
    let too_long = host.refusal("followup", json!({"text": "x".repeat(300_000)}));
    assert!(too_long.contains("File too large"), "{too_long}");

    host.send("COUNT: 1000000");
    assert!(host.event("TurnFailed")["message"].as_str().unwrap().contains("File too large"));
    assert_eq!(host.exit_code(), Some(1));
    assert!(host.stderr.seen.last().unwrap().starts_with("radian: cannot write "));
    assert!(
        host.last_turn()
            .contains("Outcome: Result failed the session ended because its journal cannot be written")
    );

    let mut host = Hosted::start(&world, &RESUME);
    assert!(host.turn("SAY: again").ends_with("Assistant: again"));
    assert!(
        host.outline().starts_with(
            "User: SAY: kept\nAssistant: kept\nUser: COUNT: 1000000\nAssistant (interrupted): 1 2"
        )
    );
}
