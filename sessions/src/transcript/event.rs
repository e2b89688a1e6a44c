//! One thing that happened in a session, whichever source tells of it.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Entry;
use crate::acp::{Decision, RequestId};
use crate::journal::record::ToolCallUpdated;
use crate::journal::{ToolCall, ToolResult};

#[derive(Debug, Clone)]
pub enum Event {
    /// A piece of a message.
    Text {
        speaker: Speaker,
        text: String,
    },
    Tool(Box<ToolUpdate>),
    /// The whole plan, as it now stands.
    Plan(Vec<PlanStep>),
    /// Tokens used and available, and what the session has cost so far.
    Usage {
        context: Option<(u64, u64)>,
        cost_usd: Option<f64>,
    },
    Title(String),
    Notice(String),
    PermissionAsked {
        request: RequestId,
        call_id: String,
    },
    PermissionAnswered {
        request: RequestId,
        decision: Decision,
    },
    TurnEnded {
        outcome: Outcome,
        text: String,
    },
    Recorded(Box<Recorded>),
    /// Shows nothing, but ends the message in progress.
    Other,
}

/// What only a journal tells: whole messages, and calls whose results are messages too.
#[derive(Debug, Clone)]
pub enum Recorded {
    TurnStarted,
    /// A piece of the next [`Self::Reply`].
    Streamed {
        speaker: Speaker,
        text: String,
    },
    Reply {
        reasoning: String,
        text: String,
        interrupted: bool,
        calls: Vec<ToolCall>,
    },
    Whole(Box<Entry>),
    CallStarted(String),
    CallUpdated(ToolCallUpdated),
    CallSettled(String, ToolResult),
    Result(ToolResult),
    TurnOver {
        failure: Option<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    User,
    Assistant,
    Reasoning,
}

/// News of a tool call. What is `None` stays as it was.
#[derive(Debug, Clone, Default)]
pub struct ToolUpdate {
    pub call_id: String,
    pub title: Option<String>,
    pub kind: Option<String>,
    /// The agent's own name for the tool.
    pub name: Option<String>,
    /// The first file that it touches.
    pub path: Option<String>,
    pub status: Option<ToolStatus>,
    pub input: Option<Box<RawValue>>,
    pub content: Option<ToolContent>,
    pub raw_output: Option<String>,
    pub more_terminal_output: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Queued,
    Running,
    Done,
    Failed,
}

#[derive(Debug, Clone, Default)]
pub struct ToolContent {
    pub edits: Vec<Edit>,
    pub texts: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub path: String,
    pub old: String,
    pub new: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanStep {
    pub status: String,
    pub content: String,
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Completed,
    MaxTokens,
    MaxTurnRequests,
    Refusal,
    Cancelled,
    /// The agent died, or was killed, before it answered.
    Terminated,
    // Only a command worker reports these.
    Refused,
    Incomplete,
    BudgetExceeded,
    Poisoned,
    #[serde(other)]
    Failed,
}
