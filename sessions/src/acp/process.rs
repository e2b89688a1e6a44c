//! An agent's process: its three pipes, and the steps that end it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use hub_core::{Result, err};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, sleep_until};

/// An agent that leaves more than this unread has stopped listening.
const MAX_UNREAD_BYTES: usize = 64 << 20;
const MAX_STDERR_BYTES: u64 = 16 << 20;
const STDERR_TAIL_BYTES: usize = 2000;
/// Real agents take up to this long to leave by themselves, saving their state.
const TIME_TO_LEAVE: Duration = Duration::from_secs(2);
/// How long the pipes may stay open after the exit, while the agent's commands are being killed.
const TIME_TO_DRAIN: Duration = Duration::from_secs(1);
/// No pipe holds more, so any further output is from a process that got away.
const MAX_BYTES_AFTER_EXIT: usize = 1 << 20;

pub(super) struct AgentProcess {
    child: Child,
    stdin: Option<ChildStdin>,
    unread: VecDeque<u8>,
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
    stderr_log: StderrLog,
    grace: Duration,
    phase: Phase,
    bytes_after_exit: usize,
}

pub(super) enum Heard<'a> {
    Output(&'a [u8]),
    EndOfOutput,
    Exit(ExitStatus),
}

#[derive(Clone, Copy)]
enum Phase {
    Running,
    InputClosed { term_at: Instant, kill_at: Instant },
    Terminated { kill_at: Instant },
    Killed,
    Draining { status: ExitStatus, until: Instant },
    Gone(ExitStatus),
}

impl AgentProcess {
    pub fn spawn(command: std::process::Command, stderr: File, grace: Duration) -> Result<Self> {
        let mut command = Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = command.process_group(0).kill_on_drop(true).spawn();
        let mut child = spawned.map_err(|error| err!(Setup, "cannot start the agent: {error}"))?;
        Ok(Self {
            stdin: child.stdin.take(),
            unread: VecDeque::new(),
            stdout: Pipe::new(child.stdout.take()),
            stderr: Pipe::new(child.stderr.take()),
            stderr_log: StderrLog { file: stderr, written: 0, tail: VecDeque::new() },
            child,
            grace,
            phase: Phase::Running,
            bytes_after_exit: 0,
        })
    }

    pub fn send(&mut self, bytes: &[u8]) {
        if self.unread.len() > MAX_UNREAD_BYTES {
            self.stderr_log.write(b"\nradian: the agent stopped reading its input\n");
            self.unread = VecDeque::new();
            self.close(Duration::ZERO);
        } else if matches!(self.phase, Phase::Running) {
            self.unread.extend(bytes);
        }
    }

    pub fn close(&mut self, spent: Duration) {
        if matches!(self.phase, Phase::Running) {
            let (now, left) = (Instant::now(), self.grace.saturating_sub(spent));
            self.stdin = None;
            self.phase =
                Phase::InputClosed { term_at: now + TIME_TO_LEAVE.min(left / 2), kill_at: now + left };
        }
    }

    pub async fn hear(&mut self) -> Heard<'_> {
        loop {
            // Checked here and not only by the timer, which a flood could keep from its turn.
            if self.deadline().is_some_and(|deadline| deadline <= Instant::now()) {
                self.escalate();
            }
            let is_reaped = match self.phase {
                Phase::Gone(status) => return Heard::Exit(status),
                Phase::Draining { status, .. } if !self.stdout.is_open() && !self.stderr.is_open() => {
                    return Heard::Exit(status);
                }
                phase => matches!(phase, Phase::Draining { .. }),
            };
            let (deadline, can_write) = (self.deadline(), self.stdin.is_some() && !self.unread.is_empty());
            tokio::select! {
                length = self.stdout.read(), if self.stdout.is_open() => {
                    if length > 0 {
                        self.bytes_after_exit += if is_reaped { length } else { 0 };
                        return Heard::Output(&self.stdout.buffer[..length]);
                    }
                    self.close(Duration::ZERO);
                    return Heard::EndOfOutput;
                }
                length = self.stderr.read(), if self.stderr.is_open() => {
                    self.stderr_log.write(&self.stderr.buffer[..length]);
                }
                () = write_some(&mut self.stdin, &mut self.unread), if can_write => {}
                status = self.child.wait(), if !is_reaped => {
                    let status = status.unwrap_or(ExitStatus::from_raw(Signal::KILL.as_raw()));
                    self.phase = Phase::Draining { status, until: Instant::now() + TIME_TO_DRAIN };
                }
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {}
            }
        }
    }

    pub fn stderr_tail(&self) -> String {
        String::from_utf8_lossy(&Vec::from(self.stderr_log.tail.clone())).trim().to_owned()
    }

    fn deadline(&self) -> Option<Instant> {
        match self.phase {
            Phase::InputClosed { term_at: at, .. } | Phase::Terminated { kill_at: at } => Some(at),
            Phase::Draining { until, .. } => Some(until),
            Phase::Running | Phase::Killed | Phase::Gone(_) => None,
        }
    }

    fn escalate(&mut self) {
        self.phase = match self.phase {
            Phase::InputClosed { kill_at, .. } => self.signal(Signal::TERM, Phase::Terminated { kill_at }),
            Phase::Terminated { .. } => self.signal(Signal::KILL, Phase::Killed),
            // What is already in the pipe is never given up, however slowly the caller reads.
            Phase::Draining { status, .. }
                if self.stdout.is_waiting() && self.bytes_after_exit < MAX_BYTES_AFTER_EXIT =>
            {
                Phase::Draining { status, until: Instant::now() + TIME_TO_DRAIN }
            }
            Phase::Draining { status, .. } => Phase::Gone(status),
            settled => settled,
        };
    }

    fn signal(&self, signal: Signal, next: Phase) -> Phase {
        // There is an id only until the child is reaped, so it cannot be another's.
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(group, signal);
        }
        next
    }
}

async fn write_some(stdin: &mut Option<ChildStdin>, unread: &mut VecDeque<u8>) {
    let Some(pipe) = stdin else { return };
    match pipe.write(unread.as_slices().0).await {
        Ok(length) => drop(unread.drain(..length)),
        Err(_) => *stdin = None,
    }
    if unread.is_empty() {
        unread.shrink_to(4096);
    }
}

struct Pipe<R> {
    reader: Option<R>,
    buffer: Box<[u8]>,
}

impl<R: AsyncRead + Unpin + std::os::fd::AsFd> Pipe<R> {
    fn new(reader: Option<R>) -> Self {
        Self { reader, buffer: vec![0; 64 << 10].into() }
    }

    fn is_open(&self) -> bool {
        self.reader.is_some()
    }

    /// Whether there is something to read.
    fn is_waiting(&self) -> bool {
        self.reader
            .as_ref()
            .is_some_and(|reader| rustix::io::ioctl_fionread(reader).is_ok_and(|bytes| bytes > 0))
    }

    /// Zero at the end, after which the pipe is closed.
    async fn read(&mut self) -> usize {
        let Some(reader) = &mut self.reader else { return 0 };
        let length = reader.read(&mut self.buffer).await.unwrap_or(0);
        if length == 0 {
            self.reader = None;
        }
        length
    }
}

/// The start of standard error goes to a file, and its end is kept to explain a death.
struct StderrLog {
    file: File,
    written: u64,
    tail: VecDeque<u8>,
}

impl StderrLog {
    fn write(&mut self, bytes: &[u8]) {
        if self.written < MAX_STDERR_BYTES {
            self.written += bytes.len() as u64;
            let _ = self.file.write_all(bytes);
            if self.written >= MAX_STDERR_BYTES {
                let _ = writeln!(
                    self.file,
                    "\nradian: the rest is left out, after {} MiB",
                    MAX_STDERR_BYTES >> 20
                );
            }
        }
        self.tail.extend(&bytes[bytes.len().saturating_sub(STDERR_TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }
}
