//! The requests that a client makes.

use std::path::Path;

use serde_json::{Value, json};

use super::SessionId;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub method: &'static str,
    pub params: Value,
}

impl Call {
    pub(super) const PROTOCOL_VERSION: u64 = 1;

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

    pub fn new_session(workspace: &Path) -> Self {
        Self { method: "session/new", params: json!({"cwd": workspace.to_string_lossy(), "mcpServers": []}) }
    }

    pub(super) fn reopen(method: &'static str, session: &SessionId, workspace: &Path) -> Self {
        let mut params = Self::new_session(workspace).params;
        params["sessionId"] = json!(session);
        Self { method, params }
    }

    /// Only between turns: sent during one, it is queued by some agents and cancels it in others.
    pub fn prompt(session: &SessionId, blocks: Vec<Value>) -> Self {
        Self { method: "session/prompt", params: json!({"sessionId": session, "prompt": blocks}) }
    }

    /// Adds to the turn under way. Without the `_meta`, an idle agent would start a turn that nothing ends.
    pub fn steer(session: &SessionId, blocks: Vec<Value>) -> Self {
        let mut params = Self::prompt(session, blocks).params;
        params["_meta"] = json!({"steering": {"idleBehavior": "promptRequired"}});
        Self { method: "_session/steering", params }
    }

    pub fn text_block(text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    pub fn image_block(mime_type: &str, base64: &str) -> Value {
        json!({"type": "image", "mimeType": mime_type, "data": base64})
    }
}
