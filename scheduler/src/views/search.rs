//! Full-text search over repositories: their sessions, plans, tasks and workers' conversations.

use std::path::Path;

use hub_core::files::Stamp;
use hub_core::{Result, Settings, digest};
use sessions::catalog::{Catalog, Document, Hit, Name, SearchIndex};
use sessions::transcript::worker_log;

use crate::Project;
use crate::model::RECORDS_HEADING;
use crate::records::CONVERSATION_FILE;
use crate::store::Snapshot;

/// Each of `roots` must be canonical. One with no task store has only its sessions.
pub fn search(
    settings: &Settings,
    catalog: &Catalog,
    roots: &[&Path],
    query: &str,
    limit: u32,
) -> Result<Vec<Hit>> {
    let mut index = SearchIndex::new(catalog.dir());
    for root in roots {
        let project = Project::at(settings.clone(), root.to_path_buf());
        let snapshot = project.store.snapshot().ok();
        let documents: Vec<_> = snapshot.iter().flat_map(|snapshot| documents(&project, snapshot)).collect();
        index.refresh(catalog, root, &documents)?;
    }
    index.find(query, roots, limit)
}

fn documents<'a>(project: &'a Project, snapshot: &'a Snapshot) -> impl Iterator<Item = Document<'a>> {
    let written = |name, id: &str, title: &str, body: &str| {
        let text = if body.trim_start().starts_with(title) {
            format!("{body}\n{id}")
        } else {
            format!("{title}\n{body}\n{id}")
        };
        Document { name, version: digest::sha256(&text), texts: Box::new(move || vec![text.clone()]) }
    };
    let plans = snapshot.plans().into_iter().map(move |plan| {
        let body = plan.body.replace(RECORDS_HEADING, "");
        written(Name::Plan { plan: plan.id.to_string() }, plan.id.as_str(), &plan.title, &body)
    });
    let tasks = snapshot.tasks().map(move |task| {
        written(Name::Task { task: task.id.to_string() }, task.id.as_str(), &task.title, &task.body)
    });
    let attempts = snapshot
        .tasks()
        .flat_map(|task| (1..=task.attempt).map(|number| task.id.attempt(number)))
        .filter_map(|attempt| {
            let log = project.layout.attempt(&attempt).join(CONVERSATION_FILE);
            Some(Document {
                name: Name::Attempt { task: attempt.task.to_string(), attempt: attempt.number },
                // The log only grows.
                version: Stamp::of(&log)?.size().to_string(),
                texts: Box::new(move || {
                    worker_log::conversation(&log).into_iter().flatten().map(|entry| entry.text).collect()
                }),
            })
        });
    plans.chain(tasks).chain(attempts)
}
