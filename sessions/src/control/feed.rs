//! The events of `subscribe`. They wait here until the journal has what they tell of.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc};

use super::{PendingRequest, PortEvent};
use crate::journal::{Message, Record};

/// How many deliveries may wait for a subscriber whose socket is full.
const MAX_BEHIND: usize = 32;

#[derive(Default)]
pub(crate) struct Feed {
    subscribers: Vec<Subscriber>,
    waiting: Vec<(Audience, Arc<PortEvent>)>,
    /// Of the newest message, for the tool events that follow it.
    message_index: u64,
}

pub(crate) struct Subscriber {
    is_owner: bool,
    outlet: Outlet,
}

enum Outlet {
    Socket {
        events: mpsc::Sender<Vec<Arc<PortEvent>>>,
        grew: Option<Arc<Notify>>,
    },
    /// The host's own terminal, which is never dropped.
    Terminal(std::sync::mpsc::Sender<PortEvent>),
}

/// A connection's end of a subscription.
pub(super) struct Inlet {
    events: mpsc::Receiver<Vec<Arc<PortEvent>>>,
    grew: Arc<Notify>,
}

#[derive(Clone, Copy)]
enum Audience {
    All,
    Owner,
    Others,
    /// Those who do not read the journal for themselves.
    WithoutJournal,
}

impl Feed {
    pub fn add(&mut self, subscriber: Subscriber, head: Option<&PendingRequest>, length: usize) {
        if subscriber.deliver(&pending_events(head, length), false) {
            self.subscribers.push(subscriber);
        }
    }

    pub fn pending_changed(&mut self, head: Option<&PendingRequest>, length: usize) {
        self.waiting.extend(pending_events(head, length));
    }

    pub fn recorded(&mut self, record: &Record) {
        let index = self.message_index;
        let (name, data) = match record {
            Record::TextStreamed(_) | Record::ToolCallUpdated(_) => return,
            Record::MessageAppended(appended) => return self.appended(appended.index, &appended.message),
            Record::TurnStarted(_) => ("turn_started", json!({})),
            Record::TurnFinished(finished) => ("run_finished", json!({"status": finished.outcome})),
            Record::ToolExecutionStarted(call) => {
                ("tool_started", json!({"index": index, "call_id": call.call_id, "name": call.name}))
            }
            _ => return self.push(Audience::All, "runtime", record.name(), || json!(record)),
        };
        self.push(Audience::All, "runtime", record.name(), || json!(record));
        self.push(Audience::All, "agent", name, || data);
    }

    /// Sends what waits, once the journal is flushed.
    pub fn publish(&mut self, has_grown: bool) {
        let waiting = std::mem::take(&mut self.waiting);
        self.subscribers.retain(|subscriber| subscriber.deliver(&waiting, has_grown));
    }

    /// Forgets what waits, as it never reached the journal.
    pub fn discard(&mut self) {
        self.waiting.clear();
    }

    fn appended(&mut self, index: u64, message: &Message) {
        self.message_index = index;
        let data = || json!({"index": index, "message": message});
        self.push(Audience::WithoutJournal, "agent", "transcript_appended", data);
        if let Message::Tool { result } = message {
            let data = || json!({"index": index, "call_id": result.call_id, "is_error": result.is_error});
            self.push(Audience::All, "agent", "tool_finished", data);
        }
    }

    fn push(&mut self, audience: Audience, source: &str, name: &str, data: impl FnOnce() -> Value) {
        if self.subscribers.iter().any(|subscriber| subscriber.is_in(audience)) {
            self.waiting.push((audience, event(source, name, data())));
        }
    }
}

impl Subscriber {
    pub(super) fn on_socket(is_owner: bool, follows_journal: bool) -> (Self, Inlet) {
        let ((sender, events), grew) = (mpsc::channel(MAX_BEHIND), Arc::new(Notify::new()));
        let outlet = Outlet::Socket { events: sender, grew: follows_journal.then(|| grew.clone()) };
        (Self { is_owner, outlet }, Inlet { events, grew })
    }

    pub fn at_terminal() -> (Self, std::sync::mpsc::Receiver<PortEvent>) {
        let (sender, receiver) = std::sync::mpsc::channel();
        (Self { is_owner: true, outlet: Outlet::Terminal(sender) }, receiver)
    }

    fn is_in(&self, audience: Audience) -> bool {
        match audience {
            Audience::All => true,
            Audience::Owner => self.is_owner,
            Audience::Others => !self.is_owner,
            Audience::WithoutJournal => matches!(self.outlet, Outlet::Socket { grew: None, .. }),
        }
    }

    /// Never waits. False once the subscriber is gone, or too far behind.
    fn deliver(&self, events: &[(Audience, Arc<PortEvent>)], has_grown: bool) -> bool {
        let own = events.iter().filter(|(audience, _)| self.is_in(*audience)).map(|(_, event)| event.clone());
        match &self.outlet {
            Outlet::Terminal(sender) => {
                let mut all = has_grown.then(grew).into_iter().chain(own);
                all.all(|event| sender.send(Arc::unwrap_or_clone(event)).is_ok())
            }
            Outlet::Socket { events, grew } => {
                if let Some(grew) = grew.as_ref().filter(|_| has_grown) {
                    grew.notify_one();
                }
                let own: Vec<_> = own.collect();
                if own.is_empty() { !events.is_closed() } else { events.try_send(own).is_ok() }
            }
        }
    }
}

impl Inlet {
    /// `None` once the subscription has ended. Safe to cancel.
    pub async fn next(&mut self) -> Option<Vec<Arc<PortEvent>>> {
        tokio::select! {
            biased;
            () = self.grew.notified() => Some(vec![grew()]),
            events = self.events.recv() => events,
        }
    }
}

fn pending_events(head: Option<&PendingRequest>, length: usize) -> [(Audience, Arc<PortEvent>); 2] {
    let head = json!(head);
    let outline = head
        .is_object()
        .then(|| json!({"request_id": head["request_id"], "kind": head["kind"], "tool": head["tool"]}));
    let pending = |head: Value| event("control", "pending", json!({"head": head, "length": length}));
    [(Audience::Others, pending(outline.into())), (Audience::Owner, pending(head))]
}

fn grew() -> Arc<PortEvent> {
    event("journal", "grew", json!({}))
}

fn event(source: &str, name: &str, data: Value) -> Arc<PortEvent> {
    Arc::new(PortEvent { source: source.into(), name: name.into(), data })
}
