//! Choosing a session from a list.

use std::sync::Arc;

use hub_core::time::PreciseTime;
use hub_core::{Result, lock};
use sessions::catalog::Summary;
use sessions::journal::{SessionId, SessionsDir};

use super::{Action, Screen};
use crate::screen::{Line, Size, Tone};

/// `None` if the person leaves instead. There must be at least one session.
pub(super) fn pick(
    screen: &mut Screen,
    dir: &SessionsDir,
    sessions: &[Arc<Summary>],
) -> Result<Option<SessionId>> {
    let (mut chosen, last) = (0_usize, sessions.len() - 1);
    loop {
        let size = Size::now();
        let height = size.rows - 1;
        let page = sessions.iter().enumerate().skip(chosen / height * height).take(height);
        let rows = page.map(|(place, session)| row(session, dir, place == chosen)).collect();
        let footer = Line::new(Tone::Strong, format!("{} of {}", chosen + 1, sessions.len()));
        let keys = format!(" · {} · ↑↓ move · Enter open · q quit", sessions[chosen].id);
        screen.draw(size, rows, footer.then(Tone::Quiet, keys))?;
        for action in screen.wait() {
            chosen = last.min(match action {
                Action::Quit => return Ok(None),
                Action::Choose => return Ok(Some(sessions[chosen].id.clone())),
                Action::Move(rows) => chosen.saturating_add_signed(rows),
                Action::Page(pages) => chosen.saturating_add_signed(pages * height as isize),
                Action::Start => 0,
                Action::End => last,
                _ => chosen,
            });
        }
    }
}

fn row(session: &Summary, dir: &SessionsDir, is_chosen: bool) -> Line {
    let (mark, tone) = if is_chosen { ("› ", Tone::Strong) } else { ("  ", Tone::Plain) };
    let line = match lock::is_held(&dir.journal(&session.id)) {
        true => Line::new(Tone::Accent, mark).then(Tone::Good, format!("{:>9}", "live")),
        false => Line::new(Tone::Accent, mark)
            .then(Tone::Quiet, format!("{:>9}", age(session).unwrap_or_default())),
    };
    line.then(tone, format!("  {}", session.title.as_deref().unwrap_or("(no message yet)")))
}

fn age(session: &Summary) -> Option<String> {
    let minutes = PreciseTime::now().since(session.last_activity.as_ref()?.parse().ok()?).as_secs() / 60;
    Some(match minutes {
        0 => "just now".to_owned(),
        1..60 => format!("{minutes}m ago"),
        60..1440 => format!("{}h ago", minutes / 60),
        _ => format!("{}d ago", minutes / 1440),
    })
}
