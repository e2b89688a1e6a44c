//! The messages of a conversation, as the journal stores them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User {
        content: Vec<Part>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        meta: Option<Meta>,
    },
    Assistant {
        #[serde(default)]
        content: Vec<Part>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        reasoning: Vec<Part>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        interrupted: bool,
    },
    Tool {
        result: ToolResult,
    },
    #[serde(untagged)]
    Unknown(Value),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// An attached file is text whose annotations have a `path`.
    Text {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        annotations: Option<Annotations>,
    },
    Image {
        mime_type: String,
        /// Standard base64.
        data: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        annotations: Option<Annotations>,
    },
    #[serde(untagged)]
    Unknown(Value),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Annotations {
    Attachment {
        path: String,
    },
    Image {
        name: String,
        width: u32,
        height: u32,
        bytes: u64,
    },
    #[serde(untagged)]
    Unknown(Value),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    /// The `message_id` of the input that this message came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<super::record::Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// `hub` if it came with the owner's token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    /// `compaction_summary` on a message that stands for earlier ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub user_messages: Vec<String>,
}

/// `shell` has a `command`; `read`, `write` and `patch` have a `path`, with `content`, or `old` and
/// `new`, or a list of such `edits`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub arguments: Value,
    /// The agent's own words for the call, shown where its arguments say less.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    pub call_id: String,
    pub content: Vec<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured: Option<Value>,
    pub is_error: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<String>,
}

impl Message {
    /// The id of the input that a user message came from.
    pub fn input_id(&self) -> Option<&str> {
        let Self::User { meta, .. } = self else { return None };
        meta.as_ref()?.id.as_deref()
    }
}

impl Part {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), annotations: None }
    }
}

impl ToolResult {
    /// For a call whose host died before it had a result.
    pub fn after_crash(call_id: &str, has_started: bool) -> Self {
        match has_started {
            true => {
                Self::error(call_id, "outcome_unknown_after_crash", "the session ended while this call ran")
            }
            false => {
                Self::error(call_id, "not_started_after_crash", "the session ended before this call started")
            }
        }
    }

    pub fn error(call_id: &str, code: &str, text: &str) -> Self {
        let (call_id, content) = (call_id.to_owned(), vec![Part::text(text)]);
        Self { call_id, content, structured: None, is_error: true, error_code: Some(code.into()) }
    }
}
