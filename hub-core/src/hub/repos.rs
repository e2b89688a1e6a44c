//! The running hub's view of the registry, and the loop that keeps one set of loops per repository.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::loops::Loops;
use super::{Hub, Service};
use crate::bus::Event;
use crate::files::Stamp;
use crate::plugin::{Loop, Pass, Plugin, Scope};
use crate::registry::{self, Registry, Repo};
use crate::{Error, Result, locked};

/// Event: the list of repositories is different.
pub struct RegistryChanged;

struct LastRead(Mutex<Read>);

#[derive(Default)]
struct Read {
    stamp: Option<Stamp>,
    repos: Arc<[Repo]>,
    problem: Option<Error>,
}

impl Service for LastRead {
    fn new(_: &Hub) -> Self {
        Self(Mutex::default())
    }
}

impl Hub {
    /// The registered repositories: while the file is broken, those of its last good reading. Blocks.
    pub fn repos(&self) -> Arc<[Repo]> {
        let registry = Registry::of(self.settings().home());
        let last_read = self.service::<LastRead>();
        let mut read = locked(&last_read.0);
        let stamp = Stamp::of(&registry.path());
        if stamp.is_none() || stamp != read.stamp {
            read.stamp = stamp.and_then(Stamp::settled);
            let result = registry.read_tolerantly();
            let earlier_problem = std::mem::replace(&mut read.problem, result.as_ref().err().cloned());
            match result {
                Ok(repos) if *repos != *read.repos => {
                    read.repos = repos.into();
                    self.bus().publish(RegistryChanged);
                }
                Err(error) if read.problem != earlier_problem => {
                    tracing::warn!("{error}; the hub keeps the repositories that it had");
                }
                _ => {}
            }
        }
        Arc::clone(&read.repos)
    }

    /// Blocks.
    pub fn repo(&self, name: &str) -> Result<Repo> {
        registry::find(&self.repos(), name).cloned()
    }
}

struct FollowRegistry;

inventory::submit! { Plugin::Loop(&FollowRegistry) }

impl Loop for FollowRegistry {
    fn name(&self) -> &'static str {
        "registry"
    }

    fn scope(&self) -> Scope {
        Scope::Hub(|context| Box::new(Reconcile(context.hub)))
    }

    fn wakes_on(&self, event: &Event, _: Option<&Repo>) -> bool {
        event.is::<RegistryChanged>()
    }
}

struct Reconcile(Hub);

impl Pass for Reconcile {
    fn run(&mut self) -> Result<Option<Duration>> {
        self.0.service::<Loops>().reconcile(&self.0).map(|()| None)
    }
}
