//! One running hub: what its plugins share, and how it starts, stops and restarts.

mod home_watcher;
mod loops;
mod reach;
mod repos;
mod restart;
mod serve;
mod tls;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

pub use loops::{LoopStatus, LoopsChanged};
pub use reach::{Listening, Reach, lan_interfaces};
pub use repos::RegistryChanged;
pub use serve::{Running, check, listening, run, running};
pub use tls::tls_provider;

use crate::bus::Bus;
use crate::config::HubConfig;
use crate::http::Gate;
use crate::plugin::Plugins;
use crate::process::Stop;
use crate::{Settings, digest, locked};

/// A handle on the hub. All state hangs off it, so several hubs can share a process.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    settings: Settings,
    config: HubConfig,
    listening: Listening,
    plugins: Arc<Plugins>,
    instance: String,
    gate: Gate,
    bus: Bus,
    stop: Stop,
    services: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// State that plugins share, one value per hub, made when it is first asked for.
pub trait Service: Send + Sync + 'static {
    /// Must be quick: it may run on an async thread.
    fn new(hub: &Hub) -> Self;
}

impl Hub {
    fn new(settings: Settings, config: HubConfig, listening: Listening, plugins: Arc<Plugins>) -> Self {
        Self(Arc::new(Shared {
            gate: Gate::new(settings.home()),
            settings,
            config,
            listening,
            plugins,
            instance: digest::random_hex::<8>(),
            bus: Bus::default(),
            stop: Stop::default(),
            services: Mutex::default(),
        }))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub fn config(&self) -> &HubConfig {
        &self.0.config
    }

    pub fn listening(&self) -> &Listening {
        &self.0.listening
    }

    pub fn plugins(&self) -> &Plugins {
        &self.0.plugins
    }

    /// Differs after every restart, which the pid does not.
    pub fn instance(&self) -> &str {
        &self.0.instance
    }

    pub fn bus(&self) -> &Bus {
        &self.0.bus
    }

    /// Requested once the hub begins to stop or to restart.
    pub fn stop(&self) -> &Stop {
        &self.0.stop
    }

    pub fn service<S: Service>(&self) -> Arc<S> {
        // A cell per service, so that making one may ask for another.
        let empty_cell = || Arc::new(OnceLock::<Arc<S>>::new()) as _;
        let cell = Arc::clone(locked(&self.0.services).entry(TypeId::of::<S>()).or_insert_with(empty_cell));
        let cell =
            cell.downcast_ref::<OnceLock<Arc<S>>>().expect("a cell is stored under its service's type");
        Arc::clone(cell.get_or_init(|| Arc::new(S::new(self))))
    }

    pub(crate) fn gate(&self) -> &Gate {
        &self.0.gate
    }
}
