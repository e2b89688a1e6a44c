use std::io::{BufRead, BufReader, Read};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use super::PATIENCE;

/// The lines of a pipe or a stream, which a test can wait for.
pub struct Lines {
    /// In a mutex only so that threads can share a hub.
    incoming: Mutex<Receiver<String>>,
    /// Every line taken so far.
    pub seen: Vec<String>,
}

impl Lines {
    pub fn of(source: impl Read + Send + 'static) -> Self {
        let (send, incoming) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(source).lines().map_while(Result::ok).try_for_each(|line| send.send(line))
        });
        Self { incoming: incoming.into(), seen: Vec::new() }
    }

    /// The next line that `is_wanted`, or `None` if the source ends first.
    #[track_caller]
    pub fn find(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            match self
                .incoming
                .get_mut()
                .unwrap()
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            {
                Ok(line) => {
                    self.seen.push(line.clone());
                    if is_wanted(&line) {
                        return Some(line);
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {
                    panic!("the line never came, after:\n{}", self.seen.join("\n"))
                }
            }
        }
    }

    /// The next line that holds `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        let found = self.find(|line| line.contains(text));
        found.unwrap_or_else(|| panic!("it ended without `{text}`, after:\n{}", self.seen.join("\n")))
    }

    /// Waits for the end, and returns all lines from the start.
    #[track_caller]
    pub fn until_end(&mut self) -> &[String] {
        self.find(|_| false);
        &self.seen
    }
}
