//! A reviewer that does as a test says, one script for each of its sessions.

use std::cell::Cell;

use serde_json::{Value, json};

use super::Repo;

pub const STAGES: &str = "[{ stage = 'commands' }, { stage = 'review' }, { stage = 'human' }]";

pub struct Reviewer<'r> {
    repo: &'r Repo<'r>,
    scripts: Cell<u32>,
}

impl<'r> Reviewer<'r> {
    /// Adds the `review` stage to the default profile.
    pub fn of(repo: &'r Repo<'r>) -> Self {
        let scripts = repo.world.path("shared/reviews");
        let next = format!("OBEY: set -- {}/*; cat \"$1\"; rm \"$1\"", scripts.display());
        repo.write(".radian/review.md", &next);
        repo.configure(&format!(
            "gate.profiles.default.stages = {STAGES}\ngate.reviewers.default.prompt_file = '.radian/review.md'"
        ));
        Self { repo, scripts: Cell::new(10) }
    }

    /// Queues the directives for a session. It first says its prompt, for [`Self::conversation`].
    pub fn will(&self, directives: &str) -> &Self {
        let number = self.scripts.replace(self.scripts.get() + 1);
        self.repo
            .world
            .write(format!("shared/reviews/{number}"), format!("PROMPT:\nRUN: true\n{directives}"));
        self
    }

    pub fn will_find(&self, findings: &[Value]) -> &Self {
        self.will(&report(findings))
    }

    /// All that was said in one session, still as JSON.
    pub fn conversation(&self, task: &str, attempt: u32, run: u32) -> String {
        let log = format!("runs/{task}/attempts/{task}-{attempt}/reviews/{run}/result.jsonl");
        self.repo.world.read(self.repo.store(&log))
    }
}

pub fn report(findings: &[Value]) -> String {
    format!("JSON: {}", json!({"summary": "Looked at it.", "findings": findings, "verified": ["It builds"]}))
}

pub fn finding(severity: &str, file: &str, line: u32, summary: &str) -> Value {
    json!({"severity": severity, "file": file, "line": line, "summary": summary})
}
