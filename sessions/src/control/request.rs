//! The verbs, read and checked, on their way to the session.

use hub_core::{Result, bail, err};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use strum::VariantNames;
use tokio::sync::{mpsc, oneshot};

use super::{QueueEdit, SESSION_CLOSED, Subscriber, parse_content};
use crate::journal::Part;
use crate::journal::record::{ConfigChange, ModelRoute, Source, Thinking};

const OWNER_VERBS: [&str; 7] = ["pending", "answer", "config", "models", "close", "queue", "edit_queue"];
const MAX_NOTE_CHARS: usize = 500;

/// The way to a session. Each sender waits for its reply, which is what bounds it.
#[derive(Debug, Clone)]
pub(crate) struct Mailbox(mpsc::UnboundedSender<Mail>);

pub(crate) enum Mail {
    Ask { request: Request, caller: Caller, reply: oneshot::Sender<Result<Value>> },
    Subscribe(Subscriber),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    Anyone,
    /// Has the hub's token.
    Owner,
    /// The owner, in the host's own process.
    Terminal,
}

pub(crate) enum Request {
    ListSessions,
    Send { delivery: Delivery, content: Vec<Part>, source: Source },
    Cancel,
    Pending,
    Answer { request_id: u64, answer: Answer },
    Config(ConfigChange),
    Models,
    Close,
    Queue,
    EditQueue { message_id: String, edit: QueueEdit },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    Followup,
    Steer,
    Inject,
}

pub(crate) enum Answer {
    AllowOnce,
    AllowAlways,
    Reject { reason: Option<String> },
    Items(Vec<AnswerItem>),
}

/// The answer to one question.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AnswerItem {
    pub id: String,
    #[serde(default)]
    pub selected: Vec<String>,
    pub text: Option<String>,
    pub other: Option<String>,
    pub note: Option<String>,
}

impl Mailbox {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Mail>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// Any verb but `subscribe`.
    pub fn ask(&self, verb: &str, keys: &Value, caller: Caller) -> Result<Reply> {
        let (request, (reply, answer)) = (Request::parse(verb, keys, caller)?, oneshot::channel());
        let is_close = matches!(request, Request::Close);
        let _ = self.0.send(Mail::Ask { request, caller, reply });
        Ok(Reply { answer, is_close })
    }

    pub fn subscribe(&self, subscriber: Subscriber) -> Result<()> {
        self.0.send(Mail::Subscribe(subscriber)).map_err(|_| err!(Refused, "{SESSION_CLOSED}"))
    }
}

pub(crate) struct Reply {
    answer: oneshot::Receiver<Result<Value>>,
    is_close: bool,
}

impl Reply {
    pub async fn wait(self) -> Result<Value> {
        self.answer.await.unwrap_or_else(|_| Self::after_the_end(self.is_close))
    }

    pub fn wait_blocking(self) -> Result<Value> {
        self.answer.blocking_recv().unwrap_or_else(|_| Self::after_the_end(self.is_close))
    }

    fn after_the_end(is_close: bool) -> Result<Value> {
        if is_close { Ok(json!({})) } else { Err(err!(Refused, "{SESSION_CLOSED}")) }
    }
}

impl Request {
    fn parse(verb: &str, keys: &Value, caller: Caller) -> Result<Self> {
        if caller == Caller::Anyone && OWNER_VERBS.contains(&verb) {
            bail!(
                Refused,
                "this verb needs the owner token: send `token` equal to the content of $RADIAN_HOME/hub/token"
            );
        }
        let send = |delivery| {
            Ok(Self::Send { delivery, content: parse_content(keys)?, source: source(keys, caller)? })
        };
        Ok(match verb {
            "list_sessions" => Self::ListSessions,
            "followup" => return send(Delivery::Followup),
            "steer" => return send(Delivery::Steer),
            "inject" => return send(Delivery::Inject),
            "cancel" => Self::Cancel,
            "pending" => Self::Pending,
            "answer" => {
                let Some(request_id) = keys["request_id"].as_u64() else {
                    bail!(Malformed, "`request_id` is required and must be a non-negative integer");
                };
                Self::Answer { request_id, answer: Answer::parse(keys.get("response"))? }
            }
            "config" => Self::Config(config_change(keys.get("config"))?),
            "models" => Self::Models,
            "close" => Self::Close,
            "queue" => Self::Queue,
            "edit_queue" => {
                let message_id = required_string(keys.get("message_id"), "message_id")?;
                Self::EditQueue { message_id, edit: queue_edit(keys)? }
            }
            _ => bail!(Usage, "unknown verb `{verb}`: the control port has no such verb"),
        })
    }
}

impl Answer {
    fn parse(response: Option<&Value>) -> Result<Self> {
        let (word, reason) = match response {
            None => bail!(Malformed, "`response` is required"),
            Some(Value::String(word)) => (word.as_str(), None),
            Some(Value::Object(keys)) => match keys.get("answers") {
                Some(items) => return Self::of_items(items),
                None => (keys.get("kind").and_then(Value::as_str).unwrap_or_default(), keys.get("reason")),
            },
            Some(_) => bail!(Malformed, "`response` must be a string or an object"),
        };
        Ok(match (word, reason.filter(|reason| !reason.is_null())) {
            ("allow_once", None) => Self::AllowOnce,
            ("allow_always", None) => Self::AllowAlways,
            ("allow_once" | "allow_always", _) => bail!(Invalid, "`{word}` takes no `reason`"),
            ("reject_once", None) => Self::Reject { reason: None },
            ("reject_once", Some(Value::String(reason))) => {
                Self::Reject { reason: Some(reason.clone()).filter(|it| !it.trim().is_empty()) }
            }
            ("reject_once", _) => bail!(Malformed, "`reason` must be a string"),
            _ => {
                bail!(Invalid, "unknown approval response `{word}`: allow_once, allow_always or reject_once")
            }
        })
    }

    fn of_items(items: &Value) -> Result<Self> {
        let invalid = |detail: String| err!(Invalid, "`answers` is not a valid answer list: {detail}");
        let items = Vec::<AnswerItem>::deserialize(items).map_err(|error| invalid(error.to_string()))?;
        if items.iter().flat_map(|item| &item.note).any(|note| note.chars().count() > MAX_NOTE_CHARS) {
            return Err(invalid(format!("a `note` is over {MAX_NOTE_CHARS} characters")));
        }
        Ok(Self::Items(items))
    }
}

fn source(keys: &Value, caller: Caller) -> Result<Source> {
    let named = match &keys["source"] {
        _ if caller != Caller::Anyone => return Ok(Source::User),
        Value::Null => return Ok(Source::Scheduler),
        Value::String(name) => name.clone(),
        other => other.to_string(),
    };
    Ok(match &*named.to_lowercase() {
        "scheduler" => Source::Scheduler,
        "subagent" => Source::Subagent,
        "mcp" => Source::Mcp,
        "user" => bail!(Refused, "a client cannot declare the `User` source; only the owner token grants it"),
        _ => bail!(Invalid, "unknown source `{named}`: Scheduler (default), Subagent or Mcp"),
    })
}

fn config_change(config: Option<&Value>) -> Result<ConfigChange> {
    let config = config.ok_or_else(|| err!(Malformed, "`config` is required"))?;
    let config = config.as_object().ok_or_else(|| err!(Malformed, "`config` must be an object"))?;
    only_keys(config, "config", ["model", "thinking"])?;
    if config.is_empty() {
        bail!(Invalid, "`config` needs `model` or `thinking`");
    }
    let model = config.get("model").map(model_route).transpose()?;
    Ok(ConfigChange { model, thinking: config.get("thinking").map(thinking).transpose()? })
}

fn model_route(route: &Value) -> Result<ModelRoute> {
    let route = route.as_object();
    let route =
        route.ok_or_else(|| err!(Malformed, "`model` must be an object with `provider` and `model`"))?;
    only_keys(route, "model", ["provider", "model"])?;
    let provider = required_string(route.get("provider"), "model.provider")?;
    let model = required_string(route.get("model"), "model.model")?;
    if provider.is_empty() || model.is_empty() {
        bail!(Invalid, "`model.provider` and `model.model` must not be empty");
    }
    Ok(ModelRoute { provider, model })
}

fn thinking(level: &Value) -> Result<Thinking> {
    let level = level.as_str().ok_or_else(|| err!(Malformed, "`thinking` must be a string"))?;
    level
        .parse()
        .map_err(|_| err!(Invalid, "unknown thinking level `{level}`: {}", Thinking::VARIANTS.join(", ")))
}

fn queue_edit(keys: &Value) -> Result<QueueEdit> {
    let edit =
        QueueEdit::deserialize(keys).map_err(|error| err!(Malformed, "the edit is not valid: {error}"))?;
    if edit.remove == (edit.text.is_some() || edit.position.is_some()) {
        bail!(Invalid, "an edit needs either `remove`, or `text` or `position`");
    }
    Ok(edit)
}

fn required_string(value: Option<&Value>, name: &str) -> Result<String> {
    let text = value.and_then(Value::as_str).map(str::to_owned);
    text.ok_or_else(|| err!(Malformed, "`{name}` is required and must be a string"))
}

fn only_keys(object: &Map<String, Value>, name: &str, [first, second]: [&str; 2]) -> Result<()> {
    match object.keys().find(|&key| key != first && key != second) {
        Some(key) => bail!(Invalid, "unknown {name} key `{key}`: only `{first}` and `{second}` are accepted"),
        None => Ok(()),
    }
}
