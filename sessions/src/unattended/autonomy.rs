//! What lets each known agent edit, run commands and commit without asking.

use serde_json::json;

use crate::agents::{Agent, KnownAgent};
use crate::sandbox::Policy;

/// The modes to try, the freest first.
pub(super) fn modes(agent: &Agent) -> &'static [&'static str] {
    match agent.known {
        Some(KnownAgent::Claude) => &["bypassPermissions", "acceptEdits"],
        // In any other mode its own sandbox keeps it from committing.
        Some(KnownAgent::Codex) => &["agent-full-access"],
        Some(KnownAgent::Gemini) => &["yolo", "autoEdit"],
        Some(KnownAgent::OpenCode) => &["build"],
        None => &[],
    }
}

pub(super) fn variables(agent: &Agent, policy: Policy) -> Policy {
    match agent.known {
        // It refuses `yolo` in a folder that it does not trust.
        Some(KnownAgent::Gemini) => {
            policy.env("GEMINI_CLI_TRUST_WORKSPACE", "true").env("GEMINI_CLI_NO_RELAUNCH", "true")
        }
        Some(KnownAgent::OpenCode) => {
            // It hangs on a question, and on a subagent's request for permission: neither reaches the client.
            let permissions = json!({
                "read": "allow", "edit": "allow", "bash": "allow", "webfetch": "allow",
                "external_directory": "allow", "doom_loop": "allow", "question": "deny",
            });
            // It also serves its whole API on loopback, to anyone unless it has a password.
            let password = format!("{:032x}", rand::random::<u128>());
            policy
                .env("OPENCODE_PERMISSION", permissions.to_string())
                .env("OPENCODE_SERVER_PASSWORD", password)
        }
        Some(KnownAgent::Claude | KnownAgent::Codex) | None => policy,
    }
}
