//! Masks secrets in text that is about to leave the user's hands.

use std::cmp::Reverse;

use hub_core::token::TokenFile;
use hub_core::{Context, Result, Settings};
use regex_lite::Regex;

use crate::agents;

const MASK: &str = "[redacted]";

/// Anything shorter would match ordinary text.
const MIN_SECRET_BYTES: usize = 8;

/// Keys that can be told by their look. The text of a group stays, since it only gives the context.
const SHAPES: &str = r"(?x)
    -----BEGIN[A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----(?:[\w\s+/=:,\\]|-\w)*(?:-----END[A-Z\ ]*-----)?
  | \b(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_|hf_|pypi-|AIza|ya29\.)[\w-]{20,}
  | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
  | \beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
  | (\b[Bb]earer\ |[Aa]uthorization:\ Basic\ )[\w.~+/=-]{16,}
  | (://[^\s/:@]*:)[^\s/@]+(@)
";

pub struct Secrets {
    /// The longest first, in case one holds another.
    known: Vec<String>,
    shapes: Regex,
}

impl Secrets {
    /// The hub's token, the agents' logins, and the variables whose names say that they are secret.
    pub fn known_to(settings: &Settings) -> Result<Self> {
        let token = TokenFile::of(settings.home()).read()?;
        Self::new(agents::credentials(settings)?.into_iter().chain(token).collect())
    }

    fn new(mut known: Vec<String>) -> Result<Self> {
        known.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        known.sort_by_key(|secret| Reverse(secret.len()));
        Ok(Self { known, shapes: Regex::new(SHAPES).context("cannot look for keys")? })
    }

    pub fn mask(&self, text: &str) -> String {
        let text = self.known.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
        let pieces: Vec<_> = text.split('…').map(|piece| self.mask_cut_secret(piece)).collect();
        self.shapes.replace_all(&pieces.join("…"), format!("${{1}}${{2}}{MASK}${{3}}")).into_owned()
    }

    /// Text that was shortened may end in the first part of a secret.
    fn mask_cut_secret(&self, text: &str) -> String {
        let starts = self
            .known
            .iter()
            .flat_map(|secret| (MIN_SECRET_BYTES..secret.len()).rev().filter_map(|end| secret.get(..end)));
        starts
            .filter_map(|start| text.strip_suffix(start))
            .next()
            .map_or(text.to_owned(), |rest| format!("{rest}{MASK}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_words_around_them_stay() {
        let secrets = Secrets::new(vec!["correct-horse-battery".into(), "short".into()]).unwrap();
        let filler = "x".repeat(30);
        let key = |edge| format!("-----{edge} RSA PRIVATE KEY-----");
        for (text, masked) in [
            ("a correct-horse-battery, short".to_owned(), "a [redacted], short"),
            ("cut correct-hor… here".to_owned(), "cut [redacted]… here"),
            (format!("KEY=sk-ant-{filler} ghp_{filler}."), "KEY=[redacted] [redacted]."),
            (format!("Authorization: Bearer {filler}"), "Authorization: Bearer [redacted]"),
            ("postgres://app:pw@db:5432/x".to_owned(), "postgres://app:[redacted]@db:5432/x"),
            (format!("{}\n{filler}\n{} after", key("BEGIN"), key("END")), "[redacted] after"),
        ] {
            assert_eq!(secrets.mask(&text), masked);
        }
        let harmless =
            "task-list-of-things-to-do-next-week at http://localhost:80/a@b, commit 0123456789abcdef0123";
        assert_eq!(secrets.mask(harmless), harmless);
    }
}
