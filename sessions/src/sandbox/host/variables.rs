//! The environment inside.

use std::env;
use std::path::{Path, PathBuf};

use super::paths::TOOLCHAINS;
use super::{dir_from_env, embeds_secret};
use crate::sandbox::Variables;

const PLAIN: &str = "PATH LANG LANGUAGE LC_ALL LC_CTYPE TZ TERM NO_COLOR USER LOGNAME SHELL
    RUSTUP_TOOLCHAIN PYENV_VERSION GOTOOLCHAIN GOPRIVATE GONOSUMDB GOFLAGS DEVELOPER_DIR SDKROOT";

/// Passed on unless they hold a password.
const ADDRESSES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    NPM_CONFIG_REGISTRY npm_config_registry COREPACK_NPM_REGISTRY PIP_INDEX_URL PIP_EXTRA_INDEX_URL
    UV_INDEX_URL UV_DEFAULT_INDEX UV_NATIVE_TLS GOPROXY GOSUMDB";

/// Passed on, and what they name is readable.
const PATHS: &str = "SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE
    NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO PIP_CERT JAVA_HOME GOROOT";

/// Most tools keep their cache under `XDG_CACHE_HOME`. The others are told one by one.
const CACHES: [(&str, &str); 9] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("npm_config_cache", "npm"),
    ("pnpm_config_store_dir", "pnpm"),
    ("PIP_CACHE_DIR", "pip"),
    ("UV_PYTHON_INSTALL_DIR", "python"),
    ("GOPATH", "go"),
    ("GOCACHE", "go-build"),
    ("GRADLE_USER_HOME", "gradle"),
];

pub(super) fn inherited(home: &Path, allowed: &[String]) -> Variables {
    let is_clean = |name: &&str| env::var(name).is_ok_and(|value| !embeds_secret(&value));
    let names = [PLAIN, PATHS].into_iter().flat_map(str::split_whitespace);
    let names = names.chain(ADDRESSES.split_whitespace().filter(is_clean));
    let names = names.chain(allowed.iter().map(String::as_str));
    let mut variables: Variables = names.filter_map(|name| Some((name.into(), env::var_os(name)?))).collect();
    // Version managers would look in the private home.
    let toolchains = TOOLCHAINS.map(|(name, usual)| (name, dir_from_env(name, home.join(usual))));
    let installed = toolchains.into_iter().filter(|(_, dir)| dir.is_dir());
    variables.extend(installed.map(|(name, dir)| (name.into(), dir.into())));
    variables
}

pub(super) fn named_paths() -> impl Iterator<Item = PathBuf> {
    PATHS.split_whitespace().filter_map(env::var_os).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub(super) fn caches(cache_dir: &Path) -> Variables {
    CACHES.iter().map(|(name, dir)| (name.into(), cache_dir.join(dir).into())).collect()
}
