//! Over ACP, OpenCode says nothing of usage until a turn ends, waits out a usage limit in silence,
//! and leaves the status out of its errors. The events of its own server have all three.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use hub_core::{Context, Result, digest};
use serde_json::Value;
use tokio::sync::mpsc;

use super::{Trouble, count};
use crate::acp::{MAX_MESSAGE_BYTES, ModelError, ModelErrorKind};
use crate::agents::Agent;
use crate::unattended::{TokenKinds, Usage};

/// The way to the server of an OpenCode that has yet to start.
pub(in crate::unattended) struct EventStream {
    port: u16,
    password: String,
}

impl EventStream {
    /// Has `agent` serve on a free port of loopback, with a password that is known here.
    pub fn arrange(agent: &mut Agent) -> Result<Self> {
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|socket| socket.local_addr());
        let (port, password) = (free.context("cannot find a free port")?.port(), digest::random_hex::<16>());
        agent.argv.extend(["--port".into(), port.to_string().into()]);
        agent.env.insert("OPENCODE_SERVER_USERNAME".into(), "opencode".into());
        agent.env.insert("OPENCODE_SERVER_PASSWORD".into(), password.clone());
        Ok(Self { port, password })
    }

    /// The first event says that it is connected. They end when the agent does.
    pub fn follow(self, workspace: &Path) -> mpsc::Receiver<Value> {
        const WANTED: [&str; 3] = ["\"server.connected\"", "\"message.updated\"", "\"session.status\""];

        let credentials = BASE64_STANDARD.encode(format!("opencode:{}", self.password));
        let request = ureq::get(format!("http://127.0.0.1:{}/event", self.port))
            .query("directory", workspace.to_string_lossy())
            .header("Authorization", format!("Basic {credentials}"))
            .config()
            .proxy(None)
            .max_redirects(0)
            .build();
        let (sender, events) = mpsc::channel(64);
        std::thread::spawn(move || {
            let mut body = BufReader::new(request.call().ok()?.into_body().into_reader());
            loop {
                let mut line = Vec::new();
                (&mut body)
                    .take(MAX_MESSAGE_BYTES as u64)
                    .read_until(b'\n', &mut line)
                    .ok()
                    .filter(|n| *n > 0)?;
                let line = String::from_utf8_lossy(&line);
                let data =
                    line.strip_prefix("data:").filter(|data| WANTED.iter().any(|kind| data.contains(kind)));
                if let Some(event) = data.and_then(|data| serde_json::from_str(data).ok())
                    && sender.blocking_send(event).is_err()
                {
                    return Some(());
                }
            }
        });
        events
    }
}

/// The cost and the tokens of each request so far, by the id of its message.
#[derive(Default)]
pub(super) struct Messages(HashMap<String, (f64, TokenKinds)>);

impl Messages {
    pub fn take_event(&mut self, event: &Value, usage: &mut Usage, trouble: &mut Option<Trouble>) {
        let (message, status) = (&event["properties"]["info"], &event["properties"]["status"]);
        let (tokens, error) = (&message["tokens"], &message["error"]["data"]);
        let kinds = TokenKinds {
            input_uncached: count(&tokens["input"]),
            cache_read: count(&tokens["cache"]["read"]),
            cache_write: count(&tokens["cache"]["write"]),
            output: count(&tokens["output"]),
            reasoning: count(&tokens["reasoning"]),
        };
        if status["type"] == "retry" {
            *trouble = Some(retry(status));
        } else if let Some(code) = error["statusCode"].as_i64() {
            *trouble = Trouble::of_status(code, error["message"].as_str().unwrap_or_default());
        } else if kinds.total() > 0 {
            let cost = message["cost"].as_f64().unwrap_or(0.0).max(0.0);
            if self.0.insert(message["id"].to_string(), (cost, kinds)).is_none() {
                *trouble = None;
            }
            let kinds = self.0.values().fold(TokenKinds::default(), |sum, (_, kinds)| sum.plus(*kinds));
            *usage = Usage {
                cost_usd: Some(self.0.values().map(|(cost, _)| cost).sum()),
                is_estimate: false,
                tokens: Some(kinds.total()),
                token_kinds: Some(kinds),
                requests: Some(self.0.len() as u64),
            };
        }
    }
}

fn retry(status: &Value) -> Trouble {
    let said = status["message"].as_str().unwrap_or_default();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let wait = Duration::from_millis(count(&status["next"])).saturating_sub(now);
    let guess =
        if wait > super::LONGEST_OWN_WAIT { ModelErrorKind::UsageLimit } else { ModelErrorKind::Unavailable };
    Trouble::Model(ModelError::of_words(said).unwrap_or_else(|| ModelError::new(guess, said))).waiting(wait)
}
