//! What has happened, across repositories: since the owner last looked, and day by day.

mod mark;
mod news;
mod stats;

use std::sync::Arc;

use hub_core::Result;
use hub_core::Settings;
use hub_core::registry::{Registry, RepoName};

pub use self::mark::{Marks, parse_since};
pub use self::news::{Activity, TaskNews, activity};
pub use self::stats::{DayStats, Stats, stats};
use crate::Project;

/// A repository to report on.
pub struct Source {
    pub name: RepoName,
    pub project: Arc<Project>,
}

impl Source {
    pub fn registered(settings: &Settings) -> Result<Vec<Self>> {
        let repos = Registry::of(settings.home()).read_tolerantly()?.into_iter();
        Ok(repos
            .map(|repo| Self { name: repo.name, project: Arc::new(Project::at(settings.clone(), repo.path)) })
            .collect())
    }

    /// Under its registered name, or else one made from its folder's.
    pub fn of(project: Project) -> Result<Self> {
        let repos = Registry::of(project.settings.home()).read_tolerantly()?;
        let name = match repos.into_iter().find(|repo| repo.path == project.root()) {
            Some(repo) => repo.name,
            None => {
                let folder = project.root().file_name().unwrap_or_default().to_string_lossy();
                crate::model::Slug::from_words(&folder, "repo")?.as_str().parse()?
            }
        };
        Ok(Self { name, project: Arc::new(project) })
    }
}
