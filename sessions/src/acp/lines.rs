//! Splits a stream into lines, without ever holding much more than one line of the greatest length.

const HEAD_BYTES: usize = 200;
const USUAL_CAPACITY: usize = 128 << 10;

pub(crate) struct Lines {
    max_bytes: usize,
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// Where it ends, once that has arrived.
    end: Option<usize>,
    /// How much of the middle of that line was thrown away.
    dropped: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Line<'a> {
    Whole(&'a [u8]),
    TooLong { head: String, bytes: u64 },
}

impl Lines {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, buffer: Vec::new(), start: 0, end: None, dropped: 0 }
    }

    pub fn has_line(&self) -> bool {
        self.end.is_some()
    }

    /// Only once [`Self::pop`] has returned `None`.
    pub fn push(&mut self, bytes: &[u8]) {
        if self.start > 0 {
            self.buffer.drain(..std::mem::take(&mut self.start));
            self.buffer.shrink_to(USUAL_CAPACITY);
        }
        if self.dropped > 0 || self.buffer.len() > self.max_bytes {
            self.dropped += self.buffer.len().saturating_sub(HEAD_BYTES) as u64;
            self.buffer.truncate(HEAD_BYTES);
        }
        let searched = self.buffer.len();
        self.buffer.extend_from_slice(bytes);
        self.find_end(searched);
    }

    pub fn pop(&mut self) -> Option<Line<'_>> {
        let (start, end) = (self.start, self.end?);
        self.start = end + 1;
        self.find_end(self.start);
        let line = &self.buffer[start..end];
        let bytes = std::mem::take(&mut self.dropped) + line.len() as u64;
        if bytes <= self.max_bytes as u64 {
            return Some(Line::Whole(line));
        }
        let head = String::from_utf8_lossy(&line[..line.len().min(HEAD_BYTES)]).into_owned();
        Some(Line::TooLong { head, bytes })
    }

    fn find_end(&mut self, from: usize) {
        self.end = memchr::memchr(b'\n', &self.buffer[from..]).map(|offset| from + offset);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MAX: usize = 300;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn lines_do_not_depend_on_how_the_stream_is_cut(
            sent in prop::collection::vec("[a-z]{0,900}", 0..8),
            piece in 1..500_usize,
        ) {
            let stream: String = sent.iter().map(|line| format!("{line}\n")).collect();
            let mut expected = sent.iter().map(|line| match line.len() {
                ..=MAX => Line::Whole(line.as_bytes()),
                bytes => Line::TooLong { head: line[..HEAD_BYTES].into(), bytes: bytes as u64 },
            });
            let mut lines = Lines::new(MAX);
            for bytes in stream.as_bytes().chunks(piece) {
                lines.push(bytes);
                prop_assert!(lines.buffer.len() <= MAX + piece);
                while let Some(line) = lines.pop() {
                    prop_assert_eq!(Some(line), expected.next());
                }
            }
            prop_assert_eq!(expected.next(), None);
        }
    }
}
