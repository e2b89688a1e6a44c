//! One JSON-RPC message from an agent.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::json::Lazy;
use super::{PermissionRequest, Update};

#[derive(Debug)]
pub struct Message {
    /// As the agent wrote it: one JSON object, on one line.
    pub json: String,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Update(Update),
    Permission(PermissionRequest),
    /// Any other request. It must be answered, if only by [`super::Client::refuse`].
    Request {
        id: RequestId,
        method: String,
        params: Box<RawValue>,
    },
    /// Any other notification.
    Notification {
        method: String,
        params: Box<RawValue>,
    },
    Response {
        id: RequestId,
        result: Response,
    },
}

pub type Response = Result<Box<RawValue>, RpcError>;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RequestId {
    Number(serde_json::Number),
    Text(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RpcError {
    pub code: Option<i64>,
    pub message: String,
    pub data: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Envelope<'a> {
    id: Lazy<'a>,
    method: Lazy<'a>,
    params: Lazy<'a>,
    result: Lazy<'a>,
    error: Lazy<'a>,
}

impl Message {
    /// Gives the line back if it is not JSON-RPC.
    pub(super) fn parse(line: String) -> Result<Self, String> {
        match Body::parse(&line) {
            Some(body) => Ok(Self { json: line, body }),
            None => Err(line),
        }
    }
}

impl Body {
    pub fn parse(json: &str) -> Option<Self> {
        // serde would also take an array for a struct.
        let message: Envelope<'_> = json.starts_with('{').then(|| serde_json::from_str(json).ok())??;
        let owned = |field: Lazy<'_>| field.0.unwrap_or(RawValue::NULL).to_owned();
        Some(match (message.id.get(), message.method.text()) {
            (None, None) => return None,
            (None, Some(method)) if method == "session/update" => Self::Update(Update::parse(message.params)),
            (None, Some(method)) => Self::Notification { method, params: owned(message.params) },
            (Some(id), Some(method)) if method == "session/request_permission" => {
                Self::Permission(PermissionRequest::parse(id, message.params))
            }
            (Some(id), Some(method)) => Self::Request { id, method, params: owned(message.params) },
            (Some(id), None) if message.error.0.is_some() => {
                Self::Response { id, result: Err(RpcError::parse(message.error)) }
            }
            (Some(id), None) => Self::Response { id, result: Ok(owned(message.result)) },
        })
    }
}

impl From<u64> for RequestId {
    fn from(number: u64) -> Self {
        Self::Number(number.into())
    }
}

impl RpcError {
    pub fn demands_login(&self) -> bool {
        // Gemini passes on its model's HTTP status.
        matches!(self.code, Some(-32000 | 401))
    }

    fn parse(error: Lazy<'_>) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        struct Fields<'a> {
            code: Lazy<'a>,
            message: Lazy<'a>,
            data: Lazy<'a>,
        }

        let fields: Fields<'_> = error.get().unwrap_or_default();
        let message = match (fields.message.text(), fields.data.0) {
            // The libraries that agents are built on put the real cause in `data`.
            (Some(message), Some(data)) if message == "Internal error" => format!("{message}: {data}"),
            (Some(message), _) => message,
            (None, _) => error.0.map(RawValue::to_string).unwrap_or_default(),
        };
        Self { code: fields.code.get(), message, data: fields.data.get().unwrap_or_default() }
    }
}
