//! From an agent's updates to the clients that follow its session, and what hosting it costs.

use std::env;
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::measure::{medians, sampler};
use crate::row::{Amount, Row, Target};
use crate::server::{Server, resident_bytes};
use crate::support::World;
use crate::{flood_agent, peers};

const FLOOD: u32 = 100_000;
/// A client that hears nothing for this long has all that it will get.
const SILENCE: Duration = Duration::from_secs(2);

pub fn rows() -> Vec<Row> {
    let world = World::new();
    let agent = env::current_exe().unwrap();
    world.configure(&format!(
        "agent.default = 'flood'\nagents.flood.command = [{agent:?}, '{}']",
        flood_agent::COMMAND
    ));
    world.project("app", &[]);
    let script = world.program("mock-acp", &format!("exec '{}' {}", agent.display(), flood_agent::COMMAND));
    let installed = world
        .write("home/.local/share/sandbox-agent/bin/agent_processes/.keep", "")
        .with_file_name("mock-acp");
    std::fs::rename(script, installed).unwrap();
    let (hub, peer) = (Server::hub(&world), peers::sandbox_agent(&world));

    let idle = Stream::of_hub(&hub);
    let socket = std::fs::read_dir(world.radian_home().join("run")).unwrap().next().unwrap().unwrap().path();
    let ours = resident_bytes(socket.file_stem().unwrap().to_str().unwrap().parse().unwrap());
    let theirs =
        peer.as_ref().map(|peer| (Stream::of_peer(peer, "idle"), Amount::Bytes(peer.resident_bytes())).1);
    let memory = Row::new("Memory of one session host", Amount::Bytes(ours), "sandbox-agent", theirs);
    drop(idle);

    let row = |work: &str, rounds, clients, count, rate, figure: fn(Heard) -> Duration| {
        let ours = sampler(|_| {
            let heard = Stream::of_hub(&hub).listen(clients, count, rate);
            assert_eq!(heard.delays.len(), clients * count as usize, "radian lost or repeated updates");
            figure(heard)
        });
        let theirs = peer.as_ref().and_then(|peer| {
            sampler(move |round| {
                figure(Stream::of_peer(peer, &format!("s{rate}-{round}")).listen(clients, count, rate))
            })
        });
        let [ours, theirs] = medians(rounds, [ours, theirs]);
        Row::new(work, ours.unwrap(), "sandbox-agent", theirs)
    };
    let per_update = |heard: Heard| heard.span / heard.delays.len().max(1) as u32;
    let p99 = |mut heard: Heard| {
        heard.delays.sort_unstable();
        heard.delays[heard.delays.len() * 99 / 100]
    };
    vec![
        row("Agent flood to 1 client, per update, none lost", 3, 1, FLOOD, 0, per_update)
            .at_most(Target::OneOver(2)),
        row("100 clients, 1,000 updates/s, p99 delay", 3, 100, 2000, 1000, p99).at_most(Target::OneOver(4)),
        row("100 clients, 5,000 updates/s, p99 delay, none lost", 1, 100, 10_000, 5000, p99),
        memory.at_most(Target::OneOver(2)),
    ]
}

/// A new session with the flood agent.
struct Stream<'s> {
    server: &'s Server,
    path: String,
    prompt: Box<dyn Fn(String) + Sync + 's>,
    close: Option<String>,
}

struct Heard {
    /// Of every update at every client.
    delays: Vec<Duration>,
    /// From when the first was sent until the last came.
    span: Duration,
}

impl<'s> Stream<'s> {
    fn of_hub(server: &'s Server) -> Self {
        let started = server.post("/v1/repos/app/sessions", &json!({"text": "0 0"}));
        let session = format!("/repos/app/sessions/{}", started["session"].as_str().unwrap());
        Self {
            server,
            path: format!("/api{session}/stream"),
            close: Some(format!("/v1{session}/close")),
            prompt: Box::new(move |text| {
                drop(server.post(&format!("/v1{session}/prompt"), &json!({"text": text})))
            }),
        }
    }

    fn of_peer(server: &'s Server, id: &str) -> Self {
        let path = format!("/v1/acp/{id}");
        let call =
            |id, method, params| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        server.post(&format!("{path}?agent=mock"), &call(1, "initialize", json!({"protocolVersion": 1})));
        server.post(&path, &call(2, "session/new", json!({"cwd": "/", "mcpServers": []})));
        let target = path.clone();
        let prompt = move |text| {
            let params = json!({"sessionId": "s", "prompt": [{"type": "text", "text": text}]});
            server.post(&target, &call(3, "session/prompt", params));
        };
        Self { server, path, prompt: Box::new(prompt), close: None }
    }

    /// All clients share one thread, which does little but look for timestamps.
    fn listen(&self, clients: usize, count: u32, rate: u32) -> Heard {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let url = self.server.url("");
        let address = url.trim_start_matches("http://");
        let token = self
            .server
            .authorization
            .iter()
            .map(|value| format!("authorization: {value}\r\n"))
            .collect::<String>();
        let request = format!(
            "GET {} HTTP/1.1\r\nhost: {address}\r\naccept: text/event-stream\r\n{token}\r\n",
            self.path
        );
        let mut listening = JoinSet::new();
        for _ in 0..clients {
            let socket = runtime.block_on(async {
                let mut socket = TcpStream::connect(address).await.unwrap();
                socket.write_all(request.as_bytes()).await.unwrap();
                socket.readable().await.map(|()| socket).unwrap()
            });
            listening.spawn_on(hear(socket, count as usize), runtime.handle());
        }
        let prompt = &self.prompt;
        let updates: Vec<(Duration, Duration)> = std::thread::scope(|scope| {
            scope.spawn(|| prompt(format!("{count} {rate}")));
            runtime.block_on(listening.join_all()).concat()
        });
        let (first, last) =
            (updates.iter().map(|it| it.0).min().unwrap(), updates.iter().map(|it| it.1).max().unwrap());
        Heard {
            delays: updates.iter().map(|(sent, came)| came.saturating_sub(*sent)).collect(),
            span: last - first,
        }
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        self.close.iter().for_each(|path| drop(self.server.post(path, &json!({}))));
    }
}

/// When each update was sent, and when it came.
async fn hear(mut socket: TcpStream, count: usize) -> Vec<(Duration, Duration)> {
    let (mut updates, mut unread) = (Vec::with_capacity(count), Vec::with_capacity(256 << 10));
    while updates.len() < count
        && matches!(tokio::time::timeout(SILENCE, socket.read_buf(&mut unread)).await, Ok(Ok(1..)))
    {
        let (came, whole) =
            (flood_agent::now(), unread.iter().rposition(|&byte| byte == b';').map_or(0, |end| end + 1));
        let stamps = str::from_utf8(&unread[..whole])
            .unwrap()
            .split('@')
            .skip(1)
            .filter_map(|rest| rest.split_once(';')?.0.parse().ok());
        updates.extend(stamps.map(|nanoseconds| (Duration::from_nanos(nanoseconds), came)));
        unread.drain(..whole);
    }
    updates
}
