//! `radian arc gc`: what takes up space, and freeing all of it that can go without a loss.

use std::collections::BTreeSet;
use std::path::Path;

use hub_core::lock::Lock;
use hub_core::{Result, bail};

use super::clean_up::{clean_up, empty_trash, note_problem, tasks_on_disk, throw_away};
use crate::actions::Owner;
use crate::model::{Phase, State, TaskId};
use crate::{Project, checkout, folders};

struct Collector<'a> {
    project: &'a Project,
    dry_run: bool,
    freed: u64,
    failures: usize,
}

/// What became of something that takes up space.
enum Fate {
    Freed,
    Kept(String),
}

impl Owner<'_> {
    /// Says a line for each thing, with its size. With `dry_run`, it changes nothing.
    pub fn gc(&mut self, dry_run: bool) -> Result<()> {
        let (project, layout) = (self.project, &self.project.layout);
        let mut gc = Collector { project, dry_run, freed: 0, failures: 0 };
        let mut say = |line: Option<String>| line.into_iter().for_each(&mut *self.report);

        say(gc.collect("left by a clean-up that was cut short", &layout.trash(), |_| Ok(Fate::Freed)));
        let pinning = project.repository(&*project.config()?)?.pinning_tasks()?;
        for id in BTreeSet::from_iter(tasks_on_disk(layout)?.into_iter().chain(pinning)) {
            say(gc.task(&id, self.stop));
        }
        for dir in checkout::abandoned_readings(layout)? {
            say(gc.collect("the checkout of a review that died", &dir, |gc| {
                gc.free(|| checkout::remove_reading(&dir))
            }));
        }
        say(gc.collect("the gates' checkout and builds", &layout.gate_places(), Collector::gates));
        say(gc.collect("the agents' tool caches", &layout.agent_cache(), Collector::agent_cache));
        let yours = |_: &Collector<'_>| {
            Ok(Fate::Kept(format!("yours to delete, in {}", layout.restored_dir().display())))
        };
        say(gc.collect("restored workspaces", &layout.restored_dir(), yours));

        gc.free(|| empty_trash(layout))?;
        say(Some(format!("{} {}", if dry_run { "would free" } else { "freed" }, in_units(gc.freed))));
        if gc.failures > 0 {
            bail!(Failed, "{} could not be freed, and nothing of it was deleted", gc.failures);
        }
        Ok(())
    }
}

impl Collector<'_> {
    /// Nothing is said of a folder that holds nothing.
    fn collect(
        &mut self,
        what: &str,
        dir: &Path,
        free: impl FnOnce(&Self) -> Result<Fate>,
    ) -> Option<String> {
        let size = folders::size(dir);
        (size > 0).then(|| self.line(what, size, free(self)))
    }

    fn line(&mut self, what: &str, size: u64, fate: Result<Fate>) -> String {
        let (verb, why) = match fate {
            Ok(Fate::Freed) => {
                self.freed += size;
                (if self.dry_run { "would free" } else { "freed" }, String::new())
            }
            Ok(Fate::Kept(why)) => ("kept", format!(" ({why})")),
            Err(error) => {
                self.failures += 1;
                ("kept", format!(" ({error})"))
            }
        };
        format!("{verb:<10}  {:>9}  {what}{why}", in_units(size))
    }

    fn task(&mut self, id: &TaskId, stop: &hub_core::process::Stop) -> Option<String> {
        let (project, layout) = (self.project, &self.project.layout);
        let (task, size) = (project.store.task(id), folders::size(&layout.task_place(id).dir));
        let fate = match task.as_ref().map_err(Clone::clone).and_then(|task| task.trusted()) {
            Err(error) => Ok(Fate::Kept(error.to_string())),
            Ok(task) if !matches!(task.state(), State::Done | State::Failed) => {
                Ok(Fate::Kept("not finished".into()))
            }
            Ok(task) if task.phase() == Phase::Exhausted => {
                Ok(Fate::Kept("it can be retried; cancel it to free this".into()))
            }
            Ok(task) => self.free(|| clean_up(project, task, stop)).inspect_err(|error| {
                let _ = note_problem(layout, id, &error.to_string());
            }),
        };
        let phase = task.map(|task| format!("  {}", task.phase().qualified())).unwrap_or_default();
        Some(self.line(&format!("{id}{phase}"), size, fate))
    }

    fn gates(&self) -> Result<Fate> {
        let layout = &self.project.layout;
        match Lock::take(&layout.commands_lock(), Lock::BRIEFLY)? {
            Some(_turn) => self.free(|| throw_away(layout, &layout.gate_places())),
            None => Ok(Fate::Kept("a gate is running".into())),
        }
    }

    fn agent_cache(&self) -> Result<Fate> {
        let (project, layout) = (self.project, &self.project.layout);
        // Under the store's lock, so that no task is claimed meanwhile.
        project.write(|_| {
            match project.store.committed_tasks(|task| task.state() == State::Doing)?.is_empty() {
                true => self.free(|| throw_away(layout, &layout.agent_cache())),
                false => Ok(Fate::Kept("an agent is working".into())),
            }
        })
    }

    fn free(&self, free: impl FnOnce() -> Result<()>) -> Result<Fate> {
        if self.dry_run { Ok(Fate::Freed) } else { free().map(|()| Fate::Freed) }
    }
}

fn in_units(bytes: u64) -> String {
    let (unit, name) = [(1 << 30, "GiB"), (1 << 20, "MiB")]
        .into_iter()
        .find(|(unit, _)| bytes >= *unit)
        .unwrap_or((1 << 10, "KiB"));
    format!("{:.1} {name}", bytes as f64 / unit as f64)
}
