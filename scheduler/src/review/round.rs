//! What one review looks at, given the reviews before it, and how its findings are weighed.

use std::path::Path;

use hub_core::Result;
use hub_core::git::CommitId;
use sessions::changes::Change;

use super::{Finding, Report, RoundKind, reports};
use crate::gate::{Verdict, head_of};
use crate::git::Repository;
use crate::layout::Layout;
use crate::model::{FixLevel, Task};

/// A finding within this many lines of a line that the task changed is about the task.
const NEAR_CHANGE: u32 = 3;
/// So is one within this many lines of a finding that the task was to fix.
const NEAR_FINDING: u32 = 10;

pub(super) struct Round<'a> {
    pub repository: &'a Repository,
    pub base: &'a CommitId,
    pub head: &'a CommitId,
    /// The newest review that gave a report.
    pub earlier: Option<Verdict>,
}

impl<'a> Round<'a> {
    pub fn of(layout: &Layout, repository: &'a Repository, task: &'a Task) -> Result<Self> {
        let base = task.base_sha.as_ref().ok_or_else(|| task.refusal("it has no change to review"))?;
        Ok(Self { repository, base, head: head_of(task)?, earlier: reports(layout, &task.id)?.pop() })
    }

    pub fn kind(&self) -> RoundKind {
        if self.earlier.is_some() { RoundKind::Rework } else { RoundKind::First }
    }

    /// The task's whole change.
    pub fn change(&self) -> Change<'a> {
        self.repository.change(self.base, self.head)
    }

    /// What has changed since the earlier review, if there was one and anything has.
    pub fn increment(&self) -> Result<Option<Change<'a>>> {
        let Some(earlier) = &self.earlier else { return Ok(None) };
        let increment = self.repository.increment(&earlier.sha, self.base, self.head)?;
        Ok((!increment.files()?.is_empty()).then_some(increment))
    }

    pub fn to_fix(&self) -> impl Iterator<Item = &Finding> {
        self.earlier.iter().flat_map(|earlier| earlier.review.failing())
    }

    /// The report, if it takes no reviewer to give it. Findings that failed never lapse in this way.
    pub fn foregone(&self, fix_level: FixLevel) -> Result<Option<Report>> {
        if self.change().files()?.is_empty() {
            return Ok(Some(Report { summary: "The task changes nothing.".into(), ..Report::default() }));
        }
        let passed = self.earlier.as_ref().and_then(|earlier| earlier.review.report.as_ref());
        match passed.filter(|report| report.failing(fix_level).next().is_none()) {
            Some(report) if self.increment()?.is_none() => Ok(Some(report.clone())),
            _ => Ok(None),
        }
    }

    /// Names each file from the repository's root, and marks what a rework is not to answer for.
    pub fn place(&self, report: &mut Report, checkout: &Path) -> Result<()> {
        for finding in &mut report.findings {
            let Some(named) = &finding.file else { continue };
            // The second is how a diff names it.
            let path = Path::new(named).strip_prefix(checkout).ok().and_then(Path::to_str).unwrap_or(named);
            let spellings = [path.trim_start_matches("./"), path.trim_start_matches("b/")];
            let mut found = None;
            for path in spellings {
                if found.is_none() && self.repository.has_path(self.head, path)? {
                    found = Some(path.to_owned());
                }
            }
            let exists = found.is_some();
            finding.file = Some(found.unwrap_or_else(|| spellings[0].to_owned()));
            finding.pre_existing = exists && self.is_pre_existing(finding)?;
        }
        Ok(())
    }

    /// Without this, each round could find something new in code that the task never touched.
    fn is_pre_existing(&self, finding: &Finding) -> Result<bool> {
        let may_be = self.kind() == RoundKind::Rework && finding.severity != FixLevel::Critical;
        let Some((file, line)) = finding.place().filter(|_| may_be) else { return Ok(false) };
        let mut to_fix = self.to_fix().filter(|earlier| earlier.file.as_deref() == Some(file));
        if to_fix.any(|earlier| earlier.line.is_none_or(|at| at.abs_diff(line) <= NEAR_FINDING)) {
            return Ok(false);
        }
        let changed = self.repository.changed_lines(self.base, self.head, file)?;
        Ok(changed.iter().all(|lines| line.clamp(*lines.start(), *lines.end()).abs_diff(line) > NEAR_CHANGE))
    }
}
