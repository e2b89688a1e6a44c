//! `radian exec` on a pseudo-terminal.

use rustix::process::Signal;
use serde_json::json;
use sessions::agents::KnownAgent;

use super::terminal_scripts::{exec, radian, world};
use crate::support::{Terminal, TestHub, World};

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const CTRL_U: &str = "\x15";
const UP: &str = "\x1b[A";
const KEYS: &str = "y allow";
const SESSION: &str = "/v1/repos/app/sessions/s1";

fn open(world: &World, opening: &str) -> Terminal {
    let mut terminal = Terminal::run(&radian(world, &["exec", opening, "s1"]));
    terminal.wait_until(|screen| screen.ends_with('›'));
    terminal
}

/// Waits until this many turns have ended, and returns the screen.
#[track_caller]
fn after_turns(terminal: &mut Terminal, count: usize) -> String {
    terminal.wait_until(|screen| screen.matches("Done in").count() == count)
}

fn quit(mut terminal: Terminal) {
    terminal.press(CTRL_D);
    assert_eq!(terminal.exit_code(), 0);
}

fn hub_that_knows_the_session(world: &World) -> TestHub<'_> {
    let hub = world.hub();
    assert_eq!(hub.get("/v1/repos/app/sessions").expect(200)["sessions"][0]["live"], "tui");
    hub
}

#[test]
fn a_turn_is_shown_as_it_happens_and_again_on_resume() {
    let world = world();
    let mut terminal = open(&world, "--session-id");
    terminal
        .send("SAY: **Half** a line\nRUN: until [ -e go ]; do sleep 0.02; done\nCOST: 0.25\nSAY: The end.");
    terminal.wait_for("\nHalf a line\n\n• $ until");
    world.write("app/go", "");
    let turn = "› SAY: **Half** a line\n  RUN: until [ -e go ]; do sleep 0.02; done\n  COST: 0.25\n  SAY: The end.\n\n\
                Half a line\n\n✓ $ until [ -e go ]; do sleep 0.02; done\n\nThe end.\n\n";
    let screen = after_turns(&mut terminal, 1);
    assert!(screen.contains(turn) && screen.ends_with("context 50% full · $0.25 so far\n\n›"), "{screen}");
    terminal.send("/quit");
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.screen().ends_with("radian exec --resume s1"), "{}", terminal.screen());

    let mut terminal = open(&world, "--resume");
    assert!(terminal.screen().contains(turn), "{}", terminal.screen());
    terminal.press(&format!("{UP}\r"));
    after_turns(&mut terminal, 1);
    quit(terminal);
}

#[test]
fn typing_during_a_turn_queues_and_ctrl_c_cancels() {
    let world = world();
    let mut terminal = open(&world, "--session-id");
    terminal.send("SAY: partial\nWAIT:");
    terminal.wait_for("\npartial\n");
    terminal.press("AY: nxt\x1b[D\x1b[De\x01S\r");
    terminal.wait_for("Queued: SAY: next");
    terminal.press(CTRL_C);
    let screen = after_turns(&mut terminal, 1);
    assert!(
        screen.contains("partial\n\nCancelled after") && screen.contains("› SAY: next\n\nnext\n"),
        "{screen}"
    );
    assert!(!screen.contains("Queued"), "{screen}");

    terminal.press(CTRL_C);
    terminal.wait_for("Ctrl-C again quits");
    terminal.press(CTRL_C);
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn one_key_answers_an_approval_but_a_message_being_typed_does_not() {
    let world = world();
    let mut terminal = open(&world, "--session-id");
    terminal.press("PERMIT: first\nPERMIT: second\nPERMIT: third\nPERMIT: third\ran");
    terminal.wait_for("send your message or clear it");
    terminal.press("y");
    terminal.wait_for("› any");
    terminal.press(CTRL_U);
    for (title, keys) in [("first", "xy"), ("second", "rnot that\r"), ("third", "a")] {
        terminal.wait_until(|screen| screen.contains(&format!("Allow {title}?")) && screen.contains(KEYS));
        terminal.press(keys);
    }
    let screen = after_turns(&mut terminal, 1);
    let answers: Vec<_> = screen.lines().filter(|line| ["once", "no"].contains(line)).collect();
    assert_eq!(answers, ["once", "no", "once", "once"], "{screen}");
    assert!(world.read("home/.radian/sessions/s1.jsonl").contains("not that"));
    quit(terminal);
}

#[test]
fn commands_change_the_model_and_explain_themselves() {
    let world = world();
    let mut terminal = open(&world, "--session-id");
    for (typed, shown) in [
        ("/help", "/steer <message>"),
        ("/model huge", "there is no model `huge`"),
        ("/thinking hard", "unknown thinking level `hard`"),
        ("/thinking low", "Thinking is low"),
        ("/model", "  fake/large\n* fake/small"),
        ("/model large", "The model is fake/large"),
        ("/steer MODEL:", "› MODEL:\n\nlarge\n"),
    ] {
        terminal.send(typed);
        terminal.wait_for(shown);
    }
    quit(terminal);
}

#[test]
fn the_hub_can_prompt_answer_and_close() {
    let world = world();
    let mut terminal = open(&world, "--session-id");
    let hub = hub_that_knows_the_session(&world);
    let post =
        |verb: &str, body: serde_json::Value| hub.post(&format!("{SESSION}/{verb}"), &body.to_string());
    post("prompt", json!({"text": "PERMIT: first\nPERMIT: second\nWAIT:"})).expect(200);
    assert!(terminal.wait_for(KEYS).contains("WAIT:  (from the hub)"));

    post("answer", json!({"request_id": 1, "response": "reject_once"})).expect(200);
    let screen = terminal.wait_until(|screen| screen.contains("Allow second?") && screen.contains(KEYS));
    assert!(!screen.contains("Allow first?") && screen.contains("\nno\n"), "{screen}");
    terminal.press("y");
    terminal.wait_for("\nonce\n");
    post("answer", json!({"request_id": 2, "response": "reject_once"})).expect(409);

    post("close", json!({})).expect(200);
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.screen().contains("closed remotely"), "{}", terminal.screen());
}

#[test]
fn a_lost_terminal_or_a_signal_cancels_the_turn_and_ends_the_agent() {
    let world = world();
    for (opening, code, turns) in [("--session-id", 129, 1), ("--resume", 143, 2)] {
        let mut terminal = open(&world, opening);
        terminal.send(&format!("SAY: turn {turns}\nWAIT:"));
        terminal.wait_for(&format!("\nturn {turns}\n"));
        if code == 129 {
            terminal.hang_up()
        } else {
            terminal.signal(Signal::TERM)
        }
        assert_eq!(terminal.exit_code(), code);
        let journal = world.read("home/.radian/sessions/s1.jsonl");
        assert_eq!(journal.matches(r#""outcome":"cancelled""#).count(), turns);
    }
}

#[test]
fn what_an_agent_says_cannot_drive_the_terminal() {
    let world = world();
    let text = "\x1b]0;title\x07\x1b[2J\u{9b}31m";
    let update = |update| json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s1", "update": update}});
    let lines = [
        update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})),
        update(
            json!({"sessionUpdate": "tool_call", "toolCallId": "c", "title": text, "status": "failed", "rawOutput": text}),
        ),
    ];
    world.write("app/lines", format!("{}\n{}\n", lines[0], lines[1]));
    let prompt = "RUN: cat lines > /proc/$$/fd/1";

    let mut terminal = open(&world, "--session-id");
    terminal.send(prompt);
    assert!(after_turns(&mut terminal, 1).contains(r"\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31m"));
    let mut viewer = Terminal::run(&radian(&world, &["attach", "s1"]));
    viewer.wait_for("]0;title");
    viewer.press("dq");
    terminal.press(CTRL_D);
    assert_eq!((viewer.exit_code(), terminal.exit_code()), (0, 0));

    let piped =
        [exec(&world, &["-p", prompt]), exec(&world, &["--export", "s1"])].map(|output| output.to_string());
    let drawn = [&terminal, &viewer].map(|it| String::from_utf8_lossy(&it.written).into_owned());
    for all in piped.iter().chain(&drawn) {
        assert!(
            all.contains("]0;title") && !all.contains("\x1b]") && !all.contains(['\x07', '\u{9b}']),
            "{all:?}"
        );
    }
}

#[test]
fn one_prompt_asks_on_its_terminal() {
    let world = world();
    let mut terminal = Terminal::run(&radian(&world, &["exec", "-p", "PERMIT: launch"]));
    terminal.wait_for("Allow launch?\ny allows");
    terminal.press("yes please\r");
    terminal.wait_until(|screen| screen.matches("y allows").count() == 2);
    terminal.press("y\r");
    assert_eq!(terminal.exit_code(), 0);
    assert!(terminal.screen().contains("\nonce\n"), "{}", terminal.screen());
}

#[test]
fn claude_shows_what_it_would_write_and_gets_its_question_answered() {
    let mut world = world();
    world.use_real_agent(KnownAgent::Claude);
    let mut terminal = open(&world, "--session-id");
    terminal.send(&format!("WRITE: {} hello\nASK: Which colour?", world.path("app/note.txt").display()));
    assert!(terminal.wait_for(KEYS).contains("? Write note.txt?\n  + hello\n"), "{}", terminal.screen());
    terminal.press("y");
    assert!(terminal.wait_for("Type a number").contains("? Which colour?\n  1 Red"), "{}", terminal.screen());
    terminal.press("2");
    let screen = after_turns(&mut terminal, 1);
    assert!(
        screen.contains("✓ write note.txt") && screen.contains("Blue") && screen.contains("tokens in"),
        "{screen}"
    );
    assert_eq!(world.read("app/note.txt").trim_end(), "hello");
    quit(terminal);
}
