//! The answering side of a control port.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hub_core::process::Stop;
use hub_core::token::TokenFile;
use hub_core::{Context, Home, Result, bail, err, files};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;

use super::feed::Inlet;
use super::{Caller, MAX_REQUEST_BYTES, Mailbox, Subscriber, socket_path, sockets_dir};
use crate::acp::{Line, Lines};

const READ_BYTES: usize = 16 << 10;
/// After a failed `accept`, as when there are no descriptors left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Dropping it removes the socket.
pub(crate) struct Server {
    listener: UnixListener,
    path: PathBuf,
    token: TokenFile,
}

struct Connection {
    stream: UnixStream,
    mailbox: Mailbox,
    token: TokenFile,
    subscription: Option<Inlet>,
}

impl Server {
    pub fn bind(home: &Home) -> Result<Self> {
        let dir = sockets_dir(home);
        files::create_private_dir(&dir)?;
        remove_stale_sockets(&dir)?;
        // It gets its name only once it listens, since whoever watches the folder connects at once.
        let path = socket_path(home, std::process::id());
        let unnamed = path.with_extension("bind");
        files::remove(&unnamed)?;
        let listener = UnixListener::bind(&unnamed).at(&path)?;
        fs::set_permissions(&unnamed, Permissions::from_mode(0o600)).at(&unnamed)?;
        fs::rename(&unnamed, &path).at(&path)?;
        Ok(Self { listener, path, token: TokenFile::of(home) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Accepts until the session is `closing`, and returns the connections that are still open.
    pub async fn serve(self, mailbox: Mailbox, closing: Stop) -> JoinSet<io::Result<()>> {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                biased;
                Some(_) = connections.join_next() => {}
                accepted = self.listener.accept() => match accepted {
                    Ok((stream, _)) => {
                        let (mailbox, token) = (mailbox.clone(), self.token.clone());
                        connections.spawn(Connection { stream, mailbox, token, subscription: None }.serve());
                    }
                    Err(_) if closing.is_requested() => return connections,
                    Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
                },
                () = closing.requested() => return connections,
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Connection {
    async fn serve(mut self) -> io::Result<()> {
        let (mut lines, mut buffer) = (Lines::new(MAX_REQUEST_BYTES), Vec::with_capacity(READ_BYTES));
        loop {
            while let Some(line) = lines.pop() {
                if let Some(request) = parse(line).transpose() {
                    let reply = self.reply_to(request).await;
                    self.stream.write_all(format!("{reply}\n").as_bytes()).await?;
                }
            }
            buffer.clear();
            tokio::select! {
                length = self.stream.read_buf(&mut buffer) => match length? {
                    0 => return Ok(()),
                    _ => lines.push(&buffer),
                },
                Some(events) = async { Some(self.subscription.as_mut()?.next().await) } => {
                    let Some(events) = events else { return Ok(()) };
                    let lines: String = events.iter().map(|event| format!("{}\n", json!({"event": event}))).collect();
                    self.stream.write_all(lines.as_bytes()).await?;
                }
            }
        }
    }

    async fn reply_to(&mut self, request: Result<Value>) -> Value {
        let (id, result) = match request {
            Ok(request) => (request["id"].clone(), self.obey(request).await),
            Err(error) => (Value::Null, Err(error)),
        };
        let mut reply = json!({"id": id, "ok": result.is_ok()});
        match result {
            Ok(Value::Object(keys)) => keys.into_iter().for_each(|(key, value)| reply[key] = value),
            Ok(_) => {}
            Err(error) => reply["error"] = error.to_string().into(),
        }
        reply
    }

    async fn obey(&mut self, request: Value) -> Result<Value> {
        let verb =
            request["verb"].as_str().ok_or_else(|| err!(Malformed, "a request needs a string `verb`"))?;
        let is_owner = request["token"].as_str().is_some_and(|presented| {
            let token = self.token.read().ok().flatten();
            token.is_some_and(|token| token.as_bytes().ct_eq(presented.as_bytes()).into())
        });
        if verb == "subscribe" {
            let (subscriber, inlet) = Subscriber::on_socket(is_owner, request["journal"] == true);
            self.mailbox.subscribe(subscriber)?;
            self.subscription = Some(inlet);
            return Ok(json!({}));
        }
        self.mailbox.ask(verb, &request, if is_owner { Caller::Owner } else { Caller::Anyone })?.wait().await
    }
}

/// `None` for a blank line.
fn parse(line: Line<'_>) -> Result<Option<Value>> {
    let Line::Whole(bytes) = line else { bail!(Invalid, "the request line is over the 16 MiB limit") };
    let text = str::from_utf8(bytes).map_err(|_| err!(Malformed, "the request line is not UTF-8"))?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    serde_json::from_str(text).map(Some).map_err(|error| err!(Malformed, "invalid JSON: {error}"))
}

fn remove_stale_sockets(dir: &Path) -> Result<()> {
    for name in files::list(dir)? {
        let pid = name.strip_suffix(".sock").and_then(|pid| pid.parse::<i32>().ok()).filter(|&pid| pid > 0);
        if pid.and_then(Pid::from_raw).is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH)) {
            files::remove(&dir.join(name))?;
        }
    }
    Ok(())
}
