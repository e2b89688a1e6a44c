//! From a host's options to a running session.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hub_core::process::Stop;
use hub_core::{Context, ErrorKind, Result, bail, terminal};
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;

use super::config::{ControlConfig, ModelConfig};
use super::connection::{Connection, Launcher, Wish, unknown_route};
use super::history::History;
use super::recorder::Recorder;
use super::session::{Rules, Session};
use super::{HostOptions, Mode, Opening};
use crate::agents::{self, Agent, AgentName, Readiness};
use crate::control::{Mail, Mailbox, Server};
use crate::journal::record::{ConfigChange, SessionCreated};
use crate::journal::{SessionId, Writer};
use crate::sandbox::Backend;

/// How long open connections have for their last lines.
const TIME_TO_HANG_UP: Duration = Duration::from_millis(250);
/// A host that is closing has no port, but holds its journal until its agent has gone.
const TIME_TO_HAND_OVER: Duration = Duration::from_secs(10);

/// The whole life of a host. `on_open` is called once it can be used.
pub(super) fn run(
    options: HostOptions,
    mailbox: Mailbox,
    mail: UnboundedReceiver<Mail>,
    on_open: impl FnOnce(),
) -> Result<()> {
    let HostOptions { settings, sessions_dir, workspace, session, mode, stop, .. } = &options;
    let workspace = workspace.canonicalize().at(workspace)?;
    let control: ControlConfig = settings.section()?;
    let (resumed, history) = match session {
        Opening::New(id) if sessions_dir.journal(id).exists() => return Err(sessions_dir.taken(id)),
        Opening::New(_) => (None, History::default()),
        Opening::Resume(id) => resume(&options, id).map(|(writer, history)| (Some(writer), history))?,
    };
    let wish = first_wish(&options, &history)?;
    let providers = agents::survey(settings)?.into_iter().filter(|agent| agent.status == Readiness::Ready);
    let launcher = Arc::new(Launcher {
        backend: Backend::probe(settings)?,
        settings: settings.clone(),
        sessions_dir: sessions_dir.clone(),
        providers: providers.map(|agent| agent.name).collect(),
        workspace,
        session: session.id().clone(),
    });

    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().thread_keep_alive(Duration::ZERO).build();
    runtime.context("cannot start the session's runtime")?.block_on(async {
        let connection = tokio::select! {
            () = stop.requested() => return Ok(()),
            opened = Connection::open(launcher.clone(), wish.clone(), history.agent_session.clone()) => opened?,
        };
        let server = bind(&options, &control)?;
        let route = ConfigChange { model: Some(connection.route()), thinking: wish.thinking };
        let is_new = resumed.is_none();
        let writer = match resumed {
            Some(writer) => writer,
            None => {
                let created = SessionCreated { workspace: launcher.workspace.clone(), config_snapshot: json!(route) };
                Writer::create(sessions_dir, session.id().clone(), created)?
            }
        };
        let change = ConfigChange {
            model: route.model.filter(|model| Some(model) != history.config.model.as_ref()),
            thinking: route.thinking.filter(|&level| Some(level) != history.config.thinking),
        };
        let stall = hub_core::time::limit(control.stall_secs);
        let (rules, closing) = (Rules { mode: *mode, approval: options.approval, stall }, Stop::default());
        let mut session = Session::new(rules, launcher, Recorder::new(writer), history, wish, closing.clone());
        session.adopt(connection, Some(change).filter(|change| !is_new && *change != ConfigChange::default()));

        let port = server.map(|server| tokio::spawn(server.serve(mailbox, closing)));
        on_open();
        let ended = session.run(mail, stop).await;
        if let Some(port) = port {
            let _ = timeout(TIME_TO_HANG_UP, async { Some(port.await.ok()?.join_all().await) }).await;
        }
        ended
    })
}

/// Takes over a journal, and closes what its last host left open.
fn resume(options: &HostOptions, id: &SessionId) -> Result<(Writer, History)> {
    let (path, started) = (options.sessions_dir.find_in(id, &options.workspace)?, Instant::now());
    let may_wait = || {
        matches!(options.mode, Mode::HubHeld { .. })
            && started.elapsed() < TIME_TO_HAND_OVER
            && !options.stop.is_requested()
    };
    let mut history = History::default();
    let mut writer = loop {
        match Writer::resume(&path, id.clone(), |record| history.replay(record)) {
            Err(error) if error.kind() == ErrorKind::Busy && may_wait() => {}
            resumed => break resumed?,
        }
    };
    history.close_open_work(&mut writer)?;
    Ok((writer, history))
}

/// What the options ask for, else what the session last had, else the configuration's choice.
fn first_wish(options: &HostOptions, history: &History) -> Result<Wish> {
    let (settings, configured) = (&options.settings, options.settings.section::<ModelConfig>()?);
    let earlier = history.config.model.as_ref();
    let (usual_provider, usual_model): (Option<AgentName>, _) = match earlier {
        Some(route) => (route.provider.parse().ok(), Some(route.model.clone())),
        None => (configured.provider, configured.model),
    };
    let usual = Agent::find(settings, usual_provider.as_ref()).map(|agent| agent.name);
    let provider = match &options.provider {
        None => usual.clone()?,
        Some(name) => Agent::find(settings, Some(name))
            .map(|agent| agent.name)
            .map_err(|error| unknown_route(name.as_str(), options.model.as_deref(), error))?,
    };
    Ok(Wish {
        model: options.model.clone().or(usual_model.filter(|_| usual.as_ref() == Ok(&provider))),
        insists_on_model: options.model.is_some() || earlier.is_none(),
        thinking: options.thinking.or(history.config.thinking).or(configured.thinking),
        provider,
    })
}

fn bind(options: &HostOptions, control: &ControlConfig) -> Result<Option<Server>> {
    let is_needed = matches!(options.mode, Mode::HubHeld { .. });
    if !is_needed && !control.enabled {
        return Ok(None);
    }
    let bound = Server::bind(options.settings.home());
    match &bound {
        Ok(server) => terminal::warn(format_args!("[control] {}", server.path().display())),
        Err(error) if is_needed => bail!(Setup, "a hub-held session needs its control port: {error}"),
        Err(error) => terminal::warn(format_args!("[control] disabled: {error}")),
    }
    Ok(bound.ok())
}
