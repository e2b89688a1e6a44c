//! Starting an agent so that it asks before it acts, or so that it never does.

use std::env;
use std::process::Command;

use hub_core::process::Launcher;
use hub_core::{Error, Result, Settings, bail, err};
use serde_json::{Value, json};

use super::{Agent, KnownAgent};
use crate::acp::{Setback, brief};
use crate::sandbox::{Backend, Policy};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Autonomy {
    /// It edits, runs commands and commits without asking.
    Free,
    Asking,
}

impl Agent {
    pub(crate) fn command(
        &self,
        settings: &Settings,
        backend: &Backend,
        policy: Policy,
        autonomy: Autonomy,
    ) -> Result<Command> {
        let Some((program, arguments)) = self.argv.split_first() else {
            bail!(Setup, "the agent `{}` has no command", self.name);
        };
        let policy = self.policy(settings, self.with_defaults(policy))?;
        let policy = match self.known {
            Some(KnownAgent::OpenCode) => self.with_opencode_permissions(policy, autonomy),
            // It keeps commands from writing unasked with a sandbox of its own.
            Some(KnownAgent::Codex) if autonomy == Autonomy::Asking => policy.nesting(),
            _ => policy,
        };
        let mut command = backend.confine(policy)?.command(program);
        command.args(arguments);
        Ok(command)
    }

    /// The modes to try, the best first.
    pub(crate) fn modes(&self, autonomy: Autonomy) -> &'static [&'static str] {
        match (self.known, autonomy) {
            (Some(KnownAgent::Claude), Autonomy::Free) => &["bypassPermissions", "acceptEdits"],
            // In any other mode its own sandbox keeps it from committing.
            (Some(KnownAgent::Codex), Autonomy::Free) => &["agent-full-access"],
            (Some(KnownAgent::Codex), Autonomy::Asking) => &["read-only"],
            (Some(KnownAgent::Gemini), Autonomy::Free) => &["yolo", "autoEdit"],
            (Some(KnownAgent::OpenCode), _) => &["build"],
            (None, Autonomy::Free) => &[],
            (_, Autonomy::Asking) => &["default"],
        }
    }

    /// Whether a cancel is known to end the commands that it is running.
    pub(crate) fn ends_commands_on_cancel(&self) -> bool {
        self.known.is_some_and(|known| known != KnownAgent::Codex)
    }

    pub(crate) fn logged_out(&self, settings: &Settings, said: &str) -> Error {
        let (name, advice) = (&self.name, self.login_advice(settings));
        err!(Setup, "the agent `{name}` is not logged in ({}); {advice}", brief(said))
    }

    /// Why its session did not open. An interruption reads as the end of a sentence about the agent.
    pub(crate) fn cannot_open(&self, settings: &Settings, setback: Setback<String>) -> Error {
        let name = &self.name;
        let reason = match setback {
            Setback::Refused(error) if error.demands_login() => {
                return self.logged_out(settings, &error.message);
            }
            Setback::Unfit(problem) => return err!(Setup, "the agent `{name}` {problem}"),
            Setback::Refused(error) => format!("said: {}", error.message),
            Setback::Interrupted(reason) => reason,
        };
        err!(Setup, "the agent `{name}` cannot start; check its command and settings. It {}", brief(&reason))
    }

    fn with_defaults(&self, policy: Policy) -> Policy {
        match self.known {
            // It refuses `yolo` in a folder that it does not trust.
            Some(KnownAgent::Gemini) => {
                policy.env("GEMINI_CLI_TRUST_WORKSPACE", "true").env("GEMINI_CLI_NO_RELAUNCH", "true")
            }
            // It also serves its whole API on loopback, to anyone unless it has a password.
            Some(KnownAgent::OpenCode) => {
                policy.env("OPENCODE_SERVER_PASSWORD", hub_core::digest::random_hex::<16>())
            }
            Some(KnownAgent::Claude | KnownAgent::Codex) | None => policy,
        }
    }

    /// OpenCode hangs on a question, and on a subagent's request for permission: neither reaches the
    /// client. So where it must ask, only its main agent may act at all.
    fn with_opencode_permissions(&self, policy: Policy, autonomy: Autonomy) -> Policy {
        const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
        let rules = |acting: &str| {
            json!({
                "read": {"*": "allow", "*.env": acting, "*.env.*": acting},
                "edit": acting, "bash": acting, "webfetch": acting,
                // An MCP server's tools are named `<server>_<tool>`.
                "*_*": acting, "external_directory": acting, "doom_loop": acting,
                "question": "deny", "plan_enter": "deny", "plan_exit": "deny",
            })
        };
        let everyone = |policy: Policy, rules: Value| policy.env("OPENCODE_PERMISSION", rules.to_string());
        if autonomy == Autonomy::Free {
            return everyone(policy, rules("allow"));
        }
        let config = self.env.get(CONFIG).cloned().or_else(|| env::var(CONFIG).ok());
        let mut config = config.map_or(json!({}), |text| serde_json::from_str(&text).unwrap_or_default());
        let is_table = |value: &Value| value.is_object() || value.is_null();
        if config.is_object() && is_table(&config["agent"]) && is_table(&config["agent"]["build"]) {
            config["agent"]["build"]["permission"] = rules("ask");
            return everyone(policy.env(CONFIG, config.to_string()), rules("deny"));
        }
        let mut without_subagents = rules("ask");
        without_subagents["task"] = "deny".into();
        everyone(policy, without_subagents)
    }
}
