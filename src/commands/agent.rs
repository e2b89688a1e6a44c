//! `radian agent`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hub_core::{Context, Result, Settings};
use sessions::agents::{self, AgentStatus, KnownAgent, Readiness};
use strum::VariantNames;

use crate::terminal::say;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show which agents can run here, and what the others lack
    List {
        #[arg(long)]
        json: bool,
    },
    /// Install an agent's pinned ACP adapter from npm, under $RADIAN_HOME
    Install {
        #[arg(value_parser = known_agent(), required = true)]
        name: Vec<KnownAgent>,
    },
}

impl Command {
    pub fn run(self, settings: &Settings) -> Result<()> {
        match self {
            Self::List { json: true } => {
                say(serde_json::to_string_pretty(&agents::survey(settings)?).context("cannot list agents")?);
            }
            Self::List { json: false } => list(&agents::survey(settings)?),
            Self::Install { name } => {
                for agent in name {
                    agents::install(settings, agent, &mut |step| say(step))?;
                }
            }
        }
        Ok(())
    }
}

fn list(agents: &[AgentStatus]) {
    let width = agents.iter().map(|agent| agent.name.as_str().len()).max().unwrap_or(0);
    for AgentStatus { name, status, default, problem, .. } in agents {
        let default = if *default { " (default)" } else { "" };
        let advice = match status {
            Readiness::Ready => String::new(),
            Readiness::BadCommand => format!(": {}", problem.as_deref().unwrap_or_default()),
            Readiness::AdapterMissing | Readiness::NodeTooOld | Readiness::NotFound => {
                format!("; run `radian agent install {name}`")
            }
        };
        say(format_args!("{name:width$}  {status}{default}{advice}"));
    }
}

fn known_agent() -> impl TypedValueParser<Value = KnownAgent> {
    PossibleValuesParser::new(KnownAgent::VARIANTS).try_map(|name| name.parse::<KnownAgent>())
}
