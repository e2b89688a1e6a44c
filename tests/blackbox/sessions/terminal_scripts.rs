//! `radian exec` with no terminal: one prompt, a prompt on each line, `--list` and `--export`.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Lines, Output, World};

/// The signature and header of a PNG of 3 by 2 pixels.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x03\0\0\0\x02\x08\x02\0\0\0";

/// With the fake agent, and a repository `app` that is registered with the hub.
pub fn world() -> World {
    let world = World::new();
    world.use_fake_agent();
    world.project("app", &[]);
    world
}

/// `radian <args>`, in `app`.
pub fn radian(world: &World, args: &[&str]) -> Command {
    let mut command = world.radian_command();
    command.current_dir(world.path("app")).args(args);
    command
}

pub fn exec(world: &World, args: &[&str]) -> Output {
    Output::of(radian(world, &["exec"]).args(args))
}

fn exec_with_input(world: &World, args: &[&str], input: &str) -> Output {
    Output::of(
        radian(world, &["exec"]).args(args).stdin(File::open(world.write("tmp/input", input)).unwrap()),
    )
}

#[test]
fn the_answer_goes_to_stdout_and_all_else_to_stderr() {
    let prompt = "THINK: hm\nSAY: Looking.\nRUN: echo hidden\nRUN: ls nowhere\nCOST: 0.25\nSAY: Do\nSAY: ne.";
    let output = exec_with_input(&world(), &["--session-id", "s1", "-p", "-"], prompt);
    assert_eq!((output.stdout.as_str(), output.status), ("Looking.\n\nDone.\n", Some(0)), "{output}");
    for wanted in
        ["[session] s1\n", "✓ $ echo hidden\n", "✗ $ ls nowhere  ls: ", "context 50% full · $0.25 so far\n"]
    {
        assert!(output.stderr.contains(wanted), "no {wanted:?} in {output}");
    }
}

#[test]
fn the_exit_code_says_how_the_turn_ended() {
    let world = world();
    for (prompt, code, said) in [
        ("FAIL: no credit", 1, "no credit"),
        ("DIE: 7", 1, "out of luck"),
        ("STOP: max_turn_requests", 3, "budget_exceeded"),
        ("STOP: max_tokens", 4, "max_tokens"),
        ("STOP: refusal", 4, "refused"),
        (" ", 2, "radian: the prompt is empty"),
    ] {
        let stderr = exec(&world, &["-p", prompt]).fails(code);
        assert!(stderr.contains(said), "{prompt}: {stderr}");
    }
}

#[test]
fn a_signal_cancels_the_turn() {
    let world = world();
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let mut command = radian(&world, &["exec", "--output", "jsonl", "-p", "SAY: so far\nWAIT:"]);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = Lines::of(process.stdout.take().unwrap());
        lines.wait_for("TextStreamed");
        kill_process(Pid::from_child(&process), signal).unwrap();
        let result: Value = serde_json::from_str(lines.until_end().last().unwrap()).unwrap();
        assert_eq!(
            [&result["outcome"], &result["text"], &result["exit_code"]],
            [&json!("cancelled"), &json!("so far"), &json!(code)]
        );
        assert_eq!(process.wait().unwrap().code(), Some(code));
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let world = world();
    let mut command = radian(&world, &["exec", "-p", "FLOOD: 200\nWAIT:"]);
    let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(process.stdout.take());
    assert_eq!(process.wait().unwrap().code(), Some(0));
}

#[test]
fn jsonl_is_what_the_journal_gains_and_then_a_result() {
    let world = world();
    let mut printed = Vec::new();
    for (opening, word) in [("--session-id", "one"), ("--resume", "two")] {
        let output =
            exec(&world, &[opening, "s1", "--output", "jsonl", "-p", &format!("COST: 0.5\nSAY: {word}")])
                .ok();
        let (lines, result) = output.rsplit_once('\n').unwrap();
        let result: Value = serde_json::from_str(result).unwrap();
        let expected = json!({"type": "Result", "session_id": "s1", "outcome": "completed", "stop_reason": "end_turn", "exit_code": 0, "text": word});
        expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&result[key], value));
        assert!(result["cost_usd"].as_f64() >= Some(0.5) && result["usage"]["context_size"] == 2, "{result}");
        printed.push(lines.to_owned());
    }
    assert_eq!(printed.join("\n"), world.read("home/.radian/sessions/s1.jsonl").trim_end());
}

#[test]
fn with_no_terminal_an_approval_is_denied_unless_all_are_allowed() {
    let world = world();
    let output = exec(&world, &["-p", "PERMIT: launch"]);
    assert!(output.stderr.contains("no terminal to ask on; --yes"), "{output}");
    assert_eq!(output.ok(), "no");
    assert_eq!(exec(&world, &["--yes", "-p", "PERMIT: launch"]).ok(), "once");
}

#[test]
fn an_image_is_attached_and_a_bad_one_leaves_no_session() {
    let world = world();
    assert!(exec(&world, &["-p", "Look", "--image", "README.md"]).fails(2).contains("image 1: not a PNG"));
    assert!(exec(&world, &["-p", "Look", "--image", "gone.png"]).fails(2).contains("gone.png"));
    assert_eq!(exec(&world, &["--list"]).ok(), "");

    world.write("app/shot", PNG);
    exec(&world, &["--session-id", "s1", "-p", "Look", "--image", "shot"]).ok();
    assert!(exec(&world, &["--export", "s1"]).ok().contains("[image: image 1, 3×2, 1 KB]"));
}

#[test]
fn each_line_of_a_pipe_is_a_turn() {
    let input = "MODEL:\n\n/model large\nPERMIT: launch\nMODEL:\n/quit\nSAY: never\n";
    assert_eq!(exec_with_input(&world(), &[], input).ok(), "small\n\nno\n\nlarge");
}

#[test]
fn the_list_has_this_workspaces_sessions_newest_first() {
    let world = world();
    exec(&world, &["--session-id", "old", "-p", "SAY: 1"]).ok();
    exec_with_input(&world, &["--session-id", "new"], "SAY: 1\nSAY: 2").ok();
    let list = exec(&world, &["--list"]).ok();
    let rows: Vec<Vec<_>> = list.lines().map(|row| row.split('\t').collect()).collect();
    assert_eq!(rows.iter().map(|row| (row[0], row[3])).collect::<Vec<_>>(), [("new", "4"), ("old", "2")]);
    assert!(rows.iter().all(|row| row.len() == 4 && row[1].ends_with('Z') && row[1] < row[2]), "{list}");
    assert_eq!(exec(&world, &["--list", "--workspace", "../tmp"]).ok(), "");
}

#[test]
fn an_export_masks_secrets_and_overwrites_nothing() {
    let world = world();
    world.configure("agents.fake.env.FAKE_API_KEY = 'dummy-configured-key'");
    world.write("home/.codex/auth.json", r#"{"tokens": {"refresh_token": "dummy-login-token"}}"#);
    world.write("home/.radian/hub/token", "dummy-hub-token");
    let prompt = format!(
        "THINK: privately\nRUN: echo '```' $FAKE_API_KEY\nSAY: dummy-hub-token dummy-login-token ghp_{}",
        "dummy".repeat(6)
    );
    exec(&world, &["--session-id", "s1", "-p", &prompt]).ok();

    let markdown = exec(&world, &["--export", "s1"]).ok();
    let agents_part = "**Tool:** ```` shell $ echo '```' $FAKE_API_KEY ````\n\n````\n``` [redacted]\n````\n\n[redacted] [redacted] [redacted]";
    assert_eq!(markdown.split_once("## Agent\n\n").unwrap().1, agents_part);
    let json = exec(&world, &["--export", "s1", "--format", "json", "--include-reasoning"]).json();
    assert_eq!(
        (&json["entries"][1]["kind"], &json["entries"][1]["text"]),
        (&json!("reasoning"), &json!("privately"))
    );
    assert!(!format!("{markdown}{json}").contains("dummy"), "{markdown}\n{json}");

    let to_file = ["--export", "s1", "--out", "README.md", "--force"];
    assert_eq!(
        exec(&world, &to_file[..4]).fails(2),
        "radian: README.md already exists; pass --force to overwrite it"
    );
    exec(&world, &to_file).ok();
    assert_eq!(fs::read_to_string(world.path("app/README.md")).unwrap().trim_end(), markdown);
    assert!(
        exec(&world, &["--export", "s1", "--workspace", "../tmp"])
            .fails(2)
            .contains("is not in this workspace")
    );
    assert!(exec(&world, &["--export", "s2"]).fails(2).starts_with("radian: no session \"s2\" in "));
}
