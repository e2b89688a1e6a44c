//! A one-time link that signs a browser in.

use std::time::Duration;

use hub_core::http::Origin;
use hub_core::time::Time;
use hub_core::{Context, Result};
use qrcode::{Color, QrCode};
use serde::{Deserialize, Serialize};

use crate::DeviceId;
use crate::secret::{Hash, new_secret};

pub struct Link {
    /// The secret is in the fragment, which neither a server's log nor a chat's preview sees.
    pub url: String,
    pub origin: Origin,
    pub expires: Time,
}

impl Link {
    pub const LIFETIME: Duration = Duration::from_secs(15 * 60);

    /// The rows of its QR code, with `1` for a dark module and no margin.
    pub fn qr_rows(&self) -> Result<Vec<String>> {
        let code = QrCode::new(&self.url).context("cannot draw a QR code")?;
        let digit = |color: &Color| color.select('1', '0');
        Ok(code.to_colors().chunks(code.width()).map(|row| row.iter().map(digit).collect()).collect())
    }
}

/// A browser's offer of a link.
pub struct Redemption {
    pub secret: String,
    /// The page's `Origin` header. Only a client that is no browser has none.
    pub origin: Option<String>,
    pub user_agent: String,
    /// The same for each try, so that an answer lost on the way does not cost the link.
    pub attempt: Option<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkRefusal {
    #[error("This link has expired, or is not complete. {NEW_LINK}")]
    Unknown,
    #[error("This link has already been used, and each works only once. {NEW_LINK}")]
    Spent,
    #[error(
        "This link is for {0}. Open it there, or get one for this address: run `radian hub pair --web --url` \
         with the address."
    )]
    OtherOrigin(String),
}

const NEW_LINK: &str =
    "Run `radian hub pair --web` for a new one, or add this device from Settings on another.";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LinkRecord {
    secret: Hash,
    pub origin: Origin,
    pub expires: Time,
    pub spent: Option<Spent>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spent {
    pub on: DeviceId,
    pub attempt: Option<Hash>,
}

impl LinkRecord {
    pub fn new(origin: Origin) -> (Self, Link) {
        let (secret, expires) = (new_secret(), Time::from_now(Link::LIFETIME));
        let link = Link { url: format!("{origin}/sign-in#{secret}"), origin: origin.clone(), expires };
        (Self { secret: Hash::of(&secret), origin, expires, spent: None }, link)
    }
}

/// Which of `links` may be spent on `offer`.
pub(crate) fn find(links: &[LinkRecord], offer: &Redemption) -> Result<usize, LinkRefusal> {
    let secret = Hash::of(offer.secret.trim());
    let index = links.iter().position(|link| link.secret == secret).ok_or(LinkRefusal::Unknown)?;
    let LinkRecord { origin, spent, .. } = &links[index];
    let attempt = offer.attempt.as_deref().map(Hash::of);
    if spent.as_ref().is_some_and(|spent| attempt.is_none() || spent.attempt != attempt) {
        return Err(LinkRefusal::Spent);
    }
    if offer.origin.as_ref().is_some_and(|offered| offered != origin.as_str()) {
        return Err(LinkRefusal::OtherOrigin(origin.to_string()));
    }
    Ok(index)
}
