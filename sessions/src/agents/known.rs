//! What radian knows of the four agents that it can find and install.

use std::env;

use super::AgentName;
use super::package::Package;

/// The names, at any depth of a project, of what an agent takes instructions, settings, hooks or
/// variables from without being asked to. Each is a shell pattern.
#[rustfmt::skip]
pub const PROJECT_SETTINGS: &[&str] = &[
    "AGENTS.md", "AGENTS.override.md", ".agents", ".mcp.json", ".env", ".env.*", ".ignore", ".rgignore",
    "CLAUDE.md", "CLAUDE.local.md", ".claude", ".codex", "GEMINI.md", ".gemini", ".geminiignore",
    "CONTEXT.md", ".opencode", "opencode.json", "opencode.jsonc", "bunfig.toml",
];

/// In the order in which a default is looked for.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum KnownAgent {
    Claude,
    Codex,
    Gemini,
    OpenCode,
}

impl KnownAgent {
    pub fn name(self) -> AgentName {
        AgentName(<&str>::from(self).into())
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::OpenCode => "OpenCode",
        }
    }

    pub fn reports_cost(self) -> bool {
        matches!(self, Self::Claude | Self::OpenCode)
    }

    /// The version of the adapter that `install` installs.
    pub fn pinned_version(self) -> &'static str {
        match self {
            Self::Claude => "0.117.1",
            Self::Codex => "2.14.1",
            Self::Gemini => "0.72.0",
            Self::OpenCode => "1.19.5",
        }
    }

    pub(super) fn package(self) -> Package {
        let (npm_name, program, companions): (_, _, &[_]) = match self {
            Self::Claude => ("@agentclientprotocol/claude-agent-acp".into(), "dist/index.js", &[]),
            Self::Codex => {
                ("@agentclientprotocol/codex-acp".into(), "dist/index.js", &["@openai/codex@0.177.4"])
            }
            Self::Gemini => ("@google/gemini-cli".into(), "bundle/gemini.js", &[]),
            // `opencode-ai` only picks one of these, in an install script.
            Self::OpenCode => (opencode_build(), "bin/opencode", &[]),
        };
        Package { name: self.into(), npm_name, version: self.pinned_version(), program, companions }
    }

    /// The name on the `PATH` of the program that speaks ACP.
    pub(super) fn adapter(self) -> &'static str {
        match self {
            Self::Claude => "claude-agent-acp",
            Self::Codex => "codex-acp",
            Self::Gemini | Self::OpenCode => self.into(),
        }
    }

    pub(super) fn acp_arguments(self) -> &'static [&'static str] {
        match self {
            Self::Claude | Self::Codex => &[],
            Self::Gemini => &["--acp"],
            Self::OpenCode => &["acp"],
        }
    }

    /// The oldest major version of Node that runs the adapter, if it needs Node.
    pub(super) fn oldest_node(self) -> Option<u32> {
        match self {
            Self::Claude => Some(22),
            Self::Codex | Self::Gemini => Some(20),
            Self::OpenCode => None,
        }
    }

    /// What the adapter takes, in place of [`Self::acp_arguments`], to log in at a terminal.
    pub(super) fn login_arguments(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["--cli", "auth", "login"],
            Self::Codex => &["cli", "login"],
            Self::Gemini => &[],
            Self::OpenCode => &["auth", "login"],
        }
    }

    /// Whether the agent's own command or login is on this machine.
    pub(super) fn is_in_use(self) -> bool {
        let login = match self {
            Self::Claude => ".claude/.credentials.json",
            Self::Codex => ".codex/auth.json",
            Self::Gemini => ".gemini/oauth_creds.json",
            Self::OpenCode => ".local/share/opencode/auth.json",
        };
        which::which(<&str>::from(self)).is_ok()
            || env::home_dir().is_some_and(|home| home.join(login).exists())
    }
}

fn opencode_build() -> String {
    #[cfg(target_arch = "x86_64")]
    let processor = if is_x86_feature_detected!("avx2") { "" } else { "-baseline" };
    #[cfg(not(target_arch = "x86_64"))]
    let processor = "";
    format!("opencode-{}{processor}", Package::PLATFORM)
}
