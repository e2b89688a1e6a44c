//! RFC 8292: the key by which a push service knows that a push is this hub's.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hub_core::files::{self, Durability};
use hub_core::http::Origin;
use hub_core::{Context, Home, Result, err, locked};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::json;

const KEY_FILE: &str = "push-key";
/// A token is used for one such period, since Apple objects to a new one with every push.
const PERIOD: Duration = Duration::from_secs(6 * 3600);
const MAX_TOKENS: usize = 64;
/// Services insist on a contact, and some refuse one on `localhost`.
const NO_CONTACT: &str = "mailto:radian@example.com";

pub struct Vapid {
    home: Home,
    /// By public key and claims.
    tokens: Mutex<HashMap<(String, String), String>>,
}

impl Vapid {
    pub fn of(home: &Home) -> Self {
        Self { home: home.clone(), tokens: Mutex::default() }
    }

    pub fn public_key(&self) -> Result<String> {
        Ok(BASE64.encode(self.key()?.public_key()))
    }

    /// The `Authorization` header of a push to `service`, for the app at `app`.
    pub fn authorization(&self, service: &Origin, app: &Origin) -> Result<String> {
        let (now, period) =
            (SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(), PERIOD.as_secs());
        let contact = if app.is_secure() && !app.is_loopback() { app.as_str() } else { NO_CONTACT };
        let claims = json!({ "aud": service, "exp": (now.as_secs() / period + 2) * period, "sub": contact });
        let key = self.key()?;
        let name = (BASE64.encode(key.public_key()), claims.to_string());
        let mut tokens = locked(&self.tokens);
        if let Some(token) = tokens.get(&name) {
            return Ok(token.clone());
        }
        let signed = [r#"{"typ":"JWT","alg":"ES256"}"#, &name.1].map(|part| BASE64.encode(part)).join(".");
        let signature = key.sign(&SystemRandom::new(), signed.as_bytes()).context("cannot sign a push")?;
        let token = format!("vapid t={signed}.{}, k={}", BASE64.encode(signature), name.0);
        if tokens.len() >= MAX_TOKENS {
            tokens.clear();
        }
        tokens.insert(name, token.clone());
        Ok(token)
    }

    /// Made when it is first needed.
    fn key(&self) -> Result<EcdsaKeyPair> {
        let (path, random) = (self.home.hub_dir().join(KEY_FILE), SystemRandom::new());
        let _lock = self.home.lock_for_edit()?;
        if !path.exists() {
            let made = EcdsaKeyPair::generate_pkcs8(&ES256, &random).context("cannot make a push key")?;
            files::write(&path, made, Durability::Private)?;
        }
        EcdsaKeyPair::from_pkcs8(&ES256, &files::read(&path)?.unwrap_or_default(), &random).map_err(|_| {
            err!(Failed, "{} holds no key; delete it, and open the app on each device", path.display())
        })
    }
}
