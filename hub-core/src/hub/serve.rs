//! The life of the hub process: take the lock, listen, run the plugins, then stop or restart.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::serve::ListenerExt;
use futures_util::FutureExt;
use rustix::process::WaitOptions;
use tokio_rustls::TlsAcceptor;

use super::loops::Loops;
use super::restart::{self, Restart};
use super::tls::{Certificate, TlsListener};
use super::{Hub, Listening, Reach};
use crate::config::HubConfig;
use crate::files::{self, Durability};
use crate::lock::{self, Holder, Lock};
use crate::plugin::{Closing, Plugins, Watcher};
use crate::process::Stop;
use crate::registry::Registry;
use crate::token::TokenFile;
use crate::{Context, Home, Result, Settings, bail, err, http, terminal};

const LOCK_FILE: &str = "hub.lock";
const ADDRESS_FILE: &str = "address";
/// How long requests in flight get to finish when the hub stops.
const HTTP_GRACE: Duration = Duration::from_secs(3);
const MAX_ASYNC_THREADS: usize = 4;

/// Checks all that [`run`] would refuse to start with, and warns of configuration keys that nothing reads.
pub fn check(settings: &Settings, reach: &Reach) -> Result<()> {
    Plugins::registered()?;
    Registry::of(settings.home()).read()?;
    TokenFile::of(settings.home()).read()?;
    for key in settings.check()? {
        let file = settings.file().path().display();
        terminal::warn(format_args!("hub: warning: {file}: unknown key `{key}` is skipped"));
    }
    let config = settings.section::<HubConfig>()?;
    config.tls.as_ref().map(Certificate::load).transpose()?;
    // A restart must not trade a working address for one that cannot be had. The port in use now will be free.
    if let Some(running) = running(settings.home())? {
        let wanted = Listening::of(&config, reach.clone()).socket;
        bind(if wanted.port() == running.listening.socket.port() {
            (wanted.ip(), 0).into()
        } else {
            wanted
        })?;
    }
    Ok(())
}

/// Runs a hub until SIGINT or SIGTERM. `on_listening` is called once it has its port.
pub fn run(settings: Settings, reach: Reach, on_listening: impl FnOnce(&Listening)) -> Result<()> {
    let signalled = Stop::on_signals()?;
    // Children of the hub that this process was before a restart may have ended meanwhile.
    while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG) {}

    let home = settings.home();
    let mut hub_lock = take_lock(home)?;
    check(&settings, &reach)?;
    let (config, plugins) = (settings.section::<HubConfig>()?, Arc::new(Plugins::registered()?));
    TokenFile::of(home).read_or_create()?;
    let listening = Listening::of(&config, reach);
    let port = listen(home, &config, &listening)?;
    on_listening(&listening);

    let new_hub = || Hub::new(settings.clone(), config.clone(), listening.clone(), Arc::clone(&plugins));
    let mut hub = new_hub();
    loop {
        serve(&hub, &port, &signalled)?;
        let Some(request) = hub.service::<Restart>().requested().filter(|_| !signalled.is_requested()) else {
            return Ok(());
        };
        let Err(error) = restart::exec(&hub, &request, hub_lock, &signalled) else { return Ok(()) };
        hub_lock = take_lock(home)?;
        announce(home, &listening)?;
        hub = new_hub();
        hub.service::<Restart>().failed(request, error);
    }
}

/// The hub that is running for a home.
pub struct Running {
    pub holder: Holder,
    pub listening: Listening,
}

pub fn running(home: &Home) -> Result<Option<Running>> {
    let Some(holder) = lock::holder(&home.hub_dir().join(LOCK_FILE)) else { return Ok(None) };
    Ok(files::read_json(&home.hub_dir().join(ADDRESS_FILE))?.map(|listening| Running { holder, listening }))
}

/// Where the running hub listens, or else where one that was started now would.
pub fn listening(settings: &Settings) -> Result<Listening> {
    let configured = Listening::of(&settings.section()?, Reach::default());
    Ok(running(settings.home())?.map_or(configured, |running| running.listening))
}

fn take_lock(home: &Home) -> Result<Lock> {
    files::create_private_dir(&home.hub_dir())?;
    let path = home.hub_dir().join(LOCK_FILE);
    let Some(lock) = Lock::take(&path, Lock::BRIEFLY)? else {
        let holder = lock::holder(&path).unwrap_or(Holder::Unknown);
        bail!(Failed, "another hub holds {} ({holder}); use that one, or stop it first", path.display());
    };
    // An earlier hub's address must not pass for this one's.
    files::remove(&home.hub_dir().join(ADDRESS_FILE))?;
    lock.signed()
}

struct Port {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
}

fn listen(home: &Home, config: &HubConfig, listening: &Listening) -> Result<Port> {
    let address = listening.socket;
    let listener = bind(address)?;
    listener.set_nonblocking(true).context("cannot listen")?;
    announce(home, listening)?;
    terminal::say(format_args!("hub: listening on {address}"));
    let certificate = config.tls.as_ref().map(Certificate::load).transpose()?;
    if let Some(certificate) = &certificate {
        let origin = listening.origin()?;
        if !certificate.is_for(&origin) {
            terminal::warn(format_args!(
                "hub: warning: the certificate is not for {}, so browsers will object; set `hub.url` to an \
                 address that it is for",
                origin.host()
            ));
        }
    } else if !address.ip().to_canonical().is_loopback() {
        terminal::warn(format_args!(
            "hub: warning: {} is not loopback, so the bearer token and every request travel unencrypted on that \
             network; `tailscale serve`, an ssh forward or `hub.tls` is the encrypted way",
            address.ip()
        ));
    }
    Ok(Port { listener, tls: certificate.map(Certificate::acceptor).transpose()? })
}

fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => {
            err!(Failed, "port {} is in use; free it, or set another as `hub.port`", address.port())
        }
        _ => err!(Failed, "cannot listen on {}: {error}; check `hub.bind` and `hub.port`", address.ip()),
    })
}

fn announce(home: &Home, listening: &Listening) -> Result<()> {
    files::write_json(&home.hub_dir().join(ADDRESS_FILE), listening, Durability::Unsynced)
}

/// Runs every plugin until a signal or a restart, and returns once all have stopped.
fn serve(hub: &Hub, port: &Port, signalled: &Stop) -> Result<()> {
    let stop = hub.stop().clone();
    let _on_signal = signalled.listen(move || stop.request());
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_ASYNC_THREADS));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let runtime = runtime.context("cannot start the async runtime")?;

    let loops = hub.service::<Loops>();
    let (mut events, sleepers) = (hub.bus().subscribe(), Arc::clone(&loops));
    // Before the first request is read, so that no answer says that a repository is not scheduled yet.
    loops.reconcile(hub)?;
    runtime.spawn(async move {
        loop {
            sleepers.wake(events.next().await.ok().as_ref());
        }
    });
    for watcher in hub.plugins().watchers() {
        runtime.spawn(keep_watching(watcher, hub.clone()));
    }
    let listener = port.listener.try_clone().context("cannot listen")?;
    let server = runtime.spawn(answer_requests(hub.clone(), listener, port.tls.clone()));

    runtime.block_on(hub.stop().requested());
    let restarting = hub.service::<Restart>().requested().is_some() && !signalled.is_requested();
    loops.close(if restarting { Closing::Handover } else { Closing::Stop });
    let served = runtime.block_on(async { tokio::time::timeout(HTTP_GRACE, server).await });
    runtime.shutdown_background();
    served.map_or(Ok(()), |served| served.context("the HTTP server failed")?)
}

async fn answer_requests(hub: Hub, listener: TcpListener, tls: Option<TlsAcceptor>) -> Result<()> {
    let stop = hub.stop().clone();
    let served = AssertUnwindSafe(async {
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
        let (router, stopped) = (http::router(&hub), async move { stop.requested().await });
        match tls {
            Some(tls) => {
                axum::serve(TlsListener::new(listener, tls), router).with_graceful_shutdown(stopped).await
            }
            None => axum::serve(listener, router).with_graceful_shutdown(stopped).await,
        }
    });
    let served = served.catch_unwind().await;
    // A hub that cannot answer must not live on unseen.
    hub.stop().request();
    served.map_err(|_| err!(Failed, "the registered routes clash"))?.context("the HTTP server failed")
}

async fn keep_watching(watcher: &'static dyn Watcher, hub: Hub) {
    const FIRST_PAUSE: Duration = Duration::from_millis(100);
    const LONGEST_PAUSE: Duration = Duration::from_secs(30);

    let mut pause = FIRST_PAUSE;
    loop {
        let started = Instant::now();
        let error = match AssertUnwindSafe(watcher.watch(hub.clone())).catch_unwind().await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => error,
            Err(_) => err!(Failed, "it panicked"),
        };
        if hub.stop().is_requested() {
            return;
        }
        pause = if started.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
        tracing::warn!("the watcher `{}` failed: {error}; starting it again in {pause:?}", watcher.name());
        tokio::time::sleep(pause).await;
    }
}
