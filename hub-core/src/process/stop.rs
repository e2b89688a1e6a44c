//! A request to stop, which blocking and async code can both wait for.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::thread;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio_util::sync::CancellationToken;

use crate::{Context, Result, locked};

type Listener = dyn Fn() + Send + Sync;

/// Clones share one request.
#[derive(Debug, Clone, Default)]
pub struct Stop {
    token: CancellationToken,
    /// Set by the signal handler itself, before the thread that makes the request has woken.
    signalled: Arc<AtomicBool>,
    listeners: Arc<Mutex<Vec<Weak<Listener>>>>,
}

impl Stop {
    /// A stop that SIGINT and SIGTERM request, in place of ending the process.
    pub fn on_signals() -> Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM]).context("cannot handle signals")?;
        let stop = Self::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&stop.signalled))
                .context("cannot handle signals")?;
        }
        let on_signal = stop.clone();
        thread::Builder::new()
            .name("signals".into())
            .spawn(move || signals.forever().for_each(|_| on_signal.request()))
            .context("cannot start a thread")?;
        Ok(stop)
    }

    pub fn request(&self) {
        self.token.cancel();
        let listeners = std::mem::take(&mut *locked(&self.listeners));
        listeners.iter().filter_map(Weak::upgrade).for_each(|listener| listener());
    }

    pub fn is_requested(&self) -> bool {
        self.token.is_cancelled() || self.signalled.load(Ordering::SeqCst)
    }

    pub async fn requested(&self) {
        self.token.cancelled().await;
    }

    /// Waits for a call that cannot be interrupted. On a stop it is abandoned to its thread: `None`.
    pub fn unless_requested<T: Send + 'static>(
        &self,
        wait: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let (on_done, outcome) = mpsc::channel();
        let on_stop = on_done.clone();
        let _listening = self.listen(move || drop(on_stop.send(None)));
        thread::Builder::new().spawn(move || drop(on_done.send(Some(wait())))).ok()?;
        outcome.recv().ok()?
    }

    /// Calls `listener` once a stop is requested, even if one was already, while the guard lives.
    #[must_use]
    pub fn listen(&self, listener: impl Fn() + Send + Sync + 'static) -> impl Send + Sync + 'static {
        let listener: Arc<Listener> = Arc::new(listener);
        let mut listeners = locked(&self.listeners);
        if self.is_requested() {
            listener();
        } else {
            listeners.retain(|earlier| earlier.strong_count() > 0);
            listeners.push(Arc::downgrade(&listener));
        }
        listener
    }
}
