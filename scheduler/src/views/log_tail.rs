//! Following the end of a log, at a cost that does not grow with it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use hub_core::files::{self, Stamp};
use hub_core::{Context, Result};
use serde::Serialize;
use utoipa::ToSchema;

const MAX_BYTES: u64 = 128 << 10;

pub struct LogTail {
    path: PathBuf,
    /// The file that was read last, and how far. It stays open, so that no later file can pass for it.
    read: Option<(File, u64)>,
}

#[derive(Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct LogText {
    /// As the program wrote it, escape sequences included.
    text: String,
    /// Whether it goes on from the text before. If not, it takes its place.
    continues: bool,
    /// Whether output before it was left out.
    is_cut: bool,
}

impl LogTail {
    pub(super) fn of(path: PathBuf) -> Self {
        Self { path, read: None }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What was written since the last call, or the last 128 KiB of that. `None` if there is no news.
    pub fn read_on(&mut self) -> Result<Option<LogText>> {
        let path = &self.path;
        let Some(file) = files::unless_missing(File::open(path)).at(path)? else { return Ok(None) };
        let length = file.metadata().at(path)?.len();
        let is_same = |last: &File| {
            Stamp::of_open(last).zip(Stamp::of_open(&file)).is_some_and(|(a, b)| a.same_file(b))
        };
        let earliest = length.saturating_sub(MAX_BYTES);
        let resumed =
            self.read.as_ref().filter(|(last, at)| is_same(last) && (earliest..=length).contains(at));
        let (continues, start) = (resumed.is_some(), resumed.map_or(earliest, |(_, at)| *at));

        let mut bytes = vec![0; (length - start) as usize];
        let count = file.read_at(&mut bytes, start).at(path)?;
        bytes.truncate(count);
        bytes.truncate(count - unfinished_character(&bytes));
        self.read = Some((file, start + bytes.len() as u64));
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let is_news = !continues || !text.is_empty();
        Ok(is_news.then_some(LogText { text, continues, is_cut: !continues && start > 0 }))
    }
}

/// How many bytes at the end begin a character that is not all there yet.
fn unfinished_character(bytes: &[u8]) -> usize {
    let rest = bytes.utf8_chunks().last().map(|chunk| chunk.invalid()).unwrap_or_default();
    if str::from_utf8(rest).is_err_and(|error| error.error_len().is_none()) { rest.len() } else { 0 }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_log_is_followed_in_whole_characters_and_bounded_steps() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        let mut tail = LogTail::of(path.clone());
        let mut after = |bytes: &[u8]| {
            files::append(&path).unwrap().write_all(bytes).unwrap();
            tail.read_on().unwrap().map(|LogText { text, continues, is_cut }| (text, continues, is_cut))
        };

        assert_eq!(after(b"a\xe2\x9c"), Some(("a".into(), false, false)));
        assert_eq!(after(b""), None);
        assert_eq!(after(b"\x93\xff"), Some(("✓\u{fffd}".into(), true, false)));
        assert_eq!(after(&vec![b'x'; 1 << 20]), Some(("x".repeat(MAX_BYTES as usize), false, true)));
        files::remove(&path).unwrap();
        assert_eq!(after(b"again"), Some(("again".into(), false, false)));
    }
}
