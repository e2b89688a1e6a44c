//! `radian arc import`

use std::fs::File;
use std::path::Path;

use hub_core::process::Stop;
use hub_core::terminal::{say, warn};
use hub_core::{Result, bail, err};
use scheduler::Project;
use scheduler::actions::{ImportSource, Owner};
use scheduler::import::IssueRef;

use super::add::{read_stdin, read_text, say_draft};

#[derive(clap::Args)]
pub struct Command {
    /// A Markdown checklist (`-` reads standard input), or issues: 12, owner/name#12, or a URL
    #[arg(value_name = "FILE|ISSUE", required_unless_present = "label")]
    sources: Vec<String>,
    /// Every open issue with this label. Given twice, an issue needs both
    #[arg(long)]
    label: Vec<String>,
    /// Where the issues are [default: the remote's repository]
    #[arg(long, value_name = "[HOST/]OWNER/NAME")]
    repo: Option<String>,
    /// The plan's title
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
}

impl Command {
    pub fn run(self, project: &Project) -> Result<()> {
        let source = self.source(project)?;
        let mut owner = Owner { project, stop: &Stop::on_signals()?, report: &mut say };
        let imported = owner.import(source, self.title.as_deref())?;
        imported.skipped.iter().for_each(|line| warn(format_args!("skipped {line}")));
        let Some(plan) = imported.plan else {
            warn("nothing new to import");
            return Ok(());
        };
        say(&plan);
        say_draft(project, &plan)
    }

    fn source(&self, project: &Project) -> Result<ImportSource> {
        let Some(file) = self.sources.iter().find(|source| IssueRef::parse(source).is_none()) else {
            return Ok(ImportSource::GitHub {
                repo: self.repo.as_deref().map(str::parse).transpose()?,
                issues: self.sources.iter().filter_map(|source| IssueRef::parse(source)).collect(),
                labels: self.label.clone(),
            });
        };
        if self.sources.len() > 1 || !self.label.is_empty() || self.repo.is_some() {
            bail!(Usage, "`{file}` is not an issue's number or URL; import a checklist by itself");
        }
        if file == "-" {
            return Ok(ImportSource::Checklist {
                name: "standard input".into(),
                markdown: read_stdin("checklist")?,
            });
        }
        let unreadable =
            |error| err!(Usage, "`{file}` is not an issue's number or URL, nor a file to read: {error}");
        let markdown = read_text(Path::new(file), File::open(file).map_err(unreadable)?)?;
        // The same name from whichever folder it is imported.
        let path = Path::new(file).canonicalize().unwrap_or_else(|_| file.into());
        let name = path.strip_prefix(project.root()).unwrap_or(&path).display().to_string();
        Ok(ImportSource::Checklist { name, markdown })
    }
}
