//! `radian agent`

use std::os::unix::process::CommandExt;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hub_core::process::Stop;
use hub_core::{Context, Result, Settings, bail, time};
use serde_json::json;
use sessions::agents::{self, Agent, AgentName, AgentStatus, KnownAgent, Readiness};
use sessions::unattended::{Trial, TurnEnd};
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
    /// Run an agent's own login. A login that it already has on this machine works without this
    Login {
        #[arg(value_parser = known_agent())]
        name: KnownAgent,
    },
    /// Check that an agent starts and is logged in: run one prompt as a task would, in an empty folder
    Try(TryArgs),
}

#[derive(clap::Args)]
pub struct TryArgs {
    #[arg(default_value = "Reply with the word OK.")]
    prompt: String,
    /// [default: the default agent]
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    /// One that the agent offers [default: its own choice]
    #[arg(long)]
    model: Option<String>,
    /// Stop an agent that is silent for this long; 0 means never
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    stall: u64,
    /// Stop an agent that runs for this long; 0 means never
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u64,
    /// Print the outcome, the cost and the whole conversation
    #[arg(long)]
    json: bool,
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
            Self::Login { name } => {
                bail!(
                    Setup,
                    "cannot start {}: {}",
                    name.title(),
                    Agent::login_command(settings, name)?.exec()
                );
            }
            Self::Try(args) => try_agent(settings, args)?,
        }
        Ok(())
    }
}

fn try_agent(settings: &Settings, args: TryArgs) -> Result<()> {
    let trial = Trial {
        agent: args.agent,
        prompt: args.prompt,
        model: args.model,
        stall: time::limit(args.stall),
        wall: time::limit(args.timeout),
        stop: Stop::on_signals()?,
    };
    let tried = trial.run(settings)?;
    let TurnEnd { outcome, text, cost_usd, failure, .. } = &tried.end;
    if args.json {
        let entries = tried.conversation()?;
        let all = json!({"outcome": outcome, "text": text, "cost_usd": cost_usd, "entries": entries});
        say(format_args!("{all:#}"));
    } else if !text.is_empty() {
        say(text.trim_end());
    }
    match failure {
        Some(failure) => bail!(Failed, "{failure}"),
        None => Ok(()),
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
