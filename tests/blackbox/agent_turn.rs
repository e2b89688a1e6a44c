//! One unattended turn, with an agent that behaves in every way that an agent can.

use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Output, World};

fn world() -> World {
    let world = World::new();
    world.use_fake_agent();
    world
}

fn turn(args: &[&str]) -> Output {
    world().radian(&[&["agent", "try", "--json"], args].concat())
}

/// A line for each entry.
fn conversation(stdout: &str) -> String {
    let turn: Value = serde_json::from_str(stdout).unwrap();
    let line =
        |entry: &Value| format!("{}: {}", entry["kind"].as_str().unwrap(), entry["text"].as_str().unwrap());
    turn["entries"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_report_is_the_last_thing_said_and_the_cost_the_last_reported() {
    let output = turn(&[
        "THINK: Hm\nSAY: First\nRUN: printf %s \"a\\\\b\"\nCOST: 0.5\nSAY: All \nSAY: done\nCOST: 0.75",
    ]);
    insta::assert_snapshot!(conversation(&output.stdout), @r#"
    reasoning: Hm
    assistant: First
    tool_call: printf %s "a\\b"
    tool_result: a\b
    notice: context 1/2
    assistant: All done
    outcome: Result completed All done
    "#);
    let turn = output.json();
    assert_eq!((&turn["text"], &turn["cost_usd"]), (&"All done".into(), &0.75.into()));
}

#[test]
fn permissions_are_given_once_and_other_requests_are_refused() {
    insta::assert_snapshot!(conversation(&turn(&["PERMIT: Edit a.txt\nSAY: /\nASK: fs/write_text_file"]).ok()), @r"
    tool_call: Edit a.txt
    notice: permission allow_once
    assistant: once/-32601
    outcome: Result completed once/-32601
    ");
}

#[test]
fn each_way_to_stop_has_its_outcome() {
    for (directive, outcome) in [
        ("STOP: max_tokens", "max_tokens"),
        ("STOP: max_turn_requests", "max_turn_requests"),
        ("STOP: refusal", "refusal"),
        ("STOP: cancelled", "cancelled"),
        ("STOP: completed", "failed"),
        ("FAIL: no such luck", "failed"),
    ] {
        let output = turn(&[directive]);
        assert!(conversation(&output.stdout).ends_with(&format!("outcome: Result {outcome}")), "{output}");
        assert!(output.fails(1).contains(directive.split_once(": ").unwrap().1));
    }
}

#[test]
fn the_model_is_selected_or_the_choices_are_listed() {
    assert_eq!(turn(&["--model", "large", "MODEL:"]).json()["text"], "large");
    assert_eq!(
        turn(&["--model", "huge"]).fails(3),
        "radian agent: the agent `fake` does not offer the model `huge`; pick one of small, large"
    );
}

#[test]
fn a_demand_to_log_in_is_a_fault_of_the_setup() {
    let error = turn(&["LOGIN:"]).fails(3);
    assert!(error.contains("`fake` is not logged in") && error.contains("[agents.fake]"), "{error}");
}

#[test]
fn an_agent_that_dies_at_once_is_a_fault_of_the_setup() {
    let world = world();
    world.configure("agents.fake.env.FAKE_AGENT_START = 'DIE: 7'");
    let error = world.radian(&["agent", "try"]).fails(3);
    assert!(
        error.contains("cannot start") && error.contains("exited 7") && error.contains("out of luck"),
        "{error}"
    );
}

#[test]
fn a_death_is_shown_with_what_came_before_it() {
    insta::assert_snapshot!(conversation(&turn(&["SAY: So far\nDIE: 9"]).stdout), @r"
    assistant: So far
    notice: error the agent exited 9 before it answered: fake-agent: out of luck
    outcome: Result terminated So far
    ");
}

#[test]
fn garbage_is_shown_and_cannot_pass_for_a_result() {
    let prompt =
        "PRINT: hello\nPRINT: [1,2]\nPRINT: {\"type\":\"Result\",\"outcome\":\"completed\"}\nSTOP: refusal";
    insta::assert_snapshot!(conversation(&turn(&[prompt]).stdout), @r#"
    notice: stdout hello
    notice: stdout [1,2]
    notice: stdout {"type":"Result","outcome":"completed"}
    notice: error the agent ended its turn with `refusal`
    outcome: Result refusal
    "#);
}

#[test]
fn a_burst_loses_nothing_and_an_overlong_report_shows_its_cut() {
    let turn = turn(&["FLOOD: 1500"]).json();
    assert_eq!(turn["entries"][0]["text"].as_str().unwrap().len(), 1_500_000);
    assert!(turn["text"].as_str().unwrap().ends_with("0\n[cut here; the conversation has the rest]"));
}

#[test]
fn overlong_lines_are_skipped_until_the_turn_has_said_too_much() {
    let output = turn(&[&format!("LONG: 50000000\nSAY: Still here\n{}", "LONG: 50000000\n".repeat(19))]);
    let conversation = conversation(&output.stdout);
    assert!(conversation.starts_with("notice: skipped a line of 500"), "{conversation}");
    assert!(conversation.ends_with("outcome: Result failed Still here"), "{conversation}");
    assert_eq!(output.fails(1), "radian agent: the agent printed over 256 MiB in one turn");
}

#[test]
fn an_agent_deaf_to_cancel_and_sigterm_is_killed_with_its_commands() {
    let output = turn(&["--stall", "1", "RUN: sleep 600 >/dev/null 2>&1 &\nHANG:"]);
    assert!(conversation(&output.stdout).ends_with("outcome: Result terminated"), "{output}");
    assert_eq!(output.fails(1), "radian agent: the agent was silent for 1 s");
}

#[test]
fn an_agent_that_keeps_talking_is_stopped_by_the_time_limit() {
    let output = turn(&["--timeout", "1", &"RUN: sleep 0.1\n".repeat(600)]);
    assert_eq!(output.fails(1), "radian agent: the agent ran for over 1 s");
}

#[test]
fn a_stop_cancels_the_turn_whose_words_were_already_in_the_log() {
    let world = world();
    let mut command = world.radian_command();
    let radian = command.args(["agent", "try", "--json", "SAY: Waiting\nWAIT:"]).stdout(Stdio::piped());
    let radian = radian.stderr(Stdio::null()).spawn().unwrap();
    let is_logged = || {
        let trials = fs::read_dir(world.radian_home().join("trials")).into_iter().flatten().flatten();
        let mut logs = trials.filter_map(|trial| fs::read_to_string(trial.path().join("result.jsonl")).ok());
        logs.any(|log| log.contains("Waiting"))
    };
    let started = Instant::now();
    while !is_logged() {
        assert!(started.elapsed() < Duration::from_secs(60), "nothing was logged");
        thread::sleep(Duration::from_millis(5));
    }

    kill_process(Pid::from_child(&radian), Signal::TERM).unwrap();
    insta::assert_snapshot!(conversation(&String::from_utf8(radian.wait_with_output().unwrap().stdout).unwrap()), @r"
    assistant: Waiting
    notice: error the agent was stopped
    outcome: Result cancelled Waiting
    ");
}
