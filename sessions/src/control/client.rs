//! The asking side of a control port.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::time::timeout;

use super::{PortEvent, SessionRow};

const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
/// An event may repeat a whole request.
const MAX_LINE_BYTES: u64 = 4 * super::MAX_REQUEST_BYTES as u64;

#[derive(Debug, Clone)]
pub struct Port(pub PathBuf);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PortError {
    /// Nothing listens there, so nothing was asked.
    Gone,
    Refused(String),
    /// It may or may not have acted.
    Broken(String),
}

pub struct Subscription(Connection);

struct Connection {
    stream: BufReader<UnixStream>,
    line: Vec<u8>,
}

impl Port {
    /// Asks which session the host has. It sends no token, as it may be anyone's socket.
    pub async fn probe(&self) -> Result<SessionRow, PortError> {
        #[derive(Deserialize)]
        struct Reply {
            sessions: Vec<Value>,
        }

        let (_, Reply { sessions }) = self.ask(json!({"verb": "list_sessions"}), PROBE_TIMEOUT).await?;
        let rows = sessions.into_iter().filter_map(|row| SessionRow::deserialize(row).ok());
        rows.into_iter()
            .find(|row| row.kind == "main")
            .ok_or_else(|| PortError::Broken("it hosts no session".into()))
    }

    /// `request` is an object with the verb's own keys.
    pub async fn call<T: DeserializeOwned>(
        &self,
        verb: &str,
        mut request: Value,
        token: &str,
    ) -> Result<T, PortError> {
        (request["verb"], request["token"]) = (verb.into(), token.into());
        self.ask(request, CALL_TIMEOUT).await.map(|(_, reply)| reply)
    }

    pub async fn subscribe(&self, token: &str) -> Result<Subscription, PortError> {
        let request = json!({"verb": "subscribe", "token": token, "journal": true});
        self.ask::<Value>(request, CALL_TIMEOUT).await.map(|(connection, _)| Subscription(connection))
    }

    /// Whether nothing listens there. It waits for no answer.
    pub async fn is_gone(&self) -> bool {
        matches!(self.connect().await, Err(PortError::Gone))
    }

    async fn connect(&self) -> Result<UnixStream, PortError> {
        UnixStream::connect(&self.0).await.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => PortError::Gone,
            _ => broken(error),
        })
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        mut request: Value,
        patience: Duration,
    ) -> Result<(Connection, T), PortError> {
        request["id"] = 1.into();
        let exchange = async {
            let stream = self.connect().await?;
            let mut connection = Connection { stream: BufReader::new(stream), line: Vec::new() };
            connection.stream.write_all(format!("{request}\n").as_bytes()).await.map_err(broken)?;
            let reply: Value = connection.read().await?;
            match (reply["ok"].as_bool(), reply["error"].as_str()) {
                (Some(true), _) => Ok((connection, T::deserialize(reply).map_err(broken)?)),
                (_, Some(error)) => Err(PortError::Refused(error.to_owned())),
                _ => Err(broken("its reply is neither a result nor an error")),
            }
        };
        timeout(patience, exchange)
            .await
            .unwrap_or_else(|_| Err(broken(format_args!("no answer in {patience:?}"))))
    }
}

impl Subscription {
    /// `None` once the connection is lost. Safe to cancel.
    pub async fn next(&mut self) -> Option<PortEvent> {
        #[derive(Deserialize)]
        struct Line {
            event: Option<PortEvent>,
        }

        loop {
            if let Line { event: Some(event) } = self.0.read().await.ok()? {
                return Some(event);
            }
        }
    }
}

impl Connection {
    async fn read<T: DeserializeOwned>(&mut self) -> Result<T, PortError> {
        let room = MAX_LINE_BYTES.saturating_sub(self.line.len() as u64);
        (&mut self.stream).take(room).read_until(b'\n', &mut self.line).await.map_err(broken)?;
        let line = std::mem::take(&mut self.line);
        if !line.ends_with(b"\n") {
            return Err(broken("it closed the connection"));
        }
        serde_json::from_slice(&line).map_err(broken)
    }
}

fn broken(why: impl std::fmt::Display) -> PortError {
    PortError::Broken(why.to_string())
}
