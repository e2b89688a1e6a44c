//! Copies of the verdicts and logs that a prompt names, since no sandbox can see the store.

use std::fs;
use std::path::Path;

use hub_core::files::{self, Durability};
use hub_core::{Context, Result};

use crate::layout::{Layout, STORE_DIR};
use crate::shell::MAX_HANDOUT_BYTES;

/// A check's output could name any number.
const MAX_HANDOUTS: usize = 64;

/// Copies the files to `dir`, and returns `prompt` with their paths there.
pub(super) fn hand_out(layout: &Layout, prompt: &str, dir: &Path) -> Result<String> {
    let (runs, root) = (format!("{STORE_DIR}/runs/"), format!("{}/", layout.root.display()));
    let mut pieces = prompt.split(&runs);
    let (mut rewritten, mut copied) = (pieces.next().unwrap_or_default().to_owned(), 0);
    for piece in pieces {
        let mut words = piece.split(|c: char| !c.is_ascii_alphanumeric() && !"-_./".contains(c));
        let name = words.next().unwrap_or_default().trim_end_matches('.');
        let original = layout.root.join(&runs).join(name);
        let is_small =
            || fs::metadata(&original).is_ok_and(|file| file.is_file() && file.len() <= MAX_HANDOUT_BYTES);
        if copied < MAX_HANDOUTS && is_evidence(name) && is_small() {
            files::write(&dir.join(name), fs::read(&original).at(&original)?, Durability::Unsynced)?;
            rewritten.truncate(rewritten.strip_suffix(&root).map_or(rewritten.len(), str::len));
            rewritten += &format!("{}/", dir.display());
            copied += 1;
        } else {
            rewritten += &runs;
        }
        rewritten += piece;
    }
    Ok(rewritten)
}

/// A prompt quotes output that the work wrote, so naming a file must not open the owner's hook logs.
fn is_evidence(name: &str) -> bool {
    let parts: Vec<&str> = name.split('/').collect();
    matches!(parts[..], [_, "attempts", _, "verdicts" | "logs" | "before", _])
        && parts.iter().all(|part| !part.is_empty() && !part.starts_with('.'))
}
