//! An edit as the lines that it changes, with a few around them.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{Line, Tone};

const CONTEXT_LINES: usize = 3;

/// After this, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

pub(super) fn diff_lines(old: &str, new: &str) -> Vec<Line> {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        if !lines.is_empty() {
            lines.push(Line::new(Tone::Quiet, "  ⋮"));
        }
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (tone, mark) = match change.tag() {
                ChangeTag::Equal => (Tone::Quiet, "    "),
                ChangeTag::Delete => (Tone::Bad, "  - "),
                ChangeTag::Insert => (Tone::Good, "  + "),
            };
            lines.push(Line::marked(tone, mark).then(tone, change.value()).code());
        }
    }
    lines
}
