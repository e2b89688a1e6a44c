//! A running server, ours or a peer's, and the one client that talks to them all.

use std::io::{self, BufRead, Read};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use ureq::http::Request;

use crate::support::{Lines, PATIENCE, World, free_port};

pub struct Server {
    child: Child,
    port: u16,
    pub authorization: Option<String>,
    client: ureq::Agent,
    /// From the launch to the end of the first answer.
    pub start_time: Duration,
}

impl Server {
    pub fn hub(world: &World) -> Self {
        let port = free_port();
        world.configure(&format!("hub.port = {port}"));
        world.radian(&["hub", "token", "rotate"]).ok();
        let authorization = Some(format!("Bearer {}", world.token()));
        Self::start(world.radian_command().arg("hub"), port, authorization, "/v1/version")
    }

    /// Launches `command`, and waits until `GET path` succeeds.
    pub fn start(command: &mut Command, port: u16, authorization: Option<String>, path: &str) -> Self {
        let config = ureq::Agent::config_builder().proxy(None).timeout_recv_response(Some(PATIENCE));
        let client = config.build().new_agent();
        let started = Instant::now();
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { child, port, authorization, client, start_time: Duration::ZERO };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let is_starting = server.child.try_wait().unwrap().is_none() && started.elapsed() < PATIENCE;
            assert!(is_starting, "{command:?} did not start");
            thread::sleep(Duration::from_micros(200));
        }
        // opencode never answers a request that comes as it starts.
        let first = || {
            let request =
                server.authorization.iter().fold(server.client.get(server.url(path)), |request, value| {
                    request.header("authorization", value)
                });
            request
                .config()
                .timeout_recv_response(Some(Duration::from_secs(2)))
                .build()
                .call()?
                .into_body()
                .read_to_vec()
        };
        while let Err(error) = first() {
            assert!(started.elapsed() < PATIENCE, "{command:?} did not answer: {error}");
        }
        server.start_time = started.elapsed();
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Reads the whole answer, and keeps none of it.
    pub fn fetch(&self, path: &str) {
        let mut body = io::BufReader::with_capacity(128 << 10, self.send("GET", path, ""));
        io::copy(&mut body, &mut io::sink()).unwrap();
    }

    pub fn get(&self, path: &str) -> Value {
        serde_json::from_reader(io::BufReader::new(self.send("GET", path, ""))).unwrap()
    }

    pub fn post(&self, path: &str, body: &Value) -> Value {
        serde_json::from_reader(io::BufReader::new(self.send("POST", path, &body.to_string()))).unwrap()
    }

    pub fn lines(&self, path: &str) -> impl Iterator<Item = String> + Send + use<> {
        io::BufReader::new(self.send("GET", path, "")).lines().map_while(Result::ok)
    }

    pub fn stream(&self, path: &str) -> Lines {
        Lines::of(self.send("GET", path, ""))
    }

    /// Of all its threads, ended ones too.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code, reason = "/proc counts in steps of 10 ms, and no library wraps this clock")]
    pub fn cpu_time(&self) -> Duration {
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: each call writes only to the local that it is given.
        unsafe {
            assert_eq!(libc::clock_getcpuclockid(self.child.id() as libc::pid_t, &mut clock), 0);
            assert_eq!(libc::clock_gettime(clock, &mut time), 0);
        }
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn cpu_time(&self) -> Duration {
        panic!("this row needs Linux, to read another process's CPU clock")
    }

    pub fn resident_bytes(&self) -> u64 {
        resident_bytes(self.child.id())
    }

    /// Any status but success ends the run: a refusal is quick, and must not pass for speed.
    fn send(&self, method: &str, path: &str, body: &str) -> impl Read + Send + use<> {
        let mut request = Request::builder().method(method).uri(self.url(path));
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let response = match body {
            "" => self.client.run(request.body(()).unwrap()),
            body => self.client.run(request.header("content-type", "application/json").body(body).unwrap()),
        };
        response.unwrap_or_else(|error| panic!("{method} {path}: {error}")).into_body().into_reader()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn resident_bytes(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("Rss:")?.strip_suffix("kB")).unwrap();
    kib.trim().parse::<u64>().unwrap() << 10
}
