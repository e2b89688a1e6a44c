//! The threads on which loops run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde::Serialize;
use utoipa::ToSchema;

use super::restart::{BinaryChanged, Restart};
use super::{Hub, Service};
use crate::bus::Event;
use crate::plugin::{Closing, Loop, LoopContext, Pass, Scope};
use crate::process::Stop;
use crate::registry::{Repo, RepoName};
use crate::{Context, Error, Result, bail, err, locked};

/// Event: an instance of a loop started or stopped.
pub struct LoopsChanged;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct LoopStatus {
    #[schema(value_type = String)]
    pub name: &'static str,
    #[schema(required)]
    pub repo: Option<RepoName>,
    /// The error that stopped the loop, or null while it runs.
    #[schema(required)]
    pub stopped_by: Option<String>,
}

pub(super) struct Loops(Mutex<Threads>);

#[derive(Default)]
struct Threads {
    current: Vec<(Arc<Instance>, JoinHandle<()>)>,
    /// Of removed repositories, still finishing a pass.
    leaving: Vec<JoinHandle<()>>,
}

struct Instance {
    plugin: &'static dyn Loop,
    repo: Option<Repo>,
    stop: Stop,
    inbox: Mutex<Inbox>,
    bell: Condvar,
    stopped_by: Mutex<Option<Error>>,
}

#[derive(Default)]
struct Inbox {
    woken: bool,
    closing: Option<Closing>,
}

impl Service for Loops {
    fn new(_: &Hub) -> Self {
        Self(Mutex::default())
    }
}

impl Hub {
    pub fn loops(&self) -> Vec<LoopStatus> {
        let status = |instance: &Instance| LoopStatus {
            name: instance.plugin.name(),
            repo: instance.repo.as_ref().map(|repo| repo.name.clone()),
            stopped_by: locked(&instance.stopped_by).as_ref().map(Error::to_string),
        };
        locked(&self.service::<Loops>().0).current.iter().map(|(instance, _)| status(instance)).collect()
    }

    /// Starts a repository's stopped loops again. Blocks.
    pub fn restart_loops(&self, repo: &Repo) -> Result<()> {
        let loops = self.service::<Loops>();
        let stopped = |instance: &Instance| {
            instance.repo.as_ref() == Some(repo) && locked(&instance.stopped_by).is_some()
        };
        if locked(&loops.0).current.extract_if(.., |(instance, _)| stopped(instance)).count() == 0 {
            bail!(Refused, "no loop of `{}` has stopped", repo.name);
        }
        loops.reconcile(self)
    }
}

impl Loops {
    /// Starts an instance wherever one is missing, and ends those of removed repositories.
    pub fn reconcile(&self, hub: &Hub) -> Result<()> {
        let repos = hub.repos();
        let mut threads = locked(&self.0);
        if hub.stop().is_requested() {
            return Ok(());
        }
        let Threads { current, leaving } = &mut *threads;
        let before = (current.len(), leaving.len());
        let is_removed =
            |instance: &Instance| instance.repo.as_ref().is_some_and(|repo| !repos.contains(repo));
        for (instance, thread) in current.extract_if(.., |(instance, _)| is_removed(instance)) {
            instance.close(Closing::Handover);
            leaving.push(thread);
        }
        for plugin in hub.plugins().loops() {
            let wanted = match plugin.scope() {
                Scope::Hub(_) => vec![None],
                Scope::PerRepo(_) => repos.iter().map(Some).collect(),
            };
            for repo in wanted {
                let runs = |instance: &Instance| {
                    instance.plugin.name() == plugin.name() && instance.repo.as_ref() == repo
                };
                if !current.iter().any(|(instance, _)| runs(instance)) {
                    current.push(Instance::start(hub, plugin, repo)?);
                }
            }
        }
        if before != (current.len(), leaving.len()) {
            hub.bus().publish(LoopsChanged);
        }
        leaving.retain(|thread| !thread.is_finished());
        Ok(())
    }

    /// Wakes the loops that care about `event`: all of them, if events were missed.
    pub fn wake(&self, event: Option<&Event>) {
        for (instance, _) in &locked(&self.0).current {
            let cares = |event: &Event| {
                event.is::<BinaryChanged>() || instance.plugin.wakes_on(event, instance.repo.as_ref())
            };
            if event.is_none_or(cares) {
                locked(&instance.inbox).woken = true;
                instance.bell.notify_one();
            }
        }
    }

    /// Ends every loop after its pass in flight, and waits for them all.
    pub fn close(&self, why: Closing) {
        let Threads { current, leaving } = std::mem::take(&mut *locked(&self.0));
        current.iter().for_each(|(instance, _)| instance.close(why));
        for thread in current.into_iter().map(|(_, thread)| thread).chain(leaving) {
            let _ = thread.join();
        }
    }
}

impl Instance {
    fn start(
        hub: &Hub,
        plugin: &'static dyn Loop,
        repo: Option<&Repo>,
    ) -> Result<(Arc<Self>, JoinHandle<()>)> {
        let stop = Stop::default();
        let context = LoopContext { hub: hub.clone(), stop: stop.clone() };
        let pass = match (plugin.scope(), repo) {
            (Scope::Hub(open), _) => open(context),
            (Scope::PerRepo(open), Some(repo)) => open(context, repo),
            (Scope::PerRepo(_), None) => bail!(Failed, "the loop `{}` needs a repository", plugin.name()),
        };
        let (inbox, bell, stopped_by) = Default::default();
        let instance = Arc::new(Self { plugin, repo: repo.cloned(), stop, inbox, bell, stopped_by });
        let (hub, running) = (hub.clone(), Arc::clone(&instance));
        let thread =
            thread::Builder::new().name(plugin.name().into()).spawn(move || running.repeat(&hub, pass));
        Ok((instance, thread.context("cannot start a thread")?))
    }

    fn repeat(&self, hub: &Hub, mut pass: Box<dyn Pass>) {
        let interval = self.plugin.interval(hub);
        let restart = hub.service::<Restart>();
        let mut streak = ErrorStreak::default();
        let failure = loop {
            let result = catch_unwind(AssertUnwindSafe(|| pass.run()));
            let result = result.unwrap_or_else(|_| Err(err!(Failed, "the pass panicked")));
            if let Some(count) = streak.record(result.as_ref().err(), Instant::now(), interval)
                && let Err(error) = &result
            {
                pass.log(&format!("{} pass failed: {error}", self.plugin.name()));
                if count == ErrorStreak::LIMIT {
                    break error.clone();
                }
            }
            let deadlines =
                [result.ok().flatten(), restart.follow_binary(hub, self.repo.as_ref(), pass.as_mut())];
            if let Some(why) = self.sleep(deadlines.into_iter().flatten().fold(interval, Duration::min)) {
                return pass.close(why);
            }
        };
        let which = self.repo.as_ref().map(|repo| format!(" {}", repo.name)).unwrap_or_default();
        pass.log(&format!("the loop stopped after three identical errors; fix the cause, then run `radian hub restart{which}`"));
        pass.close(Closing::Stop);
        drop(pass);
        *locked(&self.stopped_by) = Some(failure);
        hub.bus().publish(LoopsChanged);
    }

    fn sleep(&self, at_most: Duration) -> Option<Closing> {
        let asleep = |inbox: &mut Inbox| !inbox.woken && inbox.closing.is_none();
        let (mut inbox, _) = self.bell.wait_timeout_while(locked(&self.inbox), at_most, asleep).ok()?;
        inbox.woken = false;
        inbox.closing
    }

    fn close(&self, why: Closing) {
        locked(&self.inbox).closing = Some(why);
        self.stop.request();
        self.bell.notify_one();
    }
}

/// Counts identical errors. Passes that events woke early do not count, or a burst would stop a loop.
#[derive(Default)]
struct ErrorStreak(Option<(Error, Instant, u32)>);

impl ErrorStreak {
    const LIMIT: u32 = 3;

    /// The streak's length, if this pass made it longer.
    fn record(&mut self, error: Option<&Error>, now: Instant, interval: Duration) -> Option<u32> {
        let count = match (&self.0, error) {
            (Some((last, at, _)), Some(error)) if last == error && now - *at < interval => return None,
            (Some((last, _, count)), Some(error)) if last == error => count + 1,
            _ => 1,
        };
        self.0 = error.map(|error| (error.clone(), now, count));
        error.map(|_| count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_identical_errors_an_interval_apart_make_a_streak() {
        let (a, b) = (err!(Failed, "a"), err!(Failed, "b"));
        let (start, mut streak) = (Instant::now(), ErrorStreak::default());
        let mut at = |seconds, error| {
            streak.record(error, start + Duration::from_secs(seconds), Duration::from_secs(5))
        };
        assert_eq!([at(0, Some(&a)), at(1, Some(&a)), at(5, Some(&a))], [Some(1), None, Some(2)]);
        assert_eq!([at(10, Some(&b)), at(15, None), at(20, Some(&b))], [Some(1), None, Some(1)]);
        assert_eq!([at(25, Some(&b)), at(30, Some(&b))], [Some(2), Some(3)]);
    }
}
