//! Those of the owner's git settings that a clone needs, as text for its own `config`.

use std::fmt::Write;

use super::GitFacts;
use crate::config::WorkspaceConfig;

pub const LFS: &str = "lfs";
const CARRIED: [&str; 4] = ["core.autocrlf", "core.eol", "lfs.fetchinclude", "lfs.fetchexclude"];

#[derive(Default)]
pub struct Settings(pub String);

impl Settings {
    /// None of these makes git run a program.
    pub fn plain(facts: &GitFacts) -> Self {
        let mut settings = Self::default();
        // A parallel checkout takes a third more processor time, so it pays only with cores to spare.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        settings.add("checkout.workers", &(cores / 2).clamp(1, 8).to_string());
        settings.add("submodule.active", ".");
        CARRIED.iter().for_each(|key| settings.carry(facts, key));
        settings
    }

    /// Defines each filter as the owner has it. LFS has a usual definition, for an owner who has none.
    pub fn add_filters(&mut self, facts: &GitFacts, names: &[String]) {
        for name in names {
            let key = |part| format!("filter.{name}.{part}");
            if name == LFS && ["process", "smudge"].iter().all(|part| facts.setting(&key(part)).is_none()) {
                self.add(&key(&"process"), "git-lfs filter-process");
            }
            ["process", "smudge", "clean"].iter().for_each(|part| self.carry(facts, &key(part)));
            self.add(&key(&"required"), "true");
        }
    }

    pub fn add(&mut self, key: &str, value: &str) {
        let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let (path, name) = key.rsplit_once('.').unwrap_or_default();
        let heading = match path.split_once('.') {
            Some((section, named)) => format!("{section} \"{}\"", quoted(named)),
            None => path.to_owned(),
        };
        let _ = writeln!(self.0, "[{heading}]\n\t{name} = \"{}\"", quoted(value));
    }

    fn carry(&mut self, facts: &GitFacts, key: &str) {
        facts.setting(key).into_iter().for_each(|value| self.add(key, value));
    }
}

/// The filters without which the owner's git refuses to check a file out.
pub fn required_filters(facts: &GitFacts, config: &WorkspaceConfig) -> Vec<String> {
    let mut names = facts.flagged("filter", "required");
    names.retain(|name| !config.without_filters.contains(name));
    names
}
