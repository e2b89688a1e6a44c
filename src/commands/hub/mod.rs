//! `radian hub`

mod budget;
mod devices;
mod pair;
pub mod reach;
pub mod restart;

use std::path::PathBuf;

use hub_core::hub::Reach;
use hub_core::plugin::Plugins;
use hub_core::registry::{Registry, RepoName};
use hub_core::terminal::{emit, say};
use hub_core::token::TokenFile;
use hub_core::{Context, Result, Settings, bail, http, hub};

#[derive(clap::Args)]
pub struct Command {
    /// Check the configuration and the registry, and exit without starting
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    reach: reach::ReachArgs,
    #[command(subcommand)]
    subcommand: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Register a repository that `radian arc init` has set up
    Add {
        path: PathBuf,
        /// 1 to 48 characters from a-z, 0-9 and - [default: the folder's name]
        #[arg(long)]
        name: Option<RepoName>,
    },
    /// Take a repository out of the registry. Its files stay
    Remove { name: String },
    /// List the registered repositories
    List {
        #[arg(long)]
        json: bool,
    },
    /// Print the URL and the token for a client, or with --web a browser's sign-in link
    Pair(pair::Command),
    /// List the browsers that are signed in, or revoke one
    Devices(devices::Command),
    /// Manage the bearer token
    #[command(subcommand)]
    Token(Token),
    /// Restart the running hub in place, or only one repository's stopped loop
    Restart { repo: Option<RepoName> },
    #[command(flatten)]
    Budget(budget::Command),
    /// List the routes, loops, watchers and web commands that this binary holds
    Plugins,
    /// Print the description of the HTTP API
    Openapi,
}

#[derive(clap::Subcommand)]
enum Token {
    /// Replace the token. The old one stops working at once, and every device is signed out
    Rotate,
}

impl Command {
    pub fn run(self, settings: Settings) -> Result<()> {
        let registry = Registry::of(settings.home());
        let reach = Reach::from(self.reach);
        if self.subcommand.is_some() && reach != Reach::default() {
            bail!(Usage, "`--lan` and `--url` go with `radian hub` alone, or with `radian up`");
        }
        match self.subcommand {
            None if self.check => {
                hub::check(&settings, &reach)?;
                say("ok");
            }
            None => hub::run(settings, reach, |_| ())?,
            Some(Subcommand::Add { path, name }) => {
                let repo = registry.add(&path, name)?;
                say(format_args!("added {} {}", repo.name, repo.path.display()));
            }
            Some(Subcommand::Remove { name }) => {
                registry.remove(&name)?;
                say(format_args!("removed {name}"));
            }
            Some(Subcommand::List { json: true }) => {
                emit(
                    format!(
                        "{}\n",
                        serde_json::to_string_pretty(&registry.read()?).context("cannot write JSON")?
                    )
                    .as_bytes(),
                );
            }
            Some(Subcommand::List { json: false }) => {
                registry
                    .read()?
                    .iter()
                    .for_each(|repo| say(format_args!("{}  {}", repo.name, repo.path.display())));
            }
            Some(Subcommand::Pair(command)) => command.run(&settings)?,
            Some(Subcommand::Devices(command)) => command.run(settings.home())?,
            Some(Subcommand::Token(Token::Rotate)) => {
                TokenFile::of(settings.home()).rotate()?;
                say("rotated");
            }
            Some(Subcommand::Restart { repo }) => restart::run(settings.home(), repo)?,
            Some(Subcommand::Budget(command)) => command.run(&settings)?,
            Some(Subcommand::Plugins) => Plugins::registered()?.iter().for_each(say),
            Some(Subcommand::Openapi) => say(format_args!("{:#}", http::openapi(&Plugins::registered()?))),
        }
        Ok(())
    }
}
