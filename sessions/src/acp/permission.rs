//! An agent's request to go ahead with a tool call.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::Lazy;
use super::{RequestId, SessionId, update};
use crate::transcript::ToolUpdate;

#[derive(Debug, Clone)]
pub struct PermissionRequest {
    pub id: RequestId,
    pub session: Option<SessionId>,
    pub call: Option<Box<ToolUpdate>>,
    options: Vec<PermissionOption>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    AllowOnce,
    AllowAlways,
    RejectOnce,
    RejectAlways,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PermissionOption {
    option_id: String,
    kind: Decision,
}

/// A decision, in the terms of the request that it answers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub request_id: RequestId,
    pub kind: Decision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub option_id: Option<String>,
}

impl PermissionRequest {
    /// The first of `wanted` that the agent offers, else `cancelled`. Only kinds mean the same in every agent.
    pub fn answer(&self, wanted: &[Decision]) -> Answer {
        let option = wanted.iter().find_map(|&kind| self.options.iter().find(|option| option.kind == kind));
        Answer {
            request_id: self.id.clone(),
            kind: option.map_or(Decision::Cancelled, |option| option.kind),
            option_id: option.map(|option| option.option_id.clone()),
        }
    }

    pub(super) fn parse(id: RequestId, params: Lazy<'_>) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
        struct Fields<'a> {
            tool_call: Lazy<'a>,
            session_id: Lazy<'a>,
            options: Lazy<'a>,
        }

        let params: Fields<'_> = params.get().unwrap_or_default();
        let call = update::tool_call(params.tool_call).map(Box::new);
        Self { id, session: params.session_id.get(), call, options: params.options.items().collect() }
    }
}

impl Answer {
    /// What [`super::Client::respond`] sends.
    pub fn result(&self) -> Value {
        match &self.option_id {
            Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option}}),
            None => json!({"outcome": {"outcome": "cancelled"}}),
        }
    }
}
