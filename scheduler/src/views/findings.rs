//! What a task's newest review found, as data and on its diff.

use hub_core::git::CommitId;
use hub_core::{Result, text};
use serde::Serialize;
use sessions::changes::hunk_lines;
use utoipa::ToSchema;

use crate::Project;
use crate::gate::VerdictResult;
use crate::model::{AttemptId, FixLevel, Phase, Stage, TaskId};
use crate::review::{self, RoundKind};

#[derive(Serialize, ToSchema)]
pub struct Findings {
    /// The attempt whose checks it was among.
    attempt: u32,
    /// The commit that was reviewed.
    #[schema(value_type = String)]
    sha: CommitId,
    /// Whether the task's diff has moved on from `sha`, so that the lines may no longer fit.
    outdated: bool,
    result: VerdictResult,
    round: Option<RoundKind>,
    fix_level: Option<FixLevel>,
    summary: String,
    /// The gravest first.
    findings: Vec<FindingView>,
    /// What the reviewer checked and found sound.
    verified: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Finding)]
struct FindingView {
    severity: FixLevel,
    /// From the repository's root. It need not be a file that the task changes.
    file: Option<String>,
    /// From 1, in the new file.
    line: Option<u32>,
    summary: String,
    /// The input or state that brings the fault out.
    trigger: Option<String>,
    /// Whether it keeps the task from being merged.
    blocks: bool,
    /// Whether it is about code that the task did not touch.
    pre_existing: bool,
    #[serde(skip)]
    printed: String,
}

/// `None` until a review has given a report.
pub fn findings(project: &Project, id: &TaskId) -> Result<Option<Findings>> {
    let (task, config) = (project.store.task(id)?, project.config()?);
    let report_in =
        |attempt: &AttemptId| Some((attempt.number, review::report_in(&project.layout, attempt)?));
    let Some((attempt, verdict)) = project.layout.attempts(id)?.iter().rev().find_map(report_in) else {
        return Ok(None);
    };
    let is_required =
        config.profile_of(&task).is_ok_and(|(_, profile)| profile.requires(&task, Stage::Review));
    let view = |finding: &review::Finding| FindingView {
        severity: finding.severity,
        file: finding.file.clone(),
        line: finding.line,
        summary: finding.summary.clone(),
        trigger: finding.trigger.clone(),
        blocks: is_required && task.phase() != Phase::Merged && verdict.review.is_failing(finding),
        pre_existing: finding.pre_existing,
        printed: finding.to_string(),
    };
    let mut findings: Vec<FindingView> = verdict.review.findings().iter().map(view).collect();
    findings.sort_by_key(|finding| (!finding.blocks, finding.severity));
    let (report, settings) = (verdict.review.report.unwrap_or_default(), verdict.review.settings);
    Ok(Some(Findings {
        attempt,
        outdated: task.head_sha.as_ref() != Some(&verdict.sha) || task.phase() == Phase::Running,
        sha: verdict.sha,
        result: verdict.result,
        round: settings.as_ref().map(|settings| settings.round),
        fix_level: settings.map(|settings| settings.fix_level),
        summary: report.summary,
        findings,
        verified: report.verified,
    }))
}

impl Findings {
    /// The summary, then a line for each finding.
    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        [self.heading()]
            .into_iter()
            .chain(self.findings.iter().map(|finding| format!("  {}", finding.line())))
    }

    /// `patch`, with each finding beneath its line. Those with no line there go on top.
    pub fn annotate(&self, patch: &str) -> String {
        let mut unplaced: Vec<&FindingView> = self.findings.iter().collect();
        let (mut body, mut file, mut next_line) = (Vec::new(), None, None);
        for line in patch.split('\n') {
            body.push(line.to_owned());
            match (next_line, line.chars().next()) {
                (_, Some('@')) => next_line = hunk_lines(line).map(|lines| *lines.start()),
                (_, Some('d')) => (file, next_line) = (None, None),
                (None, _) => {
                    file = line.strip_prefix("+++ b/").map(|path| path.trim_end_matches('\t')).or(file)
                }
                (Some(number), Some('+' | ' ') | None) if !self.outdated => {
                    let is_here =
                        |it: &mut &FindingView| it.file.as_deref() == file && it.line == Some(number);
                    body.extend(
                        unplaced.extract_if(.., is_here).map(|finding| format!("# {}", finding.line())),
                    );
                    next_line = Some(number.saturating_add(1));
                }
                _ => {}
            }
        }
        let top = [self.heading()].into_iter().chain(unplaced.iter().map(|finding| finding.line()));
        top.map(|line| format!("# {line}")).chain(body).collect::<Vec<_>>().join("\n")
    }

    fn heading(&self) -> String {
        let of =
            if self.outdated { format!(" (of the earlier {})", self.sha.short()) } else { String::new() };
        format!("review{of}: {}", text::one_line(&self.summary)).trim_end().to_owned()
    }
}

impl FindingView {
    fn line(&self) -> String {
        let note = match self {
            Self { blocks: true, .. } => " (blocks)",
            Self { pre_existing: true, .. } => " (pre-existing)",
            _ => "",
        };
        format!("{}{note}", self.printed)
    }
}
