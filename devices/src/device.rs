//! A signed-in browser.

use std::time::Duration;

use hub_core::http::Origin;
use hub_core::time::Time;
use hub_core::{Result, bail, digest, text};
use serde::{Deserialize, Serialize};

use crate::push::Subscriber;
use crate::secret::{Hash, new_secret};
use crate::user_agent;

const TOKEN_PREFIX: &str = "chs_";

hub_core::string_type!(
    /// 24 hex digits.
    DeviceId,
    check_id
);

fn check_id(id: &str) -> Result<()> {
    if id.len() != 24 || !id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
        bail!(NotFound, "`{}` is not a device's id; `radian hub devices` lists them", text::printable(id));
    }
    Ok(())
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Device {
    pub id: DeviceId,
    /// Such as `Safari on iPhone`.
    pub name: String,
    /// The only address at which this sign-in counts.
    pub origin: Origin,
    #[schema(value_type = String)]
    pub created: Time,
    /// To the minute.
    #[schema(value_type = String)]
    pub last_used: Time,
}

impl Device {
    /// A sign-in that goes unused for this long ends.
    pub const IDLE_LIMIT: Duration = Duration::from_secs(30 * 24 * 3600);

    pub(crate) fn idle_for(&self) -> Duration {
        Time::now().since(self.last_used)
    }
}

/// What a browser is given, once. It needs both secrets for every request.
pub struct SignIn {
    pub device: Device,
    /// For the cookie, which every other port of the same host is sent too.
    pub token: String,
    /// For the page's own storage, which no other origin can read.
    pub key: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DeviceRecord {
    #[serde(flatten)]
    pub device: Device,
    secret: Hash,
    key: Hash,
    pub push: Option<Subscriber>,
}

impl DeviceRecord {
    pub fn new(origin: Origin, user_agent: &str) -> Result<(Self, SignIn)> {
        let (id, now) = (digest::random_hex::<12>().parse()?, Time::now());
        let device = Device { id, name: user_agent::name(user_agent), origin, created: now, last_used: now };
        let (secret, key) = (new_secret(), new_secret());
        let token = format!("{TOKEN_PREFIX}{}.{secret}", device.id);
        let record =
            Self { device: device.clone(), secret: Hash::of(&secret), key: Hash::of(&key), push: None };
        Ok((record, SignIn { device, token, key }))
    }

    pub fn has_token(&self, token: &str) -> bool {
        let parts = token.strip_prefix(TOKEN_PREFIX).and_then(|rest| rest.split_once('.'));
        parts.is_some_and(|(id, secret)| id == self.device.id.as_str() && Hash::of(secret) == self.secret)
    }

    pub fn has_key(&self, key: &str) -> bool {
        Hash::of(key) == self.key
    }
}
