//! `radian exec`: hosts a session in this process.

mod export;
mod foreground;
mod list;

use std::path::PathBuf;
use std::time::Duration;

use clap::ArgGroup;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hub_core::process::Stop;
use hub_core::{Error, Result, Settings, terminal};
use sessions::host::{ApprovalPolicy, Host, HostOptions, Mode, Opening};
use sessions::journal::record::Thinking;
use sessions::journal::{SessionId, SessionsDir};
use strum::VariantNames;

pub(super) const FAILED: u8 = 1;
pub(super) const REFUSED: u8 = 2;

#[derive(clap::Args)]
#[group(skip)]
#[command(group = ArgGroup::new("action").args(["prompt", "list", "export", "hub_held"]))]
pub struct Command {
    /// Run one turn and exit; `-` reads the prompt from standard input
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Attach an image to the prompt
    #[arg(long, value_name = "PATH", requires = "prompt")]
    image: Vec<PathBuf>,
    /// What to print on standard output
    #[arg(long, value_enum, value_name = "FORM", default_value_t)]
    output: foreground::Output,
    /// The folder that the agent works in
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
    /// Give the new session this id
    #[arg(long, value_name = "ID", conflicts_with = "resume")]
    session_id: Option<String>,
    /// Continue this session
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Where journals are kept [default: $RADIAN_SESSION_DIR, else $RADIAN_HOME/sessions]
    #[arg(long, value_name = "DIR")]
    session_dir: Option<PathBuf>,
    /// The agent, by its name in `radian agent list`
    #[arg(long, value_name = "AGENT")]
    provider: Option<String>,
    /// One of the models that the agent offers
    #[arg(long)]
    model: Option<String>,
    /// How hard the model thinks, where the agent lets that be set
    #[arg(long, value_name = "LEVEL", value_parser = one_of::<Thinking>())]
    thinking: Option<Thinking>,
    /// `full` turns the sandbox off [default: permissions.profile, else workspace]
    #[arg(long, value_parser = ["workspace", "full"])]
    profile: Option<String>,
    /// What becomes of the agent's requests for permission [default: permissions.approval, else on-ask]
    #[arg(long, value_name = "POLICY", value_parser = one_of::<ApprovalPolicy>())]
    approval: Option<ApprovalPolicy>,
    /// Allow all that the agent asks for, as `--approval auto` does
    #[arg(long, conflicts_with = "approval")]
    yes: bool,
    /// List this workspace's sessions: id, created, last activity, messages
    #[arg(long, conflicts_with_all = ["session_id", "resume"])]
    list: bool,
    /// Print a session, with secrets masked
    #[arg(long, value_name = "ID", conflicts_with_all = ["session_id", "resume"])]
    export: Option<String>,
    #[command(flatten)]
    export_options: export::Options,
    /// Take every input from the control port. This is how the hub starts a session
    #[arg(long, hide = true)]
    hub_held: bool,
    #[arg(long, hide = true, requires = "hub_held", default_value_t = 3600)]
    hub_idle_secs: u64,
}

impl Command {
    /// Prints any error, and returns the exit code.
    pub fn run(self, settings: Result<Settings>) -> u8 {
        settings.and_then(|settings| self.dispatch(settings)).unwrap_or_else(|error| report(&error, REFUSED))
    }

    /// An error is a refusal to start.
    fn dispatch(self, settings: Settings) -> Result<u8> {
        let dir = SessionsDir::new(settings.home(), self.session_dir.clone());
        if self.list {
            return list::list(dir, &self.workspace).map(|()| 0);
        }
        if let Some(id) = &self.export {
            return self.export_options.export(&settings, &dir, &self.workspace, &id.parse()?).map(|()| 0);
        }
        let options = |mode, stop| self.host_options(settings, dir, mode, stop);
        if let Some(prompt) = &self.prompt {
            return foreground::one_turn(
                options(Mode::OneTurn, Stop::default())?,
                prompt,
                &self.image,
                self.output,
            );
        }
        if !self.hub_held {
            return foreground::converse(options(Mode::Terminal, Stop::default())?, self.output);
        }
        let mode = Mode::HubHeld { idle: Duration::from_secs(self.hub_idle_secs) };
        let host = Host::start(options(mode, Stop::on_signals()?)?)?;
        Ok(host.wait().map_or_else(|error| report(&error, FAILED), |()| 0))
    }

    fn host_options(
        &self,
        settings: Settings,
        sessions_dir: SessionsDir,
        mode: Mode,
        stop: Stop,
    ) -> Result<HostOptions> {
        let settings = match &self.profile {
            Some(profile) => settings.with_value("permissions", "profile", profile)?,
            None => settings,
        };
        let session = match (&self.resume, &self.session_id) {
            (Some(id), _) => Opening::Resume(id.parse()?),
            (None, Some(id)) => Opening::New(id.parse()?),
            (None, None) => Opening::New(SessionId::generate()),
        };
        let provider = self.provider.as_deref().map(|name| {
            name.parse().map_err(|why| sessions::host::unknown_route(name, self.model.as_deref(), why))
        });
        let approval = self.approval.or(self.yes.then_some(ApprovalPolicy::Auto));
        Ok(HostOptions {
            sessions_dir,
            workspace: self.workspace.clone(),
            session,
            provider: provider.transpose()?,
            model: self.model.clone(),
            thinking: self.thinking,
            approval: approval.map_or_else(|| ApprovalPolicy::configured(&settings), Ok)?,
            settings,
            mode,
            stop,
        })
    }
}

pub(super) fn report(error: &Error, code: u8) -> u8 {
    terminal::warn(format_args!("radian: {error}"));
    code
}

fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}
