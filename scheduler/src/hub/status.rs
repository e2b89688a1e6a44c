//! The hub's status lines, printed at the start and whenever they change.

use std::time::Duration;

use hub_core::bus::Event;
use hub_core::hub::LoopsChanged;
use hub_core::plugin::{Pass, Scope};
use hub_core::registry::Repo;
use hub_core::{Hub, Loop, Plugin, Result, terminal};

use super::{SchedulingChanged, StoreChanged, capacity};

struct Status;

inventory::submit! { Plugin::Loop(&Status) }

impl Loop for Status {
    fn name(&self) -> &'static str {
        "status"
    }

    fn scope(&self) -> Scope {
        Scope::Hub(|context| Box::new(Printer { hub: context.hub, printed: String::new() }))
    }

    fn wakes_on(&self, event: &Event, _: Option<&Repo>) -> bool {
        event.is::<StoreChanged>() || event.is::<SchedulingChanged>() || event.is::<LoopsChanged>()
    }
}

struct Printer {
    hub: Hub,
    printed: String,
}

impl Pass for Printer {
    fn run(&mut self) -> Result<Option<Duration>> {
        let hub = &self.hub;
        // A task of a repository that we only read can free room too, and no pass of ours sees that.
        let look_again = capacity::call_next(hub);

        let (loops, cap) = (hub.loops(), hub.config().concurrency.get());
        let mut lines = vec![format!("hub: {} in doing, cap {cap}", capacity::tasks_in_doing(hub))];
        for repo in hub.repos().iter() {
            let Some(schedule) =
                loops.iter().find(|it| it.name == "schedule" && it.repo.as_ref() == Some(&repo.name))
            else {
                return Ok(look_again); // Its loop is about to start, which will wake this one.
            };
            let standing = match (super::project(hub, repo).scheduler(), &schedule.stopped_by) {
                (_, Some(error)) => format!("stopped ({error})"),
                (Some(holder), None) if super::is_us(holder) => "scheduled".into(),
                (Some(holder), None) => format!("read-only ({holder})"),
                (None, None) => "not scheduled".into(),
            };
            lines.push(format!("{}  {}  {standing}", repo.name, repo.path.display()));
        }
        let status = lines.join("\n");
        if status != self.printed && !hub.stop().is_requested() {
            terminal::say(&status);
            self.printed = status;
        }
        Ok(look_again)
    }
}
