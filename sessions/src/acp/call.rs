//! The requests that a client makes.

use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::SessionId;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub method: &'static str,
    pub params: Value,
}

impl Call {
    const PROTOCOL_VERSION: u64 = 1;

    /// Offers `capabilities` besides notices, without which Codex sends its warnings as its own words.
    /// Never offer `fs` or `terminal`: the client would then act for the agent, outside its sandbox.
    pub fn initialize(mut capabilities: serde_json::Map<String, Value>) -> Self {
        capabilities.insert("session".into(), json!({"notices": {}}));
        let params = json!({
            "protocolVersion": Self::PROTOCOL_VERSION,
            "clientCapabilities": capabilities,
            "clientInfo": {"name": "radian", "version": env!("CARGO_PKG_VERSION")},
        });
        Self { method: "initialize", params }
    }

    /// The protocol version in the result of [`Self::initialize`], if it is not the one asked for.
    pub fn other_version(result: &RawValue) -> Option<u64> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Greeting {
            protocol_version: u64,
        }

        let greeting: Greeting = serde_json::from_str(result.get()).ok()?;
        Some(greeting.protocol_version).filter(|&version| version != Self::PROTOCOL_VERSION)
    }

    pub fn new_session(workspace: &Path) -> Self {
        Self { method: "session/new", params: json!({"cwd": workspace.to_string_lossy(), "mcpServers": []}) }
    }

    /// Only between turns: sent during one, it is queued by some agents and cancels it in others.
    pub fn prompt(session: &SessionId, text: &str) -> Self {
        let params = json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]});
        Self { method: "session/prompt", params }
    }
}
