//! Where each known agent keeps its settings and login, and which variables it reads.

use crate::agents::KnownAgent;

pub(super) struct Footprint {
    /// The first holds the login.
    pub folders: &'static [Folder],
    pub login: &'static str,
    pub sharing: Sharing,
    /// Names, or prefixes that end in `*`.
    variables: &'static str,
}

pub(super) struct Folder {
    /// Its place in a home.
    pub usual: &'static str,
    /// The variable that moves it, and its place beneath that variable's value.
    pub moved_by: (&'static str, &'static str),
    /// What in it the user sets up. The rest, such as past conversations, stays hidden.
    pub settings: &'static str,
}

/// How an agent comes to use the mirror of its login. With one mirror for all sandboxes, the
/// agent's own locks, where it has any, hold between them.
pub(super) enum Sharing {
    /// A variable names the folder. The agent makes the folder `lock` there while it refreshes.
    Folder { variable: &'static str, lock: &'static str },
    /// The agent follows a link when it writes.
    Link,
    /// The agent would replace a link, so each private home has a mirror of its own.
    Copy,
}

impl Footprint {
    pub fn of(agent: KnownAgent) -> &'static Self {
        match agent {
            KnownAgent::Claude => &CLAUDE,
            KnownAgent::Codex => &CODEX,
            KnownAgent::Gemini => &GEMINI,
            KnownAgent::OpenCode => &OPENCODE,
        }
    }

    pub fn reads_variable(&self, name: &str) -> bool {
        let matches =
            |pattern: &str| pattern.strip_suffix('*').map_or(pattern == name, |it| name.starts_with(it));
        self.variables.split_whitespace().any(matches)
    }
}

const CLAUDE: Footprint = Footprint {
    folders: &[Folder {
        usual: ".claude",
        moved_by: ("CLAUDE_CONFIG_DIR", ""),
        settings:
            "settings.json CLAUDE.md agents commands hooks output-styles rules skills
            plugins/installed_plugins.json plugins/known_marketplaces.json plugins/cache plugins/marketplaces",
    }],
    login: ".credentials.json",
    sharing: Sharing::Folder { variable: "CLAUDE_SECURESTORAGE_CONFIG_DIR", lock: ".oauth_refresh.lock" },
    variables: "ANTHROPIC_* CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_* CLAUDE_CODE_DISABLE_*
        DISABLE_TELEMETRY DISABLE_ERROR_REPORTING AWS_BEARER_TOKEN_BEDROCK AWS_REGION CLOUD_ML_REGION",
};

const CODEX: Footprint = Footprint {
    folders: &[Folder {
        usual: ".codex",
        moved_by: ("CODEX_HOME", ""),
        settings: "config.toml hooks.json AGENTS.md AGENTS.override.md agents prompts rules skills",
    }],
    login: "auth.json",
    sharing: Sharing::Link,
    variables: "OPENAI_* CODEX_API_KEY",
};

const GEMINI: Footprint = Footprint {
    folders: &[Folder {
        usual: ".gemini",
        moved_by: ("GEMINI_CLI_HOME", ".gemini"),
        settings: "settings.json .env GEMINI.md google_accounts.json agents commands extensions policies skills",
    }],
    login: "oauth_creds.json",
    sharing: Sharing::Copy,
    variables: "GEMINI_API_KEY GEMINI_MODEL GOOGLE_API_KEY GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION
        GOOGLE_GEMINI_* GOOGLE_GENAI_*",
};

const OPENCODE: Footprint = Footprint {
    folders: &[
        Folder { usual: ".local/share/opencode", moved_by: ("XDG_DATA_HOME", "opencode"), settings: "" },
        Folder {
            usual: ".config/opencode",
            moved_by: ("XDG_CONFIG_HOME", "opencode"),
            settings: "opencode.json opencode.jsonc config.json AGENTS.md
                agent agents command commands plugin plugins skill skills tool tools",
        },
        Folder {
            usual: ".local/state/opencode",
            moved_by: ("XDG_STATE_HOME", "opencode"),
            settings: "model.json",
        },
    ],
    login: "auth.json",
    sharing: Sharing::Link,
    variables: "OPENCODE_API_KEY OPENCODE_CONFIG_CONTENT OPENCODE_DISABLE_* ANTHROPIC_API_KEY OPENAI_API_KEY
        OPENROUTER_API_KEY GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY",
};
