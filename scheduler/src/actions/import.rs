//! Making a draft plan of a checklist, or of GitHub issues.

use std::collections::HashMap;

use hub_core::Result;

use super::add::add_plan;
use super::{Outlined, Owner, add_outline, checked_text};
use crate::import::{Found, GitHubRepo, IssueRef, checklist, github};
use crate::model::{Phase, PlanId, Slug, TaskId};

pub enum ImportSource {
    Checklist {
        name: String,
        markdown: String,
    },
    /// Without a repository, the remote's.
    GitHub {
        repo: Option<GitHubRepo>,
        issues: Vec<IssueRef>,
        labels: Vec<String>,
    },
}

pub struct Imported {
    /// `None` if nothing was new.
    pub plan: Option<PlanId>,
    /// A line for each thing that was passed over, with the reason.
    pub skipped: Vec<String>,
}

impl Owner<'_> {
    /// Adds all that is new, in one write. What became a task before is new again only once that is cancelled.
    pub fn import(&mut self, source: ImportSource, title: Option<&str>) -> Result<Imported> {
        let config = self.project.config()?;
        let Found { title: own_title, request, tasks, mut skipped } = match source {
            ImportSource::Checklist { name, markdown } => {
                checklist::read(&name, &checked_text("checklist", &markdown)?)?
            }
            ImportSource::GitHub { repo, issues, labels } => {
                github::read(self.project, repo, &issues, &labels, self.stop)?
            }
        };
        let title = title.unwrap_or(&own_title);
        let plan = self.project.write(|store| {
            let snapshot = self.project.store.snapshot()?;
            let live = snapshot.tasks().filter(|task| task.phase() != Phase::Cancelled);
            let known = live.filter_map(|task| Some((task.source.as_deref()?, &task.id))).collect();
            let outline = without(tasks, &known, &mut skipped);
            if outline.is_empty() {
                return Ok(None);
            }
            let plan = add_plan(store, &config, &Slug::from_words(title, "import")?, title, &request)?;
            add_outline(store, &config, &plan, &outline).map(|_| Some(plan))
        })?;
        Ok(Imported { plan, skipped })
    }
}

/// Leaves out the tasks that are `known` by their source. Each task may come only after earlier ones.
fn without(tasks: Vec<Outlined>, known: &HashMap<&str, &TaskId>, skipped: &mut Vec<String>) -> Vec<Outlined> {
    // For each task so far, the places of those that stand for it.
    let (mut kept, mut places) = (Vec::new(), Vec::<Vec<usize>>::new());
    for task in tasks {
        let after = task.after.iter().filter_map(|&first| places.get(first)).flatten().copied().collect();
        if let Some(id) = task.source.as_deref().and_then(|source| known.get(source)) {
            skipped.push(format!("{}: it is already {id}", task.title));
            places.push(after);
        } else {
            places.push(vec![kept.len()]);
            kept.push(Outlined { after, ..task });
        }
    }
    kept
}
