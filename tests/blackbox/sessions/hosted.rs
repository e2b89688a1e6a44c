//! A hub-held host, driven through its control port as the hub would.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sessions::transcript::{Entry, EntryKind, session_entries};

use crate::support::{Lines, World};

pub const TOKEN: &str = "the-owners-token";
pub const NEW: [&str; 2] = ["--session-id", "s1"];
pub const RESUME: [&str; 2] = ["--resume", "s1"];
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

pub struct Hosted {
    process: Child,
    pub stderr: Lines,
    pub socket: PathBuf,
    pub port: Wire,
    events: Wire,
    journal: PathBuf,
}

/// One connection to a port.
pub struct Wire {
    stream: UnixStream,
    lines: Lines,
}

/// A world with the fake agent, the repository `app` and the hub's token.
pub fn fake_world() -> World {
    let world = World::new();
    world.use_fake_agent();
    furnish(&world);
    world
}

pub fn furnish(world: &World) {
    world.repo("app", &[]);
    world.write(world.radian_home().join("hub/token"), format!("{TOKEN}\n"));
}

pub fn host_command(world: &World, args: &[&str]) -> Command {
    let mut command = world.radian_command();
    command.args(["exec", "--hub-held", "--workspace", "app"]).args(args);
    command
}

pub fn journal_of(world: &World) -> PathBuf {
    world.radian_home().join("sessions/s1.jsonl")
}

/// The transcript, an entry to a line, without the empty replies that only carry calls.
pub fn outline(entries: &[Entry]) -> String {
    let line = |entry: &Entry| {
        let marks = entry.error_code.as_deref().or(entry.interrupted.then_some("interrupted"));
        let marks = marks.map(|marks| format!(" ({marks})")).unwrap_or_default();
        let text = hub_core::text::shorten(entry.text.trim_end(), 300).replace('\n', " | ");
        format!("{:?}{marks}: {text}", entry.kind)
    };
    let shown = entries.iter().filter(|entry| entry.kind != EntryKind::Assistant || !entry.text.is_empty());
    shown.map(line).collect::<Vec<_>>().join("\n")
}

/// A script that holds a lock for as long as it runs, which shows even from outside a sandbox.
pub struct Sleeper(PathBuf);

impl Sleeper {
    pub const COMMAND: &str = "sh ./sleeper";

    pub fn in_workspace(world: &World) -> Self {
        // It only reads the lock's file, as an agent's own sandbox may allow no more.
        world.write("app/sleeper", "exec python3 -c \"import fcntl, time; file = open('sleeper'); fcntl.flock(file, fcntl.LOCK_EX); time.sleep(600)\"");
        Self(world.path("app/sleeper"))
    }

    #[track_caller]
    pub fn wait_until_running(&self, is_running: bool) {
        let started = std::time::Instant::now();
        while hub_core::lock::is_held(&self.0) != is_running {
            assert!(
                started.elapsed() < crate::support::PATIENCE,
                "the sleeper's running is never {is_running}"
            );
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }
}

impl Hosted {
    #[track_caller]
    pub fn start(world: &World, args: &[&str]) -> Self {
        Self::spawn(world, host_command(world, args))
    }

    #[track_caller]
    pub fn spawn(world: &World, mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stderr = Lines::of(process.stderr.take().unwrap());
        let socket = PathBuf::from(stderr.wait_for("[control] ").trim_start_matches("[control] "));
        let (port, mut events) = (Wire::to(&socket), Wire::to(&socket));
        events.ask(json!({"verb": "subscribe", "token": TOKEN, "journal": true}));
        events.event("pending");
        Self { process, stderr, socket, port, events, journal: journal_of(world) }
    }

    /// The reply's own keys, to a verb that must succeed.
    #[track_caller]
    pub fn call(&mut self, verb: &str, keys: Value) -> Value {
        let mut reply = self.ask(verb, keys);
        assert_eq!(reply["ok"], true, "{verb}: {reply}");
        reply.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "ok");
        reply
    }

    #[track_caller]
    pub fn refusal(&mut self, verb: &str, keys: Value) -> String {
        let reply = self.ask(verb, keys);
        reply["error"].as_str().unwrap_or_else(|| panic!("{verb} was not refused: {reply}")).to_owned()
    }

    #[track_caller]
    pub fn send(&mut self, text: &str) -> Value {
        self.call("followup", json!({"text": text}))["message_id"].take()
    }

    /// Runs a turn, and returns the outline of what follows the prompt.
    #[track_caller]
    pub fn turn(&mut self, text: &str) -> String {
        self.send(text);
        self.finish();
        self.last_turn()
    }

    /// Waits for the turn to end, and returns its outcome.
    #[track_caller]
    pub fn finish(&mut self) -> String {
        self.event("TurnFinished")["outcome"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn event(&mut self, name: &str) -> Value {
        self.events.event(name)
    }

    #[track_caller]
    pub fn next_event(&mut self) -> Value {
        self.events.next_event().expect("the host hung up")
    }

    /// The next head of the queue.
    #[track_caller]
    pub fn request(&mut self) -> Value {
        self.request_or_end().unwrap_or_else(|| panic!("the turn ended without asking"))
    }

    pub fn request_or_end(&mut self) -> Option<Value> {
        loop {
            let mut event = self.next_event();
            match event["name"].as_str() {
                Some("TurnFinished") => return None,
                Some("pending") if event["data"]["head"].is_object() => {
                    return Some(event["data"]["head"].take());
                }
                _ => {}
            }
        }
    }

    #[track_caller]
    pub fn answer(&mut self, request: &Value, response: Value) {
        self.call("answer", json!({"request_id": request["request_id"], "response": response}));
    }

    /// Waits until the outline of the latest turn holds `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        while !self.last_turn().contains(text) {
            self.events.lines.wait_for("\"grew\"");
        }
    }

    pub fn row(&mut self) -> Value {
        self.call("list_sessions", json!({}))["sessions"][0].take()
    }

    pub fn entries(&self) -> Vec<Entry> {
        session_entries(&self.journal).unwrap()
    }

    pub fn outline(&self) -> String {
        outline(&self.entries())
    }

    /// The outline of what follows the latest user message.
    pub fn last_turn(&self) -> String {
        outline(self.entries().rsplit(|entry| entry.kind == EntryKind::User).next().unwrap())
    }

    /// The `data` of each record with this name.
    pub fn records(&self, name: &str) -> Vec<Value> {
        let journal = fs::read_to_string(&self.journal).unwrap();
        let lines = journal.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.filter(|line| line["event"] == name).map(|mut line| line["data"].take()).collect()
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    #[track_caller]
    pub fn close(&mut self) {
        self.call("close", json!({}));
        assert_eq!(self.exit_code(), Some(0), "{:?}", self.stderr.seen);
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.stderr.until_end();
        self.process.wait().unwrap().code()
    }

    fn ask(&mut self, verb: &str, mut keys: Value) -> Value {
        (keys["verb"], keys["token"]) = (verb.into(), TOKEN.into());
        self.port.ask(keys)
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- transcript\n{}", outline(&session_entries(&self.journal).unwrap_or_default()));
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Wire {
    pub fn to(socket: &Path) -> Self {
        let stream = UnixStream::connect(socket).unwrap();
        Self { lines: Lines::of(stream.try_clone().unwrap()), stream }
    }

    #[track_caller]
    pub fn ask(&mut self, request: Value) -> Value {
        self.ask_raw(format!("{request}\n").as_bytes())
    }

    #[track_caller]
    pub fn ask_raw(&mut self, bytes: &[u8]) -> Value {
        self.stream.write_all(bytes).unwrap();
        serde_json::from_str(&self.lines.find(|line| line.starts_with("{\"id\":")).expect("no reply came"))
            .unwrap()
    }

    /// `None` once the host has hung up.
    pub fn next_event(&mut self) -> Option<Value> {
        self.lines.find(|_| true).map(|line| serde_json::from_str::<Value>(&line).unwrap()["event"].take())
    }

    /// The `data` of the next event with this name.
    #[track_caller]
    pub fn event(&mut self, name: &str) -> Value {
        let event = std::iter::from_fn(|| self.next_event()).find(|event| event["name"] == name);
        event.unwrap_or_else(|| panic!("the host hung up before `{name}`"))["data"].take()
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        let _ = self.stream.shutdown(std::net::Shutdown::Both);
    }
}
