//! Taking the terminal over, hearing from it, and giving it back.

use std::io::{self, IsTerminal};
use std::{env, thread};

use crossterm::cursor::{Hide, Show};
use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::execute;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use hub_core::{Context, Result};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// The terminal in raw mode, until this is dropped.
pub struct Tty {
    is_full_screen: bool,
}

#[derive(Debug)]
pub enum Input {
    Event(Event),
    /// A lost terminal counts as SIGHUP, whether or not one is sent.
    Signal(i32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub columns: usize,
    pub rows: usize,
}

impl Tty {
    pub fn is_available() -> bool {
        io::stdin().is_terminal()
            && io::stdout().is_terminal()
            && env::var_os("TERM").is_none_or(|it| it != "dumb")
    }

    pub fn inline(on_input: impl Fn(Input) + Clone + Send + 'static) -> Result<Self> {
        terminal::enable_raw_mode().context("cannot set the terminal up")?;
        let tty = Self { is_full_screen: false };
        execute!(io::stdout(), EnableBracketedPaste).context("cannot write to the terminal")?;
        let on_loss = on_input.clone();
        thread::spawn(move || {
            while let Ok(event) = event::read() {
                on_input(Input::Event(event));
            }
            on_input(Input::Signal(SIGHUP));
        });
        // `event::read` never returns from a terminal that has hung up.
        thread::spawn(move || {
            let stdin = io::stdin();
            let mut hang_up = [PollFd::new(&stdin, PollFlags::empty())];
            let _ = retry_on_intr(|| poll(&mut hang_up, None));
            if hang_up[0].revents().contains(PollFlags::HUP) {
                on_loss(Input::Signal(SIGHUP));
            }
        });
        Ok(tty)
    }

    pub fn full_screen(on_input: impl Fn(Input) + Clone + Send + 'static) -> Result<Self> {
        let mut tty = Self::inline(on_input)?;
        tty.is_full_screen = true;
        execute!(io::stdout(), EnterAlternateScreen, Hide).context("cannot write to the terminal")?;
        Ok(tty)
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        if self.is_full_screen {
            let _ = execute!(io::stdout(), LeaveAlternateScreen);
        }
        let _ = execute!(io::stdout(), DisableBracketedPaste, Show);
        let _ = terminal::disable_raw_mode();
    }
}

impl Size {
    /// A serial line, or a container's terminal, may report no size at all.
    pub fn now() -> Self {
        let size = terminal::window_size().ok().filter(|size| size.columns > 0 && size.rows > 0);
        let (columns, rows) = size.map_or((80, 24), |size| (size.columns.max(8), size.rows.max(2)));
        Self { columns: columns.into(), rows: rows.into() }
    }
}

/// From now on SIGINT, SIGTERM and SIGHUP go to `on_signal` in place of ending the process.
pub fn forward_signals(on_signal: impl Fn(i32) + Send + 'static) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).context("cannot handle signals")?;
    thread::spawn(move || signals.forever().for_each(on_signal));
    Ok(())
}
