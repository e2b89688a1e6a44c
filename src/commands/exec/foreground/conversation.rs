//! A conversation on a terminal: the transcript scrolls by, above the message being typed.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use hub_core::text::one_line;
use hub_core::{Result, terminal};
use serde_json::json;
use sessions::transcript::EntryKind;
use signal_hook::consts::SIGHUP;

use super::asking::{Asking, Reply, request_id};
use super::editor::Editor;
use super::feed::{News, elapsed};
use super::live::{Live, Wake, exit_code_for};
use super::scrollback::Scrollback;
use super::slash::{self, Done};
use crate::screen::{Detail, Inline, Input, Line, Size, Tone, Tty, block_lines, prompt_lines};

/// A request takes keys only after showing for this long with the keyboard still, so that a key
/// meant for something else answers nothing.
const SETTLING: Duration = Duration::from_millis(300);

const TICK: Duration = Duration::from_millis(100);
const SPINNER: [&str; 10] = ["⠋ ", "⠙ ", "⠹ ", "⠸ ", "⠼ ", "⠴ ", "⠦ ", "⠧ ", "⠇ ", "⠏ "];

/// Rows that a request's text must leave free to be shown in place rather than printed.
const ROWS_AROUND_REQUEST: usize = 8;

pub(super) struct Conversation<'a> {
    live: &'a mut Live,
    screen: Inline,
    size: Size,
    scrollback: Scrollback,
    editor: Editor,
    request: Option<Request>,
    /// After one Ctrl-C with nothing to cancel.
    is_about_to_quit: bool,
}

struct Request {
    asking: Asking,
    /// Empty once printed, which is done if they do not fit on the screen.
    lines: Vec<Line>,
    keys: Keys,
}

/// Where keys go while a request is showing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keys {
    /// To the message, until it is empty and nothing was typed since this time.
    Message(Instant),
    Answer,
    ReasonToDeny,
}

impl<'a> Conversation<'a> {
    pub fn run(live: &'a mut Live) -> Result<u8> {
        let waker = live.waker();
        let tty = Tty::inline(move |input| drop(waker.send(Wake::Input(input))))?;
        let mut conversation = Self {
            live,
            screen: Inline::default(),
            size: Size::now(),
            scrollback: Scrollback::default(),
            editor: Editor::default(),
            request: None,
            is_about_to_quit: false,
        };
        let code = conversation.greet().and_then(|()| conversation.converse());
        let Self { live, mut screen, size, mut scrollback, .. } = conversation;
        scrollback.end_message();
        let _ = screen.draw(size, &scrollback.take(), Vec::new(), (0, 0));
        drop(tty);
        terminal::say(format_args!("\nContinue with: radian exec --resume {}", live.id));
        code
    }

    fn greet(&mut self) -> Result<()> {
        let (route, workspace) = (slash::route_name(&self.live.route()?), self.live.workspace.display());
        let title = Line::new(Tone::Strong, route).then(Tone::Quiet, format!(" in {workspace} · /help"));
        self.scrollback.add(EntryKind::Notice, [title]);
        let (history, left_out) = std::mem::take(&mut self.live.feed.history);
        if left_out > 0 {
            self.say(Tone::Quiet, &format!("For the earlier messages: radian attach {}", self.live.id));
        }
        for news in history {
            if let News::Block(entries) = &news {
                entries
                    .iter()
                    .filter(|it| it.kind == EntryKind::User)
                    .for_each(|it| self.editor.remember(&it.text));
            }
            self.show(news);
        }
        Ok(())
    }

    fn converse(&mut self) -> Result<u8> {
        loop {
            let is_timed = self.live.feed.turn_started.is_some() || self.request.is_some();
            for wake in self.live.wait(is_timed.then_some(TICK)) {
                let Wake::Input(input) = wake else { continue };
                if let Break(code) = self.receive(input) {
                    return Ok(code);
                }
            }
            self.size = Size::now();
            self.live.feed.read()?.into_iter().for_each(|news| self.show(news));
            if !self.live.feed.is_behind() {
                if self.live.has_ended {
                    return Ok(0);
                }
                self.follow_requests();
            }
            let (rows, cursor) = self.rows();
            if self.screen.draw(self.size, &self.scrollback.take(), rows, cursor).is_err() {
                return Ok(exit_code_for(SIGHUP));
            }
        }
    }

    fn show(&mut self, news: News) {
        match news {
            News::Words { text, starts_message } => self.scrollback.add_words(&text, starts_message),
            News::Block(entries) => {
                let lines = block_lines(&entries, Detail::Brief(self.size.columns), &self.live.workspace);
                self.scrollback.add(entries.first().map_or(EntryKind::Notice, |entry| entry.kind), lines);
            }
            News::TurnEnded(end) => self.scrollback.add(EntryKind::Outcome, [end.summary()]),
            News::Admitted(_) => {}
        }
    }

    fn say(&mut self, tone: Tone, text: &str) {
        self.scrollback.add(EntryKind::Notice, text.lines().map(|line| Line::new(tone, line)));
    }

    /// Shows the first pending request, and no longer one that was answered elsewhere.
    fn follow_requests(&mut self) {
        let head = self.live.queues.requests.first();
        if head.map(request_id) != self.request.as_ref().map(|request| request.asking.id()) {
            let asking = head.map(Asking::new);
            if self.request.take().is_some_and(|request| !matches!(request.keys, Keys::Message(_))) {
                self.editor.take();
            }
            self.request = asking.map(|asking| self.put(asking, Keys::Message(Instant::now())));
        }
        let Some(Request { keys, lines, .. }) = &mut self.request else { return };
        if matches!(keys, Keys::Message(since) if since.elapsed() >= SETTLING) && self.editor.is_empty() {
            *keys = Keys::Answer;
        }
        let height: usize = lines.iter().map(|line| line.wrap(self.size.columns).len()).sum();
        if height + ROWS_AROUND_REQUEST > self.size.rows {
            self.scrollback.add(EntryKind::Notice, std::mem::take(lines));
        }
    }

    fn put(&self, asking: Asking, keys: Keys) -> Request {
        Request { lines: asking.lines(&self.live.workspace), asking, keys }
    }

    fn receive(&mut self, input: Input) -> ControlFlow<u8> {
        if let (
            Input::Event(Event::Key(_) | Event::Paste(_)),
            Some(Request { keys: Keys::Message(since), .. }),
        ) = (&input, &mut self.request)
        {
            *since = Instant::now();
        }
        match input {
            Input::Signal(signal) => return Break(exit_code_for(signal)),
            Input::Event(Event::Key(key)) => return self.press(key),
            Input::Event(Event::Paste(text)) if !self.wants_one_key() => self.editor.paste(&text),
            Input::Event(_) => {}
        }
        Continue(())
    }

    fn wants_one_key(&self) -> bool {
        self.request
            .as_ref()
            .is_some_and(|request| request.keys == Keys::Answer && request.asking.is_approval())
    }

    fn press(&mut self, key: KeyEvent) -> ControlFlow<u8> {
        let was_about_to_quit = std::mem::take(&mut self.is_about_to_quit);
        let is_working = self.live.feed.turn_started.is_some() || self.request.is_some();
        match (key.code, key.modifiers) {
            (KeyCode::Char('c'), KeyModifiers::CONTROL) if was_about_to_quit && !is_working => {
                return Break(0);
            }
            (KeyCode::Char('c'), KeyModifiers::CONTROL) => {
                // With no turn, this still stops the work that one left in the background.
                let _ = self.live.call("cancel", json!({}));
                self.is_about_to_quit = !is_working && self.editor.take().is_empty();
            }
            (KeyCode::Char('d'), KeyModifiers::CONTROL) if self.editor.is_empty() => return Break(0),
            _ if self.request.as_ref().is_some_and(|it| !matches!(it.keys, Keys::Message(_))) => {
                self.answer_with(key)
            }
            (KeyCode::Enter, KeyModifiers::NONE) => return self.send(),
            _ => self.editor.press(key),
        }
        Continue(())
    }

    fn send(&mut self) -> ControlFlow<u8> {
        let typed = self.editor.take();
        if typed.trim().is_empty() {
            return Continue(());
        }
        let lines = match slash::obey(self.live, &typed) {
            Ok(Done::Sent(_)) => return Continue(()),
            Ok(Done::Quit) => return Break(0),
            Ok(Done::Said(lines)) => lines,
            Err(error) => vec![Line::new(Tone::Bad, error.to_string())],
        };
        self.scrollback.add(EntryKind::User, prompt_lines(&typed, None).into_iter().chain(lines));
        Continue(())
    }

    fn answer_with(&mut self, key: KeyEvent) {
        let wants_one_key = self.wants_one_key();
        let Some(Request { asking, keys, .. }) = &mut self.request else { return };
        let is_first = *keys == Keys::Answer && self.editor.is_empty();
        let typed = match (key.code, key.modifiers) {
            (KeyCode::Char(c), KeyModifiers::NONE) if is_first && asking.is_answered_by(c) => c.to_string(),
            (KeyCode::Char('r'), KeyModifiers::NONE) if wants_one_key => return *keys = Keys::ReasonToDeny,
            _ if wants_one_key => return,
            (KeyCode::Esc, _) => {
                self.editor.take();
                return *keys = Keys::Answer;
            }
            (KeyCode::Enter, KeyModifiers::NONE) if asking.is_approval() => {
                format!("no {}", self.editor.text())
            }
            (KeyCode::Enter, KeyModifiers::NONE) => self.editor.text().to_owned(),
            _ => return self.editor.press(key),
        };
        let reply = asking.reply(&typed);
        let Some(request) = self.request.take_if(|_| !matches!(reply, Reply::NotUnderstood)) else { return };
        self.editor.take();
        match reply {
            Reply::Complete(response) => {
                if let Err(late) = self.live.answer(request.asking.id(), &response) {
                    self.say(Tone::Bad, &late.to_string());
                }
            }
            _ => self.request = Some(self.put(request.asking, Keys::Answer)),
        }
    }

    /// All that may still change, and the cursor's place in it.
    fn rows(&self) -> (Vec<Line>, (usize, usize)) {
        let width = self.size.columns;
        let mut lines = self.scrollback.unfinished();
        let calls = self.live.feed.open_calls.values().filter(|_| self.request.is_none());
        let calls: Vec<_> =
            calls.flat_map(|call| block_lines(call, Detail::Brief(width), &self.live.workspace)).collect();
        if !calls.is_empty() && !self.scrollback.ends_with(EntryKind::ToolCall) {
            lines.push(Line::default());
        }
        lines.extend(calls);
        lines.push(Line::default());
        if let Some(request) = self.request.as_ref().filter(|request| !request.lines.is_empty()) {
            lines.extend(request.lines.iter().cloned().chain([Line::default()]));
        }
        lines.extend(self.status());
        if self.request.is_none() && self.live.feed.turn_started.is_some() {
            let queued =
                |text: &str| Line::new(Tone::Quiet, format!("  Queued: {}", one_line(text))).clip(width);
            lines.extend(self.live.queues.prompts.iter().map(|prompt| queued(&prompt.text)));
        }
        let mut rows: Vec<_> = lines.iter().flat_map(|line| line.wrap(width)).collect();
        if self.wants_one_key() {
            let cursor = (rows.len() - 1, rows.last().map_or(0, Line::width).min(width - 1));
            return (rows, cursor);
        }
        let (message, (row, column)) = self.editor.rows(width);
        let cursor = (rows.len() + row, column);
        rows.extend(message);
        (rows, cursor)
    }

    fn status(&self) -> Option<Line> {
        let hint = |text: &str| Some(Line::new(Tone::Quiet, text));
        match (&self.request, self.live.feed.turn_started) {
            (Some(Request { keys: Keys::Message(_), .. }), _) if self.editor.is_empty() => hint(""),
            (Some(Request { keys: Keys::Message(_), .. }), _) => {
                hint("To answer, send your message or clear it (Ctrl-U)")
            }
            (Some(Request { keys: Keys::ReasonToDeny, .. }), _) => hint("Say why not; Esc goes back"),
            (Some(_), _) if self.wants_one_key() => {
                let keys =
                    [("y", "allow"), ("a", "always allow"), ("n", "deny"), ("r", "deny with a reason")];
                let add = |line: Line, (key, effect)| {
                    line.then(Tone::Attention, format!("  {key} ")).then(Tone::Plain, format!("{effect} "))
                };
                Some(keys.into_iter().fold(Line::default(), add))
            }
            (Some(request), _) => hint(&request.asking.hint()),
            (None, Some(start)) => {
                let time = start.elapsed();
                let frame = SPINNER[(time.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
                let verb =
                    if self.live.feed.newest == Some(EntryKind::Reasoning) { "Thinking" } else { "Working" };
                let text = format!("{verb} {} · Ctrl-C cancels", elapsed(time));
                Some(Line::new(Tone::Accent, frame).then(Tone::Quiet, text))
            }
            (None, None) => hint("Ctrl-C again quits").filter(|_| self.is_about_to_quit),
        }
    }
}
