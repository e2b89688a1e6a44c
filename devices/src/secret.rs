//! Secrets are handed out once, and only their hashes are kept.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hub_core::digest;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

/// 256 random bits, in characters that suit a URL, a cookie and a WebSocket subprotocol.
pub fn new_secret() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hash(String);

impl Hash {
    pub fn of(secret: &str) -> Self {
        Self(digest::sha256(secret))
    }
}

impl PartialEq for Hash {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_bytes().ct_eq(other.0.as_bytes()).into()
    }
}
