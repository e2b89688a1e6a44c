//! Scrolling through one session.

use std::path::Path;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use hub_core::file_watch::FileWatch;
use hub_core::{Context, Result, lock};
use sessions::catalog::Catalog;
use sessions::journal::SessionId;

use super::pages::{Pages, Place};
use super::{Action, Screen};
use crate::screen::{Detail, Line, Size, Tone};

/// The least time between two readings of a journal that keeps growing.
const FRAME: Duration = Duration::from_millis(40);

pub(super) struct Viewer<'a> {
    pages: Pages<'a>,
    /// `None` keeps the end in view.
    top: Option<Place>,
    is_following: bool,
    is_detailed: bool,
}

impl<'a> Viewer<'a> {
    pub fn run(
        screen: &mut Screen,
        catalog: &'a Catalog,
        id: &'a SessionId,
        is_following: bool,
    ) -> Result<()> {
        let journal = catalog.dir().journal(id);
        watch(&journal, screen.waker.clone())?;
        let mut viewer =
            Self { pages: Pages::open(catalog, id)?, top: None, is_following, is_detailed: false };
        let mut actions = Vec::new();
        while !actions.contains(&Action::Quit) {
            let size = Size::now();
            actions.dedup_by(|one, other| one == other && *one == Action::JournalChanged);
            actions.into_iter().try_for_each(|action| viewer.act(action, size))?;
            let top = viewer.top(size)?;
            let rows = viewer.pages.rows_from(top, size.rows - 1)?;
            screen.draw(size, rows, viewer.footer(id, lock::is_held(&journal)))?;
            actions = screen.wait();
        }
        Ok(())
    }

    fn act(&mut self, action: Action, size: Size) -> Result<()> {
        let rows = match action {
            Action::Move(rows) => rows,
            Action::Page(pages) => pages * (size.rows as isize - 2).max(1),
            Action::JournalChanged if self.is_following => return self.pages.refresh(),
            Action::ToggleFollow => {
                self.is_following = !self.is_following;
                return self.act(Action::JournalChanged, size);
            }
            _ => {
                self.is_detailed ^= action == Action::ToggleDetail;
                self.top = match action {
                    Action::Start => Some(Place::default()),
                    Action::End => None,
                    _ => self.top,
                };
                return Ok(());
            }
        };
        let top = self.top(size)?;
        self.top = Some(self.pages.moved(top, rows)?);
        Ok(())
    }

    /// The first row to show. A view that has reached the end stays there.
    fn top(&mut self, size: Size) -> Result<Place> {
        self.pages
            .lay_out(size.columns, if self.is_detailed { Detail::Full } else { Detail::Brief(size.columns) });
        let last_screen = self.pages.moved(self.pages.end(), 1 - size.rows as isize)?;
        self.top = self.top.filter(|top| *top < last_screen);
        Ok(self.top.unwrap_or(last_screen))
    }

    fn footer(&self, id: &SessionId, is_live: bool) -> Line {
        let place = self
            .top
            .map_or("end".to_owned(), |top| format!("{}%", top.block * 100 / self.pages.end().block.max(1)));
        let state = if is_live { Line::new(Tone::Good, "live") } else { Line::new(Tone::Strong, "closed") };
        let follow = if self.is_following { "f pause" } else { "f follow" };
        state.then(Tone::Quiet, format!(" · {place} · {follow} · d details · q quit · {id}"))
    }
}

fn watch(journal: &Path, waker: Sender<Action>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let (runtime, watch) = (runtime.context("cannot watch the journal")?, FileWatch::default());
    watch.watch([journal.to_owned()].into());
    thread::spawn(move || {
        runtime.block_on(async {
            loop {
                watch.changed().await;
                if waker.send(Action::JournalChanged).is_err() {
                    break;
                }
                tokio::time::sleep(FRAME).await;
            }
        });
    });
    Ok(())
}
