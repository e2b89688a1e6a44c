//! What both sides of the control port must agree on.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::journal::SessionId;
use crate::journal::record::{Lane, ModelRoute};

// Refusals carry no code, so the hub tells these from the rest by their words.
pub const NO_SUCH_REQUEST: &str = "no pending request has that id";
pub const LATE_ANSWER: &str = "the request is no longer pending: a late answer changes nothing";
pub const SESSION_CLOSED: &str = "the session has closed";
pub const INBOX_CLOSED: &str = "the inbox is closed; the message was not accepted";
pub const NOT_QUEUED: &str = "no queued message has that id; it may have been sent already";
pub const UNKNOWN_MODEL: &str = "unknown provider/model";

/// A row of `list_sessions`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionRow {
    pub id: SessionId,
    /// `main`
    pub kind: String,
    #[serde(default)]
    pub holder: Holder,
    pub workspace: PathBuf,
    #[serde(default)]
    pub journal: Option<PathBuf>,
    #[serde(default)]
    pub model: ModelRoute,
    #[serde(default)]
    pub state: TurnState,
    #[serde(default)]
    pub pending: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Holder {
    Hub,
    #[default]
    #[serde(other)]
    Tui,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TurnState {
    Working,
    Blocked,
    #[default]
    #[serde(other)]
    Idle,
}

/// An approval or a question that waits for the owner.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum PendingRequest {
    Approval {
        request_id: u64,
        call_id: String,
        tool: String,
        /// As the call spelled it.
        resource: String,
        resolved_resource: String,
        arguments: Value,
        reason: Option<String>,
        approval_id: String,
    },
    Question {
        request_id: u64,
        question: Questions,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Questions {
    pub questions: Vec<Question>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Question {
    pub id: String,
    pub prompt: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    pub kind: QuestionKind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<QuestionOption>,
    pub allow_other: bool,
    pub required: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum QuestionKind {
    Single,
    Multi,
    Text,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct QuestionOption {
    pub id: String,
    pub label: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// The reply to `models` has a list of these.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ProviderModels {
    pub provider: String,
    pub models: Vec<ModelChoice>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModelChoice {
    pub id: String,
    pub current: bool,
}

/// The reply to `queue`: all that waits in a session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Queues {
    /// For the owner, the head first.
    pub requests: Vec<PendingRequest>,
    /// For the agent, in the order in which it will get them.
    pub prompts: Vec<QueuedPrompt>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct QueuedPrompt {
    pub message_id: String,
    pub lane: Lane,
    pub text: String,
    pub attachments: usize,
}

/// The keys of `edit_queue` besides `message_id`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct QueueEdit {
    /// Replaces the text. Attachments stay.
    pub text: Option<String>,
    /// From 0. One past the end means last.
    pub position: Option<usize>,
    pub remove: bool,
}

/// A line that follows the reply to `subscribe`, under the key `event`.
///
/// A subscriber that sends `"journal": true` also gets `journal`/`grew` after each flush, at most
/// one of which is ever waiting for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PortEvent {
    pub source: String,
    pub name: String,
    #[serde(default)]
    pub data: Value,
}
