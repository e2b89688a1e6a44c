//! The life of the hub process: take the lock, listen, run the plugins, then stop or restart.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::serve::ListenerExt;
use futures_util::FutureExt;
use rustix::process::WaitOptions;

use super::Hub;
use super::loops::Loops;
use super::restart::{self, Restart};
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
pub fn check(settings: &Settings) -> Result<()> {
    Plugins::registered()?;
    Registry::of(settings.home()).read()?;
    TokenFile::of(settings.home()).read()?;
    for key in settings.check()? {
        let file = settings.file().path().display();
        terminal::warn(format_args!("hub: warning: {file}: unknown key `{key}` is skipped"));
    }
    // A restart must not trade a working address for one that cannot be had. The port in use now will be free.
    if let Some(running) = running(settings.home())? {
        let wanted = settings.section::<HubConfig>()?.address();
        bind(if wanted.port() == running.address.port() { (wanted.ip(), 0).into() } else { wanted })?;
    }
    Ok(())
}

/// Runs a hub until SIGINT or SIGTERM. `on_listening` is called once it has its port.
pub fn run(settings: Settings, on_listening: impl FnOnce(SocketAddr)) -> Result<()> {
    let signalled = Stop::on_signals()?;
    // Children of the hub that this process was before a restart may have ended meanwhile.
    while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG) {}

    let home = settings.home();
    let mut hub_lock = take_lock(home)?;
    check(&settings)?;
    let (config, plugins) = (settings.section::<HubConfig>()?, Arc::new(Plugins::registered()?));
    TokenFile::of(home).read_or_create()?;
    let listener = listen(home, config.address())?;
    on_listening(config.address());

    let mut hub = Hub::new(settings.clone(), config.clone(), Arc::clone(&plugins));
    loop {
        serve(&hub, &listener, &signalled)?;
        let Some(request) = hub.service::<Restart>().requested().filter(|_| !signalled.is_requested()) else {
            return Ok(());
        };
        let Err(error) = restart::exec(&hub, hub_lock, &signalled) else { return Ok(()) };
        hub_lock = take_lock(home)?;
        announce(home, config.address())?;
        hub = Hub::new(settings.clone(), config.clone(), Arc::clone(&plugins));
        hub.service::<Restart>().failed(request, error);
    }
}

/// The hub that is running for a home.
pub struct Running {
    pub holder: Holder,
    /// Where this machine reaches it.
    pub address: SocketAddr,
}

pub fn running(home: &Home) -> Result<Option<Running>> {
    let Some(holder) = lock::holder(&home.hub_dir().join(LOCK_FILE)) else { return Ok(None) };
    Ok(files::read_json::<SocketAddr>(&home.hub_dir().join(ADDRESS_FILE))?.map(|mut address| {
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        Running { holder, address }
    }))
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

fn listen(home: &Home, address: SocketAddr) -> Result<TcpListener> {
    let listener = bind(address)?;
    listener.set_nonblocking(true).context("cannot listen")?;
    announce(home, address)?;
    terminal::say(format_args!("hub: listening on {address}"));
    if !address.ip().to_canonical().is_loopback() {
        terminal::warn(format_args!(
            "hub: warning: {} is not loopback, so the bearer token and every request travel unencrypted on that \
             network; `tailscale serve` or an ssh forward is the encrypted way",
            address.ip()
        ));
    }
    Ok(listener)
}

fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => {
            err!(Failed, "port {} is in use; free it, or set another as `hub.port`", address.port())
        }
        _ => err!(Failed, "cannot listen on {}: {error}; check `hub.bind` and `hub.port`", address.ip()),
    })
}

fn announce(home: &Home, address: SocketAddr) -> Result<()> {
    files::write_json(&home.hub_dir().join(ADDRESS_FILE), &address, Durability::Unsynced)
}

/// Runs every plugin until a signal or a restart, and returns once all have stopped.
fn serve(hub: &Hub, listener: &TcpListener, signalled: &Stop) -> Result<()> {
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
    let server = runtime.spawn(answer_requests(hub.clone(), listener.try_clone().context("cannot listen")?));

    runtime.block_on(hub.stop().requested());
    let restarting = hub.service::<Restart>().requested().is_some() && !signalled.is_requested();
    loops.close(if restarting { Closing::Handover } else { Closing::Stop });
    let served = runtime.block_on(async { tokio::time::timeout(HTTP_GRACE, server).await });
    runtime.shutdown_background();
    served.map_or(Ok(()), |served| served.context("the HTTP server failed")?)
}

async fn answer_requests(hub: Hub, listener: TcpListener) -> Result<()> {
    let stop = hub.stop().clone();
    let served = AssertUnwindSafe(async {
        let listener =
            tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
        axum::serve(listener, http::router(&hub))
            .with_graceful_shutdown(async move { stop.requested().await })
            .await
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
