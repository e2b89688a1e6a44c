//! What a journal line can say. A reader that does not know a critical record must refuse the
//! journal; it skips any other.

use std::path::PathBuf;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Message, ToolCall, ToolResult};
use crate::transcript::{PlanStep, Speaker};

macro_rules! records {
    ($($(#[$doc:meta])* $critical:literal $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? })+) => {
        $(
            $(#[$doc])*
            #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
            pub struct $name { $($(#[$attribute])* pub $field: $type),* }

            impl From<$name> for Record {
                fn from(data: $name) -> Self {
                    Self::$name(data)
                }
            }
        )+

        #[derive(Debug, Clone, PartialEq)]
        pub enum Record {
            $($name($name),)+
            /// Not critical, and not known to this build.
            Unknown,
        }

        impl Record {
            pub fn name(&self) -> &'static str {
                match self { $(Self::$name(_) => stringify!($name),)+ Self::Unknown => "Unknown" }
            }

            pub fn is_critical(&self) -> bool {
                match self { $(Self::$name(_) => $critical,)+ Self::Unknown => false }
            }

            pub(super) fn parse(name: &str, data: &RawValue) -> serde_json::Result<Self> {
                match name {
                    $(stringify!($name) => serde_json::from_str(data.get()).map(Self::$name),)+
                    _ => Ok(Self::Unknown),
                }
            }
        }

        /// As the line's `data`.
        impl Serialize for Record {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self { $(Self::$name(data) => data.serialize(serializer),)+ Self::Unknown => serializer.serialize_unit() }
            }
        }
    };
}

records! {
    true SessionCreated { workspace: PathBuf, #[serde(default)] config_snapshot: Value }
    true InboxEnqueued { message: Message, message_id: String, lane: Lane, source: Source, wake: bool }
    true InputClaimed { message_ids: Vec<String>, turn_id: Value }
    true InputAdmitted { message_id: String, transcript_index: u64 }
    true TurnStarted { turn_id: Value }
    /// `index` counts the journal's messages from 0.
    true MessageAppended { index: u64, message: Message }
    true ToolExecutionStarted { call_id: String, name: String, #[serde(default)] arguments: Value }
    true ToolExecutionSettled { call_id: String, result: ToolResult }
    true TurnFinished {
        turn_id: Value,
        outcome: TurnOutcome,
        #[serde(default)] reason: Option<String>,
        #[serde(default)] stop_reason: Option<Value>,
    }
    /// Why a turn failed. Its `TurnFinished` may follow.
    false TurnFailed { turn_id: Value, message: String }
    true ConfigChanged { revision: u64, change: ConfigChange }
    false PermissionResolved {
        request_id: Value,
        call_id: String,
        decision: Permission,
        approver: Approver,
        #[serde(default)] reason: Option<String>,
    }
    /// The messages that follow replace all earlier ones, but only once they are committed.
    true TranscriptReplaced { revision: u64, len: u64 }
    true TranscriptReplacementCommitted { revision: u64, len: u64 }
    true TranscriptReplacementAborted { revision: u64 }
    false HostNotice { text: String }

    /// A piece of the next assistant message: any reasoning first, then its text. The message must
    /// be appended, whole, before any other record that shows in the transcript.
    false TextStreamed { speaker: Speaker, text: String }
    /// What is now known of a call that has no result yet, and any more of its output.
    false ToolCallUpdated {
        call_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")] call: Option<ToolCall>,
        #[serde(default, skip_serializing_if = "String::is_empty")] output: String,
    }
    false PlanUpdated { steps: Vec<PlanStep> }
    /// The session's totals so far, and the last cost that the agent gave for its own session.
    false UsageReported { usage: Usage, #[serde(default)] agent_cost_usd: Option<f64> }
    /// The agent's own id for the session, with which it can be asked to resume.
    false AgentSessionOpened { agent: String, agent_session_id: String }
    /// An approval or a question took this id, which no later one may have.
    false RequestOpened { request_id: u64 }
    /// A queued input was rewritten, moved to `position` in the queue, or, with neither, withdrawn.
    false InboxEdited {
        message_id: String,
        #[serde(default)] message: Option<Message>,
        #[serde(default)] position: Option<usize>,
    }
}

impl Record {
    /// Whether it must be on disk before anything acts on it.
    pub(super) fn needs_sync(&self) -> bool {
        use Record as R;
        matches!(
            self,
            R::SessionCreated(_)
                | R::InboxEnqueued(_)
                | R::InboxEdited(_)
                | R::ToolExecutionStarted(_)
                | R::TurnFinished(_)
                | R::TurnFailed(_)
                | R::RequestOpened(_)
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    NextStep,
    #[serde(other)]
    NextTurn,
}

/// Who an input is from, the most privileged first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    User,
    Scheduler,
    Subagent,
    #[serde(other)]
    Mcp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TurnOutcome {
    Completed,
    Refused,
    BudgetExceeded,
    Poisoned,
    Incomplete,
    Cancelled,
    #[serde(other)]
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    Allow,
    Rewrite,
    #[serde(other)]
    Deny,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    User,
    #[serde(other)]
    Policy,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ConfigChange {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRoute>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thinking: Option<Thinking>,
}

impl ConfigChange {
    pub fn merge(&mut self, later: Self) {
        self.model = later.model.or(self.model.take());
        self.thinking = later.thinking.or(self.thinking);
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ModelRoute {
    /// The agent's name.
    pub provider: String,
    pub model: String,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Thinking {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// What the agent did not report is null.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub context_used: Option<u64>,
    pub context_size: Option<u64>,
    pub cost_usd: Option<f64>,
}
