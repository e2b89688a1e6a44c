//! Sessions through the hub: its `/v1` and `/api` routes, its streams and its hook.
//!
//! Hosts are the real binary with the fake agent. A [`MockHost`] stands in only to misbehave.

mod diff;
mod discovery;
mod driving;
mod events;
mod hook;
mod journal;
mod lifetime;
mod list;
mod mock_host;
mod network;
mod openapi;
mod pages;
mod push;
mod queue;
mod refusals;
mod search;
mod stream;
mod transcript;
mod web_commands;

use std::fs;
use std::io::Write;
use std::net::TcpStream;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use self::journal::Journal;
use self::mock_host::MockHost;
use crate::hub::{Latch, column, eventually, machine, open_machine};
use crate::support::{Events, Output, Reply, TestHub, World};

const SESSIONS: &str = "/v1/repos/app/sessions";

/// A session of the repository `app`, as a client of one hub sees it.
struct Chat<'h> {
    hub: &'h TestHub<'h>,
    id: String,
}

/// A client's copy of a transcript, kept by the `/api` stream.
#[derive(Default, Clone)]
struct Replica {
    blocks: Vec<Value>,
    cursor: u64,
    status: Value,
}

impl TestHub<'_> {
    #[track_caller]
    fn start_chat(&self, text: &str) -> Chat<'_> {
        let started = self.post(SESSIONS, &json!({ "text": text }).to_string()).json();
        self.chat(started["session"].as_str().unwrap())
    }

    fn chat(&self, id: &str) -> Chat<'_> {
        Chat { hub: self, id: id.to_owned() }
    }

    #[track_caller]
    fn sessions(&self) -> Value {
        self.get(SESSIONS).json()["sessions"].take()
    }

    /// Sends a request and leaves its answer unread. `more` is the rest of the head, and any body.
    fn send_raw(&self, method: &str, path: &str, more: &str) -> TcpStream {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        let head = format!("{method} {path} HTTP/1.1\r\nhost: hub\r\nauthorization: {}\r\n", self.bearer());
        connection.write_all((head + more).as_bytes()).unwrap();
        connection
    }
}

impl Chat<'_> {
    fn v1(&self, route: &str) -> String {
        format!("{SESSIONS}/{}/{route}", self.id)
    }

    fn api(&self, route: &str) -> String {
        format!("/api/repos/app/sessions/{}/{route}", self.id)
    }

    fn post(&self, route: &str, body: Value) -> Reply {
        self.hub.post(&self.v1(route), &body.to_string())
    }

    /// Returns the message's id.
    #[track_caller]
    fn prompt(&self, text: &str) -> String {
        self.post("prompt", json!({ "text": text })).json()["message_id"].as_str().unwrap().to_owned()
    }

    fn answer(&self, request: &Value, response: &str) -> Reply {
        self.post("answer", json!({ "request_id": request["request_id"], "response": response }))
    }

    #[track_caller]
    fn close(&self) {
        assert_eq!(self.hub.post(&self.v1("close"), "").json(), json!({ "ok": true }));
    }

    #[track_caller]
    fn entries(&self) -> Vec<Value> {
        list(self.hub.get(&self.v1("transcript")).json()["entries"].take())
    }

    /// The texts of the entries of one kind.
    #[track_caller]
    fn said(&self, kind: &str) -> Vec<String> {
        texts(&self.entries(), kind)
    }

    /// Its row in the list, or null.
    fn row(&self) -> Value {
        list(self.hub.sessions()).into_iter().find(|row| row["id"] == *self.id).unwrap_or_default()
    }

    #[track_caller]
    fn await_row(&self, field: &str, value: impl Into<Value>) {
        let value = value.into();
        eventually(&format!("`{field}` became {value}"), || self.row()[field] == value);
    }

    fn events(&self) -> Events {
        self.hub.stream(&self.v1("events"))
    }

    fn stream(&self, cursor: u64) -> Events {
        self.hub.stream(&self.api(&format!("stream?cursor={cursor}")))
    }

    /// Follows the session from its start until `holds`.
    #[track_caller]
    fn until(&self, holds: impl Fn(&Replica) -> bool) -> Replica {
        let mut replica = Replica::default();
        replica.follow(&mut self.stream(0), holds);
        replica
    }

    /// Waits for the end of the turn in which the agent says `text`.
    #[track_caller]
    fn await_reply(&self, text: &str) {
        self.until(|replica| replica.has_said(text) && replica.status["state"] == "idle");
    }

    /// Waits for an approval or a question, and returns it.
    #[track_caller]
    fn await_request(&self) -> Value {
        self.until(|replica| replica.status["state"] == "blocked").status["requests"][0].take()
    }
}

impl Replica {
    /// Applies events until `holds`.
    #[track_caller]
    fn follow(&mut self, stream: &mut Events, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            let (name, data) = stream.next_event().expect("the stream ended");
            self.apply(&name, data);
        }
    }

    #[track_caller]
    fn apply(&mut self, name: &str, mut data: Value) {
        match name {
            "status" => return self.status = data,
            "changes" => self.cursor = data["cursor"].as_u64().unwrap(),
            _ => panic!("unexpected `{name}`: {data}"),
        }
        for change in list(data["changes"].take()) {
            let index = change["index"].as_u64().unwrap_or(0) as usize;
            let block = json!({ "index": index, "entries": change["entries"] });
            match change["op"].as_str().unwrap() {
                "reset" => self.blocks.clear(),
                "put" if index == self.blocks.len() => self.blocks.push(block),
                "put" => self.blocks[index] = block,
                "append" => {
                    let text = &mut self.blocks[index]["entries"][0]["text"];
                    *text = [text.as_str().unwrap(), change["text"].as_str().unwrap()].concat().into();
                }
                other => panic!("unknown change `{other}`"),
            }
        }
    }

    fn entries(&self) -> Vec<Value> {
        self.blocks.iter().flat_map(|block| list(block["entries"].clone())).collect()
    }

    fn has_said(&self, text: &str) -> bool {
        texts(&self.entries(), "assistant").iter().any(|said| said.contains(text))
    }
}

#[track_caller]
fn list(array: Value) -> Vec<Value> {
    let Value::Array(items) = array else { panic!("{array} is not an array") };
    items
}

fn texts(entries: &[Value], kind: &str) -> Vec<String> {
    let of_kind = entries.iter().filter(|entry| entry["kind"] == kind);
    of_kind.map(|entry| entry["text"].as_str().unwrap().to_owned()).collect()
}

/// Asserts the status, and returns the message.
#[track_caller]
fn refused(reply: Reply, status: u16) -> String {
    reply.expect(status)["error"].as_str().unwrap().to_owned()
}

/// The processes that have a control socket in this world.
fn host_pids(world: &World) -> Vec<u32> {
    let sockets = fs::read_dir(world.radian_home().join("run")).into_iter().flatten().flatten();
    let pids = sockets.filter_map(|entry| entry.file_name().to_str()?.strip_suffix(".sock")?.parse().ok());
    pids.filter(|&pid| is_running(pid)).collect()
}

#[track_caller]
fn the_host(world: &World) -> u32 {
    let pids = host_pids(world);
    assert_eq!(pids.len(), 1, "{pids:?}");
    pids[0]
}

fn is_running(pid: u32) -> bool {
    hub_core::process::ProcessId::of(pid).is_some_and(|process| process.is_running())
}

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// One column of `ps` for a process.
fn ps(world: &World, pid: u32, column: &str) -> String {
    let arguments = ["-ww", "-o", &format!("{column}="), "-p", &pid.to_string()];
    Output::of(world.command("ps").args(arguments)).ok().trim().to_owned()
}
