//! A control port that does what a test tells it to, for all that a real host never does.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::Child;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fs, thread};

use serde_json::{Value, json};

use super::{Journal, eventually};
use crate::support::World;

pub struct MockHost {
    /// Only there to lend the socket a live pid.
    process: Child,
    socket: PathBuf,
    state: Arc<Mutex<State>>,
}

#[derive(Clone)]
pub enum Misbehaviour {
    Refuse(&'static str),
    Print(&'static str),
    HangUp,
    Silence,
}

#[derive(Default)]
struct State {
    row: Value,
    pending: Value,
    /// By verb.
    misbehaviours: HashMap<&'static str, Misbehaviour>,
    requests: Vec<Value>,
    subscribers: Vec<UnixStream>,
    is_over: bool,
}

impl MockHost {
    /// Its row has only the keys that a row must have.
    pub fn new(world: &World, journal: &Journal) -> Self {
        Self::reporting(world, json!({ "id": journal.id, "kind": "main", "workspace": journal.workspace }))
    }

    /// With a null `row` it never answers a probe.
    pub fn reporting(world: &World, row: Value) -> Self {
        let process = world.command("sleep").arg("3600").spawn().unwrap();
        let socket = world.radian_home().join(format!("run/{}.sock", process.id()));
        fs::create_dir_all(socket.parent().unwrap()).unwrap();
        let misbehaviours = row.is_null().then_some(("list_sessions", Misbehaviour::Silence));
        let (misbehaviours, pending) = (misbehaviours.into_iter().collect(), queue(Value::Null));
        let state = Arc::new(Mutex::new(State { row, pending, misbehaviours, ..State::default() }));

        let (listener, shared) = (UnixListener::bind(&socket).unwrap(), Arc::clone(&state));
        thread::spawn(move || {
            for connection in listener.incoming().flatten().take_while(|_| !shared.lock().unwrap().is_over) {
                let state = Arc::clone(&shared);
                thread::spawn(move || serve(&connection, &state));
            }
        });
        Self { process, socket, state }
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn on(&self, verb: &'static str, misbehaviour: Misbehaviour) {
        self.state().misbehaviours.insert(verb, misbehaviour);
    }

    pub fn behave(&self) {
        self.state().misbehaviours.clear();
    }

    pub fn requests(&self, verb: &str) -> Vec<Value> {
        self.state().requests.iter().filter(|request| request["verb"] == verb).cloned().collect()
    }

    /// Waits for a subscriber first.
    fn emit(&self, source: &str, name: &str, data: Value) {
        eventually("the hub subscribed", || !self.state().subscribers.is_empty());
        let line = event(source, name, &data);
        self.state().subscribers.retain_mut(|subscriber| subscriber.write_all(line.as_bytes()).is_ok());
    }

    pub fn wrote(&self) {
        self.emit("agent", "transcript_appended", json!({}));
    }

    /// Null empties the queue.
    pub fn set_head(&self, head: Value) {
        self.state().pending = queue(head.clone());
        self.emit("control", "pending", queue(head));
    }

    pub fn drop_subscribers(&self) {
        self.state().subscribers.drain(..).for_each(|subscriber| drop(subscriber.shutdown(Shutdown::Both)));
    }

    /// The process and its subscription stay, so nothing tells the hub.
    pub fn remove_socket(&self) {
        fs::rename(&self.socket, self.socket.with_extension("gone")).unwrap();
    }

    /// The socket still answers.
    pub fn end_process(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for MockHost {
    fn drop(&mut self) {
        self.state().is_over = true;
        for socket in [self.socket.clone(), self.socket.with_extension("gone")] {
            // Wakes the listener's thread.
            let _ = (UnixStream::connect(&socket), fs::remove_file(&socket));
        }
        self.drop_subscribers();
        self.end_process();
    }
}

fn serve(mut connection: &UnixStream, state: &Mutex<State>) {
    for line in BufReader::new(connection).lines().map_while(Result::ok) {
        let request: Value = serde_json::from_str(&line).unwrap();
        let (verb, mut state) = (request["verb"].as_str().unwrap(), state.lock().unwrap());
        state.requests.push(request.clone());
        let mut reply = match (state.misbehaviours.get(verb), verb) {
            (Some(Misbehaviour::HangUp), _) => return,
            (Some(Misbehaviour::Silence), _) => continue,
            (Some(Misbehaviour::Print(text)), _) => return drop(writeln!(connection, "{text}")),
            (Some(Misbehaviour::Refuse(why)), _) => json!({ "error": why }),
            (None, "list_sessions") => json!({ "sessions": [state.row] }),
            (None, "pending") => state.pending.clone(),
            (None, "followup" | "steer") => json!({ "message_id": "inbox-mock" }),
            (None, "subscribe" | "cancel" | "answer" | "config" | "close") => json!({}),
            (None, _) => json!({ "error": format!("unknown verb `{verb}`") }),
        };
        (reply["id"], reply["ok"]) = (request["id"].clone(), reply.get("error").is_none().into());
        let _ = writeln!(connection, "{reply}");
        if verb == "subscribe" {
            let _ = connection.write_all(event("control", "pending", &state.pending).as_bytes());
            state.subscribers.push(connection.try_clone().unwrap());
        }
    }
}

fn queue(head: Value) -> Value {
    json!({ "head": head, "length": u8::from(!head.is_null()) })
}

fn event(source: &str, name: &str, data: &Value) -> String {
    format!("{}\n", json!({ "event": { "source": source, "name": name, "data": data } }))
}

/// A head of the queue.
pub fn approval(request_id: u64, tool: &str) -> Value {
    json!({
        "request_id": request_id, "kind": "approval", "call_id": "c1", "tool": tool, "resource": "private.md",
        "resolved_resource": "/private.md", "arguments": { "path": "private.md" }, "reason": null,
        "approval_id": "p-1",
    })
}
