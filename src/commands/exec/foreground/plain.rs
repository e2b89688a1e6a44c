//! A session for scripts: answers on standard output, all else on standard error, nothing redrawn.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use hub_core::text::printable;
use hub_core::{Context, Result, terminal};
use rustix::termios::{QueueSelector, tcflush};
use serde_json::{Value, json};
use sessions::journal::record::TurnOutcome;
use sessions::transcript::EntryKind;

use super::asking::{Asking, Reply};
use super::feed::{News, TurnEnd};
use super::live::{Live, Wake, exit_code_for};
use super::slash::{self, Done};
use crate::screen::{Detail, Input, Line, Size, Tone, block_lines};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    /// The agent's answer
    #[default]
    Text,
    /// The journal's lines as they are written, and a `Result` line after each turn
    Jsonl,
}

pub(super) struct Plain<'a> {
    live: &'a mut Live,
    /// With [`Output::Jsonl`], positioned after the last line that was printed.
    journal: Option<File>,
    /// Asks for one more line of standard input.
    read_line: SyncSender<()>,
    is_reading: bool,
    can_ask: bool,
    asking: Option<Asking>,
    turn: Option<OwnTurn>,
    is_mid_line: bool,
    has_said: bool,
    print_error: Option<io::Error>,
    signal: Option<i32>,
    /// Of the last turn that did not complete.
    exit_code: u8,
}

/// The turn that this process asked for. The hub may start others.
struct OwnTurn {
    message_id: String,
    has_begun: bool,
    last_message: String,
}

impl<'a> Plain<'a> {
    pub fn new(live: &'a mut Live, output: Output) -> Result<Self> {
        let open = || {
            let mut file = File::open(&live.journal)?;
            file.seek(SeekFrom::Start(live.feed.offset())).map(|_| file)
        };
        let journal = (output == Output::Jsonl).then(open).transpose().at(&live.journal)?;
        let ((read_line, wanted), waker) = (mpsc::sync_channel(1), live.waker());
        thread::spawn(move || {
            wanted.iter().try_for_each(|()| waker.send(Wake::Line(io::stdin().lines().next())))
        });
        terminal::warn(format_args!("[session] {}", live.id));
        Ok(Self {
            live,
            journal,
            read_line,
            is_reading: false,
            can_ask: io::stdin().is_terminal() && io::stderr().is_terminal(),
            asking: None,
            turn: None,
            is_mid_line: false,
            has_said: false,
            print_error: None,
            signal: None,
            exit_code: 0,
        })
    }

    pub fn one_turn(mut self, request: Value) -> Result<u8> {
        self.begin(slash::send(self.live, "followup", request)?);
        while self.turn.is_some() && !self.is_over() {
            self.step()?;
        }
        if self.turn.is_some() {
            self.exit_code = 1;
        }
        Ok(self.finish())
    }

    /// Sends each line of standard input once the turn before it has ended.
    pub fn each_line(mut self) -> Result<u8> {
        while !self.is_over() {
            if self.turn.is_none() {
                self.want_line();
            }
            match self.step()? {
                Some(None) => break,
                Some(Some(line)) if !line.trim().is_empty() => match slash::obey(self.live, &line) {
                    Ok(Done::Sent(message_id)) => self.begin(message_id),
                    Ok(Done::Said(lines)) => self.status(lines),
                    Ok(Done::Quit) => break,
                    Err(error) => {
                        self.exit_code = 2;
                        self.status([Line::new(Tone::Bad, error.to_string())]);
                    }
                },
                _ => {}
            }
        }
        if self.live.has_ended {
            // It was closed remotely, which is no failure.
            self.exit_code = 0;
        }
        Ok(self.finish())
    }

    fn begin(&mut self, message_id: String) {
        self.turn = Some(OwnTurn { message_id, has_begun: false, last_message: String::new() });
    }

    fn is_over(&self) -> bool {
        self.print_error.is_some() || (self.live.has_ended && !self.live.feed.is_behind())
    }

    fn finish(mut self) -> u8 {
        self.end_line();
        match (self.signal, self.print_error) {
            (Some(signal), _) => exit_code_for(signal),
            (None, Some(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
                terminal::warn(format_args!("radian: cannot print the answer: {error}"));
                1
            }
            (None, Some(_)) => 0,
            (None, None) => self.exit_code,
        }
    }

    /// Waits for news and prints it. Returns any line of input, or its end, that was not a reply.
    fn step(&mut self) -> Result<Option<Option<String>>> {
        let mut typed = None;
        for wake in self.live.wait(None) {
            match wake {
                Wake::Input(Input::Signal(signal)) => self.signal = Some(signal),
                Wake::Line(line) => {
                    self.is_reading = false;
                    typed = self.reply(line.transpose().context("cannot read standard input")?);
                }
                _ => {}
            }
        }
        let news = self.live.feed.read()?;
        self.copy_journal()?;
        news.into_iter().for_each(|news| self.show(news));
        if !self.live.feed.is_behind() {
            self.ask();
        }
        Ok(typed.filter(|_| self.turn.is_none()))
    }

    fn show(&mut self, news: News) {
        let own = self.turn.as_mut();
        match news {
            News::Admitted(id) => own.into_iter().for_each(|turn| turn.has_begun |= turn.message_id == id),
            News::Words { text, starts_message } if self.journal.is_some() => {
                let Some(OwnTurn { last_message, has_begun: true, .. }) = own else { return };
                if starts_message {
                    last_message.clear();
                }
                last_message.push_str(&text);
            }
            News::Words { text, starts_message } => {
                if starts_message && self.has_said {
                    self.end_line();
                    self.print(b"\n");
                }
                self.print(printable(&text.replace("\r\n", "\n")).as_bytes());
                (self.is_mid_line, self.has_said) = (!text.ends_with('\n'), true);
            }
            News::Block(entries) => {
                let is_own_prompt = entries.iter().all(|it| it.kind == EntryKind::User && it.via.is_none());
                if !is_own_prompt {
                    self.status(block_lines(
                        &entries,
                        Detail::Brief(Size::now().columns),
                        &self.live.workspace,
                    ));
                }
            }
            News::TurnEnded(end) => {
                self.status([end.summary()]);
                if let Some(turn) = self.turn.take_if(|turn| turn.has_begun) {
                    self.conclude(&turn, &end);
                }
            }
        }
    }

    fn conclude(&mut self, turn: &OwnTurn, end: &TurnEnd) {
        if end.outcome != TurnOutcome::Completed {
            self.exit_code = end.exit_code();
        }
        if self.journal.is_some() {
            let usage = self.live.feed.usage;
            let result = json!({
                "type": "Result",
                "session_id": self.live.id,
                "outcome": end.outcome,
                "stop_reason": end.stop_reason,
                "exit_code": self.signal.map_or(end.exit_code(), exit_code_for),
                "text": turn.last_message,
                "usage": usage,
                "cost_usd": usage.cost_usd,
            });
            self.print(format!("{result}\n").as_bytes());
        }
    }

    /// Puts the first pending request. With no terminal it is refused, unless the turn is the hub's.
    fn ask(&mut self) {
        let head = self.live.queues.requests.first().map(Asking::new);
        if head.as_ref().map(Asking::id) == self.asking.as_ref().map(Asking::id) {
            return;
        }
        if self.asking.take().is_some() {
            self.status([Line::new(Tone::Quiet, "No longer waiting for an answer.")]);
        }
        let Some(asking) = head else { return };
        if self.can_ask {
            self.put(asking);
        } else if self.turn.is_some() {
            self.status(asking.lines(&self.live.workspace));
            let advice = if asking.is_approval() { "; --yes allows everything" } else { "" };
            self.status([Line::new(
                Tone::Bad,
                format!("Refused, as there is no terminal to ask on{advice}."),
            )]);
            let _ = self.live.answer(asking.id(), &asking.refusal());
        }
    }

    fn put(&mut self, asking: Asking) {
        // What was typed before the request showed is not an answer to it.
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
        self.status(asking.lines(&self.live.workspace));
        self.status([Line::new(Tone::Attention, format!("{}, then Enter:", asking.hint()))]);
        self.asking = Some(asking);
        self.want_line();
    }

    /// Gives the line back unless something was being asked.
    fn reply(&mut self, line: Option<String>) -> Option<Option<String>> {
        let Some(mut asking) = self.asking.take() else { return Some(line) };
        match line.map_or(Reply::Complete(asking.refusal()), |line| asking.reply(&line)) {
            Reply::Complete(response) => {
                if let Err(late) = self.live.answer(asking.id(), &response) {
                    self.status([Line::new(Tone::Bad, late.to_string())]);
                }
            }
            Reply::NextQuestion | Reply::NotUnderstood => self.put(asking),
        }
        None
    }

    fn want_line(&mut self) {
        self.is_reading = self.is_reading || self.read_line.send(()).is_ok();
    }

    fn copy_journal(&mut self) -> Result<()> {
        let Some(file) = &mut self.journal else { return Ok(()) };
        let (mut lines, path) = (Vec::new(), &self.live.journal);
        let unprinted = self.live.feed.offset() - file.stream_position().at(path)?;
        file.take(unprinted).read_to_end(&mut lines).at(path)?;
        self.print(&lines);
        Ok(())
    }

    fn status(&mut self, lines: impl IntoIterator<Item = Line>) {
        let mut stderr = io::stderr().lock();
        for line in lines {
            self.end_line();
            let _ =
                writeln!(stderr, "{}", if stderr.is_terminal() { line.painted() } else { line.to_string() });
        }
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            self.print(b"\n");
        }
    }

    fn print(&mut self, bytes: &[u8]) {
        let mut stdout = io::stdout().lock();
        if let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            self.print_error.get_or_insert(error);
        }
    }
}
