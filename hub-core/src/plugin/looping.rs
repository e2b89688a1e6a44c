use std::fmt;
use std::time::Duration;

use crate::bus::Event;
use crate::process::Stop;
use crate::registry::Repo;
use crate::{Hub, Result};

/// A blocking pass, repeated on an OS thread of its own.
pub trait Loop: Sync {
    fn name(&self) -> &'static str;

    fn scope(&self) -> Scope;

    /// The longest wait between two passes.
    fn interval(&self, hub: &Hub) -> Duration {
        hub.config().interval()
    }

    /// Whether `event` calls for a pass now. `repo` is this instance's repository, if it has one.
    fn wakes_on(&self, _event: &Event, _repo: Option<&Repo>) -> bool {
        false
    }
}

/// How many instances of a loop run, and how to make one. Making one must be quick.
#[derive(Clone, Copy)]
pub enum Scope {
    Hub(fn(LoopContext) -> Box<dyn Pass>),
    PerRepo(fn(LoopContext, &Repo) -> Box<dyn Pass>),
}

pub struct LoopContext {
    pub hub: Hub,
    /// Requested when this instance is to end. A long pass should give up early.
    pub stop: Stop,
}

/// One running instance of a [`Loop`].
pub trait Pass: Send {
    /// One pass. It may ask for the next to come within a time shorter than the interval.
    ///
    /// The same error from three passes, an interval apart, stops this instance.
    fn run(&mut self) -> Result<Option<Duration>>;

    /// Records something that the hub has to say about this instance, such as a pass's error.
    fn log(&mut self, line: &str) {
        crate::terminal::warn(line);
    }

    fn close(&mut self, _why: Closing) {}
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Closing {
    /// The hub is ending, or the pass keeps failing: end what was started.
    Stop,
    /// The hub is restarting, or the repository left the registry: leave what was started running.
    Handover,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hub(_) => "one for the hub",
            Self::PerRepo(_) => "one per repository",
        })
    }
}
