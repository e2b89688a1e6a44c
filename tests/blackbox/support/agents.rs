//! Gives a world its default agent: the fake one, or a real one that talks to the scripted model.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;
use sessions::agents::KnownAgent;

use super::{ScriptedModel, World, cache_dir, fixture};

impl World {
    /// Makes `fixtures/fake-agent` the default agent, under the name `fake`.
    pub fn use_fake_agent(&self) {
        let program = fixture("fake-agent");
        self.configure(&format!("agent.default = 'fake'\nagents.fake.command = [{program:?}]"));
    }

    /// Makes a real agent the default, with a dummy key and no address to call but the scripted model.
    pub fn use_real_agent(&mut self, agent: KnownAgent) {
        self.install_adapter(agent);
        let url = self.model().url();
        let env = match agent {
            KnownAgent::Claude => claude(&url),
            KnownAgent::Codex => codex(self, &url),
            KnownAgent::Gemini => gemini(self, &url),
            KnownAgent::OpenCode => opencode(&url),
        };
        self.configure(&format!("agent.default = '{agent}'\n[agents.{agent}.env]\n{env}"));
    }

    /// This world's model, started on first use.
    pub fn model(&mut self) -> &ScriptedModel {
        let model = self.model.take().unwrap_or_else(|| ScriptedModel::start(self));
        self.model.insert(model)
    }

    /// Leaves what `radian agent install` would, by links to the copies that all tests share.
    pub fn install_adapter(&self, agent: KnownAgent) {
        let (shared, own) = (shared_agents_dir(), self.radian_home().join("agents"));
        let adapter = format!("{agent}-{}", agent.pinned_version());
        assert!(
            shared.join(&adapter).is_dir(),
            "{adapter} is not in {shared:?}; run `make test`, which installs it"
        );
        fs::create_dir_all(&own).unwrap();
        for entry in fs::read_dir(shared).unwrap().flatten().filter(|entry| entry.path().is_dir()) {
            let name = entry.file_name().into_string().unwrap();
            if (name == adapter || name.starts_with("node-")) && !own.join(&name).exists() {
                symlink(entry.path(), own.join(name)).unwrap();
            }
        }
    }
}

/// Where `scripts/install-test-deps` puts them.
fn shared_agents_dir() -> PathBuf {
    cache_dir().join("radian-tests/agents")
}

fn claude(url: &str) -> String {
    format!(
        "ANTHROPIC_BASE_URL = '{url}'
         ANTHROPIC_API_KEY = 'dummy'
         DISABLE_AUTOUPDATER = '1'
         DISABLE_TELEMETRY = '1'
         CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = '1'
         ENABLE_TOOL_SEARCH = 'false'"
    )
}

fn codex(world: &World, url: &str) -> String {
    // With a model that it knows, Codex offers tools that the scripted model cannot call.
    let config = format!(
        "model = 'scripted'
         model_provider = 's'
         check_for_update_on_startup = false
         analytics.enabled = false
         features = {{ plugins = false, apps = false, default_mode_request_user_input = true }}
         [model_providers.s]
         name = 's'
         base_url = '{url}/v1'
         env_key = 'OPENAI_API_KEY'
         wire_api = 'responses'"
    );
    world.merge_toml("home/.codex/config.toml", &config);
    "OPENAI_API_KEY = 'dummy'\nNO_BROWSER = '1'".to_owned()
}

fn gemini(world: &World, url: &str) -> String {
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "telemetry": {"enabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    });
    world.write("home/.gemini/settings.json", settings.to_string());
    format!("GEMINI_API_KEY = 'dummy'\nGOOGLE_GEMINI_BASE_URL = '{url}'\nGEMINI_MODEL = 'gemini-2.5-pro'")
}

fn opencode(url: &str) -> String {
    let model = json!({"limit": {"context": 200_000, "output": 8000}, "modalities": {"input": ["text", "image"], "output": ["text"]}});
    let config = json!({
        "model": "s/one",
        "enabled_providers": ["s"],
        "share": "disabled",
        "permission": {"edit": "ask", "bash": "ask"},
        "provider": {"s": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"},
            "models": {"one": model, "two": model},
        }},
    });
    format!(
        "OPENCODE_CONFIG_CONTENT = '{config}'
         OPENCODE_DISABLE_AUTOUPDATE = '1'
         OPENCODE_DISABLE_MODELS_FETCH = '1'
         OPENCODE_DISABLE_LSP_DOWNLOAD = '1'
         OPENCODE_DISABLE_DEFAULT_PLUGINS = '1'
         npm_config_offline = 'true'"
    )
}
