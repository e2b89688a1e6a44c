//! A program on a real pseudo-terminal, seen as its user would see it.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::{Child, Command};
use std::time::Instant;

use pty_process::Size;
use pty_process::blocking::Pty;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use super::PATIENCE;

const ROWS: u16 = 30;
const COLUMNS: u16 = 80;

pub struct Terminal {
    process: Child,
    /// `None` once it has hung up.
    pty: Option<Pty>,
    emulator: vt100::Parser,
    /// Every byte that the program has written.
    pub written: Vec<u8>,
}

impl Terminal {
    pub fn run(command: &Command) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(ROWS, COLUMNS)).unwrap();
        let process = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .current_dir(command.get_current_dir().unwrap())
            .spawn(pts)
            .unwrap();
        let [rows, columns] = [ROWS, COLUMNS].map(|count| NonZeroU16::new(count).unwrap());
        Self { process, pty: Some(pty), emulator: vt100::Parser::new(rows, columns, 0), written: Vec::new() }
    }

    pub fn press(&mut self, keys: &str) {
        self.pty.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    /// Pastes the text, and presses Enter.
    pub fn send(&mut self, text: &str) {
        self.press(&format!("\x1b[200~{}\x1b[201~\r", text.replace('\n', "\r")));
    }

    pub fn screen(&self) -> String {
        let rows: Vec<_> =
            self.emulator.screen().rows(0, COLUMNS).map(|row| row.trim_end().to_owned()).collect();
        rows.join("\n").trim_end().to_owned()
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        self.wait_until(|screen| screen.contains(text))
    }

    /// Returns the screen, once a whole frame of it is as wanted.
    #[track_caller]
    pub fn wait_until(&mut self, is_wanted: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + PATIENCE;
        while self.is_mid_frame() || !is_wanted(&self.screen()) {
            assert!(self.read(deadline), "the program ended, with this on the screen:\n{}", self.screen());
        }
        self.screen()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Closes the terminal, as closing its window does.
    pub fn hang_up(&mut self) {
        self.pty = None;
    }

    /// Waits for the end, checks that the terminal is as it was, and returns the exit code.
    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline) {}
        if let Some(pty) = &self.pty {
            let screen = self.emulator.screen();
            assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
            assert!(tcgetattr(pty).unwrap().local_modes.contains(LocalModes::ECHO | LocalModes::ICANON));
        }
        self.process.wait().unwrap().code().expect("a signal killed it")
    }

    fn is_mid_frame(&self) -> bool {
        let last = |mark: &[u8]| self.written.windows(mark.len()).rposition(|bytes| bytes == mark);
        last(b"\x1b[?2026h") > last(b"\x1b[?2026l")
    }

    /// Says whether more may come.
    #[track_caller]
    fn read(&mut self, deadline: Instant) -> bool {
        let Some(mut pty) = self.pty.as_ref() else { return false };
        let left =
            deadline.checked_duration_since(Instant::now()).and_then(|left| Timespec::try_from(left).ok());
        let is_ready =
            left.is_some_and(|left| poll(&mut [PollFd::new(pty, PollFlags::IN)], Some(&left)) != Ok(0));
        assert!(is_ready, "the screen stayed at:\n{}", self.screen());
        let mut bytes = [0; 4096];
        let length = pty.read(&mut bytes).unwrap_or(0);
        self.emulator.process(&bytes[..length]);
        self.written.extend(&bytes[..length]);
        length > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
