//! Copies of the user's git and package manager settings, cut down to what holds no secret.

use std::fs;
use std::path::{Path, PathBuf};

use hub_core::Result;
use hub_core::git::Git;

use super::{dir_from_env, embeds_secret};
use crate::sandbox::untrusted_dir::UntrustedDir;

const GIT_KEYS: &str =
    "user.name user.email core.autocrlf core.eol init.defaultbranch http.proxy http.sslcainfo";
const NPM_KEYS: &str = "registry proxy https-proxy noproxy cafile strict-ssl ignore-scripts legacy-peer-deps";
const PIP_KEYS: &str = "index-url extra-index-url trusted-host proxy cert timeout";
const GO_KEYS: &str = "GOPROXY GOSUMDB GOPRIVATE GONOSUMDB GOFLAGS GOTOOLCHAIN";
const CARGO_KEYS: &str = "source registries registry http net";
const UV_KEYS: &str = "index index-url extra-index-url native-tls";

/// Keys whose value is a certificate file, which must then be readable.
const CERTIFICATE_KEYS: [&str; 4] = ["sslcainfo", "cafile", "cert", "cainfo"];

/// The user's own identity follows, and wins. Their signing key is out of reach.
const GIT_DEFAULTS: &str = "[user]\nname = radian\nemail = radian@localhost\n\
    [commit]\ngpgsign = false\n[tag]\ngpgsign = false\n";

#[derive(Debug)]
pub(super) struct ToolSettings {
    in_home: Vec<(&'static str, String)>,
    cargo: String,
    pub named_paths: Vec<PathBuf>,
}

impl ToolSettings {
    pub fn read(home: &Path) -> Self {
        let config = dir_from_env("XDG_CONFIG_HOME", home.join(".config"));
        let cargo = dir_from_env("CARGO_HOME", home.join(".cargo"));
        // A file that cannot be read is of no use to its tool either.
        let first_of = |paths: &[PathBuf]| paths.iter().find_map(|path| fs::read_to_string(path).ok());
        let text = |paths: &[PathBuf]| first_of(paths).unwrap_or_default();

        let git = Git::new(&PathBuf::from("/"), ["config", "--global", "--includes", "--list", "-z"]);
        let git = git.text().unwrap_or_default();
        let git: Vec<_> = git.split('\0').filter_map(|entry| entry.split_once('\n')).collect();
        let excludes = git.iter().rfind(|(key, _)| *key == "core.excludesfile");
        let excludes = excludes.map(|(_, path)| home.join(path.trim_start_matches("~/")));

        let pip = text(&[config.join("pip/pip.conf"), home.join(".pip/pip.conf")]);
        let in_home = vec![
            (".gitconfig", git_config(&git)),
            (".config/git/ignore", text(&[excludes.unwrap_or_else(|| config.join("git/ignore"))])),
            (".npmrc", keep_lines(&text(&[home.join(".npmrc")]), NPM_KEYS)),
            (".config/pip/pip.conf", keep_lines(&pip, PIP_KEYS)),
            (".config/uv/uv.toml", keep_tables(&text(&[config.join("uv/uv.toml")]), UV_KEYS)),
            (".config/go/env", keep_lines(&text(&[config.join("go/env")]), GO_KEYS)),
            (".config/mise/config.toml", keep_tables(&text(&[config.join("mise/config.toml")]), "tools")),
            (".tool-versions", text(&[home.join(".tool-versions")])),
        ];
        let cargo = keep_tables(&text(&[cargo.join("config"), cargo.join("config.toml")]), CARGO_KEYS);
        let named_paths = in_home.iter().map(|(_, text)| text).chain([&cargo]);
        let named_paths = named_paths.flat_map(|text| certificates(text)).collect();
        Self { in_home, cargo, named_paths }
    }

    pub fn install(&self, home: &UntrustedDir, cache: &UntrustedDir) -> Result<()> {
        for (path, text) in self.in_home.iter().filter(|(_, text)| !text.is_empty()) {
            home.write(path.as_ref(), text.as_bytes())?;
        }
        // Even when empty: what one task wrote here would steer the builds of the next.
        cache.write("cargo/config.toml".as_ref(), self.cargo.as_bytes())
    }
}

fn git_config(entries: &[(&str, &str)]) -> String {
    let kept = entries.iter().filter(|(key, value)| {
        is_listed(key, GIT_KEYS) && !value.is_empty() && (key.starts_with("user.") || !embeds_secret(value))
    });
    let lines = kept.filter_map(|(key, value)| {
        let (section, name) = key.split_once('.')?;
        let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        Some(format!("[{section}]\n{name} = \"{value}\"\n"))
    });
    GIT_DEFAULTS.to_owned() + &lines.collect::<String>()
}

/// The headings of an INI file, and its harmless `key = value` lines.
fn keep_lines(text: &str, keys: &str) -> String {
    let is_kept = |line: &&str| match line.split_once('=') {
        Some((key, value)) => {
            let is_npm_scope = key.starts_with('@') && key.trim().ends_with(":registry");
            (is_npm_scope || is_listed(key.trim(), keys)) && !embeds_secret(value)
        }
        None => line.starts_with('['),
    };
    text.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect()
}

/// Some top-level keys of a TOML file, without the secrets in them.
fn keep_tables(text: &str, keys: &str) -> String {
    fn scrub(key: &str, value: &mut toml::Value) -> bool {
        match value {
            toml::Value::Table(table) => table.retain(scrub),
            toml::Value::Array(values) => values.retain_mut(|value| scrub(key, value)),
            toml::Value::String(text) if embeds_secret(text) => return false,
            _ => {}
        }
        !["token", "secret", "password", "credential"].iter().any(|word| key.contains(word))
    }
    let mut table: toml::Table = text.parse().unwrap_or_default();
    table.retain(|key, value| is_listed(key, keys) && scrub(key, value));
    toml::to_string(&table).unwrap_or_default()
}

fn certificates(text: &str) -> impl Iterator<Item = PathBuf> {
    let settings = text.lines().filter_map(|line| line.split_once('='));
    let named = settings.filter(|(key, _)| CERTIFICATE_KEYS.contains(&key.trim()));
    named.map(|(_, path)| PathBuf::from(path.trim().trim_matches('"'))).filter(|path| path.is_absolute())
}

fn is_listed(key: &str, keys: &str) -> bool {
    keys.split_whitespace().any(|listed| listed == key)
}
