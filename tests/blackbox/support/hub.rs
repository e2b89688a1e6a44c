//! A running hub, and a client for it.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use ureq::http::{Request, Response};

use super::{Lines, PATIENCE, World};

pub struct TestHub<'w> {
    world: &'w World,
    child: Child,
    pub address: String,
    pub stdout: Lines,
    pub stderr: Lines,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: String,
}

/// A stream of server-sent events that has opened.
pub struct Events(pub Lines);

impl World {
    pub fn hub(&self) -> TestHub<'_> {
        self.hub_by(|| {
            let mut command = self.radian_command();
            command.arg("hub");
            command
        })
    }

    /// Starts a hub with any command, on a free port, and waits until it listens.
    pub fn hub_by(&self, command: impl Fn() -> Command) -> TestHub<'_> {
        loop {
            self.configure(&format!("hub.port = {}", free_port()));
            let mut child = command().stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            let (stdout, stderr) =
                (Lines::of(child.stdout.take().unwrap()), Lines::of(child.stderr.take().unwrap()));
            let mut hub = TestHub { world: self, child, address: String::new(), stdout, stderr };
            if let Some(line) = hub.stdout.find(|line| line.starts_with("hub: listening on ")) {
                hub.address = line.rsplit(' ').next().unwrap().replace("0.0.0.0", "127.0.0.1");
                return hub;
            }
            // Another test may have taken the port since it was found free.
            let complaint = hub.stderr.until_end().join("\n");
            assert!(complaint.contains("is in use"), "the hub did not start: {complaint}");
        }
    }

    pub fn token(&self) -> String {
        self.read(self.radian_home().join("hub/token"))
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl TestHub<'_> {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[("authorization", &self.bearer())], "")
    }

    pub fn post(&self, path: &str, body: &str) -> Reply {
        self.send("POST", path, &[("authorization", &self.bearer())], body)
    }

    /// Sends exactly these headers: no token unless they hold one.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let (head, body) = self.open(method, path, headers, body).into_parts();
        let body = body.into_with_config().read_to_string().unwrap();
        Reply { status: head.status.as_u16(), headers: head.headers, body }
    }

    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.world.token())
    }

    /// `/v1/events`
    pub fn events(&self) -> Events {
        self.stream("/v1/events")
    }

    pub fn stream(&self, path: &str) -> Events {
        self.stream_with(path, &[("authorization", &self.bearer())])
    }

    pub fn stream_with(&self, path: &str, headers: &[(&str, &str)]) -> Events {
        let response = self.open("GET", path, headers, "");
        assert_eq!(response.headers()["content-type"], "text/event-stream", "{response:?}");
        let mut lines = Lines::of(response.into_body().into_reader());
        assert_eq!(lines.find(|_| true).unwrap(), ": open");
        Events(lines)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends the signal, and returns the exit code.
    pub fn end_with(&mut self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.child.wait().unwrap().code()
    }

    fn open(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Response<ureq::Body> {
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let client = config.timeout_recv_response(Some(PATIENCE)).build().new_agent();
        match body {
            "" if method != "POST" => client.run(request.body(()).unwrap()).unwrap(),
            body => client.run(request.body(body).unwrap()).unwrap(),
        }
    }
}

impl Drop for TestHub<'_> {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.end_with(if std::thread::panicking() { Signal::KILL } else { Signal::TERM });
        }
    }
}

impl Reply {
    /// Asserts the status, and parses the body.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error} in:\n{}", self.body))
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        self.expect(200)
    }
}

impl Events {
    /// The next event's name and data, or `None` once the stream has ended.
    #[track_caller]
    pub fn next_event(&mut self) -> Option<(String, Value)> {
        let name = self.0.find(|line| line.starts_with("event: "))?["event: ".len()..].to_owned();
        Some((name, serde_json::from_str(&self.0.wait_for("data: ")["data: ".len()..]).unwrap()))
    }

    /// Skips to the next event that `is_wanted`, and returns its data.
    #[track_caller]
    pub fn until(&mut self, is_wanted: impl Fn(&str, &Value) -> bool) -> Value {
        loop {
            let Some((name, data)) = self.next_event() else {
                panic!("the stream ended after:\n{}", self.0.seen.join("\n"))
            };
            if is_wanted(&name, &data) {
                return data;
            }
        }
    }

    /// Skips to the transition of `id` to `value`.
    #[track_caller]
    pub fn wait_for(&mut self, id: &str, value: &str) -> Value {
        self.until(|_, data| data["id"] == id && data["value"] == value)
    }
}
