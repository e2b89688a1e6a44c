//! Accepting hand edits.

use hub_core::Result;

use super::Owner;
use crate::model::ItemId;

impl Owner<'_> {
    pub fn adopt(&mut self, id: &ItemId) -> Result<()> {
        // An edit is compared with the last version written, so that copy must be current.
        self.project.store.repair()?;
        let line = match self.project.write(|store| store.adopt(id))? {
            (kind, true) => format!("adopted {id} ({kind})"),
            (kind, false) => format!("{id} already matches arc's record ({kind})"),
        };
        self.say(line);
        Ok(())
    }

    /// Adopts every changed file, as a fresh clone of a tracked store needs. All or none.
    pub fn adopt_all(&mut self) -> Result<()> {
        self.project.store.repair()?;
        let snapshot = self.project.store.snapshot()?;
        let plans =
            snapshot.plans().into_iter().filter(|plan| !plan.is_intact()).map(|plan| plan.id.as_str());
        let tasks = snapshot.tasks().filter(|task| !task.is_intact()).map(|task| task.id.as_str());
        let lines: Vec<String> = self.project.write(|store| {
            plans
                .chain(tasks)
                .map(|id| Ok(format!("adopted {id} ({})", store.adopt(&id.parse()?)?.0)))
                .collect()
        })?;
        if lines.is_empty() {
            self.say("every file already matches arc's record".into());
        }
        lines.into_iter().for_each(|line| self.say(line));
        Ok(())
    }
}
