//! `radian search`

use std::env;
use std::path::PathBuf;

use hub_core::registry::Registry;
use hub_core::terminal::{emit, say};
use hub_core::{Context, Result, Settings};
use scheduler::{Project, views};
use sessions::catalog::{Catalog, Name};
use sessions::journal::{SessionsDir, canonical};

#[derive(clap::Args)]
pub struct Command {
    /// All must occur. The last may be the start of a word
    #[arg(required = true)]
    words: Vec<String>,
    /// Search every registered repository too, and not only the one here
    #[arg(long)]
    all: bool,
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1000))]
    limit: u32,
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let here = canonical(&env::current_dir().context("cannot find the current folder")?);
        let mut roots: Vec<PathBuf> = Project::discover(settings.clone(), &here)
            .iter()
            .map(|project| project.root().to_owned())
            .chain([here])
            .collect();
        if self.all {
            roots.extend(Registry::of(settings.home()).read_tolerantly()?.into_iter().map(|repo| repo.path));
        }
        roots.sort();
        roots.dedup();
        let (catalog, roots) = (
            Catalog::new(SessionsDir::new(settings.home(), None)),
            Vec::from_iter(roots.iter().map(PathBuf::as_path)),
        );
        let hits = views::search(settings, &catalog, &roots, &self.words.join(" "), self.limit)?;

        if self.json {
            emit(
                format!("{}\n", serde_json::to_string_pretty(&hits).context("cannot write JSON")?).as_bytes(),
            );
            return Ok(());
        }
        if hits.is_empty() {
            say("no match");
        }
        for hit in hits {
            let subject = match hit.name {
                Name::Session { session } => format!("session {session}"),
                Name::Plan { plan } => format!("plan {plan}"),
                Name::Task { task } => format!("task {task}"),
                Name::Attempt { task, attempt } => format!("attempt {task}-{attempt}"),
            };
            let place = if self.all { format!("{}  ", hit.workspace) } else { String::new() };
            say(format_args!("{place}{subject}  {}", hit.snippet));
        }
        Ok(())
    }
}
