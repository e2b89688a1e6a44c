//! `radian up`: from a git checkout to a running hub, in one command.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use hub_core::hub::{Listening, Reach};
use hub_core::registry::Repo;
use hub_core::terminal::{emit, say, warn};
use hub_core::{Context, Result, Settings, hub};
use scheduler::init;
use sessions::agents::{self, Readiness};

use super::hub::reach::{ReachArgs, say_sign_in_link};
use super::hub::restart;

#[derive(clap::Args)]
pub struct Command {
    /// Any folder of the git checkout
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Install the adapter of an agent that is found without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    reach: ReachArgs,
}

impl Command {
    pub fn run(self, settings: Settings) -> Result<()> {
        settings.check()?;
        let project = init::open(settings.clone(), &self.path, &mut say)?;
        self.offer_adapter(&settings)?;
        init::check(&project, &mut say)?;
        let repo = init::register(&project, &mut say)?;

        if let Some(running) = hub::running(settings.home())? {
            // Refused, and rightly, unless the repository's loop has stopped.
            let _ = restart::run(settings.home(), Some(repo.name.clone()));
            say(format_args!(
                "the hub is already running ({}), and schedules `{}` too",
                running.holder, repo.name
            ));
            widen(&settings, &running.listening, self.reach.into())?;
            say_next_steps(&settings, &repo, &hub::listening(&settings)?);
            return Ok(());
        }
        hub::run(settings.clone(), self.reach.into(), |listening| say_next_steps(&settings, &repo, listening))
    }

    /// Only when no agent can run yet, and one lacks nothing but what radian can install.
    fn offer_adapter(&self, settings: &Settings) -> Result<()> {
        let mut found = agents::survey(settings)?;
        if found.iter().any(|agent| agent.default) {
            found.retain(|agent| agent.default);
        }
        let is_installable = |status| matches!(status, Readiness::AdapterMissing | Readiness::NodeTooOld);
        let Some(agent) =
            found.iter().find(|agent| is_installable(agent.status)).and_then(|agent| agent.known)
        else {
            return Ok(());
        };
        if self.yes
            || asks(&format!("{} is on this machine. Install its ACP adapter from npm?", agent.title()))?
        {
            agents::install(settings, agent, &mut |step| say(step))?;
        }
        Ok(())
    }
}

/// With nobody at a terminal, the answer is no.
fn asks(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    emit(format!("{question} [Y/n] ").as_bytes());
    let mut answer = String::new();
    let answered = io::stdin().read_line(&mut answer).context("cannot read the answer")? > 0;
    Ok(answered && ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// Gives a running hub the address that was asked for. One that is open to the LAN stays so.
fn widen(settings: &Settings, running: &Listening, asked: Reach) -> Result<()> {
    if asked == Reach::default() {
        return Ok(());
    }
    let reach = Reach { lan: asked.lan || running.asked.lan, url: asked.url };
    if reach != running.asked {
        restart::restart_hub(settings.home(), Some(&reach))?;
        say("it has restarted for the new address; tasks and sessions run on");
    }
    Ok(())
}

fn say_next_steps(settings: &Settings, repo: &Repo, listening: &Listening) {
    let path = repo.path.display().to_string();
    say(format_args!(
        "\nNext, in another terminal:\n  \
         cd {}\n  \
         radian arc do \"what the agent should do\"   # queue a task\n  \
         radian arc list                            # see where it stands\n  \
         radian arc diff <task>                     # read its change\n  \
         radian arc merge <task>                    # land it\n\n\
         Or open the app:",
        shlex::try_quote(&path).unwrap_or_default()
    ));
    if let Err(error) = say_sign_in_link(settings.home(), listening, true) {
        warn(format_args!("radian up: warning: there is no sign-in link: {error}"));
    }
}
