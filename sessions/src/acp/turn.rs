//! Follows one turn, to say how it ended.

use serde::Deserialize;

use super::{Response, SessionId, Update};
use crate::transcript::{Event, Outcome, Speaker};

const MAX_TEXT_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct Turn {
    text: String,
    /// Something else has happened since `text`, so the next words replace it.
    is_text_over: bool,
    used_tools: bool,
    model_failed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Ended(Outcome),
    Failed(String),
    /// With what the agent said of it.
    LoginNeeded(String),
}

impl Turn {
    pub fn observe(&mut self, session: &SessionId, update: &Update) {
        self.used_tools |= matches!(update.event, Event::Tool(_));
        if update.session.as_ref().is_some_and(|id| id != session) {
            return;
        }
        if let Some(failed) = update.model_failed {
            self.model_failed = failed;
            self.is_text_over |= failed;
        }
        match &update.event {
            Event::Text { text, .. } if text.is_empty() => {}
            Event::Text { speaker: Speaker::Assistant, text } => self.say(text),
            Event::Text { .. } | Event::Tool(_) | Event::Plan(_) => self.is_text_over = true,

            _ => {}
        }
    }

    /// Judges the response to the prompt.
    pub fn verdict(&self, response: Response) -> Verdict {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Stopped {
            stop_reason: String,
        }

        let reason = match response {
            Err(error) if error.demands_login() => return Verdict::LoginNeeded(error.message),
            Err(error) => return Verdict::of_error(error.message),
            Ok(result) => serde_json::from_str(result.get()).map(|it: Stopped| it.stop_reason),
        };
        Verdict::Ended(match reason.as_deref() {
            Ok("end_turn") if self.model_failed => return Verdict::of_error(self.text.trim().to_owned()),
            Ok("end_turn") => Outcome::Completed,
            Ok("max_tokens") => Outcome::MaxTokens,
            Ok("max_turn_requests") => Outcome::MaxTurnRequests,
            Ok("refusal") => Outcome::Refusal,
            Ok("cancelled") => Outcome::Cancelled,
            Ok(other) => return Verdict::Failed(format!("it stopped for an unknown reason, `{other}`")),
            Err(_) => return Verdict::Failed("it stopped without giving a reason".into()),
        })
    }

    /// The agent's last words.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether words are the last thing that came from it, as they are just before a turn ends.
    pub fn is_speaking(&self) -> bool {
        !self.is_text_over && !self.text.is_empty()
    }

    pub fn used_tools(&self) -> bool {
        self.used_tools
    }

    fn say(&mut self, words: &str) {
        if std::mem::take(&mut self.is_text_over) {
            self.text.clear();
        }
        let Some(room) = MAX_TEXT_BYTES.checked_sub(self.text.len()) else { return };
        self.text.push_str(&words[..words.floor_char_boundary(room)]);
        if words.len() > room {
            self.text.push_str("\n[cut here; the conversation has the rest]");
        }
    }
}

impl Verdict {
    /// Several agents report a missing or refused key as they would any other error of the model.
    fn of_error(message: String) -> Self {
        const SIGNS: [&str; 6] = [
            "missing environment variable",
            "401 unauthorized",
            "api error: 401",
            "api key is missing",
            "api key not valid",
            "not logged in",
        ];
        let lowercase = message.to_lowercase();
        match SIGNS.iter().any(|sign| lowercase.contains(sign)) {
            true => Self::LoginNeeded(message),
            false => Self::Failed(message),
        }
    }
}
