//! The commands that are running for one browser tab.

use hub_core::Hub;
use hub_core::http::Caller;
use hub_core::plugin::Tab;
use hub_core::text::shorten;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

const MAX_RUNNING: usize = 64;
const OUTBOX_MESSAGES: usize = 4;

pub struct Commands {
    hub: Hub,
    caller: Caller,
    outbox: mpsc::Sender<String>,
    running: Vec<Running>,
}

struct Running {
    request_id: Option<String>,
    task: JoinHandle<()>,
}

impl Commands {
    /// The receiver gets their replies.
    pub fn new(hub: Hub, caller: Caller) -> (Self, mpsc::Receiver<String>) {
        let (outbox, replies) = mpsc::channel(OUTBOX_MESSAGES);
        (Self { hub, caller, outbox, running: Vec::new() }, replies)
    }

    /// Starts the command in `text`, or returns its refusal. One that does not decode gets no reply.
    pub fn take(&mut self, text: &str) -> Option<String> {
        let message: Value = serde_json::from_str(text).unwrap_or_default();
        let tag = message["_tag"].as_str().unwrap_or_default().to_owned();
        let request_id = message["requestId"].as_str().map(str::to_owned);
        let is_ended = |running: &Running| tag == "Unwatch" && running.request_id == request_id;
        self.running.retain(|running| !running.task.is_finished() && !is_ended(running));
        if tag == "Unwatch" {
            return None;
        }

        let tab = Tab::new(self.hub.clone(), self.caller.clone(), request_id.clone(), self.outbox.clone());
        let entry = self.hub.plugins().commands().find(|entry| entry.tag == tag);
        let Some(Ok(command)) = entry.map(|entry| (entry.start)(message, tab)) else {
            tracing::warn!("dropped a web message that does not decode, tagged {:?}", shorten(&tag, 64));
            return None;
        };
        if self.running.len() >= MAX_RUNNING {
            return Some(failure(
                &tag,
                request_id,
                &format!("A tab may run {MAX_RUNNING} commands at once."),
            ));
        }
        let (outbox, answers_to) = (self.outbox.clone(), request_id.clone());
        let task = tokio::spawn(async move {
            if let Err(error) = command.await {
                let _ = outbox.send(failure(&tag, answers_to, &error.to_string())).await;
            }
        });
        self.running.push(Running { request_id, task });
        None
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn failure(command: &str, request_id: Option<String>, message: &str) -> String {
    let mut failed = json!({ "_tag": "CommandFailed", "command": command, "message": message });
    if let Some(request_id) = request_id {
        failed["requestId"] = request_id.into();
    }
    failed.to_string()
}
