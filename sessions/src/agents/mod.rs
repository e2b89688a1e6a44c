//! Which agents exist on this machine, and how each is started.

mod config;
mod install;
mod known;
mod launch;
mod node;
mod package;
mod state;
mod survey;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use hub_core::{Result, Settings, bail, err};
use strum::VariantArray;

use config::{AgentSection, AgentsSection};
pub use install::install;
pub use known::{KnownAgent, PROJECT_SETTINGS};
pub(crate) use launch::Autonomy;
use node::Node;
pub(crate) use state::credentials;
pub use survey::{AgentStatus, Readiness, survey};

hub_core::string_type! {
    /// `claude`, `codex`, `gemini`, `opencode`, or the name of an `[agents.<name>]` table.
    AgentName, check_name
}

/// An ACP agent whose program is on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Agent {
    pub name: AgentName,
    pub known: Option<KnownAgent>,
    /// Never empty. The program is an absolute path.
    pub argv: Vec<OsString>,
    /// What the user's configuration sets for it.
    pub env: BTreeMap<String, String>,
    /// What it must be able to read in order to start.
    pub program_dirs: Vec<PathBuf>,
}

impl Agent {
    /// The agent called `name`, else the configured default, else the first known agent found.
    pub fn find(settings: &Settings, name: Option<&AgentName>) -> Result<Self> {
        let configured = settings.section::<AgentsSection>()?;
        let default = settings.section::<AgentSection>()?.default;
        if let Some(name) = name.or(default.as_ref()) {
            return Ok(Self::locate(settings, &configured, name)?);
        }
        let mut nearest: Option<Unavailable> = None;
        for known in KnownAgent::VARIANTS {
            match Self::locate(settings, &configured, &known.name()) {
                Ok(agent) => return Ok(agent),
                Err(absent) if absent.readiness == Readiness::NotFound => {}
                Err(unavailable) => nearest = nearest.or(Some(unavailable)),
            }
        }
        Err(nearest.map(Into::into).unwrap_or_else(|| {
            let choices = KnownAgent::VARIANTS.iter().map(KnownAgent::to_string).collect::<Vec<_>>();
            err!(
                Setup,
                "no coding agent was found ({}); run `radian agent install <name>` with one of {}",
                searched_path(),
                choices.join(", ")
            )
        }))
    }

    /// Any ACP agent, by its command line. A program with a `/` is taken from `relative_to`.
    pub fn from_command(argv: &[String], relative_to: &Path) -> Result<Self> {
        let Some((program, arguments)) = argv.split_first() else {
            bail!(Setup, "the agent's command is empty; give its program and arguments");
        };
        let Ok(path) = which::which_in(program, env::var_os("PATH"), relative_to) else {
            let place = match program.contains('/') {
                true => format!("no executable file at {}", relative_to.join(program).display()),
                false => searched_path(),
            };
            bail!(
                Setup,
                "the agent's program `{program}` was not found ({place}); install it or correct the command"
            );
        };
        let name = path.file_name().and_then(|name| name.to_str()?.parse().ok());
        let mut agent = Self::of_program(name.unwrap_or_else(|| AgentName("acp".into())), path);
        agent.argv.extend(arguments.iter().map(OsString::from));
        Ok(agent)
    }

    /// The agent's own way to log in, for a terminal. An installed adapter is on nobody's `PATH`.
    pub fn login_command(settings: &Settings, known: KnownAgent) -> Result<Command> {
        let Self { argv, env, .. } = Self::find(settings, Some(&known.name()))?;
        let is_for_acp = |word: &&OsString| known.acp_arguments().iter().any(|argument| word == argument);
        let mut command = Command::new(&argv[0]);
        command
            .args(argv[1..].iter().filter(|word| !is_for_acp(word)))
            .args(known.login_arguments())
            .envs(env);
        Ok(command)
    }

    /// What the user says that an agent's tokens cost, in dollars for a million.
    pub fn price(settings: &Settings, name: &AgentName) -> Result<Option<f64>> {
        let configured = settings.section::<AgentsSection>()?;
        Ok(configured.0.get(name).and_then(|entry| entry.usd_per_million_tokens).map(Into::into))
    }

    /// What the user does to log this agent in.
    pub fn login_advice(&self, settings: &Settings) -> String {
        let command = match self.known {
            Some(known) => format!("run `radian agent login {known}`"),
            None => "log in with its own command".to_owned(),
        };
        let config = settings.file().path().display();
        format!("{command}, or put its API key in `env` under [agents.{}] in {config}", self.name)
    }

    fn locate(
        settings: &Settings,
        configured: &AgentsSection,
        name: &AgentName,
    ) -> Result<Self, Unavailable> {
        let known = name.as_str().parse::<KnownAgent>().ok();
        let entry = configured.0.get(name).cloned().unwrap_or_default();
        let config = settings.file().path();
        let agent = match (&entry.command, known) {
            (Some(argv), _) => {
                Self::from_command(argv, config.parent().unwrap_or(config)).map_err(|error| {
                    let advice = format!("[agents.{name}] in {}: {error}", config.display());
                    Unavailable { readiness: Readiness::BadCommand, advice }
                })?
            }
            (None, Some(known)) => Self::built_in(settings, known)?,
            (None, None) => {
                let advice = format!(
                    "there is no agent `{name}`; pick one from `radian agent list`, \
                     or give its `command` under [agents.{name}] in {}",
                    config.display()
                );
                return Err(Unavailable { readiness: Readiness::BadCommand, advice });
            }
        };
        Ok(Self { name: name.clone(), known, env: entry.env, ..agent })
    }

    /// The pinned adapter if it is installed, else the one on the `PATH`.
    fn built_in(settings: &Settings, known: KnownAgent) -> Result<Self, Unavailable> {
        let fix = format!("run `radian agent install {known}`");
        let installed = known.package().installed(settings.home());
        let Some(program) = installed.or_else(|| which::which(known.adapter()).ok()) else {
            let (readiness, problem) = match known.is_in_use() {
                true => (Readiness::AdapterMissing, format!("{} needs its ACP adapter", known.title())),
                false => (Readiness::NotFound, format!("{} was not found", known.title())),
            };
            let advice = format!("{problem} (no `{}`; {}); {fix}", known.adapter(), searched_path());
            return Err(Unavailable { readiness, advice });
        };
        let script = program.canonicalize().ok().filter(|path| path.extension().is_some_and(|it| it == "js"));
        let mut agent = match (script, known.oldest_node()) {
            (Some(script), Some(oldest)) => {
                let node = Node::find(settings.home(), oldest).map_err(|lack| Unavailable {
                    readiness: Readiness::NodeTooOld,
                    advice: format!("{} {lack}; {fix}, which adds a private one", known.title()),
                })?;
                let mut agent = Self::of_program(known.name(), node.into_path());
                agent.program_dirs.extend(program_dir(&script));
                agent.argv.push(script.into());
                agent
            }
            _ => Self::of_program(known.name(), program),
        };
        agent.argv.extend(known.acp_arguments().iter().map(OsString::from));
        Ok(agent)
    }

    fn of_program(name: AgentName, program: PathBuf) -> Self {
        let target = program.canonicalize().ok();
        let mut program_dirs: Vec<_> =
            target.iter().chain([&program]).filter_map(|it| program_dir(it)).collect();
        program_dirs.dedup();
        Self { name, known: None, argv: vec![program.into()], env: BTreeMap::new(), program_dirs }
    }
}

/// Why an agent cannot run here.
struct Unavailable {
    readiness: Readiness,
    advice: String,
}

impl From<Unavailable> for hub_core::Error {
    fn from(unavailable: Unavailable) -> Self {
        err!(Setup, "{}", unavailable.advice)
    }
}

/// A program from npm needs all the packages around it; any other, its own directory.
fn program_dir(program: &Path) -> Option<PathBuf> {
    let packages = program.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
    packages.or(program.parent()).map(Path::to_owned)
}

fn searched_path() -> String {
    format!("PATH is {}", env::var_os("PATH").unwrap_or_else(|| "not set".into()).display())
}

fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    if name.len() > 64
        || !name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !name.chars().all(is_allowed)
    {
        bail!(
            Invalid,
            "`{name}` is not an agent name; use up to 64 letters, digits, `-`, `_` and `.`, \
             starting with a letter or digit"
        );
    }
    Ok(())
}
