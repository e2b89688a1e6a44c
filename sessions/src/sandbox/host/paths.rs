//! Where the system, the user's toolchains and the user's credentials are.

use std::env;
use std::path::{Path, PathBuf};

use super::dir_from_env;

/// Not `/run`, `/var` or `/tmp`, where the sockets of the machine's services are.
#[cfg(not(target_os = "macos"))]
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /sys /snap /nix/store /gnu/store
    /run/current-system /etc/resolv.conf /var/lib/ca-certificates";

#[cfg(target_os = "macos")]
const SYSTEM: &str = "/usr /bin /sbin /etc /opt /System /Library /Applications /nix/store
    /var/db/timezone /var/db/dyld /var/db/xcode_select_link /var/select /etc/resolv.conf";

/// Version managers, each by the variable that moves it and its usual place in the home.
pub(super) const TOOLCHAINS: [(&str, &str); 11] = [
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("NVM_DIR", ".nvm"),
    ("VOLTA_HOME", ".volta"),
    ("FNM_DIR", ".local/share/fnm"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("SDKMAN_DIR", ".sdkman"),
    ("PIPX_HOME", ".local/share/pipx"),
    ("UV_TOOL_DIR", ".local/share/uv/tools"),
];

/// Where the links in `~/.local/bin` lead.
const USER_PROGRAMS: &str = ".local/lib .local/pipx .local/share/uv/python .local/share/pnpm/global";

const CREDENTIALS: &str = ".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .yarnrc.yml .pypirc .pgpass
    .git-credentials .password-store .vault-token .terraform.d .gem/credentials .m2/settings.xml
    .config/gh .config/glab-cli .config/gcloud .config/git/credentials .config/op .local/share/keyrings
    .claude .claude.json .codex .gemini .config/opencode .local/share/opencode
    .mozilla .config/google-chrome .config/chromium Library/Keychains Library/Cookies Library/Safari";

pub(super) fn readable(home: &Path) -> impl Iterator<Item = PathBuf> {
    let toolchains = TOOLCHAINS.map(|(name, usual)| dir_from_env(name, home.join(usual)));
    let search_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let on_path = search_path.into_iter().filter(|dir| dir.is_absolute());
    let programs = on_path.flat_map(|dir| [installation_of(&dir, home), Some(dir)]).flatten();
    let users = programs.chain(toolchains).chain(USER_PROGRAMS.split_whitespace().map(|dir| home.join(dir)));
    SYSTEM.split_whitespace().map(PathBuf::from).chain(users.filter(|dir| !holds_home(dir, home)))
}

/// Hidden even where a readable folder holds them.
pub(super) fn credentials(home: &Path) -> impl Iterator<Item = PathBuf> {
    let cargo = dir_from_env("CARGO_HOME", home.join(".cargo"));
    let moved = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GNUPGHOME", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR"];
    let usual = CREDENTIALS.split_whitespace().map(|path| home.join(path));
    usual
        .chain(["credentials", "credentials.toml"].map(|name| cargo.join(name)))
        .chain(moved.into_iter().filter_map(env::var_os).map(PathBuf::from))
}

/// The prefix that a folder of programs was installed under, if their libraries are beside it.
fn installation_of(programs: &Path, home: &Path) -> Option<PathBuf> {
    let prefix =
        programs.parent().filter(|&prefix| programs.ends_with("bin") && prefix != home.join(".local"))?;
    ["lib", "libexec"].iter().any(|name| prefix.join(name).is_dir()).then(|| prefix.to_owned())
}

fn holds_home(dir: &Path, home: &Path) -> bool {
    home.starts_with(dir) || dir.canonicalize().is_ok_and(|real| home.starts_with(real))
}
