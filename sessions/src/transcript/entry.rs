//! A transcript entry, as the API gives it.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::ToolStatus;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = TranscriptEntry)]
pub struct Entry {
    pub kind: EntryKind,
    pub text: String,
    pub is_error: bool,
    /// On a tool call that has ended: whether it **failed**.
    pub result: Option<bool>,
    pub error_code: Option<String>,
    pub card: Card,
    pub tool: Option<Box<Tool>>,
    pub compaction: Option<Box<Compaction>>,
    pub interrupted: bool,
    pub images: Vec<Image>,
    /// `hub` on a user message that came through the hub.
    pub via: Option<String>,
    /// Only on an `outcome`: whether the turn completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ok: Option<bool>,
    /// Only on a `bash`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclude_from_context: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    User,
    Assistant,
    Reasoning,
    ToolCall,
    ToolResult,
    Notice,
    Compaction,
    Outcome,
    Bash,
}

/// Where a tool's entry sits in the card that a call and its result make together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Card {
    None,
    Head,
    Tail,
    Solo,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Tool {
    pub call_id: String,
    pub name: String,
    pub arguments: Value,
    pub structured: Option<Value>,
    pub duration_ms: Option<u64>,
    /// On a call: how many lines its result has.
    pub result_lines: Option<usize>,
    pub is_error: bool,
    pub status: Option<ToolStatus>,
    /// On a result that has output after a diff: the diff's length in bytes.
    pub trailing_from: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Compaction {
    pub summary: String,
    pub user_messages: Vec<String>,
    pub revision: Option<u64>,
    pub tokens_before: Option<u64>,
    pub tokens_after: Option<u64>,
    pub deterministic: bool,
    pub dropped: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Image {
    pub mime_type: String,
    pub width: u32,
    pub height: u32,
    pub placeholder: String,
}

impl Entry {
    pub(super) fn new(kind: EntryKind, text: String) -> Self {
        Self {
            kind,
            text,
            is_error: false,
            result: None,
            error_code: None,
            card: Card::None,
            tool: None,
            compaction: None,
            interrupted: false,
            images: Vec::new(),
            via: None,
            ok: None,
            exclude_from_context: None,
        }
    }
}
