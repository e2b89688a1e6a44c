//! What the agent is told.

use std::fs;

use hub_core::{Context, Result, bail, files, text};
use sessions::transcript::worker_log;

use super::worker::Worker;
use super::workspace::Workspace;
use crate::records::CONVERSATION_FILE;
use crate::shell::indented;

const MAX_REPORT_CHARS: usize = 8000;
const MAX_WORKER_BRIEF_BYTES: u64 = 32 << 10;

pub(super) struct Prompts {
    pub fresh: String,
    /// For a session that has seen the previous attempt.
    pub resumed: String,
}

impl Worker<'_> {
    pub(super) fn prompts(&self, workspace: &Workspace, notes: &mut Vec<String>) -> Prompts {
        let brief = if self.task.body.trim().is_empty() { &self.task.title } else { &self.task.body };
        let standing_brief = self.worker_brief().unwrap_or_else(|why| {
            notes.push(format!("worker-brief.md skipped: {why}"));
            None
        });
        let troubles = (!workspace.troubles.is_empty()).then(|| workspace.troubles.join("\n\n"));
        let compose = |previous_attempt| {
            let earlier = [self.conflicts(workspace), troubles.clone(), previous_attempt];
            let heading = earlier.iter().any(Option::is_some).then(|| "## The task".to_owned());
            let sections = earlier.into_iter().chain([
                heading,
                Some(brief.clone()),
                self.checks(),
                standing_brief.clone(),
            ]);
            sections
                .flatten()
                .map(|section| format!("{}\n", section.trim_end()))
                .collect::<Vec<_>>()
                .join("\n")
        };
        Prompts { fresh: compose(self.previous_attempt()), resumed: compose(None) }
    }

    fn conflicts(&self, workspace: &Workspace) -> Option<String> {
        let (branch, paths) = (self.config.target_branch(), indented(&workspace.conflicts.join("\n")));
        (!paths.is_empty()).then(|| format!("## Conflicts\n\nMerging `{branch}` into your branch left conflicts. Resolve them first:\n\n{paths}"))
    }

    fn previous_attempt(&self) -> Option<String> {
        let report_of = |number| {
            let log = self.project.layout.attempt(&self.task.id.attempt(number)).join(CONVERSATION_FILE);
            worker_log::report(&log).ok().flatten()
        };
        let report = (1..self.task.attempt)
            .rev()
            .find_map(report_of)
            .map(|report| text::shorten(&report, MAX_REPORT_CHARS).into_owned());
        let range = self.task.base_sha.as_ref().zip(self.task.head_sha.as_ref());
        let commits = range.and_then(|(base, head)| self.repository.describe(base, head).ok());
        let known: String =
            [report, commits].into_iter().flatten().map(|part| format!("\n{}", indented(&part))).collect();
        (self.task.attempt > 1).then(|| {
            format!("## Where the previous attempt left off\n\nIts files are still here, committed or not.\n{known}")
        })
    }

    fn checks(&self) -> Option<String> {
        let (_, profile) = self.config.profile_of(&self.task).ok()?;
        let lines = indented(&profile.commands.join("\n"));
        (!lines.is_empty()).then(|| {
            format!("## Checks\n\nBefore your work is merged, these must pass in a fresh clone:\n\n{lines}")
        })
    }

    fn worker_brief(&self) -> Result<Option<String>> {
        let path = self.project.layout.store.join("worker-brief.md");
        match files::unless_missing(fs::metadata(&path)).at(&path)? {
            Some(file) if !file.is_file() => bail!(Invalid, "it is not a regular file"),
            Some(file) if file.len() > MAX_WORKER_BRIEF_BYTES => bail!(Invalid, "it is over 32 KiB"),
            _ => Ok(files::read_text(&path)?.map(|brief| text::normalize(&brief).into_owned())),
        }
    }
}
