//! `radian attach`: a full-screen view of a session's journal, which changes nothing.

mod pages;
mod picker;
mod viewer;

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use crossterm::cursor::MoveTo;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::queue;
use crossterm::style::Print;
use crossterm::terminal::{BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use hub_core::{Context, Result, Settings, bail};
use sessions::catalog::{Catalog, Summary};
use sessions::journal::{SessionId, SessionsDir};

use self::viewer::Viewer;
use super::exec::{FAILED, REFUSED, report};
use crate::screen::{Input, Line, Size, Tty, forward_signals};

#[derive(clap::Args)]
pub struct Command {
    /// The session [default: pick one of this folder's]
    id: Option<String>,
    /// Keep showing what is added
    #[arg(long, short)]
    follow: bool,
    /// Where journals are kept [default: $RADIAN_SESSION_DIR, else $RADIAN_HOME/sessions]
    #[arg(long, value_name = "DIR")]
    session_dir: Option<PathBuf>,
}

impl Command {
    /// Prints any error, and returns the exit code.
    pub fn run(self, settings: Result<Settings>) -> u8 {
        settings.and_then(|settings| self.attach(&settings)).unwrap_or_else(|error| report(&error, REFUSED))
    }

    /// An error is a refusal to start.
    fn attach(self, settings: &Settings) -> Result<u8> {
        let catalog = Catalog::new(SessionsDir::new(settings.home(), self.session_dir));
        let find = |id: String| id.parse().and_then(|id: SessionId| catalog.summary(&id).map(|_| id));
        let named = self.id.map(find).transpose()?;
        if !Tty::is_available() {
            bail!(Usage, "attach needs a terminal; to print a session, use `radian exec --export <id>`");
        }
        let choices = if named.is_some() { Vec::new() } else { sessions_here(&catalog)? };
        let show = || {
            let mut screen = Screen::open()?;
            let id =
                if named.is_some() { named } else { picker::pick(&mut screen, catalog.dir(), &choices)? };
            id.map_or(Ok(()), |id| Viewer::run(&mut screen, &catalog, &id, self.follow))
        };
        Ok(show().map_or_else(|error| report(&error, FAILED), |()| 0))
    }
}

fn sessions_here(catalog: &Catalog) -> Result<Vec<Arc<Summary>>> {
    let folder = env::current_dir().context("cannot find the current folder")?;
    let sessions = catalog.sessions_in(&folder)?;
    if sessions.is_empty() {
        bail!(Usage, "no session was started in {}; name one by its id", folder.display());
    }
    Ok(sessions)
}

/// The whole terminal.
struct Screen {
    waker: Sender<Action>,
    actions: Receiver<Action>,
    _tty: Tty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Action {
    /// By this many rows, or screens. Up is negative.
    Move(isize),
    Page(isize),
    Start,
    End,
    Choose,
    ToggleDetail,
    ToggleFollow,
    JournalChanged,
    Redraw,
    Quit,
}

impl Screen {
    fn open() -> Result<Self> {
        let (waker, actions) = mpsc::channel();
        let (on_signal, on_input) = (waker.clone(), waker.clone());
        forward_signals(move |_| on_signal.send(Action::Quit).unwrap_or_default())?;
        let tty = Tty::full_screen(move |input| on_input.send(Action::of(&input)).unwrap_or_default())?;
        Ok(Self { waker, actions, _tty: tty })
    }

    /// At least one action: all that have come.
    fn wait(&self) -> Vec<Action> {
        self.actions.recv().into_iter().chain(self.actions.try_iter()).collect()
    }

    /// Fills the screen with `rows`, above `footer`.
    fn draw(&mut self, size: Size, mut rows: Vec<Line>, footer: Line) -> Result<()> {
        rows.resize(size.rows - 1, Line::default());
        let draw = || -> io::Result<()> {
            let mut out = Vec::new();
            queue!(out, BeginSynchronizedUpdate)?;
            for (row, line) in (0..).zip(rows.into_iter().chain([footer])) {
                let text = line.clip(size.columns).painted();
                queue!(out, MoveTo(0, row), Clear(ClearType::CurrentLine), Print(text))?;
            }
            queue!(out, EndSynchronizedUpdate)?;
            io::stdout().write_all(&out).and_then(|()| io::stdout().flush())
        };
        draw().context("cannot draw on the terminal")
    }
}

impl Action {
    fn of(input: &Input) -> Self {
        use KeyCode::{Char, Down, End, Enter, Esc, Home, PageDown, PageUp, Up};
        let &Input::Event(Event::Key(KeyEvent { code, modifiers, .. })) = input else {
            return if let Input::Signal(_) = input { Self::Quit } else { Self::Redraw };
        };
        match code {
            Char('c') if modifiers == KeyModifiers::CONTROL => Self::Quit,
            Char('q') | Esc => Self::Quit,
            Char('k') | Up => Self::Move(-1),
            Char('j') | Down => Self::Move(1),
            Char('b') | PageUp => Self::Page(-1),
            Char(' ') | PageDown => Self::Page(1),
            Char('g') | Home => Self::Start,
            Char('G') | End => Self::End,
            Char('d') => Self::ToggleDetail,
            Char('f') => Self::ToggleFollow,
            Enter => Self::Choose,
            _ => Self::Redraw,
        }
    }
}
